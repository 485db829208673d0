//! Finding neighbours, and giving them their ids.

use formats::message;
use lp_core::Control;
use lsh::Neighbour;
use lsh::vectors::Scope;

use super::engine::Engine;
use super::{Action, Data, Found, Hit, Id, Index, IndexFile, Query};
use crate::phrase::{count, number};
use crate::{Error, Host, Report, Result};

/// A search for neighbours.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    /// Without queries, each item is one, and does not find itself.
    pub queries: Option<Data<'a>>,
    /// Which neighbours to return.
    pub query: Query,
    /// The only ids that may be found.
    pub allow: Option<&'a [Id]>,
}

impl Index<'_> {
    /// Fails if it cannot answer such a query, whatever the queries are.
    pub fn check(&self, query: &Query) -> Result<()> {
        match self.metric.takes_documents() {
            true => self.query(Data::Documents(&[]), query, &Control::new()).map(drop),
            false => query.wanted(self.metric).map(drop),
        }
    }

    /// The whole of `index query` or `index neighbours`, on an index that may have come from a `file`.
    pub fn execute(
        &self,
        file: Option<&IndexFile>,
        search: &Search<'_>,
        host: &mut impl Host,
    ) -> Result<Report<Found>> {
        host.read(|| file.map_or(Ok(()), |file| self.read_ahead(file, search)))?;
        let mut found = host.without_partial_answer(|| self.search(search, &host.control()))?;
        let notices = std::mem::take(&mut found.notices);
        Ok(host.report(found, search.queries.and_then(|queries| self.notice(queries))).with_notices(notices))
    }

    /// Reads and checks the whole file, if the search would read most of it anyway.
    fn read_ahead(&self, file: &IndexFile, search: &Search<'_>) -> Result<()> {
        let Engine::Vectors(index) = &self.engine else { return Ok(()) };
        // Queries that do not fit the index are refused later.
        let rows = |queries: Data<'_>| Some(index.aligned(queries.table().ok()?).ok()?.rows());
        let queries = search.queries.map_or(Some(self.items()), rows).unwrap_or(0);
        if index.reads_most(queries, &search.query.wanted(self.metric)?, file.store().size()) {
            file.check()
        } else {
            Ok(())
        }
    }

    /// The neighbours of each of the `queries`.
    pub fn query(&self, queries: Data<'_>, query: &Query, control: &Control) -> Result<Found> {
        self.search(&Search { queries: Some(queries), query: *query, allow: None }, control)
    }

    /// The answer to a search.
    pub fn search(&self, &Search { queries, query, allow }: &Search<'_>, control: &Control) -> Result<Found> {
        let mut notices = Vec::new();
        let allowed = allow.map(|ids| self.allowed(ids, &mut notices)).transpose()?;
        let scope = Scope { recall: query.recall, allow: allowed.as_deref() };
        let answers = self.engine.search(queries, &query.wanted(self.metric)?, &scope, control);
        let answers = answers.map_err(|fault| self.error(fault))?;
        let id = |item| self.ids.get(item).map_err(|error| self.error(error));
        let named = |neighbours: Vec<Neighbour>| {
            let mut hits = Vec::with_capacity(neighbours.len());
            for Neighbour { item, distance } in neighbours {
                hits.push(Hit { id: id(item)?, distance });
            }
            Ok(hits)
        };
        if let Engine::Vectors(index) = &self.engine
            && scope == Scope::default()
            && 2 * answers.exact > answers.neighbours.len()
            && let Some(radius) = index.radius().map(number)
        {
            notices.push(message!("most queries took a full scan, because that was faster or their answers reach beyond the tables' radius of {}", radius));
        }
        let queries = match queries {
            Some(queries) => queries.names().map(|names| names.into_iter().map(Id::from).collect()),
            None => Some(
                (0..self.ids.count() as u32)
                    .filter(|&item| self.engine.contains(item))
                    .map(id)
                    .collect::<Result<_>>()?,
            ),
        };
        Ok(Found {
            action: Action::Query,
            metric: self.metric,
            k: query.count(),
            radius: query.radius,
            recall: query.recall,
            items: self.items(),
            queries,
            neighbours: answers.neighbours.into_iter().map(named).collect::<Result<_>>()?,
            notices,
        })
    }

    /// The items with these ids. A list of permissions may well outlive some of its items, so that is no error.
    fn allowed(&self, ids: &[Id], notices: &mut Vec<formats::Message>) -> Result<Vec<u32>> {
        if self.metric.takes_documents() {
            return Err(Error::invalid(message!("<allow> needs an index of vectors")));
        }
        let (find, mut items) =
            (self.finder().map_err(|error| self.error(error))?, Vec::with_capacity(ids.len()));
        items.extend(ids.iter().filter_map(&find));
        if items.len() < ids.len()
            && let Some(first) = ids.iter().find(|id| find(id).is_none())
        {
            let absent = count(ids.len() - items.len(), "id");
            notices.push(message!(
                "<allow> has {} that the index does not, such as {}",
                absent,
                first.excerpt()
            ));
        }
        Ok(items)
    }
}

//! What the `index` commands report.

use std::fmt;
use std::io::{self, Write};

use formats::{Message, quoted_cell};
use serde::Serialize;
use serde_json::{Map, Value};

use super::{Id, Metric};
use crate::Body;
use crate::phrase::{count, list, number};

/// Queries and neighbours that a summary shows.
const MAX_SHOWN: usize = 20;

/// What was done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Action {
    /// A new index was saved.
    Build,
    /// Items were appended.
    Add {
        /// How many.
        added: usize,
        /// How many of them took the place of one with the same id.
        replaced: usize,
    },
    /// Items were dropped.
    Remove {
        /// How many.
        removed: usize,
    },
    /// Neighbours were looked up.
    Query,
    /// Nothing changed.
    Info {
        /// Whether every block passed its checksum, and not only those that were read.
        checked: bool,
    },
}

/// An index, as it is after an action.
#[derive(Clone, Debug, Serialize)]
pub struct Description {
    /// What was done.
    #[serde(flatten)]
    pub action: Action,
    /// What the index compares.
    pub metric: Metric,
    /// The number of items.
    pub items: usize,
    /// The size of the file, before any compression.
    pub bytes: u64,
    /// The version of its format.
    pub version: u32,
    /// The settings and guarantees of its kind.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl Body for Description {
    const COMMAND: &'static str = "index";
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = if self.metric.takes_documents() { "document" } else { "vector" };
        match self.action {
            Action::Add { added, replaced: 0 } => write!(f, "Added {}. ", count(added, noun))?,
            Action::Add { added, replaced } => {
                write!(f, "Added {}, and replaced {replaced}. ", count(added - replaced, noun))?
            }
            Action::Remove { removed } => write!(f, "Removed {}. ", count(removed, noun))?,
            Action::Info { checked: true } => write!(f, "Every block passed its checksum. ")?,
            _ => {}
        }
        let (items, size) = (count(self.items, noun), number((self.bytes as f64 / 1e3).ceil() / 1e3));
        writeln!(f, "The index holds {items} under the metric {}, in {size} MB.", self.metric)?;
        for (name, value) in &self.details {
            let name = name.replace('_', " ");
            match value {
                Value::Array(levels) => write_levels(f, levels)?,
                Value::String(text) => writeln!(f, "  {name:<18}{text}")?,
                _ if value.is_f64() => {
                    writeln!(f, "  {name:<18}{}", number(value.as_f64().unwrap_or_default()))?
                }
                _ => writeln!(f, "  {name:<18}{value}")?,
            }
        }
        Ok(())
    }
}

fn write_levels(f: &mut fmt::Formatter<'_>, levels: &[Value]) -> fmt::Result {
    for level in levels {
        let (name, recall) = (format!("at k = {}", level["k"]), level["recall"].as_f64().unwrap_or_default());
        writeln!(
            f,
            "  {name:<18}measured recall {recall:.3}, scanning {} codes and ranking {}",
            level["scanned"], level["candidates"]
        )?;
    }
    Ok(())
}

/// One neighbour.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hit {
    /// Its id.
    pub id: Id,
    /// Its exact distance from the query.
    pub distance: f64,
}

/// The answers to a batch of queries.
#[derive(Clone, Debug, Serialize)]
pub struct Found {
    /// Always [`Action::Query`].
    #[serde(flatten)]
    pub action: Action,
    /// What the index compares.
    pub metric: Metric,
    /// The most neighbours for each query, if there is such a limit.
    pub k: Option<usize>,
    /// The greatest distance, if there is such a limit.
    pub radius: Option<f64>,
    /// The recall that was asked for in place of the index's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recall: Option<f64>,
    /// The number of items in the index.
    pub items: usize,
    /// The id of each query, if they have names or are the items.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queries: Option<Vec<Id>>,
    /// For each query, its neighbours, nearest first.
    pub neighbours: Vec<Vec<Hit>>,
    /// What the user should know of the search.
    #[serde(skip)]
    pub notices: Vec<Message>,
}

impl Found {
    /// Writes a line of TSV for each neighbour of each query.
    pub fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "query\tneighbour\tdistance")?;
        for (query, hits) in self.neighbours.iter().enumerate() {
            let query = self.query(query).to_string();
            let query = quoted_cell(&query, b'\t');
            for Hit { id, distance } in hits {
                writeln!(out, "{query}\t{}\t{distance}", quoted_cell(&id.to_string(), b'\t'))?;
            }
        }
        Ok(())
    }

    fn query(&self, number: usize) -> Id {
        self.queries.as_ref().map_or(Id::Number(number as i64), |ids| ids[number].clone())
    }
}

impl Body for Found {
    const COMMAND: &'static str = "index";
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Neighbours among {}, with their {} distances:", count(self.items, "item"), self.metric)?;
        for (query, hits) in self.neighbours.iter().enumerate().take(MAX_SHOWN) {
            let shown =
                list(hits.iter().map(|hit| format!("{} ({})", hit.id, number(hit.distance))), MAX_SHOWN);
            writeln!(f, "  {}: {}", self.query(query), if hits.is_empty() { "none" } else { &shown })?;
        }
        if self.neighbours.len() > MAX_SHOWN {
            writeln!(f, "  and {} more; -o or --json gives them all", self.neighbours.len() - MAX_SHOWN)?;
        }
        Ok(())
    }
}

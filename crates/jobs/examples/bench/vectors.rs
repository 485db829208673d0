//! The entry points of `lsh::vectors`.

use lp_core::Matrix;
use lsh::Wanted;
use lsh::vectors::{Index, Metric, Options, Scope};
use serde_json::json;

use crate::{Clock, Result, Settings, numbers, variant};

/// The vectors that are added one at a time, as for the peers.
const ADDED: usize = 200;

pub fn build(vectors: Matrix<'static>, settings: &Settings, clock: &mut Clock) -> Result<Index<'static>> {
    let metric = match settings.metric.as_deref() {
        Some("cosine") => Metric::Cosine,
        Some("dot") => Metric::Dot,
        Some("l1") => Metric::L1,
        other => return Err(format!("unknown metric {other:?}").into()),
    };
    let options = Options { values: variant(settings.values.as_deref())?, ..Options::new(metric) };
    clock.time(|control| Ok(Index::build(vectors, &options, control)?))
}

/// `task` is `query` for one batch, `single` for a query at a time, or `add`.
pub fn ask(
    task: &str,
    mut index: Index<'_>,
    rows: &Matrix<'_>,
    settings: &Settings,
    clock: &mut Clock,
) -> Result<()> {
    let allow = settings.allow.as_deref().map(numbers).transpose()?;
    let allow = allow.map(|ids| Vec::from_iter(ids.into_iter().map(|id| id as u32)));
    let (wanted, scope) =
        (Wanted::nearest(settings.k), Scope { recall: settings.recall, allow: allow.as_deref() });
    let singly = |count| Vec::from_iter((0..count).map(|row| rows.select_rows(&[row])));
    let batches = match task {
        "add" => singly(ADDED),
        "single" => singly(rows.rows()),
        _ => vec![rows.view()],
    };
    let mut found = Vec::new();
    clock.time(|control| {
        for batch in &batches {
            if task == "add" {
                index.add(batch, control)?;
            } else {
                found.extend(index.search_in(batch, &wanted, &scope, control)?.neighbours);
            }
        }
        Ok(())
    })?;
    let ids = found.iter().map(|found| Vec::from_iter(found.iter().map(|one| one.item)));
    clock.print(json!({"ids": Vec::from_iter(ids)}))
}

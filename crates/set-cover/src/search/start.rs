//! A caller's own answer, to start from.

use super::greedy;
use super::indices::{ABSENT, places};
use super::instance::{Cover, Part};
use crate::{Error, Problem, Result};

/// The columns of the start, once each.
pub(crate) fn columns(problem: &Problem, start: &[usize]) -> Result<Vec<u32>> {
    if let Some(column) = start.iter().find(|&&column| column >= problem.costs().len()) {
        return Err(Error::Invalid(format!("the start has column {column}, and there is no such")));
    }
    let mut columns: Vec<u32> = start.iter().map(|&column| column as u32).collect();
    columns.sort_unstable();
    columns.dedup();
    Ok(columns)
}

/// A cover of `part` that is built on those of its parent's columns which it has. `None` for an empty start.
pub(crate) fn within(part: &Part, start: &[u32]) -> Option<Cover> {
    let last = start.iter().max()?.max(part.columns.iter().max()?);
    let places = places(&part.columns, *last as usize + 1);
    let kept = start.iter().map(|&column| places[column as usize]).filter(|&place| place != ABSENT);
    Some(greedy::complete(&part.instance, kept.collect()))
}

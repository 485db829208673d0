//! Each row's nearest pick, as a CSV file.

use formats::{Output, inert_cell, message};

use super::question::require;
use super::{Data, Metric, Objective, Question, Selection};
use crate::Result;

pub(super) fn check_applies(question: &Question) -> Result<()> {
    require(question.objective == Objective::FacilityLocation, || {
        message!("<assignments> applies only to <objective> facility-location")
    })
}

/// A line for each row to stand for. Names follow the numbers where there are any.
pub(super) fn write(selection: &Selection, data: &Data, output: Output) -> Result<()> {
    let nearest = submodular::select::assignments(&selection.question.pose(data)?.0, &selection.selected)?;
    let names = match &data.target {
        Some(target) => &target.row_names,
        None if selection.question.metric == Some(Metric::Precomputed) => &data.table.column_names,
        None => &data.table.row_names,
    };
    let named = [("row_name", names), ("pick_name", &data.table.row_names)];
    Ok(output.fill(|out| {
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(out);
        let headings = named.iter().filter(|side| side.1.is_some()).map(|side| side.0);
        writer.write_record(["row", "pick", "distance"].into_iter().chain(headings))?;
        for (row, (pick, distance)) in nearest.into_iter().enumerate() {
            let name = |((_, names), number): (&(_, &Option<Vec<String>>), usize)| {
                Some(inert_cell(&names.as_ref()?[number]).into_owned())
            };
            writer.serialize((
                row,
                pick,
                distance,
                named.iter().zip([row, pick]).filter_map(name).collect::<Vec<_>>(),
            ))?;
        }
        writer.flush()
    })?)
}

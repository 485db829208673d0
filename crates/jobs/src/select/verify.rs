//! Holds a report of `select` to its input.

use formats::Content;
use submodular::verify::{Recomputed, recompute, recompute_fewest};

use super::{Data, Objective, Pick, Question, Selection, count_evidence};
use crate::saved::{Findings, Given, parse, settings};
use crate::{Error, Evidence, Result};

/// A pick's figures may differ from the recomputed ones by this share of the value at that pick.
const TOLERANCE: f64 = 1e-9;

pub(crate) fn verify(saved: &Content, input: Given<'_, Data>) -> Result<Findings> {
    let report: Selection = parse(saved)?;
    let (contents, read);
    let data = match input {
        Given::Memory(data) => data,
        Given::File(file) => {
            contents = report.files.reread(&[saved, file])?;
            read = report.files.data(file, &contents)?;
            &read
        }
    };
    let (rows, columns) = (data.table.matrix.rows(), data.table.matrix.columns());
    if (rows, columns) != (report.rows, report.columns) {
        return Err(Error::refuted(format!(
            "the input is {rows} × {columns}, not {} × {}",
            report.rows, report.columns
        )));
    }
    let (problem, question) =
        report.question.pose(data, None).map_err(|error| Error::refuted(error.message()))?;
    let (picks, certificate) = (&report.selected, &report.certificate);
    let (trace, evidence) = match question.reach {
        None => {
            let Recomputed { trace, bound, margin } = recompute(&problem, picks, certificate)?;
            let evidence = Evidence {
                sense: problem.objective().sense(),
                value: trace.value(),
                certified_bound: bound,
                margin,
            };
            (trace, evidence)
        }
        Some(value) => {
            let claimed = report.claims.certified_bound.ceil() as usize;
            let (trace, least) = recompute_fewest(&problem, value, picks, certificate, claimed)?;
            (trace, count_evidence(picks.len(), least))
        }
    };
    check_picks(
        &report.picks,
        &Pick::list(picks, &trace, question.objective, |pick| pick.describe(data)),
        evidence.margin,
    )?;
    let options = settings(&Question { objective: Objective::default(), ..question.clone() })
        + &settings(&report.files);
    let objective = serde_json::to_value(question.objective).unwrap_or_default();
    let objective = objective.as_str().unwrap_or_default();
    Ok(Findings::new(format!("{objective} on {rows} rows of {columns} columns{options}"), evidence))
}

fn check_picks(claimed: &[Pick], actual: &[Pick], margin: f64) -> Result<()> {
    if claimed.len() != actual.len() {
        return Err(Error::refuted(format!(
            "{} picks are described, and {} are selected",
            claimed.len(),
            actual.len()
        )));
    }
    for (claimed, actual) in claimed.iter().zip(actual) {
        let slack = margin + TOLERANCE * (actual.value.abs() + actual.gain.map_or(0.0, f64::abs));
        let is_near = |a: f64, b: f64| (a - b).abs() <= slack;
        let has_figures = is_near(claimed.value, actual.value)
            && claimed.gain.zip(actual.gain).map_or(claimed.gain == actual.gain, |(a, b)| is_near(a, b));
        if !has_figures || *actual != (Pick { value: actual.value, gain: actual.gain, ..claimed.clone() }) {
            let truth = serde_json::to_string(actual).unwrap_or_default();
            return Err(Error::refuted(format!("a pick is described wrongly; it should read {truth}")));
        }
    }
    Ok(())
}

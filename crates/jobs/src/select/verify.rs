//! Holds a report of `select` to its input.

use formats::Content;
use lp_core::Sense;
use submodular::verify::{Recomputed, recompute, recompute_fewest};

use super::{Data, Objective, Pick, Question, Selection};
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
            read = report.files.data(file, &contents, report.question.metric_given())?;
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
    let (problem, question) = report.question.pose(data).map_err(|error| Error::refuted(error.message()))?;
    let (picks, certificate) = (&report.selected, &report.certificate);
    let Recomputed { trace, represents, bound, margin } = match question.reach {
        None => recompute(&problem, picks, certificate)?,
        Some(value) => recompute_fewest(&problem, value, picks, certificate)?,
    };
    // When a value is to be reached, the objective is the number of picks.
    let (sense, value) = match question.reach {
        None => (problem.objective().sense(), trace.value()),
        Some(_) => (Sense::Min, picks.len() as f64),
    };
    let evidence = Evidence { sense, value, certified_bound: bound, margin };
    let mut actual = Pick::list(picks, &trace, question.objective, |pick| pick.describe(data));
    // Where rounding decides a tie, the report may have decided it the other way.
    let claimed = Vec::from_iter(report.picks.iter().filter_map(|pick| pick.represents));
    if claimed.len() == represents.len()
        && claimed.iter().zip(&represents).all(|(count, range)| range.contains(count))
        && claimed.iter().sum::<usize>() == trace.represents.iter().sum::<usize>()
    {
        actual.iter_mut().zip(claimed).for_each(|(actual, count)| actual.represents = Some(count));
    }
    check_picks(&report.picks, &actual, margin)?;
    let options = settings(&Question { objective: Objective::default(), ..question.clone() })
        + &settings(&report.files)
        + if data.weights.is_some() { ", weighted" } else { "" }
        + if data.penalties.is_some() { ", with penalties" } else { "" };
    let objective = serde_json::to_value(question.objective).unwrap_or_default();
    let objective = objective.as_str().unwrap_or_default();
    let mut findings =
        Findings::new(format!("{objective} on {rows} rows of {columns} columns{options}"), evidence);
    if let Some(likely) = report.likely_bound {
        if likely > report.claims.value {
            return Err(Error::refuted(format!("the picks cost less than the likely bound {likely}")));
        }
        findings.open.not_checked.push("the likely bound, which comes from a random sample".into());
    }
    Ok(findings)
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

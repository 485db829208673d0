//! `verify`: holds a report to the input that it was made from.

use std::fmt;

use formats::Content;
use formats::graph::Graph;
use formats::matrix::Table;
use serde::Serialize;

use crate::phrase::number;
use crate::saved::{Findings, Given, command_of, encoding_of, parse};
use crate::{Body, Claims, Error, Open, Result, cover, cut, function, pca, select};

/// What was checked in a report of which nothing is refuted.
#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    /// The command that made the report.
    pub checked: String,
    /// The problem that was checked, with every option that changes it.
    pub problem: String,
    /// Whether `value`, `bound`, `gap` and `status` are all shown.
    pub verified: bool,
    /// What was recomputed.
    #[serde(flatten)]
    pub shown: Shown,
    /// The claims that the certificate neither shows nor contradicts.
    #[serde(flatten)]
    pub open: Open,
}

/// What a report that holds has shown.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Shown {
    /// An optimiser's answer.
    Answer {
        /// The objective of the answer, recomputed.
        value: f64,
        /// The bound that the certificate gives, recomputed.
        certified_bound: f64,
    },
    /// A result that has no bound.
    Statement {
        /// The result, in words.
        statement: String,
    },
}

/// What a report was made from. Data in memory is taken as it is, whatever files the report names.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// A file, which is read with the options in the report.
    File(&'a Content),
    /// For `cover`.
    Cover(&'a cover::Input),
    /// For `pca`.
    Table(&'a Table<'a>),
    /// For `select`.
    Rows(&'a select::Data<'a>),
    /// For `cut`.
    Graph(&'a Graph),
    /// For `submodular`.
    Function(&'a function::Function),
}

impl<'a> Input<'a> {
    /// The file, for a command whose own kind of data this is not.
    fn file<T>(self) -> Result<Given<'a, T>> {
        let Self::File(content) = self else {
            return Err(Error::invalid("the report is of a command that takes another kind of data"));
        };
        Ok(Given::File(content))
    }
}

/// Checks that the answer is feasible, that it has the value claimed, and that the certificate gives the bound.
/// A false claim is [`Error::Refuted`]; one that is neither false nor shown leaves [`Verdict::verified`] false.
pub fn run(report: &Content, input: &Content) -> Result<Verdict> {
    run_on(report, Input::File(input))
}

/// As [`run`], for an input that may be in memory.
pub fn run_on(report: &Content, input: Input<'_>) -> Result<Verdict> {
    let command = command_of(report)?;
    let encoding = encoding_of(report)?;
    let mut verdict = encoding.scope(|| check(command, report, input))?;
    if !encoding.is_utf8() {
        verdict.problem += &format!(", encoding {}", encoding.name());
    }
    Ok(verdict)
}

fn check(command: String, report: &Content, input: Input<'_>) -> Result<Verdict> {
    macro_rules! given {
        ($kind:path) => {
            if let $kind(data) = input { Given::Memory(data) } else { input.file()? }
        };
    }
    let Findings { problem, evidence, open: own } = match command.as_str() {
        "cover" => cover::verify(report, given!(Input::Cover))?,
        "pca" => pca::verify(report, given!(Input::Table))?,
        "select" => select::verify(report, given!(Input::Rows))?,
        "cut" => cut::verify(report, given!(Input::Graph))?,
        "submodular" => match function::verify(report, given!(Input::Function))? {
            function::Verified::Optimum(findings) => findings,
            function::Verified::Statement { problem, statement } => {
                let (shown, open) = (Shown::Statement { statement }, Open::default());
                return Ok(Verdict { checked: command, problem, verified: true, shown, open });
            }
        },
        other => {
            let cause = format!("a report of {} has no certificate to check", formats::excerpt(other));
            return Err(report.error(cause).into());
        }
    };
    let claims: Claims = parse(report)?;
    let mut open = claims.check(&evidence)?;
    open.add("", own);
    let shown = Shown::Answer { value: evidence.value, certified_bound: evidence.certified_bound };
    Ok(Verdict { checked: command, problem, verified: open.not_shown.is_empty(), shown, open })
}

impl Body for Verdict {
    const COMMAND: &'static str = "verify";
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Names and paths come from the report, and must not add lines of their own.
        writeln!(f, "Problem: {}.", self.problem.replace(['\n', '\r'], " "))?;
        match &self.shown {
            Shown::Answer { value, certified_bound } => {
                let verdict = if self.verified { "Verified" } else { "Shown only in part" };
                write!(f, "{verdict}: the answer is feasible, its value is {}, ", number(*value))?;
                write!(f, "and no answer is better than {}.", number(*certified_bound))?;
            }
            Shown::Statement { statement } => write!(f, "Verified: {statement}.")?,
        }
        self.open.not_shown.iter().try_for_each(|claim| write!(f, "\nNot shown: {claim}."))?;
        self.open.not_checked.iter().try_for_each(|claim| write!(f, "\nNot checked: {claim}."))
    }
}

//! `verify`: holds a report to the input that it was made from.

use std::fmt;

use formats::Content;
use formats::graph::Graph;
use formats::matrix::Table;
use serde::Serialize;

use crate::phrase::number;
use crate::saved::{Findings, Given, command_of, parse};
use crate::{Body, Claims, Error, Result, cover, cut, function, pca, select};

/// What was checked in a report that holds.
#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    /// The command that made the report.
    pub checked: String,
    /// What was recomputed.
    #[serde(flatten)]
    pub shown: Shown,
    /// The claims that the certificate neither shows nor contradicts.
    pub not_checked: Vec<String>,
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
/// A false claim is [`Error::Refuted`].
pub fn run(report: &Content, input: &Content) -> Result<Verdict> {
    run_on(report, Input::File(input))
}

/// As [`run`], for an input that may be in memory.
pub fn run_on(report: &Content, input: Input<'_>) -> Result<Verdict> {
    let command = command_of(report)?;
    macro_rules! given {
        ($kind:path) => {
            if let $kind(data) = input { Given::Memory(data) } else { input.file()? }
        };
    }
    let Findings { evidence, mut not_checked } = match command.as_str() {
        "cover" => cover::verify(report, given!(Input::Cover))?,
        "pca" => pca::verify(report, given!(Input::Table))?,
        "select" => select::verify(report, given!(Input::Rows))?,
        "cut" => cut::verify(report, given!(Input::Graph))?,
        "submodular" => match function::verify(report, given!(Input::Function))? {
            function::Verified::Optimum(findings) => findings,
            function::Verified::Statement(statement) => {
                return Ok(Verdict {
                    checked: command,
                    shown: Shown::Statement { statement },
                    not_checked: Vec::new(),
                });
            }
        },
        other => {
            let cause = format!("a report of {} has no certificate to check", formats::excerpt(other));
            return Err(report.error(cause).into());
        }
    };
    let claims: Claims = parse(report)?;
    not_checked.splice(..0, claims.check(&evidence)?);
    let shown = Shown::Answer { value: evidence.value, certified_bound: evidence.certified_bound };
    Ok(Verdict { checked: command, shown, not_checked })
}

impl Body for Verdict {
    const COMMAND: &'static str = "verify";
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.shown {
            Shown::Answer { value, certified_bound } => {
                write!(f, "Verified: the answer is feasible, its value is {}, ", number(*value))?;
                write!(f, "and no answer is better than {}.", number(*certified_bound))?;
            }
            Shown::Statement { statement } => write!(f, "Verified: {statement}.")?,
        }
        self.not_checked.iter().try_for_each(|claim| write!(f, "\nNot checked: {claim}."))
    }
}

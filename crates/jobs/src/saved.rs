//! Reading a saved report, and what a command's check of one takes and gives.

use formats::{Content, message};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{Error, Evidence, Result, SCHEMA};

/// What a report was made from.
pub(crate) enum Given<'a, T> {
    /// A file, which is read with the options in the report.
    File(&'a Content),
    /// The command's own kind of data.
    Memory(&'a T),
}

/// What a command's own `verify` found: the evidence, and any claims of its own that it had to leave open.
#[derive(Clone, Debug)]
pub(crate) struct Findings {
    pub evidence: Evidence,
    pub not_checked: Vec<String>,
}

impl From<Evidence> for Findings {
    fn from(evidence: Evidence) -> Self {
        Self { evidence, not_checked: Vec::new() }
    }
}

#[derive(Deserialize)]
struct Envelope {
    schema: u32,
    command: String,
}

/// The command that made a saved report, if this release can read it.
pub(crate) fn command_of(report: &Content) -> Result<String> {
    let Envelope { schema, command } = parse(report)?;
    if schema != SCHEMA {
        let cause = format!("the report has schema {schema}, and this release reads schema {SCHEMA}");
        return Err(report.error(cause).into());
    }
    Ok(command)
}

/// The fields of a saved report that `T` has.
pub(crate) fn parse<T: DeserializeOwned>(report: &Content) -> Result<T> {
    serde_json::from_str(&report.text()?)
        .map_err(|error| Error::from(report.error(message!("not a report as <json> writes it: {}", error))))
}

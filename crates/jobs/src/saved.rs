//! Reading a saved report, and what a command's check of one takes and gives.

use formats::{Content, Encoding, message};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::phrase::{list, number};
use crate::{Error, Evidence, Open, Result, SCHEMA};

/// What a report was made from.
pub(crate) enum Given<'a, T> {
    /// A file, which is read with the options in the report.
    File(&'a Content),
    /// The command's own kind of data.
    Memory(&'a T),
}

/// What a command's own `verify` found.
#[derive(Clone, Debug)]
pub(crate) struct Findings {
    /// The problem that was checked, in words, with every option that changes it.
    pub problem: String,
    pub evidence: Evidence,
    /// The command's own claims that it had to leave open.
    pub open: Open,
}

impl Findings {
    pub fn new(problem: String, evidence: Evidence) -> Self {
        Self { problem, evidence, open: Open::default() }
    }
}

/// The options that differ from their defaults, for the statement of a problem: `, k 3, columns a, b`. An option
/// that is added to the struct is stated with no further code.
pub(crate) fn settings<T: Serialize + Default>(options: &T) -> String {
    /// The entries of a list that are named.
    const SHOWN: usize = 10;
    fn words(value: &Value) -> String {
        match value {
            Value::String(text) => text.clone(),
            Value::Number(figure) if figure.is_f64() => number(figure.as_f64().unwrap_or_default()),
            Value::Array(entries) => format!("({})", list(entries.iter().map(words), SHOWN)),
            // A further input.
            Value::Object(_) if value["hash"].is_string() => format!("from {}", words(&value["path"])),
            Value::Object(fields) => {
                format!(
                    "({})",
                    list(fields.iter().map(|(name, value)| format!("{name} {}", words(value))), SHOWN)
                )
            }
            other => other.to_string(),
        }
    }
    let [given, usual] =
        [options, &T::default()].map(|options| serde_json::to_value(options).unwrap_or_default());
    let changed = given.as_object().into_iter().flatten().filter(|&(name, value)| *value != usual[name]);
    changed.map(|(name, value)| format!(", {} {}", name.replace('_', " "), words(value))).collect()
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

/// The encoding in which a saved report's inputs were read.
pub(crate) fn encoding_of(report: &Content) -> Result<Encoding> {
    #[derive(Deserialize)]
    struct Recorded {
        #[serde(default)]
        encoding: Encoding,
    }
    parse(report).map(|Recorded { encoding }| encoding)
}

/// The fields of a saved report that `T` has.
pub(crate) fn parse<T: DeserializeOwned>(report: &Content) -> Result<T> {
    serde_json::from_str(&Encoding::UTF_8.scope(|| report.text())?)
        .map_err(|error| Error::from(report.error(message!("not a report as <json> writes it: {}", error))))
}

//! The lists of pairs and of removals.

use std::io::Write;

use formats::{Output, quoted_cell, require_name};

use super::Pair;
use crate::Result;

/// A list that may have been asked for: TSV, or CSV if it is named so.
pub struct List {
    output: Option<Output>,
    separator: &'static str,
}

impl List {
    /// Writes the header.
    pub fn new(mut output: Option<Output>, header: &[&str]) -> Result<Self> {
        let mut separator = "\t";
        if let Some(output) = &mut output {
            if let Err(not_tsv) = require_name(output.name(), "tsv") {
                require_name(output.name(), "csv").map_err(|_| not_tsv)?;
                separator = ",";
            }
            writeln!(output, "{}", header.join(separator)).map_err(|error| output.error(&error))?;
        }
        Ok(Self { output, separator })
    }

    /// Writes a row of two ids, and their similarity if they have one.
    pub fn add(&mut self, ids: [&str; 2], similarity: Option<f64>) -> Result<()> {
        const MILLIONTHS: f64 = 1e6;
        let Self { output: Some(output), separator } = self else { return Ok(()) };
        let [left, right] = ids.map(|id| quoted_cell(id, separator.as_bytes()[0]));
        let written = match similarity.map(|similarity| (similarity * MILLIONTHS).round() / MILLIONTHS) {
            Some(similarity) => writeln!(output, "{left}{separator}{right}{separator}{similarity}"),
            None => writeln!(output, "{left}{separator}{right}"),
        };
        Ok(written.map_err(|error| output.error(&error))?)
    }

    /// Gives the file its name.
    pub fn finish(self) -> Result<()> {
        Ok(self.output.map_or(Ok(()), Output::finish)?)
    }
}

/// The two lists of `dedup`.
pub struct Lists {
    pairs: List,
    removed: List,
}

impl Lists {
    /// Writes the headers.
    pub fn new(pairs: Option<Output>, removed: Option<Output>) -> Result<Self> {
        let pairs = List::new(pairs, &["first", "second", "similarity"])?;
        Ok(Self { pairs, removed: List::new(removed, &["removed", "kept", "similarity"])? })
    }

    /// Lists a pair, and the removal if it is one.
    pub fn add(&mut self, pair: Pair<'_>) -> Result<()> {
        if pair.removes {
            self.removed.add([pair.second, pair.first], Some(pair.similarity))?;
        }
        self.pairs.add([pair.first, pair.second], Some(pair.similarity))
    }

    /// Gives the files their names.
    pub fn finish(self) -> Result<()> {
        self.pairs.finish().and_then(|()| self.removed.finish())
    }
}

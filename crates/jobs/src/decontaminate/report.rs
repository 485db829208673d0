//! The report of `decontaminate`.

use std::fmt;

use formats::documents::Format;
use lsh::ngrams::SHORTEST_ITEM;
use serde::Serialize;

use crate::Body;
use crate::phrase::{count, percent};

/// What stays, and what had leaked.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// Each format that the corpus had.
    pub formats: Vec<Format>,
    /// The words in a run.
    pub ngram: usize,
    /// The documents that were scanned.
    pub documents: usize,
    /// Those that stay.
    pub kept: usize,
    /// Those that go.
    pub removed: usize,
    /// The records that gave no text, and were passed through. They are not among the documents.
    pub invalid: usize,
    /// Each test set.
    pub tests: Vec<TestSet>,
}

/// One test set.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TestSet {
    /// Its path or name.
    pub name: String,
    /// Its items.
    pub items: usize,
    /// Those with too few words to be looked for.
    pub too_short: usize,
    /// Those that a document repeats.
    pub leaked: usize,
}

impl Body for Summary {
    const COMMAND: &'static str = "decontaminate";
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ngram, documents, kept, removed, .. } = *self;
        let share = |part: usize, all: usize| percent(part as f64 / all.max(1) as f64);
        writeln!(
            f,
            "Kept {kept} of {}; removed {removed} ({}).",
            count(documents, "document"),
            share(removed, documents)
        )?;
        for TestSet { name, items, too_short, leaked } in &self.tests {
            write!(f, "{name}: {leaked} of {} leaked ({})", count(*items, "item"), share(*leaked, *items))?;
            if *too_short > 0 {
                write!(f, "; {too_short} not looked for, with under {} words", ngram.min(SHORTEST_ITEM))?;
            }
            writeln!(f, ".")?;
        }
        if self.invalid > 0 {
            writeln!(f, "Passed {} through.", count(self.invalid, "invalid record"))?;
        }
        let shorter = if ngram > SHORTEST_ITEM {
            format!(", or holds a whole item of {SHORTEST_ITEM} or more")
        } else {
            String::new()
        };
        writeln!(f, "No kept document shares {} in a row with a test item{shorter}.", count(ngram, "word"))
    }
}

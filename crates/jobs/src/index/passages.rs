//! The archive that `plagiarism` checks against, as a saved index.

use formats::message;
use lp_core::{Control, Progress};
use lsh::passages::{self, Archive, GRAM, SURE_RUN, WINDOW};
use lsh::store::{Builder, Store};
use lsh::{Neighbour, Wanted};
use serde_json::{Map, Value};

use super::{DocumentIndex, Fault, Options};
use crate::Error;

/// Texts with their winnowed fingerprints.
pub struct Index<'t>(Archive<'t>);

impl Index<'_> {
    /// The number of texts.
    pub fn count(&self) -> usize {
        self.0.len()
    }
}

impl<'t> DocumentIndex<'t> for Index<'t> {
    fn build(texts: &[&'t str], options: &Options, control: &Control) -> Result<Self, Fault> {
        if *options != (Options { seed: options.seed, ..Options::new(options.metric) }) {
            Err(Error::invalid(message!(
                "<metric=passages> takes no <method>, <recall>, <threshold> or shingle options"
            )))?;
        }
        control.report(Progress::stage("fingerprinting"));
        Ok(Self(Archive::of(texts)?))
    }

    fn open(store: &Store) -> Result<Self, Fault> {
        Ok(Self(Archive::open(store)?))
    }

    fn store<'a>(&'a self, builder: &mut Builder<'a>) -> Result<(), Fault> {
        Ok(self.0.store(builder)?)
    }

    fn add(&mut self, texts: &[&'t str], control: &Control) -> Result<(), Fault> {
        control.report(Progress::stage("fingerprinting"));
        Ok(self.0.add(texts)?)
    }

    fn retain(&mut self, keep: &[bool]) -> Result<(), Fault> {
        Ok(self.0.retain(keep)?)
    }

    fn query(&self, _: &[&str], _: &Wanted, _: &Control) -> Result<Vec<Vec<Neighbour>>, Fault> {
        Err(Error::invalid(
            "an index of passages is searched with `nearopt plagiarism DOCUMENT --sources INDEX`",
        ))?
    }

    fn details(&self) -> Map<String, Value> {
        let sizes = [
            ("text_bytes", self.0.text_bytes() as usize),
            ("fingerprints", self.0.fingerprints()),
            ("ngram", GRAM),
            ("window", WINDOW),
            ("sure_run", SURE_RUN),
        ];
        sizes.into_iter().map(|(name, size)| (name.into(), size.into())).collect()
    }
}

impl From<passages::Error> for Fault {
    fn from(error: passages::Error) -> Self {
        match error {
            passages::Error::Store(error) => Self::Store(error),
            other => Self::Other(other.into()),
        }
    }
}

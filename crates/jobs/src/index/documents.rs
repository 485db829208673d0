//! What an index of documents does. Ids, files and reports are the same for all, and are not its concern.

use lp_core::Control;
use lsh::store::{self, Builder, Store};
use lsh::{Neighbour, Wanted};
use serde_json::{Map, Value};

use super::Options;
use crate::Error;

/// Why work on an index failed. The caller adds the name of the file to a fault of the store.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// The stored index cannot be read.
    #[error(transparent)]
    Store(#[from] store::Error),
    /// Anything else.
    #[error(transparent)]
    Other(#[from] Error),
}

impl Fault {
    /// The error as the user should see it, where the index is the file of this name.
    pub(super) fn in_index(self, name: &str) -> Error {
        match self {
            Self::Store(error) => formats::Error::new(name, error).into(),
            Self::Other(error) => error,
        }
    }
}

/// An index of texts, which are numbered from 0 in the order of their insertion. It may borrow them.
pub trait DocumentIndex<'t>: Sized {
    /// An index of these texts. It refuses the options that it cannot honour.
    fn build(texts: &[&'t str], options: &Options, control: &Control) -> Result<Self, Fault>;

    /// The index in a store, reading as little as it can.
    fn open(store: &Store) -> Result<Self, Fault>;

    /// Adds the index to a store. Names that start with `index.` or `ids.` are taken.
    fn store<'a>(&'a self, builder: &mut Builder<'a>) -> Result<(), Fault>;

    /// Appends texts.
    fn add(&mut self, texts: &[&'t str], control: &Control) -> Result<(), Fault>;

    /// Keeps the texts whose entry in `keep` is true, and renumbers them.
    fn retain(&mut self, keep: &[bool]) -> Result<(), Fault>;

    /// For each text, its neighbours as [`Wanted::select`] leaves them.
    fn query(&self, texts: &[&str], wanted: &Wanted, control: &Control)
    -> Result<Vec<Vec<Neighbour>>, Fault>;

    /// The settings and guarantees that reports show, as numbers and strings under snake_case names.
    fn details(&self) -> Map<String, Value>;
}

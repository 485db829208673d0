//! Text that many documents share, and that is not to make them alike.

use foldhash::HashSet;
use formats::documents;
use lp_core::Control;
use text::{Shingler, Shingling};

use super::Options;
use crate::Result;
use crate::index::jaccard::require_usable;

/// The shingles of all templates.
#[derive(Default)]
pub(super) struct Template(HashSet<u64>);

impl Template {
    /// A file of records is read as the corpus is, by its text fields.
    pub fn read(options: &Options, text_field: &[String], shingling: Shingling) -> Result<Self> {
        let layout = documents::Options { text_field: text_field.into(), ..Default::default() };
        let files = match &options.template[..] {
            [] => Vec::new(),
            paths => documents::read(paths, &layout)?.complete()?.documents,
        };
        let (mut shingler, mut shingles) = (Shingler::new(shingling), HashSet::default());
        for text in files.iter().map(|file| &file.text).chain(&options.template_texts) {
            require_usable(text, &Control::new())?;
            shingles.extend(shingler.shingles(text));
        }
        Ok(Self(shingles))
    }

    /// A document's own shingles. One that has none keeps them all, so that it still matches its copies.
    #[inline]
    pub fn set_aside<'a>(&self, shingles: &'a [u64], own: &'a mut Vec<u64>) -> &'a [u64] {
        own.clear();
        if !self.0.is_empty() {
            own.extend(shingles.iter().filter(|shingle| !self.0.contains(shingle)));
        }
        if own.is_empty() { shingles } else { own }
    }
}

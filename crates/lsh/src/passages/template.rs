//! Text that documents are meant to share.

use super::chain::{Aligner, Chain};
use super::prose::{IGNORED, Prose};

/// The fewest words of a template that are recognised in a document. Fewer would punch holes in real passages.
const SHORTEST_PIECE: usize = 6;

/// Reads documents, with the words that they take from a template ignored. Keep one for each thread.
pub(super) struct TemplateReader<'t> {
    aligner: Aligner,
    template: Prose<'t>,
}

impl<'t> TemplateReader<'t> {
    pub fn new(template: &'t str) -> Self {
        let mut aligner = Aligner::default();
        Self { template: aligner.source(template), aligner }
    }

    pub fn read<'d>(&mut self, text: &'d str) -> Prose<'d> {
        let mut document = self.aligner.reader.prose(text);
        if !self.template.words.is_empty() {
            let chains =
                self.aligner.align(&document, 0..document.words.len(), &self.template, SHORTEST_PIECE);
            for run in chains.into_iter().flat_map(|Chain { runs }| runs) {
                document.words[run.words].fill(IGNORED);
            }
        }
        document
    }
}

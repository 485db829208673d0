//! What a check found.

use std::ops::Range;

use super::Mark;
use super::chain::Chain;

/// What a check found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Findings {
    /// An entry for each document.
    pub documents: Vec<Checked>,
    /// The pairs that share a passage, by document and then by source.
    pub matches: Vec<Match>,
    /// The long passages that many documents share.
    pub groups: Vec<Group>,
    /// The short passages that do not count because many sources hold them, most widespread first.
    pub common: Vec<Group>,
}

/// One document, over all its matches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checked {
    /// Its words.
    pub words: usize,
    /// How many of them are a template's.
    pub template_words: usize,
    /// The bytes of these, in order.
    pub template: Vec<Range<usize>>,
    /// The bytes of each word that is spelt with look-alike letters of another alphabet.
    pub disguised: Vec<Range<usize>>,
    /// The share of its words, without a template's, that lie in any passage.
    pub coverage: f64,
    /// The share that lie in a passage with no [`Mark`].
    pub unmarked_coverage: f64,
    /// The source that is its own entry in the archive.
    pub own_entry: Option<usize>,
}

/// A document and a source that are worth inspecting together.
#[derive(Clone, Debug, PartialEq)]
pub struct Match {
    /// The document's number.
    pub document: usize,
    /// The source's number; that of an earlier document if they are compared with each other.
    pub source: usize,
    /// The share of the document's words, without a template's, that lie in the passages.
    pub coverage: f64,
    /// The share of the source's words that lie in them or in their repeats.
    pub source_coverage: f64,
    /// The angle between the two vectors of word counts, in degrees.
    pub angle: f64,
    /// The passages, in the document's order. They do not overlap there.
    pub passages: Vec<Passage>,
    /// The further places at which a source that is a document too has those passages.
    pub repeats: Vec<Place>,
}

/// A stretch of a document that follows a stretch of a source.
#[derive(Clone, Debug, PartialEq)]
pub struct Passage {
    /// Where it is in the document.
    pub document: Place,
    /// Where it is in the source.
    pub source: Place,
    /// Its words that are the same in both. The rest were changed, added or moved.
    pub matched_words: usize,
    /// The group whose passage it mostly is.
    pub group: Option<usize>,
    pub(super) chain: Chain,
}

/// One side of a passage.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// The numbers of its words.
    pub words: Range<usize>,
    /// The bytes from its first word to its last.
    pub bytes: Range<usize>,
    /// The bytes of the verbatim runs in it, in order.
    pub runs: Vec<Range<usize>>,
    /// How the text presents it. The texts of an archive are not examined for this.
    pub mark: Option<Mark>,
}

/// A passage that documents share.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// The first source of the archive that has it, unless the documents were compared with each other.
    pub source: Option<usize>,
    /// The documents that have it, in order.
    pub members: Vec<Member>,
}

/// Where one document has the passage of a group.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// The document's number.
    pub document: usize,
    /// The numbers of the passage's words.
    pub words: Range<usize>,
    /// The bytes from its first word to its last.
    pub bytes: Range<usize>,
}

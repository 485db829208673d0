//! What a reader should know of a submission besides its overlap.

use std::fmt;

use formats::extract::Omission;
use serde::Serialize;

use super::{Guarantee, Outcome};
use crate::phrase::count;

/// Fewer words with look-alike letters are slips between two keyboard layouts.
const MIN_DISGUISED: usize = 3;

/// Something unusual about a submission.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Flag {
    /// What it is.
    pub kind: FlagKind,
    /// How much and where, for a person.
    pub detail: String,
}

/// What is unusual.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FlagKind {
    /// Words with letters of another alphabet. They were compared as they look.
    LookAlikeLetters,
    /// White, tiny or hidden text. It was left out.
    HiddenText,
    /// Pages with a picture and no text.
    Pictures,
    /// Pages or files that could not be read.
    Unread,
}

/// The result for a submission in a word. The first that applies is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// It has passages that are neither quoted nor references.
    Overlap,
    /// Some of it could not be read.
    PartlyChecked,
    /// It has look-alike letters or hidden text.
    Flagged,
    /// Its passages are all quoted or references.
    Quoted,
    /// Without a template's words it has too few for a passage.
    TooShort,
    /// Nothing was found.
    NoOverlap,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Outcome<'_> {
    pub(super) fn flags(&self, document: usize) -> Vec<Flag> {
        let submission = &self.input.submissions[document];
        let omissions = self.input.omissions.get(&submission.id).into_iter().flatten();
        let flag = |omission: &Omission| {
            let kind = match omission {
                Omission::Hidden(_) => FlagKind::HiddenText,
                Omission::Pictures(_) => FlagKind::Pictures,
                Omission::Unread(_) => FlagKind::Unread,
            };
            Flag { kind, detail: omission.to_string() }
        };
        let disguised =
            Some(&self.findings.documents[document].disguised).filter(|all| all.len() >= MIN_DISGUISED);
        let disguised = disguised.map(|words| {
            let (number, first) =
                (count(words.len(), "word"), formats::excerpt(&submission.text[words[0].clone()]));
            let detail = format!("{number} with look-alike letters of another alphabet, such as {first}");
            Flag { kind: FlagKind::LookAlikeLetters, detail }
        });
        disguised.into_iter().chain(omissions.map(flag)).collect()
    }

    pub(super) fn status(&self, document: usize, flags: &[Flag]) -> Status {
        let (checked, has) =
            (&self.findings.documents[document], |kind| flags.iter().any(|flag| flag.kind == kind));
        match () {
            _ if checked.unmarked_coverage > 0.0 => Status::Overlap,
            _ if has(FlagKind::Unread) => Status::PartlyChecked,
            _ if has(FlagKind::HiddenText) || has(FlagKind::LookAlikeLetters) => Status::Flagged,
            _ if checked.coverage > 0.0 => Status::Quoted,
            _ if self.is_too_short(document) => Status::TooShort,
            _ => Status::NoOverlap,
        }
    }

    pub(super) fn is_too_short(&self, document: usize) -> bool {
        let checked = &self.findings.documents[document];
        let own_words = checked.words - checked.template_words;
        matches!(self.guarantee, Guarantee::Passages { min_words, .. } if own_words < min_words)
    }
}

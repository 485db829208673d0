//! The pages of overlapping passages. Each is one file with no script, which loads nothing.

mod excerpt;
mod student;

use std::io::{self, Write};
use std::ops::Range;

use askama::Template;

pub use excerpt::Excerpt;
pub use student::{Highlight, Kind, StudentPage};

/// The names that a line lists.
const MAX_LISTED: usize = 40;

/// All that the page shows.
#[derive(Template)]
#[template(path = "overlap/page.html")]
pub struct Page<'a> {
    /// What was compared with what, and what is sure to be found, in a sentence each.
    pub scope: Vec<String>,
    /// The submissions, most overlap first.
    pub submissions: Vec<Submission<'a>>,
    /// The long passages that many submissions share.
    pub groups: Vec<Group<'a>>,
    /// The places among the submissions of those that are linked by other passages.
    pub clusters: Vec<Vec<usize>>,
    /// The short passages that do not count because many sources hold them.
    pub common: Vec<Group<'a>>,
    /// The name of each file that was not checked, and why.
    pub not_checked: Vec<(String, String)>,
}

/// One submission.
pub struct Submission<'a> {
    /// Its short name.
    pub name: &'a str,
    /// Its full name.
    pub id: &'a str,
    /// Its length in words, without a template's.
    pub words: usize,
    /// The share of it that lies in passages.
    pub coverage: f64,
    /// The share that lies in passages which are neither quoted nor references.
    pub unmarked_coverage: f64,
    /// What is unusual about it.
    pub flags: Vec<String>,
    /// The texts that it overlaps with, most overlap first.
    pub sources: Vec<Source<'a>>,
    /// Its passages, in order.
    pub passages: Vec<Passage<'a>>,
}

/// A text that a submission overlaps with.
pub struct Source<'a> {
    /// Its name.
    pub name: &'a str,
    /// The share of the submission that it covers.
    pub coverage: f64,
    /// The angle between their word counts, in degrees.
    pub angle: f64,
    /// The number of passages.
    pub passages: usize,
    /// The group that it stands for, if it is a fellow submission that shares only that group's passage.
    pub group: Option<usize>,
}

/// A passage beside its source.
pub struct Passage<'a> {
    /// The passage in the submission.
    pub here: Excerpt<'a>,
    /// The passage in the source.
    pub there: Excerpt<'a>,
    /// The source's name.
    pub source: &'a str,
    /// Other sources that have it too.
    pub also_in: Vec<&'a str>,
    /// Its length in words.
    pub words: usize,
    /// How many of them are the same in the source.
    pub matched_words: usize,
    /// How the submission presents it, if as borrowed: "quoted", for instance.
    pub mark: Option<&'static str>,
    /// Its place among the [`Page::groups`].
    pub group: Option<usize>,
}

/// A long passage that many submissions share.
pub struct Group<'a> {
    /// The passage, as the first member has it.
    pub excerpt: Excerpt<'a>,
    /// Its length in words.
    pub words: usize,
    /// A source that has it too.
    pub source: Option<&'a str>,
    /// The members' places among the [`Page::submissions`].
    pub members: Vec<usize>,
}

impl Submission<'_> {
    /// The number of sources besides the first and its group.
    fn other_sources(&self) -> usize {
        self.sources[1..]
            .iter()
            .filter(|other| other.group.is_none() || other.group != self.sources[0].group)
            .count()
    }
}

impl Page<'_> {
    /// Writes the page.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_into(out)
    }

    /// The submissions that overlap with something, each with its rank from 1.
    fn overlapping(&self) -> Vec<(usize, &Submission<'_>)> {
        (1..).zip(&self.submissions).filter(|(_, submission)| !submission.sources.is_empty()).collect()
    }

    fn without_overlap(&self) -> Vec<&Submission<'_>> {
        self.submissions.iter().filter(|submission| submission.sources.is_empty()).collect()
    }

    fn flagged(&self) -> Vec<&Submission<'_>> {
        self.submissions.iter().filter(|submission| !submission.flags.is_empty()).collect()
    }

    /// The first of these submissions, each with its rank.
    fn listed(&self, members: &[usize]) -> Vec<(usize, &Submission<'_>)> {
        members.iter().take(MAX_LISTED).map(|&member| (member + 1, &self.submissions[member])).collect()
    }

    /// The least and the greatest share of these submissions without quotations and references.
    fn shares(&self, members: &[usize]) -> String {
        let shares = members.iter().map(|&member| self.submissions[member].unmarked_coverage);
        match [shares.clone().fold(1.0, f64::min), shares.fold(0.0, f64::max)].map(percent) {
            [least, greatest] if least == greatest => least,
            [least, greatest] => format!("{least} to {greatest}"),
        }
    }

    fn percent(&self, share: &f64) -> String {
        percent(*share)
    }

    /// The style that lays a bar over these shares of its track.
    fn bar(&self, shares: Range<f64>) -> String {
        format!("left:{:.2}%;width:{:.2}%", 100.0 * shares.start, 100.0 * (shares.end - shares.start))
    }
}

fn percent(share: f64) -> String {
    match 100.0 * share {
        0.0 => "0%".into(),
        ..0.1 => "<0.1%".into(),
        percent @ (..9.95 | 99.5..100.0) => format!("{:.1}%", percent.min(99.9)),
        percent => format!("{percent:.0}%"),
    }
}

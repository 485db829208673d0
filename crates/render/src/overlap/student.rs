//! The page for one student.

use std::io::{self, Write};
use std::ops::Range;

use askama::Template;

use super::percent;

/// A submission's whole text with its passages marked. Sources have only numbers.
#[derive(Template)]
#[template(path = "overlap/student.html")]
pub struct StudentPage<'a> {
    /// The submission's name.
    pub name: &'a str,
    /// Its text.
    pub text: &'a str,
    /// Its words, without a template's.
    pub words: usize,
    /// The share of them that lie in passages.
    pub coverage: f64,
    /// The share that lie in passages which are neither quoted nor references.
    pub unmarked_coverage: f64,
    /// What is unusual about it.
    pub flags: Vec<String>,
    /// What a source is, such as "another submission".
    pub source_noun: &'static str,
    /// The share that each source covers.
    pub sources: Vec<f64>,
    /// In order, without overlaps.
    pub highlights: Vec<Highlight>,
}

/// A stretch of the text that is set off.
pub struct Highlight {
    /// Where it is.
    pub bytes: Range<usize>,
    /// Why.
    pub kind: Kind,
    /// Its place among the [`StudentPage::sources`].
    pub source: Option<usize>,
}

/// Why a stretch is set off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A source has it, and nothing says so.
    Unmarked,
    /// A source has it, and it is quoted or a reference.
    Marked,
    /// Many sources have it, so it does not count.
    Common,
    /// A template has it.
    Template,
}

impl Kind {
    fn class(self) -> &'static str {
        match self {
            Self::Unmarked => "unmarked",
            Self::Marked => "marked",
            Self::Common => "common",
            Self::Template => "template",
        }
    }

    fn meaning(self) -> &'static str {
        match self {
            Self::Unmarked => "overlap",
            Self::Marked => "overlap in a quotation or reference",
            Self::Common => "common phrase, not counted",
            Self::Template => "from the template, not counted",
        }
    }
}

impl StudentPage<'_> {
    /// Whether a file's text is such a page. Users' text is escaped, so it cannot hold this markup.
    pub fn is_one(html: &str) -> bool {
        html.contains("<title>Text overlap: ") && html.contains("<body class=\"student\">")
    }

    /// Writes the page.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_into(out)
    }

    /// The whole text, cut where a highlight starts or ends.
    fn pieces(&self) -> Vec<(&str, Option<&Highlight>)> {
        let (mut pieces, mut end) = (Vec::new(), 0);
        for highlight in &self.highlights {
            pieces.push((&self.text[end..highlight.bytes.start], None));
            pieces.push((&self.text[highlight.bytes.clone()], Some(highlight)));
            end = highlight.bytes.end;
        }
        pieces.push((&self.text[end..], None));
        pieces
    }

    fn legend(&self) -> Vec<Kind> {
        let kinds = [Kind::Unmarked, Kind::Marked, Kind::Common, Kind::Template].into_iter();
        kinds.filter(|&kind| self.highlights.iter().any(|highlight| highlight.kind == kind)).collect()
    }

    fn percent(&self, share: &f64) -> String {
        percent(*share)
    }
}

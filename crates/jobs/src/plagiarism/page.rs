//! The findings as the data of the HTML page.

use std::cmp::Reverse;

use lsh::passages::{self, Mark, Place};
use render::overlap::{Excerpt, Group, Page, Passage, Source, Submission};

use super::{Outcome, summary};
use crate::Result;

/// A passage is shown only as "also in" where this share of it lies in a longer one.
const REPEATED_SHARE: f64 = 0.9;

/// A match as one of its two sides sees it. Among peers, each has its own section.
struct Partner<'a> {
    name: &'a str,
    text: &'a str,
    found: &'a passages::Match,
    is_reversed: bool,
}

impl<'a> Partner<'a> {
    fn coverage(&self) -> f64 {
        if self.is_reversed { self.found.source_coverage } else { self.found.coverage }
    }

    /// The passage in the submission, and in the partner.
    fn sides(&self, passage: &'a passages::Passage) -> [&'a Place; 2] {
        if self.is_reversed {
            [&passage.source, &passage.document]
        } else {
            [&passage.document, &passage.source]
        }
    }
}

impl Outcome<'_> {
    /// The self-contained HTML page.
    pub fn page(&self) -> Result<Page<'_>> {
        let (submissions, ranking) = (&self.input.submissions, self.ranking());
        let mut partners: Vec<Vec<Partner>> = submissions.iter().map(|_| Vec::new()).collect();
        let mut texts = foldhash::HashMap::default();
        for &source in self.source_names.keys() {
            texts.insert(source, self.source_text(source)?);
        }
        for found in &self.findings.matches {
            let (name, text) = (&self.source_names[&found.source], texts[&found.source]);
            partners[found.document].push(Partner { name, text, found, is_reversed: false });
            if self.archive.is_none() {
                let (name, text) = (&submissions[found.document].id, &submissions[found.document].text);
                partners[found.source].push(Partner { name, text, found, is_reversed: true });
            }
        }
        let ranks = self.ranks(&ranking);
        Ok(Page {
            scope: summary::scope(ranking.len(), self.input.sources.count(), &self.guarantee),
            submissions: ranking
                .iter()
                .map(|&document| self.submission(document, &mut partners[document]))
                .collect(),
            groups: self.findings.groups.iter().map(|group| self.shown_group(group, &ranks)).collect(),
            not_checked: self
                .not_checked()
                .into_iter()
                .map(|file| (file.label(), file.cause.with_flags()))
                .collect(),
        })
    }

    fn submission<'a>(&'a self, document: usize, partners: &mut [Partner<'a>]) -> Submission<'a> {
        let passages::Checked { words, coverage, unmarked_coverage, .. } = self.findings.documents[document];
        let submission = &self.input.submissions[document];
        partners.sort_by(|a, b| b.coverage().total_cmp(&a.coverage()));
        let source = |partner: &Partner<'a>| Source {
            name: partner.name,
            coverage: partner.coverage(),
            angle: partner.found.angle,
            passages: partner.found.passages.len(),
            group: summary::sole_group(partner.found.passages.iter().map(|passage| passage.group))
                .filter(|_| self.archive.is_none()),
        };
        let (sources, passages) =
            (partners.iter().map(source).collect(), shown_passages(&submission.text, partners));
        Submission { name: &submission.id, words, coverage, unmarked_coverage, sources, passages }
    }

    fn shown_group<'a>(&'a self, group: &'a passages::Group, ranks: &[usize]) -> Group<'a> {
        let first = &group.members[0];
        Group {
            excerpt: Excerpt {
                text: &self.input.submissions[first.document].text,
                runs: std::slice::from_ref(&first.bytes),
            },
            words: first.words.len(),
            source: group.source.map(|source| &*self.source_names[&source]),
            members: group.members.iter().map(|member| ranks[member.document]).collect(),
        }
    }
}

/// Each stretch of a submission once, beside the source that has most of it.
fn shown_passages<'a>(text: &'a str, partners: &[Partner<'a>]) -> Vec<Passage<'a>> {
    let mut all: Vec<_> = partners
        .iter()
        .flat_map(|partner| partner.found.passages.iter().map(move |passage| (partner, passage)))
        .collect();
    all.sort_by_key(|(_, passage)| Reverse(passage.matched_words));
    let mut shown: Vec<(&Place, Passage)> = Vec::new();
    for (partner, passage) in all {
        let [here, there] = partner.sides(passage);
        let holds_it = |(longer, _): &&mut (&Place, Passage)| {
            let shared =
                longer.words.end.min(here.words.end).saturating_sub(longer.words.start.max(here.words.start));
            shared as f64 >= REPEATED_SHARE * here.words.len() as f64
        };
        if let Some((_, longer)) = shown.iter_mut().find(holds_it) {
            longer.group = longer.group.or(passage.group);
            if longer.source != partner.name && !longer.also_in.contains(&partner.name) {
                longer.also_in.push(partner.name);
            }
            continue;
        }
        let passage = Passage {
            here: Excerpt { text, runs: &here.runs },
            there: Excerpt { text: partner.text, runs: &there.runs },
            source: partner.name,
            also_in: Vec::new(),
            words: here.words.len(),
            matched_words: passage.matched_words.min(here.words.len()),
            mark: here
                .mark
                .map(|mark| if mark == Mark::Quoted { "in quotation marks" } else { "in the bibliography" }),
            group: passage.group,
        };
        shown.push((here, passage));
    }
    shown.sort_by_key(|(here, _)| here.words.start);
    shown.into_iter().map(|(_, passage)| passage).collect()
}

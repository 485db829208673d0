//! The findings as the data of the HTML page.

use std::cmp::Reverse;

use foldhash::HashMap;
use lsh::passages::{self, Mark, Place};
use render::overlap::{Excerpt, Group, Page, Passage, Source, Submission};

use super::{Outcome, Role, names, summary};
use crate::Result;

/// A passage is shown only as "also in" where this share of it lies in a longer one.
const REPEATED_SHARE: f64 = 0.9;

type Names<'a> = HashMap<&'a str, &'a str>;

/// A match as one of its two sides sees it. Among peers, each has its own section.
pub(super) struct Partner<'a> {
    name: &'a str,
    text: &'a str,
    pub found: &'a passages::Match,
    is_reversed: bool,
}

impl<'a> Partner<'a> {
    pub fn coverage(&self) -> f64 {
        if self.is_reversed { self.found.source_coverage } else { self.found.coverage }
    }

    /// Every place of the passages in the submission.
    pub fn places(&self) -> impl Iterator<Item = &'a Place> {
        let repeats = self.found.repeats.iter().filter(|_| self.is_reversed);
        self.found.passages.iter().map(|passage| self.sides(passage)[0]).chain(repeats)
    }

    /// The passage in the submission, and in the partner.
    pub fn sides(&self, passage: &'a passages::Passage) -> [&'a Place; 2] {
        if self.is_reversed {
            [&passage.source, &passage.document]
        } else {
            [&passage.document, &passage.source]
        }
    }
}

impl Outcome<'_> {
    /// The self-contained HTML page.
    pub fn page<'a>(&'a self) -> Result<Page<'a>> {
        let (ranking, not_checked) = (self.ranking(), self.not_checked());
        let (ranks, (short, short_sources)) = (self.ranks(&ranking), self.short_names());
        let partners = self.partners()?;
        let groups = |groups: &'a [passages::Group]| {
            groups.iter().map(|group| self.shown_group(group, &ranks, &short_sources)).collect()
        };
        let unchecked = not_checked.iter().map(|file| {
            let name = short.get(&*file.id).filter(|_| file.role == Role::Submission);
            (file.label(name.unwrap_or(&&*file.id)), file.cause.with_flags())
        });
        let ranked = |cluster: Vec<usize>| cluster.into_iter().map(|member| ranks[member]).collect();
        Ok(Page {
            scope: summary::scope(
                ranking.len(),
                self.input.sources.count(),
                not_checked.len(),
                &self.guarantee,
            ),
            submissions: ranking
                .iter()
                .map(|&document| self.submission(document, &short, &partners[document]))
                .collect(),
            groups: groups(&self.findings.groups),
            clusters: self.clusters(&ranking).into_iter().map(ranked).collect(),
            common: groups(&self.findings.common),
            not_checked: unchecked.collect(),
        })
    }

    /// By id, the short names of the submissions and of the sources.
    fn short_names(&self) -> (Names<'_>, Names<'_>) {
        let submissions = self.input.short_names();
        let sources = match self.archive {
            Some(_) => names::short(self.source_names.values().map(String::as_str), true),
            None => submissions.clone(),
        };
        (submissions, sources)
    }

    /// The matches of each submission, most overlap first.
    pub(super) fn partners(&self) -> Result<Vec<Vec<Partner<'_>>>> {
        let (submissions, (short, short_sources)) = (&self.input.submissions, self.short_names());
        let mut partners: Vec<Vec<Partner>> = submissions.iter().map(|_| Vec::new()).collect();
        let mut texts = HashMap::default();
        for &source in self.source_names.keys() {
            texts.insert(source, self.source_text(source)?);
        }
        for found in &self.findings.matches {
            let (name, text) = (short_sources[&*self.source_names[&found.source]], texts[&found.source]);
            partners[found.document].push(Partner { name, text, found, is_reversed: false });
            if self.archive.is_none() {
                let (name, text) =
                    (short[&*submissions[found.document].id], &submissions[found.document].text);
                partners[found.source].push(Partner { name, text, found, is_reversed: true });
            }
        }
        partners.iter_mut().for_each(|all| all.sort_by(|a, b| b.coverage().total_cmp(&a.coverage())));
        Ok(partners)
    }

    fn submission<'a>(
        &'a self,
        document: usize,
        short: &Names<'a>,
        partners: &[Partner<'a>],
    ) -> Submission<'a> {
        let passages::Checked { words, template_words, coverage, unmarked_coverage, .. } =
            self.findings.documents[document];
        let submission = &self.input.submissions[document];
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
        let (id, flags) =
            (&*submission.id, self.flags(document).into_iter().map(|flag| flag.detail).collect());
        Submission {
            name: short[id],
            id,
            words: words - template_words,
            coverage,
            unmarked_coverage,
            flags,
            sources,
            passages,
        }
    }

    fn shown_group<'a>(
        &'a self,
        group: &'a passages::Group,
        ranks: &[usize],
        short: &Names<'a>,
    ) -> Group<'a> {
        let first = &group.members[0];
        Group {
            excerpt: Excerpt {
                text: &self.input.submissions[first.document].text,
                runs: std::slice::from_ref(&first.bytes),
            },
            words: first.words.len(),
            source: group.source.map(|source| short[&*self.source_names[&source]]),
            members: group
                .members
                .chunk_by(|a, b| a.document == b.document)
                .map(|same| ranks[same[0].document])
                .collect(),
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

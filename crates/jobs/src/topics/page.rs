//! From the groups to what their page shows.

use render::pca::{Axis, MAX_AXES, Point, Typical};
use sparse_pca::Component;

use super::{Library, Topics};

/// The most documents that are plotted. More would hide each other, and slow the browser.
const MAX_POINTS: usize = 3000;
/// Each group has at least this many of its documents plotted.
const FEWEST_POINTS: usize = 10;
/// The characters of a typical document that are shown.
const EXCERPT: usize = 150;
/// The words at each end of an axis.
const AXIS_WORDS: usize = 2;
/// The weightiest words that stand for a document whose text is not known.
const DOCUMENT_WORDS: usize = 10;

impl Topics {
    /// One self-contained HTML page. `library` is the one that was grouped.
    pub fn page(&self, library: &Library<'_>) -> String {
        let mut members = vec![Vec::new(); self.groups.len()];
        self.assignments.iter().enumerate().for_each(|(document, &group)| members[group].push(document));
        let stride = self.documents.div_ceil(MAX_POINTS);
        let point =
            |&document: &usize| Point { id: &self.ids[document], scores: self.space.scores.row(document) };
        let typical =
            |&document: &usize| Typical { id: &self.ids[document], excerpt: self.excerpt(library, document) };
        let groups = self.groups.iter().zip(&members).map(|(group, members)| render::pca::Group {
            members: members.iter().map(|&document| self.ids[document].as_str()).collect(),
            words: &group.words,
            typical: group.typical.iter().map(typical).collect(),
            points: members
                .iter()
                .step_by(stride.min(group.size.div_ceil(FEWEST_POINTS)))
                .map(point)
                .collect(),
        });
        let sampled = (stride > 1).then(|| format!("The plots show about one document in {stride}."));
        render::pca::Topics {
            scope: [self.scope()].into_iter().chain(sampled).collect(),
            axes: self.space.components.iter().take(MAX_AXES).map(|component| self.axis(component)).collect(),
            groups: groups.collect(),
        }
        .to_html()
    }

    fn axis(&self, component: &Component) -> Axis<'_> {
        let entries = component.largest_entries(component.indices.len());
        let end = |sign: f64| {
            let words = entries.iter().filter(|(_, loading)| sign * loading > 0.0).take(AXIS_WORDS);
            words.map(|&(word, _)| self.space.words[word].as_str()).collect()
        };
        Axis { low: end(-1.0), high: end(1.0) }
    }

    fn excerpt(&self, library: &Library<'_>, document: usize) -> String {
        if let Library::Documents(collection) = library {
            let text = &collection.documents[document].text;
            let rest = self.boilerplate.strip(text);
            let words = rest.as_deref().unwrap_or(text).split_whitespace();
            let mut characters = words.flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
            let shown: String = characters.by_ref().take(EXCERPT).collect();
            return if characters.next().is_some() { shown + "…" } else { shown };
        }
        let (words, weights) = self.space.weights.row(document);
        let row = Component {
            indices: words.iter().map(|&word| word as usize).collect(),
            loadings: weights.to_vec(),
        };
        let weightiest =
            row.largest_entries(DOCUMENT_WORDS).into_iter().map(|(word, _)| &*self.space.words[word]);
        Vec::from_iter(weightiest).join(" ")
    }
}

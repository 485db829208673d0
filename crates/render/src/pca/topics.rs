//! The page of `topics`: the documents by component, and each group's words and typical documents.

use askama::Template;

use super::shortened;
use crate::chart::{Frame, Scale, Text, colour, document};

/// The most components that are plotted, two to a panel.
pub const MAX_AXES: usize = 8;

/// All that the page shows. It has no scripts and loads nothing.
#[derive(Template)]
#[template(path = "topics.html")]
pub struct Topics<'a> {
    /// What was grouped and how, in a sentence each.
    pub scope: Vec<String>,
    /// Up to [`MAX_AXES`] components.
    pub axes: Vec<Axis<'a>>,
    /// The groups, largest first.
    pub groups: Vec<Group<'a>>,
}

/// A component, known by the words at its ends.
pub struct Axis<'a> {
    /// Words with negative loadings.
    pub low: Vec<&'a str>,
    /// Words with positive loadings.
    pub high: Vec<&'a str>,
}

/// One group of documents.
pub struct Group<'a> {
    /// The names of all its documents.
    pub members: Vec<&'a str>,
    /// Its words, most telling first.
    pub words: &'a [String],
    /// Its most typical documents.
    pub typical: Vec<Typical<'a>>,
    /// Those of its documents that are plotted.
    pub points: Vec<Point<'a>>,
}

/// A document that stands for its group.
pub struct Typical<'a> {
    /// Its name.
    pub id: &'a str,
    /// How it begins, or its weightiest words.
    pub excerpt: String,
}

/// A plotted document.
pub struct Point<'a> {
    /// Its name.
    pub id: &'a str,
    /// Its score on each axis.
    pub scores: &'a [f64],
}

impl Group<'_> {
    fn title(&self) -> String {
        self.words[..self.words.len().min(2)].join(", ")
    }
}

impl Topics<'_> {
    /// The page.
    pub fn to_html(&self) -> String {
        self.to_string()
    }

    fn colour(&self, group: &usize) -> &'static str {
        colour(*group)
    }

    /// A scatter plot for each pair of axes. An odd one out goes with the one before it, or with the groups' numbers.
    fn panels(&self) -> Vec<String> {
        let pair = |first: usize| match self.axes.len() - first {
            1 if first == 0 => (0, None),
            1 => (first - 1, Some(first)),
            _ => (first, Some(first + 1)),
        };
        (0..self.axes.len()).step_by(2).map(pair).map(|(across, up)| self.panel(across, up)).collect()
    }

    fn panel(&self, across: usize, up: Option<usize>) -> String {
        let place = |group: usize, point: &Point<'_>| {
            (point.scores[across], up.map_or(group as f64, |up| point.scores[up]))
        };
        let places = || {
            let groups = self.groups.iter().enumerate();
            groups.flat_map(|(number, group)| group.points.iter().map(move |point| place(number, point)))
        };
        let (xs, ys) = (Scale::spanning(places().map(|(x, _)| x)), Scale::spanning(places().map(|(_, y)| y)));
        let frame = Frame::new([66.0, 12.0, 456.0, 380.0], xs, if up.is_some() { ys } else { ys.whole() });
        let titles = (self.title(across), up.map_or("group".into(), |up| self.title(up)));
        let radius = if places().count() > 400 { 2.2 } else { 4.5 };
        let mut body = frame.axes(&titles.0, &titles.1);
        for (number, group) in self.groups.iter().enumerate() {
            body += &format!("<g class=\"dots group{number}\" fill=\"{}\">", colour(number));
            body.extend(group.points.iter().map(|point| {
                let (x, y) = place(number, point);
                let (x, y, id) = (frame.x(x), frame.y(y), Text(point.id));
                format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius}\"><title>{id}</title></circle>")
            }));
            body += "</g>\n";
        }
        document(540, 440, "Documents by component", &body)
    }

    fn title(&self, axis: usize) -> String {
        let Axis { low, high } = &self.axes[axis];
        let end = |words: &[&str]| shortened(&words.join(", "), 22);
        let low = if low.is_empty() { String::new() } else { end(low) + " ← " };
        format!("{low}component {} → {}", axis + 1, end(high))
    }
}

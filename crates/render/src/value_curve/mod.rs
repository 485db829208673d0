//! The value of the first k picks against k.

use crate::chart::{Frame, MUTED, Scale, colour, document, heading, label, rule};

const SIZE: (usize, usize) = (640, 400);
const AREA: [f64; 4] = [76.0, 44.0, 536.0, 300.0];
/// With more picks than this their dots would merge.
const MAX_DOTS: usize = 60;
/// More points than this are finer than a pixel, and only make the file large.
const MAX_POINTS: usize = 2000;

/// A curve from 1 pick to all of them, with a level marked.
#[derive(Clone, Copy, Debug)]
pub struct ValueCurve<'a> {
    /// The heading.
    pub title: &'a str,
    /// What the values measure.
    pub quantity: &'a str,
    /// The value of one pick, of two, and so on.
    pub values: &'a [f64],
    /// The label and the height of a level, such as a bound.
    pub mark: (&'a str, f64),
}

impl ValueCurve<'_> {
    /// A self-contained SVG image.
    pub fn to_svg(&self) -> String {
        self.against("k", &Vec::from_iter((1..=self.values.len()).map(|k| k as f64)))
    }

    /// The same, with each value at its own place along the `axis`, such as the cost so far.
    pub fn against(&self, axis: &str, places: &[f64]) -> String {
        let (count, (name, level)) = (self.values.len(), self.mark);
        let heights = Scale::spanning(self.values.iter().copied().chain([0.0, level]));
        let across = Scale::spanning([0.0, places.last().copied().unwrap_or(1.0)]);
        let is_whole = places.iter().all(|place| place.fract() == 0.0);
        let frame = Frame::new(AREA, if is_whole { across.whole() } else { across }, heights);
        let is_drawn = |place: &usize| place.is_multiple_of(count.div_ceil(MAX_POINTS)) || place + 1 == count;
        let points = (0..count).filter(is_drawn).map(|place| (places[place], self.values[place]));
        let dots: String =
            points.clone().filter(|_| count <= MAX_DOTS).map(|point| frame.dot(point, colour(0))).collect();
        let (left, right, y) = (AREA[0], AREA[0] + AREA[2], frame.y(level));
        // At the left the curve is far from the level, and under the line there is no heading to run into.
        let mark =
            rule((left, y), (right, y), colour(1)) + &label((left + 8.0, y + 15.0), "start", MUTED, name);
        let parts = [
            heading((left, 26.0), self.title),
            frame.axes(axis, self.quantity),
            mark,
            frame.line(points, colour(0)),
            dots,
        ];
        document(SIZE.0, SIZE.1, self.title, &parts.concat())
    }
}

#[test]
fn a_short_curve_has_a_dot_for_each_pick_and_a_long_one_stays_small() {
    let plot =
        |values: &[f64]| ValueCurve { title: "<t>", quantity: "cost", values, mark: ("bound", 1.0) }.to_svg();
    assert_eq!(plot(&[9.0, 4.0, 2.0]).matches("<circle").count(), 3);
    assert!(!plot(&[]).contains("NaN") && !plot(&[]).contains("<t>"));
    assert!(plot(&vec![3.0; 100_000]).len() < 50_000);
}

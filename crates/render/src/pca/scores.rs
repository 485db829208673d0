//! The records on the first two components.

use super::shortened;
use crate::chart::{Frame, INK, Scale, colour, document, label};

/// The labels that get a colour of their own. There are no more colours.
pub const MAX_LABELS: usize = 20;

/// An SVG image of some series of points, with a legend of those that have names.
pub fn scores_plot(titles: [&str; 2], series: &[(&str, Vec<(f64, f64)>)]) -> String {
    let points = || series.iter().flat_map(|(_, points)| points);
    let (across, up) =
        (Scale::spanning(points().map(|point| point.0)), Scale::spanning(points().map(|point| point.1)));
    let frame = Frame::new([76.0, 20.0, 620.0, 520.0], across, up);
    let mut body = frame.axes(titles[0], titles[1]);
    for (number, (name, points)) in series.iter().enumerate() {
        let dots = String::from_iter(points.iter().map(|&point| frame.dot(point, colour(number))));
        body += &format!("<g fill-opacity=\"0.7\">{dots}</g>\n");
        if !name.is_empty() {
            let y = 32.0 + 20.0 * number as f64;
            body += &(label((716.0, y), "start", colour(number), "●")
                + &label((732.0, y), "start", INK, &shortened(name, 24)));
        }
    }
    document(900, 596, "Scores", &body)
}

//! The variance that components explain, and their loadings.

use super::shortened;
use crate::chart::{Frame, INK, MUTED, Scale, colour, document, heading, label, rule};

/// The most loadings that are drawn for one component.
pub const MAX_BARS: usize = 25;
/// The most components whose loadings are drawn.
const MAX_PANELS: usize = 12;

const WIDTH: f64 = 900.0;
const VARIANCE_HEIGHT: f64 = 290.0;
const BAR_PITCH: f64 = 17.0;
/// The height of a panel without its bars.
const PANEL_TRIM: f64 = 104.0;
const NAME_WIDTH: f64 = 160.0;
const MAX_NAME_CHARS: usize = 20;

/// One component.
pub struct Component<'a> {
    /// The share of the total variance that it adds.
    pub explained: f64,
    /// The number of its loadings that are not zero.
    pub nonzeros: usize,
    /// Up to [`MAX_BARS`] of them with their names, largest in size first.
    pub loadings: Vec<(&'a str, f64)>,
}

/// An SVG image with the variance explained above, and a panel of loadings for each of the first components.
/// Between them comes the `curve`, if there is one: each k with its percentage of the variance and the bound on that.
pub fn loadings_plot(components: &[Component<'_>], curve: &[[f64; 3]]) -> String {
    let shown = &components[..components.len().min(MAX_PANELS)];
    let across =
        Scale::spanning(shown.iter().flat_map(|c| &c.loadings).map(|&(_, loading)| loading).chain([0.0]));
    let (mut body, mut top) = (variance_panel(components), VARIANCE_HEIGHT);
    if !curve.is_empty() {
        body += &curve_panel(curve, top);
        top += VARIANCE_HEIGHT;
    }
    let width = WIDTH / shown.len().clamp(1, 2) as f64;
    for (row, pair) in shown.chunks(2).enumerate() {
        for (column, component) in pair.iter().enumerate() {
            body +=
                &loadings_panel(2 * row + column + 1, component, across, [column as f64 * width, top, width]);
        }
        top += PANEL_TRIM + BAR_PITCH * pair.iter().map(|c| c.loadings.len()).max().unwrap_or(0) as f64;
    }
    if components.len() > shown.len() {
        body += &label(
            (20.0, top + 8.0),
            "start",
            MUTED,
            &format!("Loadings are shown for the first {MAX_PANELS} components."),
        );
        top += 24.0;
    }
    document(WIDTH as usize, top as usize, "Principal components", &body)
}

fn variance_panel(components: &[Component<'_>]) -> String {
    let shares = components.iter().map(|component| 100.0 * component.explained);
    let totals: Vec<f64> = shares
        .clone()
        .scan(0.0, |total, share| {
            *total += share;
            Some(*total)
        })
        .collect();
    let (left, width, count) = (76.0, WIDTH - 106.0, components.len());
    let unit = Scale::spanning([0.0, 1.0]);
    let frame =
        Frame::new([left, 50.0, width, 180.0], unit, Scale::spanning(totals.iter().copied().chain([0.0])));
    let centre = |number: usize| (number as f64 + 0.5) / count as f64;
    let mut body = heading((20.0, 28.0), "Variance explained") + &frame.vertical_axis("% of the total");
    let half = (0.35 * width / count as f64).min(40.0);
    for (number, share) in shares.enumerate() {
        let x = frame.x(centre(number));
        body += &bar([x - half, x + half], [frame.y(share), frame.y(0.0)], colour(0));
        if (number + 1).is_multiple_of(count.div_ceil(20)) {
            body += &label((x, 246.0), "middle", MUTED, &(number + 1).to_string());
        }
    }
    let points = || totals.iter().enumerate().map(|(number, &total)| (centre(number), total));
    body += &frame.line(points(), colour(1));
    body.extend(points().filter(|_| count <= 60).map(|point| frame.dot(point, colour(1))));
    body + &label((left + width / 2.0, 266.0), "middle", INK, "component")
        + &label((left + width - 90.0, 28.0), "end", colour(0), "■ each")
        + &label((left + width, 28.0), "end", colour(1), "● cumulative")
}

fn curve_panel(curve: &[[f64; 3]], top: f64) -> String {
    let (left, width) = (76.0, WIDTH - 106.0);
    let scale = |figure: usize| Scale::spanning(curve.iter().map(|point| point[figure]).chain([0.0]));
    let frame = Frame::new([left, top + 50.0, width, 180.0], scale(0).whole(), scale(2));
    let points = |figure: usize| curve.iter().map(move |point| (point[0], point[figure]));
    let mut body = heading((20.0, top + 28.0), "The first component against k")
        + &frame.axes("most non-zeros, k", "% of the total")
        + &frame.line(points(2), colour(1))
        + &frame.line(points(1), colour(0));
    body.extend(points(1).map(|point| frame.dot(point, colour(0))));
    body + &label((left + width - 90.0, top + 28.0), "end", colour(0), "● found")
        + &label((left + width, top + 28.0), "end", colour(1), "— upper bound")
}

fn loadings_panel(
    number: usize,
    component: &Component<'_>,
    across: Scale,
    [left, top, width]: [f64; 3],
) -> String {
    let (count, first) = (component.loadings.len(), top + 40.0);
    let height = BAR_PITCH * count as f64;
    let frame = Frame::new([left + NAME_WIDTH, first, width - NAME_WIDTH - 30.0, height], across, across);
    let title = match component.nonzeros {
        all if all > count => format!("loading (the {count} largest of {all})"),
        _ => "loading".into(),
    };
    let share = 100.0 * component.explained;
    let mut body =
        heading((left + 20.0, top + 26.0), &format!("Component {number}: {share:.2}% of the variance"))
            + &frame.horizontal_axis(&title);
    for (rank, &(name, loading)) in component.loadings.iter().enumerate() {
        let y = first + BAR_PITCH * rank as f64;
        let fill = colour(if loading < 0.0 { 3 } else { 0 });
        body += &bar(
            [frame.x(loading.min(0.0)), frame.x(loading.max(0.0))],
            [y + 2.0, y + BAR_PITCH - 2.0],
            fill,
        );
        body += &label((left + NAME_WIDTH - 8.0, y + 12.5), "end", INK, &shortened(name, MAX_NAME_CHARS));
    }
    body + &rule((frame.x(0.0), first), (frame.x(0.0), first + height), MUTED)
}

fn bar([left, right]: [f64; 2], [top, bottom]: [f64; 2], fill: &str) -> String {
    let (width, height) = (right - left, bottom - top);
    format!(
        "<rect x=\"{left:.1}\" y=\"{top:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" fill=\"{fill}\"/>\n"
    )
}

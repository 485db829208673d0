//! What the plots share: scales with round ticks, axes, colours, and text that is safe in SVG.

use std::fmt;

use askama::filters::{Escaper, Html};

/// The colour of text.
pub const INK: &str = "#1f2933";
/// The colour of tick labels and other secondary text.
pub const MUTED: &str = "#616e7c";
/// The colour of grid lines.
pub const GRID: &str = "#e4e7eb";

/// The most intervals on an axis. More would crowd the labels of a small panel.
const MAX_INTERVALS: f64 = 7.0;

/// The colour of a series. Neighbours differ clearly, and the colours repeat after twenty.
pub fn colour(series: usize) -> &'static str {
    const COLOURS: [&str; 20] = [
        "#2166ac", "#e6801a", "#2a9d55", "#cf3339", "#8a5cc2", "#8c5a3c", "#e066b3", "#17a5b8", "#a8a818",
        "#55606e", "#7fb2e5", "#f2b866", "#86cf86", "#f28f8a", "#c0a3e0", "#12305e", "#0d5c3a", "#7a1433",
        "#7ed6cc", "#c4a484",
    ];
    COLOURS[series % COLOURS.len()]
}

/// Users' text, displayed so that it stays text in an SVG element or attribute.
#[derive(Clone, Copy, Debug)]
pub struct Text<'a>(pub &'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // XML has no way to write these, not even as references.
        let is_illegal = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
        Html.write_escaped_str(f, &self.0.replace(is_illegal, " "))
    }
}

/// An interval of values that starts and ends on a round tick.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    low: f64,
    high: f64,
    step: f64,
}

impl Scale {
    /// The shortest such interval that holds the finite `values`. Include 0 among them to show it.
    pub fn spanning(values: impl IntoIterator<Item = f64>) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let (low, high) = finite.fold((f64::MAX, f64::MIN), |(low, high), v| (low.min(v), high.max(v)));
        let (low, high) = match high - low {
            span if span > 1e-9 * high.abs() && span > 1e-300 => (low, high),
            span if span >= 0.0 && high.abs() > 1e-300 => (low - 0.1 * low.abs(), high + 0.1 * high.abs()),
            _ => (0.0, 1.0),
        };
        let least = (high - low) / (MAX_INTERVALS - 1.0);
        let power = 10_f64.powf(least.log10().floor());
        let step = [1.0, 2.0, 5.0].map(|digit| digit * power).into_iter().find(|&step| step >= least);
        Self::rounded(low, high, step.unwrap_or(10.0 * power))
    }

    /// The same interval with ticks on whole numbers only, for counts.
    pub fn whole(self) -> Self {
        Self::rounded(self.low, self.high, self.step.max(1.0))
    }

    fn rounded(low: f64, high: f64, step: f64) -> Self {
        Self { low: (low / step + 1e-9).floor() * step, high: (high / step - 1e-9).ceil() * step, step }
    }

    /// Where `value` lies, from 0 at the low end to 1 at the high end.
    pub fn share(&self, value: f64) -> f64 {
        (value - self.low) / (self.high - self.low)
    }

    /// The ticks, each with its label.
    pub fn ticks(&self) -> Vec<(f64, String)> {
        let (first, last) = ((self.low / self.step).round() as i64, (self.high / self.step).round() as i64);
        let exponent = |size: f64| (size.log10() + 1e-9).floor() as i32;
        let (finest, largest) = (exponent(self.step), exponent(self.low.abs().max(self.high.abs())));
        let label = |value: f64| match value {
            0.0 => "0".into(),
            _ if (-3..6).contains(&largest) => format!("{value:.*}", (-finest).max(0) as usize),
            _ => format!("{value:.*e}", (exponent(value.abs()) - finest).max(0) as usize),
        };
        (first..=last).map(|tick| tick as f64 * self.step).map(|value| (value, label(value))).collect()
    }
}

/// The rectangle that data is drawn in. Its axes need 60 pixels to the left and 44 below.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frame {
    area: [f64; 4],
    across: Scale,
    up: Scale,
}

impl Frame {
    /// A frame at `[left, top, width, height]`, in pixels.
    pub fn new(area: [f64; 4], across: Scale, up: Scale) -> Self {
        Self { area, across, up }
    }

    /// The horizontal pixel of a value.
    pub fn x(&self, value: f64) -> f64 {
        self.area[0] + self.area[2] * self.across.share(value)
    }

    /// The vertical pixel of a value.
    pub fn y(&self, value: f64) -> f64 {
        self.area[1] + self.area[3] * (1.0 - self.up.share(value))
    }

    /// The grid, ticks and titles of both axes.
    pub fn axes(&self, across: &str, up: &str) -> String {
        self.horizontal_axis(across) + &self.vertical_axis(up)
    }

    /// The grid, ticks and title of the axis below the frame.
    pub fn horizontal_axis(&self, title: &str) -> String {
        let [left, top, width, height] = self.area;
        let ticks = self.across.ticks().into_iter().map(|(value, tick)| {
            let x = self.x(value);
            rule((x, top), (x, top + height), GRID) + &label((x, top + height + 16.0), "middle", MUTED, &tick)
        });
        ticks.collect::<String>() + &label((left + width / 2.0, top + height + 36.0), "middle", INK, title)
    }

    /// The grid, ticks and title of the axis to the left of the frame.
    pub fn vertical_axis(&self, title: &str) -> String {
        let [left, top, width, height] = self.area;
        let ticks = self.up.ticks().into_iter().map(|(value, tick)| {
            let y = self.y(value);
            rule((left, y), (left + width, y), GRID) + &label((left - 6.0, y + 4.0), "end", MUTED, &tick)
        });
        let title = label((-top - height / 2.0, left - 48.0), "middle", INK, title);
        format!("{}<g transform=\"rotate(-90)\">{title}</g>\n", ticks.collect::<String>())
    }

    /// A line through points that are given as values.
    pub fn line(&self, points: impl IntoIterator<Item = (f64, f64)>, colour: &str) -> String {
        let points: String =
            points.into_iter().map(|(x, y)| format!("{:.1},{:.1} ", self.x(x), self.y(y))).collect();
        format!("<polyline points=\"{points}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"2\"/>\n")
    }

    /// A dot at a point that is given as values.
    pub fn dot(&self, (x, y): (f64, f64), colour: &str) -> String {
        format!("<circle cx=\"{:.1}\" cy=\"{:.1}\" r=\"3\" fill=\"{colour}\"/>\n", self.x(x), self.y(y))
    }
}

/// A thin straight line between two pixels.
pub fn rule((x1, y1): (f64, f64), (x2, y2): (f64, f64), colour: &str) -> String {
    format!("<path d=\"M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}\" stroke=\"{colour}\"/>\n")
}

/// Text with its baseline at a pixel. `anchor` is `start`, `middle` or `end`.
pub fn label((x, y): (f64, f64), anchor: &str, colour: &str, text: &str) -> String {
    format!(
        "<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\" fill=\"{colour}\">{}</text>\n",
        Text(text)
    )
}

/// A bold title that starts at a pixel.
pub fn heading(place: (f64, f64), text: &str) -> String {
    format!("<g font-size=\"14\" font-weight=\"bold\">{}</g>\n", label(place, "start", INK, text))
}

/// A whole SVG image on white, which also serves inside an HTML page. `body` is markup.
pub fn document(width: usize, height: usize, title: &str, body: &str) -> String {
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" role=\"img\" font-family=\"system-ui, sans-serif\" font-size=\"12\">\n\
         <title>{}</title>\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{body}</svg>\n",
        Text(title)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Scale) -> Vec<String> {
        scale.ticks().into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn ticks_are_round_at_any_size() {
        assert_eq!(labels(Scale::spanning([-0.13, 0.52])), ["-0.2", "0", "0.2", "0.4", "0.6"]);
        assert_eq!(labels(Scale::spanning([0.0, 1.4e12])), ["0", "5e11", "1.0e12", "1.5e12"]);
        assert_eq!(labels(Scale::spanning([1.0, 3.0]).whole()), ["1", "2", "3"]);
    }

    #[test]
    fn a_scale_without_spread_still_has_length() {
        for values in [vec![], vec![0.0], vec![-7.0, -7.0], vec![f64::NAN, 1e-30]] {
            let scale = Scale::spanning(values.iter().copied());
            assert!(scale.ticks().len() >= 2, "{values:?}");
            assert!(values.iter().all(|&value| value.is_nan() || (0.0..=1.0).contains(&scale.share(value))));
        }
    }

    #[test]
    fn text_cannot_open_an_element_or_break_the_file() {
        assert!(document(480, 320, "Value & picks", "").contains("<title>Value &#38; picks</title>"));
        assert_eq!(Text("<b>\"\u{1}").to_string(), "&#60;b&#62;&#34; ");
    }
}

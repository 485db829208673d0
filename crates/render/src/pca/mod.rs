//! The plot of `pca` and the page of `topics`.

mod loadings;
mod scores;
mod topics;

pub use loadings::{Component, MAX_BARS, loadings_plot};
pub use scores::{MAX_LABELS, scores_plot};
pub use topics::{Axis, Group, MAX_AXES, Point, Topics, Typical};

/// At most `max` characters of a name, with an ellipsis for the rest.
fn shortened(name: &str, max: usize) -> String {
    match name.chars().nth(max) {
        Some(_) => name.chars().take(max - 1).chain(['…']).collect(),
        None => name.into(),
    }
}

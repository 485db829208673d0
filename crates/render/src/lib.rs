//! Self-contained HTML pages and SVG plots from plain data. Users' text is always escaped.

mod chart;
pub mod duplicates;
pub mod overlap;
pub mod pca;
pub mod value_curve;

//! Counting the words of many texts, choosing those that say something, and weighing them by tf-idf.
//!
//! ```
//! use text::vocabulary::{Counts, document_frequencies, inverse_frequencies, weigh};
//!
//! let counts = Counts::of(&["Sheep, sheep, goats", "goats"]);
//! assert_eq!(counts.words, ["goats", "sheep"]);
//! assert_eq!((&counts.columns[..], &counts.values[..]), (&[0, 1, 0][..], &[1.0, 2.0, 1.0][..]));
//!
//! let idf = inverse_frequencies(&document_frequencies(2, &counts.columns, &counts.values), 2);
//! let mut first = counts.values[..2].to_vec();
//! weigh(&counts.columns[..2], &mut first, &idf);
//! assert!(first[1] > 2.0 * first[0]);
//! ```

mod boilerplate;
mod counts;
mod languages;
mod stop_words;
mod tfidf;

pub use boilerplate::Boilerplate;
pub use counts::Counts;
pub use languages::FunctionWords;
pub use stop_words::{Uninformative, uninformative};
pub use tfidf::{document_frequencies, inverse_frequencies, weigh};

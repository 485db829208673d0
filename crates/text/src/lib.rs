//! Words with their offsets, shingles, vocabularies and tf-idf.
//!
//! A text is normalised to NFKC and lower-cased. Each Han, Hiragana, Katakana, Thai, Lao, Khmer or Myanmar
//! character is then a word; any other word is a longest run of letters, digits and marks.
//!
//! ```
//! let text = "The ﬁrst CAFE\u{301}, 東京";
//! let mut words = text::Words::default();
//! words.read(text);
//! assert_eq!(words.iter().collect::<Vec<_>>(), ["the", "first", "café", "東", "京"]);
//! assert_eq!(&text[words.spans().nth(1).unwrap()], "ﬁrst");
//! assert_eq!(words.hashes()[2], text::hash_word("café"));
//! ```
//!
//! Hashes are the same on every CPU and in every release, so they can be stored.

mod character;
mod hash;
mod shingles;
pub mod vocabulary;
mod words;

pub use hash::hash_word;
pub use shingles::{LONGEST_SHINGLE, Shingler, Shingling, Unit, extend_with_shingles};
pub use words::{LONGEST_TEXT, Words};

//! Names that are written differently and read alike.

use std::borrow::Cow;

use foldhash::HashMap;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::excerpt;

/// Typing errors occur in short lists, and comparing all of a long one would slow down its reading.
const MAX_COMPARED: usize = 4096;

/// A name in Unicode's normal form C. Two names are the same if these are: macOS, for one, writes `é` as two
/// characters.
///
/// ```
/// assert_eq!(formats::composed("e\u{301}"), "é");
/// ```
pub fn composed(name: &str) -> Cow<'_, str> {
    if name.is_ascii() || is_nfc(name) { name.into() } else { name.nfc().collect::<String>().into() }
}

/// A notice if two names differ only in letter case, in the width of their letters or by a full stop at the end.
pub(crate) fn look_alikes(names: &[String]) -> Option<String> {
    let mut seen = HashMap::default();
    names.iter().take(MAX_COMPARED).find_map(|name| {
        let bare = name.trim_end_matches('.');
        let folded = if bare.is_ascii() {
            bare.to_ascii_lowercase()
        } else {
            bare.nfkc().collect::<String>().to_lowercase()
        };
        let other = seen.insert(folded, name).filter(|&other| other != name)?;
        Some(format!("{} and {} are read as different names", excerpt(other), excerpt(name)))
    })
}

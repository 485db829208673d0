//! Words that do not tell one subject from another.

use std::sync::LazyLock;

use foldhash::HashSet;

/// Under this many documents, frequencies say too little to judge a word by.
const MIN_DOCUMENTS: usize = 10;
/// A word in more than this share of the documents is a stop word of its language or a part of a template.
const MAX_SHARE: f64 = 0.85;

/// English function words, and what the splitter leaves of contractions.
pub(super) const ENGLISH: &str = "\
    about above across after again against all almost along already also although always am among an and another \
    any anyone anything are aren around as at be because been before behind being below beside between beyond both \
    but by can cannot could couldn did didn do does doesn doing don done down during each either else enough etc \
    even ever every everyone everything few for from further had hadn has hasn have haven having he hence her here \
    hers herself him himself his how however if in indeed into is isn it its itself just least less let ll many may \
    maybe me might more most much must my myself neither never no nobody none nor not nothing now of off often on \
    once one only onto or other others otherwise ought our ours ourselves out over own per perhaps quite rather re \
    really said same say says shall she should shouldn since so some someone something sometimes still such than \
    that the their theirs them themselves then there therefore these they this those though through throughout thus \
    till to together too toward towards under unless until up upon us ve very via was wasn we were weren what \
    whatever when whenever where whereas wherever whether which while who whoever whom whose why will with within \
    without would wouldn yes yet you your yours yourself yourselves";

/// Why a word is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uninformative {
    /// An English function word, a number, or a single Latin letter.
    StopWord,
    /// It is in nearly every document.
    Common,
    /// It is in at most one document, so it links none.
    Rare,
}

/// Judges a word that is in `frequency` of the `documents`. Without its spelling, only that counts.
pub fn uninformative(word: Option<&str>, frequency: usize, documents: usize) -> Option<Uninformative> {
    static STOP_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| ENGLISH.split(' ').collect());
    let is_stop_word = |word: &str| {
        word.len() == 1 || word.chars().all(char::is_numeric) || STOP_WORDS.contains(&*word.to_lowercase())
    };
    let has_enough = documents >= MIN_DOCUMENTS;
    if word.is_some_and(is_stop_word) {
        Some(Uninformative::StopWord)
    } else if frequency <= usize::from(has_enough) {
        Some(Uninformative::Rare)
    } else {
        (has_enough && frequency as f64 > MAX_SHARE * documents as f64).then_some(Uninformative::Common)
    }
}

#[test]
fn words_are_judged_by_spelling_and_by_frequency() {
    use Uninformative::{Common, Rare, StopWord};
    assert!(
        ["The", "yourselves", "1999", "x"]
            .iter()
            .all(|word| uninformative(Some(word), 5, 100) == Some(StopWord))
    );
    assert!(["sheep", "東", "mp3"].iter().all(|word| uninformative(Some(word), 5, 100).is_none()));
    assert_eq!(
        [1, 2, 50, 99].map(|frequency| uninformative(None, frequency, 100)),
        [Some(Rare), None, None, Some(Common)]
    );
    assert_eq!([0, 1, 4].map(|frequency| uninformative(None, frequency, 4)), [Some(Rare), None, None]);
}

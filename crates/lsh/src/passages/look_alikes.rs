//! Words that are disguised by letters of another alphabet, such as `cаt` with a Cyrillic `а`.
//!
//! Only words that mix alphabets, and their neighbours, are touched. So honest Russian or Greek hashes as it always
//! has, and saved archives stay valid.

use std::ops::Range;

/// The first bytes of the phonetic, Greek, Cyrillic and Armenian letters.
pub(super) const FIRST_BYTES: Range<u8> = 0xc9..0xd7;
/// The letters that Latin ones can stand in for.
const CYRILLIC: &str = "аеорсухіАВЕКМНОРСТХІ";
const GREEK: &str = "ονΑΒΕΖΗΙΚΜΝΟΡΤΥΧ";
/// A word that could be in either alphabet follows a disguised one within this many words.
const NEIGHBOURS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Alphabet {
    Latin,
    Cyrillic,
    Greek,
}

/// Whether an ASCII letter touches one of another alphabet.
pub(super) fn has_mixed_word(text: &str) -> bool {
    text.as_bytes().array_windows().fold(false, |found, [first, second, third]| {
        found
            | first.is_ascii_alphabetic() & FIRST_BYTES.contains(second)
            | FIRST_BYTES.contains(first) & third.is_ascii_alphabetic()
    }) || matches!(text.as_bytes(), [.., letter, other, _] if letter.is_ascii_alphabetic() && FIRST_BYTES.contains(other))
}

/// The place and the true spelling of each disguised word.
pub(super) fn unmask(words: &[&str]) -> Vec<(usize, String)> {
    let evident: Vec<_> =
        words.iter().enumerate().filter_map(|(place, word)| Some((place, evident_alphabet(word)?))).collect();
    let unmasked = words.iter().enumerate().filter_map(|(place, &word)| {
        let next = evident.partition_point(|&(other, _)| other < place);
        let around = &evident[next.saturating_sub(1)..evident.len().min(next + 1)];
        let &(nearest, alphabet) = around.iter().min_by_key(|(other, _)| other.abs_diff(place))?;
        let spelt = respell(word, alphabet).filter(|_| nearest.abs_diff(place) <= NEIGHBOURS)?;
        (spelt != word).then_some((place, spelt))
    });
    unmasked.collect()
}

/// The one alphabet in which a mixed word can be spelt.
fn evident_alphabet(word: &str) -> Option<Alphabet> {
    // Scientists end and start words with small Greek letters, as in TNFα and αvβ3.
    let core = word.trim_matches(|letter| ('α'..='ω').contains(&letter) && letter != 'ο');
    if !has_mixed_word(core) {
        return None;
    }
    let is_used = |letters: Range<char>| word.chars().any(|letter| letters.contains(&letter));
    let other = if is_used('\u{400}'..'\u{530}') { Alphabet::Cyrillic } else { Alphabet::Greek };
    let foreign = word.chars().filter(|&letter| ('\u{370}'..'\u{530}').contains(&letter)).count();
    match [Alphabet::Latin, other].map(|alphabet| respell(word, alphabet).is_some()) {
        [true, false] => Some(Alphabet::Latin),
        [false, true] if foreign > 1 => Some(other),
        _ => None,
    }
}

/// The word in one alphabet, if each of its letters has a look-alike there.
fn respell(word: &str, alphabet: Alphabet) -> Option<String> {
    let is_foreign = |letter: char| ('\u{250}'..'\u{590}').contains(&letter) && letter.is_alphabetic();
    let spell = |letter: char| match alphabet {
        Alphabet::Latin if is_foreign(letter) => latin(letter),
        Alphabet::Cyrillic | Alphabet::Greek if letter.is_ascii_alphabetic() => {
            let letters = if alphabet == Alphabet::Greek { GREEK } else { CYRILLIC };
            letters.chars().find(|&other| latin(other) == Some(letter))
        }
        _ => Some(letter),
    };
    word.chars().map(spell).collect()
}

/// By Unicode's table of confusable characters (UTS 39), in which a capital I is a small L.
fn latin(letter: char) -> Option<char> {
    let mut buffer = [0; 4];
    let mut skeleton = unicode_security::skeleton(letter.encode_utf8(&mut buffer));
    match (skeleton.next()?, skeleton.next()) {
        ('l', None) if letter.is_uppercase() => Some('I'),
        (latin, None) if latin.is_ascii_alphabetic() => Some(latin),
        _ => None,
    }
}

#[test]
fn only_disguised_words_are_respelt() {
    let respelt = |text: &str| {
        let words: Vec<_> = text.split(' ').collect();
        unmask(&words).into_iter().map(|(_, word)| word).collect::<Vec<_>>().join(" ")
    };
    let disguised = |text: &str, from: &str, to: &str| -> String {
        text.chars()
            .map(|letter| {
                from.chars().position(|c| c == letter).and_then(|at| to.chars().nth(at)).unwrap_or(letter)
            })
            .collect()
    };
    let (latin, cyrillic) = ("aeocI", "\u{430}\u{435}\u{43e}\u{441}\u{406}");
    for (text, from, to) in [
        ("It was a cocoa café", latin, cyrillic),
        ("дерево его город а", cyrillic, latin),
        ("to not know", "o", "\u{3bf}"),
    ] {
        assert_eq!(respelt(&disguised(text, from, to)), text);
    }
    assert_eq!(respelt("TNFα and IκB in 5 μm of сор а Moscow SMSка"), "");
}

//! What normalisation does to a character, asked of the Unicode tables once and then remembered.

use std::iter::once;
use std::sync::atomic::{AtomicU64, Ordering};

use unicode_normalization::char::{canonical_combining_class, is_combining_mark};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};
use unicode_script::{Script, UnicodeScript};

/// Zero until first asked for. Only the pages of the scripts in use are ever touched.
static KNOWN: [AtomicU64; char::MAX as usize + 1] = [const { AtomicU64::new(0) }; _];

/// The part that a normalised character plays in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Separator,
    /// A letter, digit or mark, which joins its neighbours.
    Letter,
    /// A character of a script that is written without spaces, which is a word by itself.
    Word,
}

impl Role {
    fn of(character: char) -> Self {
        use Script::{Han, Hiragana, Katakana, Khmer, Lao, Myanmar, Thai};
        // Unicode calls these symbols alphabetic, but they are not letters.
        let is_boxed_letter = matches!(character, '\u{1f130}'..='\u{1f189}');
        if matches!(character.script(), Han | Hiragana | Katakana | Thai | Lao | Khmer | Myanmar) {
            Self::Word
        } else if (character.is_alphanumeric() && !is_boxed_letter) || is_combining_mark(character) {
            Self::Letter
        } else {
            Self::Separator
        }
    }
}

/// The facts about one character. The low half holds the first character of its normalised, lower-case form, in
/// UTF-8, and the top byte holds the length of that.
#[derive(Clone, Copy)]
pub struct Facts(u64);

impl Facts {
    const LETTER: u64 = 1 << 32;
    const WORD: u64 = 1 << 33;
    const ATTACHES: u64 = 1 << 34;
    const COMPLEX: u64 = 1 << 35;
    const RESIZED: u64 = 1 << 36;

    #[inline(always)]
    pub fn of(character: char) -> Self {
        match KNOWN[character as usize].load(Ordering::Relaxed) {
            0 => Self::look_up(character),
            facts => Self(facts),
        }
    }

    /// Whether normalisation may merge or reorder it with the character before.
    #[inline(always)]
    pub fn attaches(self) -> bool {
        self.0 & Self::ATTACHES != 0
    }

    /// Whether it normalises to several characters, of which [`form`](Self::form) has the first, or depends on its
    /// neighbours.
    #[inline(always)]
    pub fn is_complex(self) -> bool {
        self.0 & Self::COMPLEX != 0
    }

    /// Whether its form has another length than itself.
    #[inline(always)]
    pub fn is_resized(self) -> bool {
        self.0 & Self::RESIZED != 0
    }

    /// The bytes of its normalised, lower-case form, and how many of them count.
    #[inline(always)]
    pub fn form(self) -> ([u8; 4], usize) {
        ((self.0 as u32).to_le_bytes(), (self.0 >> 56) as usize)
    }

    /// The role of the first character of its normalised form.
    #[inline(always)]
    pub fn role(self) -> Role {
        match (self.0 & Self::LETTER != 0, self.0 & Self::WORD != 0) {
            (true, _) => Role::Letter,
            (_, true) => Role::Word,
            _ => Role::Separator,
        }
    }

    #[cold]
    fn look_up(character: char) -> Self {
        let first = once(character).nfkd().next().unwrap_or(character);
        let attaches =
            canonical_combining_class(first) != 0 || is_nfkc_quick(once(first)) == IsNormalized::Maybe;
        let mut form = once(character).nfkc().flat_map(char::to_lowercase);
        let head = form.next().unwrap_or(character);
        // A capital sigma has two lower-case forms.
        let is_complex = form.next().is_some() || first == 'Σ';
        let role = Role::of(head);
        let flag = |is_set: bool, flag: u64| if is_set { flag } else { 0 };
        let mut bytes = [0; 8];
        bytes[7] = head.encode_utf8(&mut bytes).len() as u8;
        let facts = u64::from_le_bytes(bytes)
            | flag(role == Role::Letter, Self::LETTER)
            | flag(role == Role::Word, Self::WORD)
            | flag(attaches, Self::ATTACHES)
            | flag(is_complex, Self::COMPLEX)
            | flag(head.len_utf8() != character.len_utf8(), Self::RESIZED);
        KNOWN[character as usize].store(facts, Ordering::Relaxed);
        Self(facts)
    }
}

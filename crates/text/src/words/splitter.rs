//! Normalises a text and finds the edges of its words: ASCII a block at a time, the rest by character.

use std::ops::Range;

use lp_core::simd::{BLOCK, Instructions, OutputBuffer, array_at, block_from_fn, first_padded};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

use crate::character::{Facts, Role};

/// A shorter run of ASCII between other characters is not worth a block.
const SHORTEST_ASCII_RUN: usize = 4;

/// The bytes of output that are reserved at once.
const STRETCH: usize = 32 * BLOCK;

/// A piece of the text whose normalised bytes do not correspond one to one to its own.
#[derive(Clone, Debug)]
struct Rewrite {
    original: Range<u32>,
    normalised: Range<u32>,
}

impl Rewrite {
    fn new(original: Range<usize>, normalised: Range<usize>) -> Self {
        let narrow = |range: Range<usize>| range.start as u32..range.end as u32;
        Self { original: narrow(original), normalised: narrow(normalised) }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Splitter {
    pub normalised: OutputBuffer<u8>,
    /// The start and the end of each word in `normalised`. The count is odd while a word is open.
    pub edges: OutputBuffer<u32>,
    rewrites: Vec<Rewrite>,
}

impl Splitter {
    #[inline(always)]
    pub fn split(&mut self, simd: impl Instructions, text: &str) {
        self.normalised.clear();
        self.edges.clear();
        self.rewrites.clear();
        let mut at = 0;
        while at < text.len() {
            let (taken, is_blocked) = self.take_ascii(simd, &text.as_bytes()[at..]);
            at += taken;
            if is_blocked {
                at = self.take_characters(text, at);
            }
        }
        if self.is_in_word() {
            self.edges.extend_from_slice(&[self.normalised.count() as u32]);
        }
    }

    /// The normalised text.
    pub fn text(&self) -> &str {
        // SAFETY: only ASCII bytes and whole encoded characters are kept.
        unsafe { str::from_utf8_unchecked(self.normalised.as_slice()) }
    }

    pub fn origins(&self) -> Origins<'_> {
        Origins { ahead: &self.rewrites, shift: 0 }
    }

    #[inline(always)]
    fn is_in_word(&self) -> bool {
        self.edges.count() % 2 == 1
    }

    /// Takes ASCII from the start of `bytes`, short of a last character that an accent might attach to. Returns how
    /// much, and whether another character stopped it.
    #[inline(always)]
    fn take_ascii(&mut self, simd: impl Instructions, bytes: &[u8]) -> (usize, bool) {
        let (base, mut was_letter) = (self.normalised.count(), u64::from(self.is_in_word()));
        let (lower, edges) = (self.normalised.spare(STRETCH), self.edges.spare(STRETCH));
        let (mut at, mut count, mut is_blocked) = (0, 0, false);
        let mut spare = [0; BLOCK];
        while at < STRETCH {
            let block = first_padded(&bytes[at..], &mut spare);
            let (others, next) = (simd.top_bits(*block), bytes.get(at + BLOCK));
            let letters = simd.matching(block, |byte| {
                ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10)
            });
            *array_at(lower, at) = block_from_fn(|place| block[place].to_ascii_lowercase());
            let changes = letters ^ (letters << 1 | was_letter);
            simd.positions(changes, (base + at) as u32, array_at(edges, count));
            if others != 0 || !next.is_some_and(u8::is_ascii) {
                is_blocked = others != 0 || next.is_some();
                let taken =
                    if is_blocked { others.trailing_zeros().max(1) as usize - 1 } else { bytes.len() - at };
                count += (changes & !u64::MAX.unbounded_shl(taken as u32)).count_ones() as usize;
                at += taken;
                break;
            }
            (at, count, was_letter) = (at + BLOCK, count + changes.count_ones() as usize, letters >> 63);
        }
        self.normalised.keep(at);
        self.edges.keep(count);
        (at, is_blocked)
    }

    /// Takes characters from `start` on, at least one, until ASCII resumes. Returns where it stopped.
    #[inline(never)]
    fn take_characters(&mut self, text: &str, start: usize) -> usize {
        let (base, mut is_in_word) = (self.normalised.count(), self.is_in_word());
        let (lower, edges) = (self.normalised.spare(STRETCH + 4), self.edges.spare(2 * STRETCH + 3));
        let (mut rest, mut at, mut length, mut count) = (text[start..].chars(), start, 0, 0);
        let mut facts = Facts::of(rest.next().unwrap_or(' '));
        let is_at_cluster = loop {
            if facts.role() == Role::Word && !is_in_word {
                let run = copy_han(
                    &text.as_bytes()[at..],
                    &mut lower[length..STRETCH],
                    &mut edges[count..],
                    base + length,
                );
                if run > 0 {
                    (at, length, count) = (at + 3 * run, length + 3 * run, count + 2 * run);
                    rest = text[at..].chars();
                    facts = Facts::of(rest.next().unwrap_or(' '));
                }
            }
            let (end, following) = (text.len() - rest.as_str().len(), rest.as_str().as_bytes());
            let next = Facts::of(rest.next().unwrap_or(' '));
            if facts.is_complex() || next.attaches() {
                break true;
            }
            let (form, place) = (facts.form(), base + length);
            *array_at(lower, length) = form.0;
            count += put_edges(array_at(edges, count), place, facts, &mut is_in_word);
            if facts.is_resized() {
                self.rewrites.push(Rewrite::new(at..end, place..place + form.1));
            }
            (at, length, facts) = (end, length + form.1, next);
            if length > STRETCH
                || following.first_chunk().is_none_or(|run: &[u8; SHORTEST_ASCII_RUN]| run.is_ascii())
            {
                break false;
            }
        };
        self.normalised.keep(length);
        self.edges.keep(count);
        if is_at_cluster { self.take_cluster(text, at) } else { at }
    }

    /// Takes the character at `start` together with all that attach to it.
    fn take_cluster(&mut self, text: &str, start: usize) -> usize {
        let mut later = text[start..].char_indices().skip(1);
        let end =
            later.find(|&(_, next)| !Facts::of(next).attaches()).map_or(text.len(), |(at, _)| start + at);
        let (cluster, place) = (&text[start..end], self.normalised.count());
        if is_nfkc_quick(cluster.chars()) == IsNormalized::Yes {
            cluster.chars().for_each(|character| self.push_lower_case(character, &text[end..]));
        } else {
            cluster.nfkc().for_each(|character| self.push_lower_case(character, &text[end..]));
        }
        if self.normalised.as_slice()[place..] != *cluster.as_bytes() {
            self.rewrites.push(Rewrite::new(start..end, place..self.normalised.count()));
        }
        end
    }

    fn push_lower_case(&mut self, character: char, following: &str) {
        if !Facts::of(character).is_complex() {
            self.push(character);
        } else if character == 'Σ' && self.is_in_word() && !following.starts_with(char::is_alphabetic) {
            self.push('ς');
        } else {
            character.to_lowercase().for_each(|lower| self.push(lower));
        }
    }

    fn push(&mut self, character: char) {
        let (facts, mut is_in_word) = (Facts::of(character), self.is_in_word());
        let count = put_edges(self.edges.spare_array(), self.normalised.count(), facts, &mut is_in_word);
        self.edges.keep(count);
        *self.normalised.spare_array() = facts.form().0;
        self.normalised.keep(facts.form().1);
    }
}

/// Copies common Han characters, which take three bytes and are words as they stand, and returns how many. It leaves
/// the last of a run, which an accent might attach to.
#[inline(always)]
fn copy_han(bytes: &[u8], lower: &mut [u8], edges: &mut [u32], place: usize) -> usize {
    // The first two bytes of U+4E00 to U+9FFF.
    const COMMON_HAN: Range<u16> = 0xe4b8..0xea00;
    let mut run = 0;
    for ((lower, edges), &character) in
        lower.as_chunks_mut().0.iter_mut().zip(edges.as_chunks_mut().0).zip(bytes.as_chunks::<3>().0)
    {
        if !COMMON_HAN.contains(&u16::from_be_bytes([character[0], character[1]])) {
            break;
        }
        let start = (place + 3 * run) as u32;
        (*lower, *edges, run) = (character, [start, start + 3], run + 1);
    }
    run.saturating_sub(1)
}

/// Writes the edges that a character at `place` makes, and returns how many.
#[inline(always)]
fn put_edges(edges: &mut [u32; 3], place: usize, facts: Facts, is_in_word: &mut bool) -> usize {
    let was_in_word = std::mem::replace(is_in_word, facts.role() == Role::Letter);
    let (start, end) = (place as u32, (place + facts.form().1) as u32);
    *edges = [start, if was_in_word { start } else { end }, end];
    usize::from(was_in_word != *is_in_word) + 2 * usize::from(facts.role() == Role::Word)
}

/// Traces bytes of the normalised text, in rising order, back to the original.
pub struct Origins<'a> {
    ahead: &'a [Rewrite],
    /// How far the original is ahead of the normalised text after the rewrites that were passed.
    shift: isize,
}

impl Origins<'_> {
    #[inline]
    pub fn of(&mut self, byte: u32) -> Range<usize> {
        while let [Rewrite { original, normalised }, later @ ..] = self.ahead
            && normalised.start <= byte
        {
            if byte < normalised.end {
                return original.start as usize..original.end as usize;
            }
            self.shift = original.end as isize - normalised.end as isize;
            self.ahead = later;
        }
        let place = (byte as usize).wrapping_add_signed(self.shift);
        place..place + 1
    }
}

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use unicode_normalization::UnicodeNormalization;

use super::*;
use crate::character::{Facts, Role};
use crate::hash_word;

fn words_of(text: &str) -> Vec<String> {
    Words::default().read(text).iter().map(String::from).collect()
}

/// The definition, on the whole text at once.
fn naive_words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in text.nfkc().collect::<String>().to_lowercase().chars() {
        match Facts::of(character).role() {
            Role::Letter => spaced.push(character),
            Role::Word => spaced.extend([' ', character, ' ']),
            Role::Separator => spaced.push(' '),
        }
    }
    spaced.split_whitespace().map(String::from).collect()
}

#[test]
fn scripts_split_as_defined() {
    assert_eq!(words_of("Don't_stop, C++11!"), ["don", "t", "stop", "c", "11"]);
    assert_eq!(words_of("Linux内核，ＡＢＣ ｶﾞ"), ["linux", "内", "核", "abc", "ガ"]);
    assert_eq!(words_of("مَرْحَبًا، بالعالم"), ["مَرْحَبًا", "بالعالم"]);
    assert_eq!(words_of("हिन्दी भाषा ไทย"), ["हिन्दी", "भाषा", "ไ", "ท", "ย"]);
    assert_eq!(words_of("ΟΔΟΣ ΣΑΣ Σ"), ["οδος", "σας", "σ"]);
    assert_eq!(words_of("\u{1112}\u{1161}\u{11ab}글 ½ 🅐"), ["한글", "1", "2"]);
    assert!(words_of("").is_empty() && words_of(" …\n").is_empty());
}

#[test]
fn spans_point_into_the_original() {
    let text = "İki  oﬃce，Cafe\u{301} ½ 東京 end";
    let mut words = Words::default();
    let spans: Vec<_> = words.read(text).spans().map(|span| &text[span]).collect();
    assert_eq!(spans, ["İki", "oﬃce", "Cafe\u{301}", "½", "½", "東", "京", "end"]);
    assert!(words.starts([1, 7].into_iter()).eq([6, text.len() - 3]));
}

#[test]
fn every_character_is_normalised_as_the_library_does_it() {
    let mut words = Words::default();
    let characters: Vec<char> = ('\0'..'\u{30000}').filter(|&c| !c.nfkc().any(|form| form == 'Σ')).collect();
    for chunk in characters.chunks(500) {
        let text: String = chunk.iter().flat_map(|&character| ['a', character, character]).collect();
        assert_eq!(words.read(&text).normalised(), text.nfkc().collect::<String>().to_lowercase());
    }
}

#[test]
fn long_runs_of_each_kind_are_split_as_defined() {
    for piece in ["a b", "東京", "東a", "я я", "東，", "é"] {
        let text = piece.repeat(3000);
        assert_eq!(words_of(&text), naive_words(&text));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 500, ..Default::default() })]

    #[test]
    fn every_instruction_set_finds_the_signs_that_a_walk_over_the_characters_does(
        text in "([a-c1 .!(+<$%/é€×−–👍東]{0,30}[-=*]{0,5}[a-c ]{0,70}){0,5}",
    ) {
        let mut words = Words::default();
        let (normalised, bounds) = (words.read(&text).normalised().to_owned(), words.bounds().to_vec());
        let mut expected = [words.hashes(), &[0]].concat();
        for (place, _) in normalised.char_indices() {
            let follows_word = bounds.iter().any(|bounds| bounds[1] as usize == place);
            if let Some(sign) = signs::sign_at(&normalised, place, follows_word) {
                let hash = &mut expected[bounds.iter().filter(|bounds| (bounds[0] as usize) < place).count()];
                *hash = crate::hash::scramble(hash.wrapping_add(sign.into()));
            }
        }
        expected.pop_if(|last| *last == 0);
        for arch in lp_core::simd::available() {
            Reading { words: &mut words, text: &text, has_signs: true }.dispatch_on(arch);
            prop_assert_eq!(words.hashes(), &expected[..]);
        }
    }

    #[test]
    fn every_instruction_set_follows_the_definition(
        text in "([a-cX-Z0-9 .@`{/:]{0,90}[é\u{301}\u{323}ÉİﬁＡ，東ｶﾞ\u{1112}\u{1161}½\u{a0}Яّ😀]{0,3}[a-z]{0,20}[一-三龥]{0,9}){0,5}",
    ) {
        let expected = naive_words(&text);
        for arch in lp_core::simd::available() {
            let mut words = Words::default();
            words.read("left over from an earlier text");
            Reading { words: &mut words, text: &text, has_signs: false }.dispatch_on(arch);
            prop_assert_eq!(words.iter().collect::<Vec<_>>(), &expected[..]);
            prop_assert_eq!(words.hashes(), expected.iter().map(|word| hash_word(word)).collect::<Vec<_>>());
            for (span, word) in words.spans().zip(&expected) {
                prop_assert!(naive_words(&text[span]).contains(word));
            }
        }
    }
}

//! Passages are planted in random texts, so that where they lie is known.

use std::ops::Range;

use lp_core::Control;
use lp_core::random::{Stream, stream};
use rand::RngExt;

use super::*;
use crate::store::{Builder, Store, forgeries};

struct Writer(Stream);

impl Writer {
    fn new(seed: u64) -> Self {
        Self(stream(seed, "passages", 0))
    }

    /// Words of seven letters; two are equal by chance once in 8 × 10⁹ tries.
    fn words(&mut self, count: usize) -> Vec<String> {
        (0..count).map(|_| (0..7).map(|_| self.0.random_range('a'..='z')).collect()).collect()
    }

    fn text(&mut self, count: usize) -> String {
        self.words(count).join(" ")
    }

    /// `passage` with so many words on each side.
    fn around(&mut self, passage: &str, count: usize) -> String {
        format!("{} {passage} {}", self.text(count), self.text(count))
    }
}

fn borrowed(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}

fn in_archive(documents: &[String], archive: &Archive, options: &Options) -> Findings {
    let sources = Sources::Archive { archive, are_namesakes: &|_, _| false };
    check(&borrowed(documents), &sources, options, &Control::new()).unwrap()
}

fn against(documents: &[String], sources: &[String]) -> Findings {
    in_archive(documents, &Archive::of(&borrowed(sources)).unwrap(), &Options::default())
}

fn among(documents: &[String]) -> Findings {
    check(&borrowed(documents), &Sources::EachOther, &Options::default(), &Control::new()).unwrap()
}

fn pairs(findings: &Findings) -> Vec<(usize, usize)> {
    findings.matches.iter().map(|found| (found.document, found.source)).collect()
}

/// The first word, the word after the last and the mark of each passage.
fn places(findings: &Findings) -> Vec<(Range<usize>, Option<Mark>)> {
    let passages = findings.matches.iter().flat_map(|found| &found.passages);
    passages.map(|passage| (passage.document.words.clone(), passage.document.mark)).collect()
}

fn file_of(archive: &Archive) -> Vec<u8> {
    let mut builder = Builder::default();
    archive.store(&mut builder).unwrap();
    builder.into_bytes()
}

fn saved(archive: &Archive) -> Archive<'static> {
    Archive::open(&Store::open(file_of(archive)).unwrap()).unwrap()
}

#[test]
fn every_sure_run_is_found_exactly_and_no_shorter_one() {
    let mut writer = Writer::new(1);
    let (mut document, mut sources, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    for source in 0..600 {
        let run = writer.words(SURE_RUN - source % 2);
        expected.extend((run.len() == SURE_RUN).then_some((source, document.len(), source % 7)));
        sources.push([writer.words(source % 7), run.clone(), writer.words(source % 5)].concat().join(" "));
        document.extend(run.into_iter().chain(writer.words(source % 3)));
    }
    // This makes the archive too large for every phrase to be looked up.
    sources.push("0 ".repeat(1 << 21));
    let findings = against(&[document.join(" ")], &sources);

    assert_eq!(findings.matches.len(), expected.len());
    for (found, (source, word, source_word)) in findings.matches.iter().zip(expected) {
        let [passage] = &found.passages[..] else { panic!("{found:?}") };
        assert_eq!((found.source, &passage.document.bytes), (source, &(8 * word..8 * (word + SURE_RUN) - 1)));
        assert_eq!(passage.source.bytes, 8 * source_word..8 * (source_word + SURE_RUN) - 1);
    }
    assert_eq!(findings.documents[0].coverage, (300 * SURE_RUN) as f64 / document.len() as f64);
}

#[test]
fn a_source_is_found_beyond_those_that_have_a_frequent_phrase_of_the_run() {
    let mut writer = Writer::new(2);
    let words = writer.words(100);
    let mut sources: Vec<_> = (0..50).map(|_| writer.around(&words[40..52].join(" "), 20)).collect();
    sources.push(writer.around(&words[40..60].join(" "), 20));
    assert_eq!(pairs(&against(&[words.join(" ")], &sources)), [(0, 50)]);
}

#[test]
fn rewording_and_reordering_leave_one_passage() {
    let mut writer = Writer::new(3);
    let words = writer.words(120);
    let changed = |(place, word): (usize, &String)| match place % 12 {
        5 => "changed".into(),
        8 => format!("{word} added"),
        _ => word.clone(),
    };
    let reworded = words.iter().enumerate().map(changed).collect::<Vec<_>>().join(" ");
    let swapped =
        words.chunks(24).map(|pair| [&pair[12..], &pair[..12]].concat().join(" ")).collect::<Vec<_>>();
    let documents = [writer.around(&reworded, 5000), writer.around(&swapped.join(" "), 50)];
    let findings = against(&documents, &[writer.around(&words.join(" "), 3000)]);
    assert_eq!(places(&findings), [(5000..5130, None), (50..170, None)]);
    assert!(findings.matches.iter().all(|found| found.passages[0].source.words == (3000..3120)));
}

#[test]
fn a_passage_that_is_there_twice_counts_twice_in_either_order() {
    let mut writer = Writer::new(21);
    let (start, middle, end) = (writer.text(60), writer.text(60), writer.text(60));
    let essay = format!("{start} {middle} {end}");
    for (twice, expected) in [
        (format!("{essay} {essay}"), 1.0),
        (format!("{essay} {} {middle} {}", writer.text(120), writer.text(120)), 0.5),
    ] {
        for place in [0, 1] {
            let mut texts = [twice.clone(), essay.clone()];
            texts.swap(0, place);
            let Findings { documents, matches, .. } = among(&texts);
            let of_pair = [matches[0].source_coverage, matches[0].coverage];
            assert_eq!(
                [documents[place].coverage, of_pair[place], of_pair[1 - place]],
                [expected, expected, 1.0]
            );
        }
    }
}

#[test]
fn a_chance_phrase_nearby_does_not_lengthen_a_passage() {
    let mut writer = Writer::new(12);
    let passage = writer.text(40);
    let [document, source] =
        [(); 2].map(|()| [format!("on the whole {} on the whole", writer.around(&passage, 12))]);
    assert_eq!(places(&against(&document, &source)), [(15..55, None)]);
}

/// Texts of few different words, full of what cuts and joins passages, reach every branch.
#[test]
fn passages_are_ordered_and_their_runs_are_in_the_source() {
    const PIECES: [&str; 14] = [
        "a ",
        "b ",
        "c ",
        "ab ",
        "a-\n",
        "½",
        "東",
        "é\u{ad}",
        "“",
        "” ",
        "\nReferences\n",
        "\nAppendix\n",
        "\n> ",
        "1999 ",
    ];
    let mut random = stream(13, "passages", 0);
    let words = |text: &str| prose::Reader::default().read(text).iter().map(String::from).collect::<Vec<_>>();
    for _ in 0..60 {
        let variety = random.random_range(2..=PIECES.len());
        let mut text =
            |length| (0..length).map(|_| PIECES[random.random_range(..variety)]).collect::<String>();
        let shared = [text(80), text(40), text(12)];
        let texts: Vec<_> = (0..7)
            .map(|place| [&*text(9 * place), &shared[place % 2], &text(5), &shared[2], &shared[0]].concat())
            .collect();
        let options = Options { templates: &[&shared[2]], min_words: 10, many: 3 };
        for found in check(&borrowed(&texts), &Sources::EachOther, &options, &Control::new()).unwrap().matches
        {
            assert!(found.source < found.document && found.coverage <= 1.0);
            assert!(found.passages.is_sorted_by(|a, b| a.document.words.end <= b.document.words.start));
            let [document, source] = [found.document, found.source].map(|text| words(&texts[text]));
            for run in found.passages.iter().flat_map(|passage| &passage.chain.runs) {
                assert_eq!(document[run.words.clone()].concat(), source[run.source.clone()].concat());
            }
        }
    }
}

/// Two such tables share 20 digits in a row by chance less than once in 10⁶ tries.
#[test]
fn tables_of_digits_match_only_if_they_were_copied() {
    let mut writer = Writer::new(14);
    let mut table = || {
        let digits: Vec<_> = (0..5000).map(|_| writer.0.random_range(0..5).to_string()).collect();
        writer.around(&digits.join(" "), 5000)
    };
    let (first, second) = (table(), table());
    assert_eq!(pairs(&among(&[first[42_000..43_000].into(), first, second])), [(1, 0)]);
}

#[test]
fn disguises_hide_nothing() {
    let source = "The first official survey of the well-known harbour was flawed, since the officers sounded only at high tide and never again.";
    let disguised = [
        source.to_uppercase().replace(' ', ";\r\n"),
        source.replace("fi", "ﬁ").replace("fl", "ﬂ").replace("ur", "u-\n  r").replace("nd", "n\u{ad}d"),
        source.chars().flat_map(|character| [character, '\u{200b}']).collect(),
        source.replace("well-", "well-\n"),
        source.replace('a', "\u{430}").replace('e', "\u{435}\u{200b}").replace('o', "\u{3bf}"),
    ];
    let findings = against(&disguised, &[source.into()]);
    let coverages: Vec<_> =
        findings.matches.iter().map(|found| (found.coverage, found.source_coverage)).collect();
    assert_eq!(coverages, [(1.0, 1.0); 5]);
    assert_eq!(
        Vec::from_iter(findings.documents.iter().map(|checked| checked.disguised.len())),
        [0, 0, 0, 0, 20]
    );
    assert!(findings.matches.iter().all(|found| found.passages[0].document.runs.len() == 1));
}

#[test]
fn a_template_does_not_count_even_inside_a_passage() {
    let mut writer = Writer::new(4);
    let [cover, question, before, after] = [200, 10, 30, 30].map(|count| writer.text(count));
    let copied = format!("{cover} {before} {question} {after}");
    let documents = [copied.clone(), format!("{cover} {} {question}", writer.text(30))];
    let options = Options { templates: &[&cover, &question], ..Options::default() };
    let findings = in_archive(&documents, &Archive::of(&[&copied]).unwrap(), &options);
    assert_eq!(places(&findings), [(200..230, None), (240..270, None)]);
    assert_eq!((findings.matches[0].angle, findings.documents[0].coverage), (0.0, 1.0));
}

#[test]
fn short_phrases_count_until_many_sources_have_them() {
    let mut writer = Writer::new(5);
    let declaration = writer.text(LONG_PASSAGE - 1);
    let texts: Vec<_> = (0..100).map(|_| writer.around(&declaration, 60)).collect();
    assert_eq!(against(&texts[..1], &texts[1..5]).matches.len(), 4);
    assert_eq!(pairs(&against(&texts[..1], &texts[1..6])), []);
    let findings = among(&texts);
    let [common] = &findings.common[..] else { panic!("{:?}", findings.common) };
    assert_eq!((pairs(&findings), common.members.len()), (vec![], 100));
    assert!(common.members.iter().all(|member| member.words == (60..109)));

    // Stock phrases that only one source has side by side.
    let phrases = [12; 3].map(|count| writer.text(count));
    let mut sources = vec![writer.around(&phrases.join(" and "), 60)];
    let document = [writer.around(&phrases.join(" or "), 60)];
    assert_eq!(pairs(&against(&document, &sources)), [(0, 0)]);
    sources.extend((0..30).map(|source| writer.around(&phrases[source % 3], 60)));
    assert_eq!(pairs(&against(&document, &sources)), []);
}

#[test]
fn a_phrase_counts_if_it_is_most_of_a_document_or_its_sources_are_copies() {
    let mut writer = Writer::new(15);
    let words = writer.words(45);
    let phrase = words.join(" ");
    let mut class: Vec<_> = (0..40).map(|_| writer.around(&phrase, 5)).collect();
    let findings = among(&class);
    assert!(findings.documents.iter().all(|checked| checked.coverage == 45.0 / 55.0));
    assert_eq!((findings.matches.len(), findings.groups.len(), findings.common.len()), (39, 1, 0));
    class[1..].iter_mut().for_each(|text| *text = writer.around(text, 100));
    assert_eq!(among(&class).documents[0].coverage, 45.0 / 55.0);

    let reworded = words.chunks(9).map(|chunk| chunk.join(" ")).collect::<Vec<_>>().join(" and ");
    let essays = [writer.around(&phrase, 300), writer.around(&reworded, 300)];
    for copies in [5, 40] {
        let findings = against(&essays, &vec![writer.around(&phrase, 200); copies]);
        assert_eq!(
            [findings.documents[0].coverage, findings.documents[1].coverage],
            [45.0 / 645.0, 49.0 / 649.0]
        );
    }
}

#[test]
fn a_class_that_copied_one_text_is_aligned_with_a_few_and_its_private_pairs_are_found() {
    let mut writer = Writer::new(16);
    let (base, private) = (writer.words(400), writer.text(SURE_RUN));
    let mut changed = |word: &String| if writer.0.random_bool(0.05) { writer.text(1) } else { word.clone() };
    let mut class: Vec<_> =
        (0..150).map(|_| Vec::from_iter(base.iter().map(&mut changed)).join(" ")).collect();
    [120, 140].into_iter().for_each(|place| class[place] += &format!(" {private}"));
    let findings = among(&class);
    assert!(findings.documents.iter().all(|checked| checked.coverage > 0.9));
    assert!(pairs(&findings).contains(&(140, 120)));

    // The nearest source is found among them all, and the document's own entry hides no other.
    let archive = Archive::of(&borrowed(&class)).unwrap();
    let sources = Sources::Archive {
        archive: &archive,
        are_namesakes: &|document, source| (document, source) == (0, 0),
    };
    let findings = check(&[&class[0], &class[100]], &sources, &Options::default(), &Control::new()).unwrap();
    assert!(findings.documents[0].coverage > 0.9 && pairs(&findings).contains(&(1, 100)));
    assert!(findings.matches.len() < 40, "{} matches", findings.matches.len());
}

#[test]
fn a_long_passage_in_many_documents_is_one_group() {
    let mut writer = Writer::new(6);
    let (shared, private) = (writer.text(LONG_PASSAGE), writer.text(25));
    let mut documents: Vec<_> = (0..80).map(|place| writer.around(&shared, 40 + place)).collect();
    [70, 75].into_iter().for_each(|place| documents[place] += &format!(" {private}"));
    let expected: Vec<_> = (0..80).map(|place| (place, 40 + place..40 + place + LONG_PASSAGE)).collect();

    let (peers, sourced) = (among(&documents), against(&documents, &[shared.clone(), shared]));
    for (findings, source) in [(&peers, None), (&sourced, Some(0))] {
        let [group] = &findings.groups[..] else { panic!("{} groups", findings.groups.len()) };
        let members: Vec<_> =
            group.members.iter().map(|member| (member.document, member.words.clone())).collect();
        assert_eq!((&members, group.source), (&expected, source));
        assert!(findings.matches.iter().all(|found| found.passages[0].group == Some(0)));
    }
    let mut expected: Vec<_> = (1..80).map(|document| (document, 0)).chain([(75, 70)]).collect();
    expected.sort_unstable();
    assert_eq!(pairs(&peers), expected);
    assert_eq!(peers.documents[0].coverage, 50.0 / 130.0);
}

#[test]
fn quotations_and_references_are_marked_and_cut_from_the_rest() {
    let mut writer = Writer::new(7);
    let [quoted, plain, entries] = [30; 3].map(|count| writer.text(count));
    let source = format!("{quoted} {plain} References {entries} 1999");
    let document = format!("“{quoted}” and so {plain}\nReferences\n{entries} 1999");
    let findings = against(&[document], &[source]);
    assert_eq!(
        places(&findings),
        [(0..30, Some(Mark::Quoted)), (32..62, None), (62..94, Some(Mark::Bibliography))]
    );
    assert_eq!(
        [findings.documents[0].coverage, findings.documents[0].unmarked_coverage],
        [92.0 / 94.0, 30.0 / 94.0]
    );
}

#[test]
fn an_own_entry_needs_the_name_and_most_of_the_text() {
    let mut writer = Writer::new(8);
    let (thesis, passage) = (writer.text(300), writer.text(30));
    let archive = Archive::of(&[&thesis, &passage, &thesis]).unwrap();
    let sources =
        Sources::Archive { archive: &archive, are_namesakes: &|document, source| document == source };
    let documents = [&format!("{thesis} revised")[..], &writer.around(&passage, 100)];
    let findings = check(&documents, &sources, &Options::default(), &Control::new()).unwrap();
    assert_eq!(pairs(&findings), [(0, 2), (1, 1)]);
    assert_eq!([findings.documents[0].own_entry, findings.documents[1].own_entry], [Some(0), None]);
}

#[test]
fn saving_adding_and_removing_change_no_finding() {
    let mut writer = Writer::new(9);
    let passages: Vec<_> = (0..30).map(|_| writer.text(25).replace('a', "東")).collect();
    let mut sources: Vec<_> =
        passages.iter().map(|passage| writer.around(passage, 300).replace('b', "é")).collect();
    sources[3].clear();
    let document = [passages.join(" ").replace('b', "é")];
    let expected = against(&document, &sources);
    assert_eq!(expected.matches.len(), 29);

    let texts = borrowed(&sources);
    let mut archive = saved(&Archive::of(&[&[texts[9]], &texts[..10]].concat()).unwrap());
    archive.retain(&std::array::from_fn::<_, 11, _>(|source| source > 0)).unwrap();
    archive.add(&texts[10..]).unwrap();
    assert_eq!(in_archive(&document, &archive, &Options::default()), expected);
    assert_eq!(in_archive(&document, &saved(&archive), &Options::default()), expected);
}

#[test]
fn a_forged_file_gives_an_error_or_findings_but_no_panic() {
    let mut writer = Writer::new(20);
    let passage = writer.text(30).replace('e', "é");
    let sources: Vec<_> = (0..6).map(|_| writer.around(&passage, 20)).collect();
    let (document, control) = (format!("{} {}", writer.around(&passage, 5), sources[2]), Control::new());
    for store in forgeries(&file_of(&Archive::of(&borrowed(&sources)).unwrap()), 1500) {
        let Ok(mut archive) = Archive::open(&store) else { continue };
        let sources = Sources::Archive { archive: &archive, are_namesakes: &|_, _| false };
        for found in
            check(&[&document], &sources, &Options::default(), &control).iter().flat_map(|all| &all.matches)
        {
            let text = archive.text(found.source).unwrap();
            assert!(found.passages.iter().all(|passage| text.get(passage.source.bytes.clone()).is_some()));
        }
        drop(archive.add(&[&document]));
        drop(archive.retain(&Vec::from_iter((0..archive.len()).map(|source| source != 1))));
    }
}

#[test]
fn endless_repetition_is_matched_in_full() {
    for period in [1, 2, 9, 40] {
        let text = format!("{} ", Writer::new(10).text(period)).repeat(100_000 / period);
        let findings = among(&[text[..8 * 1000].into(), text]);
        assert_eq!(findings.documents[1].coverage, 1.0, "period {period}");
    }
}

#[test]
fn the_angle_method_finds_the_near_pairs_and_states_its_chances() {
    let mut writer = Writer::new(11);
    let words = writer.words(10_000);
    // With k more words than 10,000 distinct ones, the angle is atan(√k / 100): 0.99° for 3 and 1.15° for 4.
    let texts =
        [0, 3, 4].map(|more| [writer.words(more), words.iter().rev().cloned().collect()].concat().join(" "));
    let (findings, guarantee) =
        angle::check(&borrowed(&texts), &Sources::EachOther, &Default::default(), &Control::new()).unwrap();
    assert_eq!(pairs(&findings), [(1, 0)]);
    approx::assert_relative_eq!(
        findings.matches[0].angle,
        (3_f64.sqrt() / 100.0).atan().to_degrees(),
        epsilon = 1e-12
    );
    approx::assert_relative_eq!(
        [guarantee.p1, guarantee.p2][..],
        [179.0 / 180.0, 170.0 / 180.0][..],
        epsilon = 1e-12
    );
    assert!(guarantee.miss_probability <= 1e-4);
}

#[test]
fn a_cancelled_check_has_no_findings() {
    let control = Control::new();
    control.cancel();
    assert_eq!(
        check(&["a", "b"], &Sources::EachOther, &Options::default(), &control),
        Err(Error::Interrupted)
    );
}

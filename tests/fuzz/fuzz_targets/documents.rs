//! JSON Lines, CSV and lines of text. The fields of JSON records are held to those that `serde_json` finds.

#![no_main]

use std::sync::atomic::{AtomicUsize, Ordering};

use formats::Output;
use formats::documents::{self, Collection, Corpus, Format, Options};
use fuzz::{Choices, saved};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(init: fuzz::initialise(), |input: &[u8]| run(input));

fn run(input: &[u8]) {
    let (mut choices, input) = Choices::split(input);
    let format =
        choices.of(&[None, Some(Format::Jsonl), Some(Format::Json), Some(Format::Csv), Some(Format::Lines)]);
    let text_field = choices.of(&[vec![], vec!["m[].c".into(), "text".into()], vec!["m[1].c.d".into()]]);
    let options = Options {
        format,
        text_field,
        id_field: choices.of(&[None, Some("id".into())]),
        ..Default::default()
    };
    let paths = [saved("documents", input)];
    let Ok(found) = documents::read(&paths, &options) else { return };
    if found.formats == [Format::Jsonl] && input.starts_with(b"{") && options.id_field.is_none() {
        match options.text_field.len() {
            0 => compare_with_serde(input, &found, |record| record.get("text")),
            1 => compare_with_serde(input, &found, |record| record.get("m")?.get(1)?.get("c")?.get("d")),
            _ => {}
        }
    }
    if found.unreadable.is_empty() && found.formats != [Format::Text] && choices.of(&[false, true]) {
        compare_with_copy(Corpus::open(&paths, &options).unwrap(), &found);
    }
}

/// Each line that is not blank is a document or is reported, and what `serde_json` can read has the same text.
fn compare_with_serde(input: &[u8], found: &Collection, text_of: fn(&Value) -> Option<&Value>) {
    let lines: Vec<_> =
        input.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty()).collect();
    assert_eq!(found.documents.len() + found.unreadable.len(), lines.len());
    let mut texts = found.documents.iter().map(|document| &document.text);
    for line in &lines {
        let record = serde_json::from_slice(line).unwrap_or_default();
        if let Some(Value::String(expected)) = text_of(&record) {
            assert!(texts.any(|text| text == expected), "{expected:?} is missing");
        }
    }
    // Unlike a parse into values, this allows half a surrogate pair, as nearopt does.
    let is_json = |line: &&&[u8]| {
        serde_json::from_str::<&serde_json::value::RawValue>(
            String::from_utf8_lossy(line).trim_start_matches('\u{feff}'),
        )
        .is_ok()
    };
    let has_python_number =
        |line: &&&[u8]| ["NaN", "Infinity"].iter().any(|word| String::from_utf8_lossy(line).contains(word));
    assert!(
        found.documents.len() <= lines.iter().filter(|line| is_json(line) || has_python_number(line)).count()
    );
}

/// The second pass, which writes the kept records, must meet as many as the first.
fn compare_with_copy(mut corpus: Corpus, found: &Collection) {
    let (path, met) = (fuzz::scratch_path("kept"), AtomicUsize::new(0));
    let destination = corpus.destination(&path, || Output::create(&path)).unwrap();
    let ignore = || |_: documents::Entry<'_>, (): &mut ()| {};
    let scanned = corpus.scan(Default::default(), ignore, |(), _| Ok::<_, formats::Error>(())).unwrap();
    let keeps = |entry: usize| entry == met.fetch_add(1, Ordering::Relaxed);
    corpus.copy_kept(destination, &scanned, &Default::default(), keeps).unwrap();
    assert_eq!(met.into_inner(), found.documents.len());
}

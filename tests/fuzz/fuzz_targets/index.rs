//! A saved index and the entries of its journal, with their checksums mended so that mutations get past them, and
//! then a search or a change.

#![no_main]

use formats::documents::Document;
use formats::matrix::Table;
use fuzz::{Choices, content, files, split_files};
use jobs::index::{Action, Data, Index, IndexFile, Metric, Query};
use jobs::plagiarism::{self, Input, Sources};
use lp_core::{Control, Dense, Matrix};
use lsh::minhash::Sketch;
use twox_hash::XxHash3_64;

const BLOCK: usize = 4096;
/// Where the file gives the size of everything before the checksums.
const BODY_SIZE: std::ops::Range<usize> = 24..32;
const VERSION: usize = 12;
const LARGEST_DIMENSION: u64 = 4096;

libfuzzer_sys::fuzz_target!(init: fuzz::initialise(), |input: &[u8]| run(input));

fn run(input: &[u8]) {
    let (mut choices, body) = Choices::split(input);
    if let Ok(sketch) = Sketch::from_bytes(&[body, &XxHash3_64::oneshot(body).to_le_bytes()].concat()) {
        assert!(sketch.to_bytes().starts_with(body));
    }
    let (body, journal) = split_files(body);
    let journal =
        Vec::from_iter(journal.into_iter().flat_map(files).filter_map(|entry| sealed(entry, &[]))).concat();
    let Some(Ok(file)) =
        sealed(body, &journal).and_then(|bytes| content(&bytes)).map(IndexFile::from_content)
    else {
        return;
    };
    let Ok(mut index) = Index::open(&file) else { return };
    let details = index.describe(Action::Info { checked: false }, 0, 1).details;
    let dimension = details.get("dimension").and_then(|dimension| dimension.as_u64()).unwrap_or(1);
    let dimension = dimension.min(LARGEST_DIMENSION) as usize;
    let numbers: Vec<f64> = (1..=2 * dimension).map(|place| (place % 7) as f64 + 0.5).collect();
    let table = Table::from(Matrix::from(Dense::new(2, dimension, numbers).unwrap()));
    // The index's own bytes hold any texts that it stores, and so match them.
    let text = String::from_utf8_lossy(&body[..body.len().min(BLOCK)]).into_owned();
    let queries = include_str!("../../../fixtures/index/version-1/jaccard-auto/queries.jsonl");
    let text = if file.metric() == Metric::Passages { text } else { queries.into() };
    let documents = [Document { id: "new".into(), text }];
    let data =
        if file.metric().takes_documents() { Data::Documents(&documents) } else { Data::Vectors(&table) };

    let (control, query) =
        (Control::new(), Query { radius: choices.of(&[None, Some(0.9)]), ..Query::default() });
    let index = match choices.of(&["keep", "add", "remove", "compact"]) {
        "add" => index.add(data, &control),
        "remove" if file.items() > 0 => file.id(0).and_then(|id| index.remove(&[id.to_string()], &control)),
        "compact" => index.compact(&control).map(|()| index),
        _ => Ok(index),
    };
    let _ = index.and_then(|index| index.query(data, &query, &control));
    if file.metric() == Metric::Passages {
        let mut input = Input::new(documents.to_vec());
        input.sources = Sources::Index(Box::new(file));
        let _ = plagiarism::run(&input, &Default::default(), &control)
            .and_then(|outcome| outcome.report().and(outcome.page().map(drop)));
    }
}

/// The file whose body is `body`.
fn sealed(body: &[u8], journal: &[u8]) -> Option<Vec<u8>> {
    let mut file = body.to_vec();
    file.get_mut(BODY_SIZE)?.copy_from_slice(&(body.len() as u64).to_le_bytes());
    let checksum = |(block, number)| XxHash3_64::oneshot(block).wrapping_add(number).to_le_bytes();
    let checksums: Vec<u8> = file.chunks(BLOCK).zip(0..).flat_map(checksum).collect();
    // From version 2 on, the size of the journal and its complement follow.
    let size = journal.len() as u32;
    let rest = [&size.to_le_bytes(), &(!size).to_le_bytes(), journal].concat();
    let rest = if file[VERSION] > 1 { rest } else { Vec::new() };
    Some([file, checksums, rest].concat())
}

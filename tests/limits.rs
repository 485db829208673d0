//! Small files that claim or expand to far more, under a memory cap of 1 GB. `docs/files.md` lists the limits.

use crate::support::{Run, Scratch, fixture, gzip};

const MATRICES: [&str; 5] = [
    "pca input",
    "select input -k 1",
    "select input -k 1 --method stream",
    "topics input --groups 2",
    "index build input -o out --metric cosine",
];
const DOCUMENTS: [&str; 4] = [
    "dedup input",
    "plagiarism input",
    "topics input --groups 2",
    "index build input -o out --metric jaccard",
];
const OTHERS: [&str; 6] = [
    "cover input",
    "cover sets.txt --costs input",
    "cut input",
    "submodular minimize input",
    "verify input sets.txt",
    "index info input",
];

fn run_capped(command: &str, input: &[u8]) -> (Run, Scratch) {
    let scratch = Scratch::new();
    scratch.write("input", input).write("sets.txt", "a: x\n");
    // Each thread reserves address space of its own.
    (scratch.run_after("ulimit -v 1000000", &format!("{command} --threads 2")), scratch)
}

#[track_caller]
fn assert_refused(commands: &[&str], input: impl AsRef<[u8]>, cause: &str) {
    for command in commands {
        let (Run { code, stdout, stderr }, _) = run_capped(command, input.as_ref());
        // `plagiarism` goes on past a file that it cannot read, and lists it.
        let is_listed = command.starts_with("plagiarism") && stdout.contains(cause);
        assert!(
            is_listed || (code == Some(2) && stderr.contains(cause)),
            "{command}: {code:?} {stdout}{stderr}"
        );
    }
}

fn stored(name: &str) -> Vec<u8> {
    std::fs::read(fixture(&format!("limits/{name}.gz"))).unwrap()
}

/// The header of an array of signed bytes, which take four bytes each once they are read.
fn npy(shape: &str) -> Vec<u8> {
    let header = format!("{{'descr': '|i1', 'fortran_order': False, 'shape': {shape}}}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()].concat()
}

fn market(rest: &str) -> String {
    format!("%%MatrixMarket matrix {rest}\n")
}

#[test]
fn a_header_that_claims_a_billion_is_refused() {
    for (commands, text) in [
        (&["cover input"][..], "1000000000 1000000000\n1 1\n"),
        (&["cover input"], "p hs 1000000000 1\n1\n"),
        (&["cover input", "cut input"], "p edge 1000000000 1\ne 1 2\n"),
        (&["cut input"], "1000000000 1\n1 2 1\n"),
    ] {
        assert_refused(commands, text, "far more than a file of this size holds");
    }
    assert_refused(
        &["cover input", "cut input"],
        "p edge 2 1000000000\ne 1 2\n",
        "announces 1000000000 edges",
    );
    assert_refused(
        &["submodular minimize input"],
        r#"{"items": 1000000000, "function": {"sum": []}}"#,
        "the limit is",
    );

    let of_market = [&MATRICES[..], &["cover input", "cut input"]].concat();
    assert_refused(
        &of_market,
        market("coordinate real general\n1000000000 1000000000 1\n1 1 1"),
        "is too large",
    );
    assert_refused(
        &of_market,
        market("array real general\n1000000000 1000000000\n1"),
        "the header announces",
    );
    let in_row_order = market("coordinate real general\n1000000000 2 1000000000\n1 2 1\n1000000000 1 1");
    assert_refused(&MATRICES, in_row_order, "entries");
    assert_refused(&MATRICES, npy("(1000000000, 100)"), "it is cut short");
    assert_refused(&["pca input --columns 1"], npy("(0, 1000000000000)"), "it holds no numbers");
    assert_refused(&MATRICES, stored("billion.npz"), "is too large");
    assert_refused(
        &[&MATRICES[..], &DOCUMENTS].concat(),
        stored("billion.parquet"),
        "announces 1000000000 rows",
    );

    let mut index = std::fs::read(fixture("index/version-1/exact/saved.idx")).unwrap();
    index[24..32].copy_from_slice(&(1_u64 << 40).to_le_bytes());
    assert_refused(&["index info input", "index query input sets.txt"], index, "truncated");
}

#[test]
fn a_compression_bomb_is_refused() {
    let blanks = vec![b' '; 1 << 20];
    let (zstd, gzip) = (zstd::encode_all(&blanks[..], 1).unwrap().repeat(4096), gzip(&blanks).repeat(1024));
    assert_refused(&[&MATRICES[..1], &OTHERS].concat(), &zstd, "expands more than 200 times");
    assert_refused(&["select input -k 1"], &gzip, "expands more than 200 times");
    assert_refused(&["dedup input", MATRICES[2]], &gzip, "expands more than 500 times");
    assert_refused(&DOCUMENTS, &gzip, "expands more than");
    // Behind an ordinary start, a bomb is met only as it is read.
    let start: String = (0..9999).map(|number| format!("{{\"text\": \"{}\"}}\n", number * number)).collect();
    let start = zstd::encode_all(start.as_bytes(), 1).unwrap();
    let record = zstd::encode_all(format!("{{\"text\": \"a\"}}{:65000}\n", "").as_bytes(), 1).unwrap();
    assert_refused(
        &["dedup input"],
        [&start[..], &record.repeat(1 << 16)].concat(),
        "expands more than 500 times",
    );
    assert_refused(&["dedup input"], [start, zstd].concat(), "line 10000: ");

    assert_refused(&["pca input"], stored("bomb.npz"), "expands more than 200 times");
    assert_refused(&["dedup input"], stored("bomb.docx"), "expands past the limit");
    assert_refused(&["dedup input"], stored("bomb.pdf"), "expands past the limit");
    assert_refused(
        &["pca input", "dedup input"],
        stored("bomb.parquet"),
        "over 200 values for each of its bytes",
    );
    assert_refused(&["pca input", "dedup input"], stored("page.parquet"), "expands more than 500 times");
}

#[test]
fn deep_nesting_is_refused() {
    let nested = |open: &str, close: &str| open.repeat(100_000) + "1" + &close.repeat(100_000);
    let lists = nested("[", "]");
    assert_refused(&["cover input"], &lists, "expected a name or a number");
    assert_refused(&["dedup input"], format!("{{\"text\": {lists}}}"), "a path such as");
    let function = format!("{{\"items\": 1, \"function\": {}}}", nested("{\"complement\":", "}"));
    assert_refused(&["submodular minimize input"], function, "nested");
    let report = format!("{{\"schema\": 1, \"command\": \"cover\", \"certificate\": {lists}}}");
    assert_refused(&["verify input sets.txt"], report, "not a report");
    assert_refused(
        &["pca input"],
        npy(&format!("{}1{}", "(".repeat(400), ")".repeat(400))),
        "not that of a plain array",
    );
    assert_refused(&["dedup input"], stored("nested.docx"), "nested more than 1024 deep");
    assert_refused(&["pca input", "dedup input"], stored("nested.parquet"), "nested more than 64 deep");
    assert_refused(
        &["dedup input"],
        format!("%PDF-1.4\ntrailer <</Root {lists}>>\nstartxref\n9\n%%EOF"),
        "damaged",
    );
}

#[test]
fn honest_files_that_shrink_a_lot_or_have_large_numbers_are_read() {
    let zeros = zstd::encode_all(&[npy("(1000, 4000)"), vec![0; 4_000_000]].concat()[..], 1).unwrap();
    for (command, input) in [
        ("select input -k 1 --objective coverage", zeros),
        ("cover input", "a: 4000000000 9999999\n".into()),
        ("cut input", "4000000000 9999999\n9999999 1\n".into()),
        (
            "index build input -o out --metric cosine",
            market("coordinate real general\n1 16777216 1\n1 16777216 1").into(),
        ),
    ] {
        let (run, _) = run_capped(command, &input);
        assert_eq!(run.code, Some(0), "{command}: {}", run.stderr);
    }
}

#[test]
fn running_out_of_memory_is_a_message_and_leaves_nothing() {
    let entries = zstd::encode_all(&vec![0; 1_000_000][..], 1).unwrap().repeat(250);
    let input = [zstd::encode_all(&npy("(1000000, 250)")[..], 1).unwrap(), entries].concat();
    let (run, scratch) = run_capped("select input -k 1 -o out", &input);
    assert!(run.code == Some(2) && run.stderr.contains("out of memory"), "{:?} {}", run.code, run.stderr);
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 2);
}

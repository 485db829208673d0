//! `nearopt topics`.

use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::Scratch;

const SUBJECTS: [&str; 3] = ["fern", "gear", "harp"];

/// Sixty documents, 30, 20 and 10 on each subject. Each has its subject's words, shared ones, a stop word, a word
/// that all have and one of its own.
fn library() -> Vec<(usize, String)> {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    let document = |number: usize| {
        let subject = [0, 1, 0, 2, 0, 1][number % 6];
        let mut word = |place| {
            format!("{}{} ", if place % 4 == 0 { "misc" } else { SUBJECTS[subject] }, rng.random_range(0..12))
        };
        (subject, String::from_iter((0..40).map(&mut word)) + &format!("The footer own{number}"))
    };
    (0..60).map(document).collect()
}

fn as_jsonl(id: impl Fn(usize) -> String) -> String {
    library()
        .iter()
        .enumerate()
        .map(|(number, (_, text))| json!({"id": id(number), "text": text}).to_string() + "\n")
        .collect()
}

#[track_caller]
fn assert_finds_the_subjects(report: &Value) {
    assert_eq!(report["assignments"], json!(Vec::from_iter(library().iter().map(|(subject, _)| subject))));
    for (number, subject) in SUBJECTS.iter().enumerate() {
        let group = &report["groups"][number];
        assert!(
            group["words"].as_array().unwrap().iter().all(|word| word.as_str().unwrap().starts_with(subject)),
            "{group}"
        );
        assert_eq!(report["assignments"][group["typical"][0].as_u64().unwrap() as usize], number);
    }
}

#[test]
fn a_folder_json_lines_and_a_table_of_counts_give_the_same_groups() {
    let scratch = Scratch::new();
    let words = Vec::from_iter(
        SUBJECTS.iter().flat_map(|subject| (0..12).map(move |number| format!("{subject}{number}"))),
    );
    let mut table = words.join(",") + "\n";
    for (number, (_, text)) in library().iter().enumerate() {
        scratch.write(&format!("books/{number:02}.txt"), text);
        let count = |word: &String| text.split(' ').filter(|other| other == word).count().to_string();
        table += &(Vec::from_iter(words.iter().map(count)).join(",") + "\n");
    }
    scratch.write("books.jsonl", as_jsonl(|number| number.to_string())).write("counts.csv", table);
    for input in ["books", "books.jsonl", "counts.csv", "books -k 10", "books --threads 1"] {
        assert_finds_the_subjects(&scratch.report(&format!("topics {input} --groups 3")));
    }
    let piped = scratch.run_with_input("topics - --groups 3 --json", scratch.read("books.jsonl"));
    let report: Value = serde_json::from_str(&piped.stdout).unwrap();
    assert_finds_the_subjects(&report);
    assert_eq!(report["vocabulary"], json!({"used": 48, "stop_words": 1, "common": 1, "rare": 60}));
}

#[test]
fn the_page_is_self_contained_and_keeps_names_as_text() {
    let scratch = Scratch::new();
    scratch.write("books.jsonl", as_jsonl(|number| format!("<img src=x{number}>")));
    scratch.report("topics books.jsonl --groups 3 --html page.html");
    let page = scratch.read("page.html");
    assert!(["<img", "<script", "<link", "url("].iter().all(|markup| !page.contains(markup)));
    assert!(page.contains("&#60;img src=x59&#62;") && page.contains("30 documents"));
    assert_eq!(page.matches("<circle").count(), 60 * page.matches("<svg").count());
}

#[test]
fn documents_without_text_or_words_are_named() {
    let scratch = Scratch::new();
    scratch.write("books/all.jsonl", as_jsonl(|number| number.to_string()));
    scratch.write("books/filler.txt", "and the of").write("books/latin1.txt", b"caf\xe9");
    let report = scratch.report("topics books --groups 3");
    let notices = report["notices"].to_string();
    assert!(notices.contains("filler.txt") && notices.contains("latin1.txt"), "{notices}");
    assert_eq!(report["documents"], 61);
}

#[test]
fn a_library_that_cannot_be_grouped_is_refused() {
    let scratch = Scratch::new();
    scratch.write("same.txt", "red fox\nred fox\n").write("stop.txt", "the\nof and\n");
    for (arguments, cause) in [
        ("same.txt --groups 3", "cannot make 3 groups of 2 documents"),
        ("same.txt --groups 2", "the same words"),
        ("stop.txt --groups 2", "--all-words"),
    ] {
        let message = scratch.failure(&format!("topics {arguments} --documents lines"), 2);
        assert!(message.contains(cause), "{arguments}: {message}");
    }
}

#[test]
fn the_number_of_groups_is_chosen_and_each_document_is_listed() {
    let scratch = Scratch::new();
    scratch.write("all.jsonl", as_jsonl(|number| format!("={number}")));
    scratch.write("stop.txt", "FERN1\r\nfern2\r\n");
    let report = scratch.report("topics all.jsonl --stop-words stop.txt -o groups.csv");
    assert_finds_the_subjects(&report);
    assert!(!report["groups"].to_string().contains("\"fern1\""));
    let other = scratch.report("topics all.jsonl --stop-words stop.txt --groups 6");
    assert!(other["score"].as_f64() < report["score"].as_f64());
    let table = scratch.read("groups.csv");
    assert!(table.starts_with("id,group,words\n'=0,0,fern") && table.lines().count() == 61);
}

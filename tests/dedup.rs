//! `nearopt dedup`.

use std::fmt::Write as _;
use std::io::Write as _;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use crate::support::{Scratch, gzip};

/// `count` words that no other `topic` has.
fn words(topic: usize, count: usize) -> String {
    let stem = format!("t{topic}w");
    let mut text = String::new();
    (0..count).for_each(|word| write!(text, "{stem}{word} ").unwrap());
    text
}

fn records(texts: impl IntoIterator<Item = String>) -> String {
    let mut lines = String::new();
    for (id, text) in texts.into_iter().enumerate() {
        writeln!(lines, r#"{{"id": {id}, "text": "{text}"}}"#).unwrap();
    }
    lines
}

/// Original texts, near-copies of them, near-copies of one template, and texts that share only a part of it.
fn mixed_corpus(documents: usize) -> String {
    let (mut random, template) = (ChaCha8Rng::seed_from_u64(0), words(0, 80));
    records((1..=documents).map(|number| match random.random_range(0..8) {
        0 => format!("{template} only{number}"),
        1 => format!("{template} {}", words(number, 20)),
        2 => format!("{} only{number}", words(random.random_range(1..=number), 70)),
        _ => words(number, 70),
    }))
}

fn file_names(scratch: &Scratch, folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(scratch.path(folder)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn the_output_does_not_depend_on_threads_memory_instructions_or_the_list_of_pairs() {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", mixed_corpus(3000));
    let outputs = |options: &str, simd: &str| {
        let mut command =
            scratch.command(&format!("dedup in.jsonl -o kept.jsonl --removed removed.tsv {options}"));
        assert!(command.env("NEAROPT_SIMD", simd).output().unwrap().status.success());
        (scratch.read("kept.jsonl"), scratch.read("removed.tsv"))
    };
    let usual = outputs("--threads 1", "");
    assert!((500..750).contains(&usual.1.lines().count()));
    for (options, simd) in
        [("--threads 2", "avx2"), ("--threads 8", "portable"), ("--memory 1M", ""), ("--pairs pairs.tsv", "")]
    {
        assert!(outputs(options, simd) == usual, "{options}");
    }
}

#[test]
fn thresholds_are_inclusive_from_low_to_one() {
    let scratch = Scratch::new();
    // A text of 100 shingles, and its starts of 100, 80, 50 and 30.
    for (threshold, shingles) in [(1.0, 100), (0.8, 80), (0.5, 50), (0.3, 30)] {
        scratch.write("in.jsonl", records([104, shingles + 4, shingles + 3].map(|count| words(0, count))));
        scratch.report(&format!("dedup in.jsonl --threshold {threshold} --removed removed.tsv"));
        assert_eq!(scratch.read("removed.tsv"), format!("removed\tkept\tsimilarity\n1\t0\t{threshold}\n"));
    }
}

#[test]
fn large_groups_of_copies_shrink_to_one_and_a_shared_template_removes_nothing() {
    const COUNT: usize = 30_000;
    let (scratch, template) = (Scratch::new(), words(0, 60));
    let kept = |text: &dyn Fn(usize) -> String| {
        scratch.write("in.jsonl", records((1..=COUNT).map(text))).report("dedup in.jsonl")["kept"].clone()
    };
    assert_eq!(kept(&|_| template.clone()), 1);
    assert_eq!(kept(&|number| format!("{template} {number}")), 1);
    // 56 shared shingles and 8 own ones make a similarity of 0.78.
    assert_eq!(kept(&|number| format!("{template} {}", words(number, 8))), COUNT);
}

#[test]
fn pipes_and_compressed_files_are_read_in_order_and_kept_records_are_unchanged() {
    let scratch = Scratch::new();
    let (first, second) = ("{\"text\":\"one\",  \"n\": 1.0e0}\r\n", "{\"n\": [2], \"text\": \"two\"}\n");
    scratch.write("a.jsonl.zst", zstd::encode_all(first.as_bytes(), 1).unwrap());
    let packed = gzip(format!("{{\"text\": \"ONE\"}}\n\n{second}").as_bytes());
    let run = scratch.run_with_input("dedup a.jsonl.zst - -o - --removed removed.tsv", packed);
    assert_eq!(run.stdout, format!("{first}{second}"));
    assert!(run.stderr.contains("Kept 2 of 3 documents"), "{}", run.stderr);
    assert!(scratch.read("removed.tsv").ends_with("standard input:1\ta.jsonl.zst:1\t1\n"));
}

#[test]
fn batches_against_an_index_keep_what_one_run_keeps() {
    let (scratch, corpus) = (Scratch::new(), mixed_corpus(2000));
    let (first, second) = corpus.split_at(corpus.find("{\"id\": 1000,").unwrap());
    scratch.write("first.jsonl", first).write("second.jsonl", second);
    scratch.report("dedup first.jsonl second.jsonl --ngram 4 -o all.jsonl");
    scratch.report("dedup first.jsonl --ngram 4 -o earlier.jsonl");
    scratch.report("index build earlier.jsonl -o earlier.idx --metric jaccard --ngram 4");
    let report = scratch.report("dedup second.jsonl --against earlier.idx --memory 1M -o later.jsonl");
    assert!(report["removed_by_index"].as_u64().unwrap() > 100 && report["ngram"] == 4);
    assert!(scratch.read("earlier.jsonl") + &scratch.read("later.jsonl") == scratch.read("all.jsonl"));
    scratch.fails("dedup second.jsonl --against earlier.idx --ngram 5", 2, "of 4 words");
    scratch.fails("dedup second.jsonl --against first.jsonl", 2, "first.jsonl");
}

#[test]
fn several_indexes_act_as_one_and_each_keeps_its_rule_for_signs() {
    let scratch = Scratch::new();
    let texts = ["the sum is a + b", "the sum is a - b", "what is not in any index"].map(String::from);
    scratch.write("a.jsonl", records([texts[0].clone()])).write("b.jsonl", records([texts[1].clone()]));
    scratch.write("in.jsonl", records(texts));
    for (input, index) in [("a", "a.idx"), ("b", "b.idx"), ("a", "old.idx --words-only")] {
        scratch.report(&format!("index build {input}.jsonl --metric jaccard -o {index}"));
    }
    let report = scratch.report("dedup in.jsonl --against a.idx --against b.idx");
    assert_eq!(report["indexes"], json!([{"path": "a.idx", "removed": 1}, {"path": "b.idx", "removed": 1}]));
    for (options, kept) in [("", 3), ("--words-only", 2), ("--against a.idx", 2), ("--against old.idx", 1)] {
        assert_eq!(scratch.report(&format!("dedup in.jsonl {options}"))["kept"], kept, "{options}");
    }
    scratch.fails("dedup in.jsonl --against a.idx --against old.idx", 2, "build both alike");
}

#[test]
fn keeping_by_a_field_keeps_what_sorting_by_it_would_in_the_order_of_the_input() {
    let (scratch, mut random) = (Scratch::new(), ChaCha8Rng::seed_from_u64(1));
    let mut rows: Vec<(i32, String)> =
        mixed_corpus(1500).lines().map(|line| (random.random_range(-50..50), line.into())).collect();
    let file = |rows: &[(i32, String)]| -> String {
        rows.iter()
            .map(|(score, line)| format!("{{\"meta\": {{\"score\": {score}}}, {}\n", &line[1..]))
            .collect()
    };
    let input = file(&rows);
    rows.sort_by_key(|row| -row.0);
    scratch
        .write("in.jsonl", &input)
        .write("sorted.jsonl", file(&rows))
        .report("dedup sorted.jsonl -o best.jsonl");
    let best = scratch.read("best.jsonl");
    let expected: Vec<_> = input.lines().filter(|line| best.contains(&line[..40])).collect();
    for memory in ["1G", "1M"] {
        scratch.report(&format!("dedup in.jsonl --keep-by meta.score --memory {memory} -o kept.jsonl"));
        assert!(expected.len() < 1400 && scratch.read("kept.jsonl").lines().eq(expected.iter().copied()));
    }
    scratch.write("in.jsonl", records([50, 52, 51].map(|count| words(0, count))));
    assert_eq!(
        scratch.report("dedup in.jsonl --keep-by length")["largest_groups"],
        json!([{"kept": "1", "removed": 2}])
    );
}

#[test]
fn a_template_does_not_make_documents_alike() {
    let (scratch, template) = (Scratch::new(), words(0, 400));
    let texts = (0..310).map(|number| format!("{template} {}", words(1 + number % 300, 10)));
    scratch
        .write("in.jsonl", records(texts.chain([template.clone(), template.clone()])))
        .write("prompt.txt", template);
    assert_eq!(scratch.report("dedup in.jsonl")["kept"], 1);
    assert_eq!(scratch.report("dedup in.jsonl --template prompt.txt")["kept"], 301);
}

#[test]
fn the_page_shows_the_differences_of_texts_from_a_pipe() {
    let scratch = Scratch::new();
    let input = records(["<b>", "new"].map(|word| format!("{} {word}", words(0, 50))));
    assert_eq!(scratch.run_with_input("dedup - --html page.html --removed removed.csv", input).code, Some(0));
    assert!(scratch.read("page.html").contains("<del>&#60;b&#62;</del><ins>new</ins>"));
    assert!(scratch.read("removed.csv").starts_with("removed,kept,similarity\n1,0,0.9"));
}

#[test]
fn vectors_go_by_their_cosine_and_keep_their_other_columns() {
    let scratch = Scratch::new();
    scratch.write("in.csv", "name,x,y,stars\na,3,4,1\nb,4,-3,1\nc,8,6,5\n");
    let run = "dedup in.csv --metric cosine --columns x,y --id-field name -o kept.csv --removed removed.tsv";
    assert_eq!(scratch.report(&format!("{run} --threshold 0.97"))["kept"], 3);
    assert_eq!(scratch.report(&format!("{run} --keep-by stars"))["recall"], 1.0);
    assert_eq!(scratch.read("removed.tsv"), "removed\tkept\tsimilarity\na\tc\t0.96\n");
    assert_eq!(scratch.read("kept.csv"), "name,x,y,stars\nb,4,-3,1\nc,8,6,5\n");
    let run =
        scratch.write("same.csv", "town,x,y\na,3,4\nb,6,8\nc,9,12\n").run("dedup same.csv --metric cosine");
    let said = run.stdout + &run.stderr;
    assert!(said.contains("removed 2 for row ") && said.contains("\"town\" names the rows"), "{said}");
}

#[cfg(target_os = "linux")]
#[test]
fn redirected_streams_are_appended_to_and_never_replaced() {
    let scratch = Scratch::new();
    let input = records([words(0, 9)]);
    scratch.write("in.jsonl", &input).write("log", "earlier\n");
    assert_eq!(scratch.run_after("exec >> log", "dedup in.jsonl -o /dev/stdout").code, Some(0));
    assert_eq!(scratch.read("log"), format!("earlier\n{input}"));
    for (setup, arguments) in
        [("exec < in.jsonl", "dedup - -o in.jsonl"), ("exec >> in.jsonl", "dedup in.jsonl -o -")]
    {
        assert!(scratch.run_after(setup, arguments).stderr.contains("also an input"));
    }
    assert_eq!(scratch.read("in.jsonl"), input);
}

#[cfg(target_os = "linux")]
#[test]
fn a_hang_up_does_not_end_a_run_under_nohup() {
    use std::process::{Command, Stdio};
    let mut nohup = Command::new("nohup");
    nohup.args([env!("CARGO_BIN_EXE_nearopt"), "dedup", "-"]).stdin(Stdio::piped()).stdout(Stdio::null());
    let mut child = nohup.spawn().unwrap();
    // More than a pipe holds, so the program is reading, and has set up its signals.
    child.stdin.as_mut().unwrap().write_all(mixed_corpus(500).as_bytes()).unwrap();
    assert!(Command::new("kill").args(["-HUP", &child.id().to_string()]).status().unwrap().success());
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_bad_record_stops_the_run_and_leaves_the_old_output_unless_it_may_pass() {
    let scratch = Scratch::new();
    let good = mixed_corpus(2000);
    scratch.write("in.jsonl", format!("{good}{{\"text\": \"cut\n{{\"id\": 1}}\n")).write("kept.jsonl", "old");
    scratch.fails(
        "dedup in.jsonl -o kept.jsonl --pairs pairs.tsv",
        2,
        "in.jsonl, line 2001: this is not a JSON object",
    );
    assert_eq!(file_names(&scratch, ""), ["in.jsonl", "kept.jsonl"]);
    assert_eq!(scratch.read("kept.jsonl"), "old");

    let report = scratch.report("dedup in.jsonl -o kept.jsonl --keep-invalid");
    assert_eq!((&report["documents"], &report["invalid"]), (&json!(2000), &json!(2)));
    assert!(scratch.read("kept.jsonl").ends_with("}\n{\"text\": \"cut\n{\"id\": 1}\n"));
}

#[test]
fn mistakes_in_the_arguments_are_named() {
    let scratch = Scratch::new();
    scratch.write("in/a.jsonl", mixed_corpus(500)).write("b.csv", "id,text\n1,a\n");
    for (arguments, cause) in [
        ("in -o in/a.jsonl", "also an input"),
        ("in -o out --pairs out", "another output"),
        ("in b.csv -o out", "cannot share one output"),
        ("in -o out.parquet", "would hold .jsonl"),
        ("in --removed out.json", "would hold .tsv"),
        ("in --text-field body --keep-invalid", "no record has a text"),
        ("in --keep-by text", "needs a number"),
        ("in --keep-by score", "no field \"score\""),
        ("in --metric cosine --ngram 3", "no option for texts"),
        ("missing.jsonl", "missing.jsonl"),
        ("in --threshold 80", "from 0.1 to 1"),
        ("in --ngram 0", "from 1 to 64"),
        ("in --memory 500", "with its unit"),
        ("in --text-field body", "no field \"body\" among [\"id\", \"text\"]"),
        ("in --memory 100K --temp-dir nowhere", "--temp-dir"),
    ] {
        scratch.fails(&format!("dedup {arguments}"), 2, cause);
    }
    assert_eq!(file_names(&scratch, ""), ["b.csv", "in"]);
}

#[test]
fn repeated_ids_are_pointed_out_and_odd_ones_stay_one_inert_cell() {
    let scratch = Scratch::new();
    let lines = ["=1+1", "a\t\"b\"", "=1+1"].map(|id| format!("{}\n", json!({ "id": id, "text": "same" })));
    let run = scratch.write("in.jsonl", lines.concat()).run("dedup in.jsonl --removed -");
    assert!(run.stderr.contains("1 document with a repeated id, the first \"=1+1\""), "{}", run.stderr);
    assert_eq!(run.stdout, "removed\tkept\tsimilarity\n\"a\t\"\"b\"\"\"\t'=1+1\t1\n'=1+1\t'=1+1\t1\n");
}

#[test]
fn an_empty_input_gives_an_empty_output() {
    let scratch = Scratch::new();
    assert_eq!(scratch.write("in.jsonl", "").report("dedup in.jsonl -o kept.jsonl")["documents"], 0);
    assert_eq!(scratch.read("kept.jsonl"), "");
}

#[cfg(target_os = "linux")]
#[test]
fn a_corpus_ten_times_the_memory_stays_within_it_and_an_interruption_leaves_nothing() {
    use std::io::Read;
    use std::process::{Command, Stdio};

    const MEMORY: usize = 32 << 20;
    let (scratch, corpus) = (Scratch::new(), mixed_corpus(520_000));
    assert!(corpus.len() >= 10 * MEMORY);
    std::fs::create_dir(scratch.write("in.jsonl", corpus).path("spill")).unwrap();
    let arguments = "dedup in.jsonl --memory 32M --temp-dir spill -o - --removed removed.tsv";
    let mut child = scratch.command(arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    // With its first byte out it has decided, and it cannot end before the rest is read.
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    let bytes = |name: &str| {
        let kilobytes = status.lines().find_map(|line| line.strip_prefix(name)?.strip_suffix("kB")).unwrap();
        kilobytes.trim().parse::<usize>().unwrap() << 10
    };
    // How much of the program's own file is mapped is up to the kernel.
    let (peak, mapped) = (bytes("VmHWM:"), bytes("RssFile:"));
    assert!(peak - mapped <= MEMORY && peak <= 2 * MEMORY, "{status}");

    assert!(Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success());
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(130));
    assert_eq!(file_names(&scratch, ""), ["in.jsonl", "spill"]);
    assert!(file_names(&scratch, "spill").is_empty());
}

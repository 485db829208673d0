//! `nearopt index`.

use std::fmt::Write;
use std::fs;
use std::process::Stdio;

use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::{Scratch, fixture};

const TOWNS: &str = "name,x,y\nAsh,0,0\nBirch,3,4\nCedar,6,8\nDale,-1,0\n";

fn towns() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("towns.csv", TOWNS).write("origin.csv", "x,y\n0,0\n");
    scratch.report("index build towns.csv -o towns.idx --metric l2");
    scratch
}

/// The ids of each query's neighbours.
fn ids(report: &Value) -> Value {
    let of_query =
        |hits: &Value| hits.as_array().unwrap().iter().map(|hit| hit["id"].clone()).collect::<Value>();
    report["neighbours"].as_array().unwrap().iter().map(of_query).collect()
}

/// A table of random rows, named `PREFIX0`, `PREFIX1` and so on.
fn random_table(prefix: &str, rows: usize, columns: usize) -> String {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(prefix.bytes().map(u64::from).sum());
    let mut table = (0..columns).fold("name".to_owned(), |header, column| format!("{header},c{column}"));
    for row in 0..rows {
        write!(table, "\n{prefix}{row}").unwrap();
        (0..columns).for_each(|_| write!(table, ",{:.3}", random.random::<f64>()).unwrap());
    }
    table
}

#[test]
fn queries_ask_for_a_count_a_radius_or_both() {
    let scratch = towns();
    let query = |options: &str| scratch.report(&format!("index query towns.idx origin.csv {options}"));
    assert_eq!(query("")["neighbours"][0][3], json!({"id": "Cedar", "distance": 10.0}));
    assert_eq!(ids(&query("-k 2")), json!([["Ash", "Dale"]]));
    assert_eq!(ids(&query("--radius 5")), json!([["Ash", "Dale", "Birch"]]));
    assert_eq!(ids(&query("--radius 5 -k 1")), json!([["Ash"]]));
    let piped = scratch.run_with_input("index query towns.idx - -k 2 -o -", "3,5\n");
    assert_eq!(piped.stdout, "query\tneighbour\tdistance\n0\tBirch\t1\n0\tCedar\t4.242640687119285\n");
}

#[test]
fn columns_are_matched_by_name() {
    let scratch = towns();
    scratch.write("swapped.csv", "Y;X\r\n8;6\r\n").write("other.csv", "x,z\n1,2\n");
    assert_eq!(scratch.report("index query towns.idx swapped.csv")["neighbours"][0][0]["distance"], 0.0);
    assert!(
        scratch
            .failure("index query towns.idx other.csv", 2)
            .contains("other.csv: the index has a column \"y\"")
    );
}

#[test]
fn columns_with_wholly_other_names_are_matched_by_position() {
    let scratch = towns();
    let found = scratch.write("unlike.csv", "V1,V2\n6,8\n").report("index query towns.idx unlike.csv -k 1");
    assert_eq!(ids(&found), json!([["Cedar"]]));
    assert!(found["notices"][0].as_str().unwrap().contains("matched by position"));
}

#[test]
fn row_numbers_keep_their_meaning_through_removals_and_additions() {
    let scratch = Scratch::new();
    scratch
        .write("first.csv", "0.5,0\n1.5,0\n2.5,0\n")
        .write("more.csv", "3.5,0\n")
        .write("list.txt", "\u{feff}2\r\n\r\n");
    scratch.report("index build first.csv -o i.idx --metric l1");
    assert_eq!(scratch.report("index remove i.idx 0 --ids list.txt")["removed"], 2);
    assert_eq!(scratch.report("index add i.idx more.csv")["items"], 2);
    assert_eq!(ids(&scratch.report("index query i.idx more.csv")), json!([[3, 1]]));
    assert!(scratch.failure("index remove i.idx 1 2", 2).contains("no item has the id \"2\""));
    assert_eq!(scratch.report("index remove i.idx 1 3")["items"], 0);
    assert_eq!(ids(&scratch.report("index query i.idx more.csv")), json!([[]]));
}

#[test]
fn documents_are_added_removed_and_found() {
    let scratch = Scratch::new();
    let record = |id: &str, text: &str| format!("{}\n", json!({"id": id, "text": text}));
    scratch.write("old.jsonl", record("a", "one two three four") + &record("b", "five six seven"));
    scratch.write("new.jsonl", record("c", "one two three nine") + "{broken\n");
    for method in ["auto", "tables --threshold 0.5", "exact"] {
        scratch
            .report(&format!("index build old.jsonl -o d.idx --metric jaccard --ngram 1 --method {method}"));
        assert!(scratch.failure("index add d.idx new.jsonl", 2).contains("new.jsonl, line 2"));
        assert_eq!(
            scratch.report("index add d.idx new.jsonl --skip-invalid")["notices"].as_array().unwrap().len(),
            1
        );
        scratch.report("index remove d.idx a");
        let found = scratch.report("index query d.idx old.jsonl --radius 0.5");
        assert_eq!((ids(&found), &found["queries"]), (json!([["c"], ["b"]]), &json!(["a", "b"])));
        approx::assert_relative_eq!(
            found["neighbours"][0][0]["distance"].as_f64().unwrap(),
            0.4,
            epsilon = 1e-12
        );
    }
}

#[test]
fn bad_input_is_named_and_changes_nothing() {
    let scratch = towns();
    let before = fs::read(scratch.path("towns.idx")).unwrap();
    scratch.write("wide.csv", "1.5,2,3\n").write("nan.csv", "x,y\n1,2\n1,NaN\n");
    for (command, message) in [
        (
            "query towns.idx wide.csv",
            "wide.csv: the vectors have 3 dimensions, and those in the index have 2",
        ),
        ("query towns.idx nan.csv", "nan.csv"),
        ("add towns.idx towns.csv", "towns.csv: the id \"Ash\" is already in the index"),
        ("add towns.idx origin.csv", "origin.csv: the rows have no names"),
        ("add absent.idx towns.csv", "absent.idx: "),
        ("build towns.csv -o towns.idx --metric cosine", "towns.csv: row 1 (\"Ash\") is a zero vector"),
        ("build towns.csv -o towns.csv --metric l1", "also an input"),
        ("query towns.idx origin.csv -o towns.idx", "also an input"),
        (
            "build towns.csv -o towns.idx --metric l1 --recall 90",
            "nearopt: the recall must be above 0 and at most 1",
        ),
        ("build towns.csv -o towns.idx --metric l1 --ngram 3", "need --metric jaccard"),
        ("query towns.idx origin.csv -k 0", "nearopt: -k must be at least 1"),
        ("query towns.idx origin.csv --radius -1", "nearopt: --radius must be"),
        ("query towns.idx origin.csv --recall 0", "nearopt: --recall must be above 0"),
        ("build towns.csv -o towns.idx --metric dot --method tables", "no tables serve the inner product"),
        ("build towns.csv -o towns.idx --metric jaccard --values i8", "--values is for vectors"),
        ("info towns.csv", "towns.csv: this is not a nearopt index"),
    ] {
        let stderr = scratch.failure(&format!("index {command}"), 2);
        assert!(stderr.contains(message), "{command}: {stderr}");
    }
    assert_eq!(fs::read(scratch.path("towns.idx")).unwrap(), before);
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 5, "a temporary file is left");
}

#[test]
fn truncated_corrupted_and_newer_files_are_refused_by_name() {
    let scratch = towns();
    let whole = fs::read(scratch.path("towns.idx")).unwrap();
    let changed = |place: usize, bits: u8| {
        let mut bytes = whole.clone();
        bytes[place] ^= bits;
        bytes
    };
    for (bytes, cause) in [
        (whole[..whole.len() - 1].to_vec(), "bad.idx: the index is truncated"),
        (changed(whole.len() - 70, 1), "bad.idx: the index is corrupted"),
        (changed(12, 1), "bad.idx: the index has format version 3"),
    ] {
        scratch.write("bad.idx", &bytes);
        for command in ["query bad.idx origin.csv", "info bad.idx", "remove bad.idx Ash"] {
            assert!(scratch.failure(&format!("index {command}"), 2).contains(cause), "{command}: {cause}");
        }
        assert_eq!(fs::read(scratch.path("bad.idx")).unwrap(), bytes);
    }
}

#[test]
fn one_query_reads_only_what_it_needs() {
    let scratch = Scratch::new();
    let table = random_table("r", 16_000, 6);
    scratch.write("rows.csv", &table).write("one.csv", table.lines().take(2).collect::<Vec<_>>().join("\n"));
    assert_eq!(scratch.report("index build rows.csv -o i.idx --metric l2")["structure"], "codes");
    let whole = fs::read(scratch.path("i.idx")).unwrap();
    let (mut answered, mut refused) = (0, 0);
    for place in (0..whole.len()).step_by(whole.len() / 12).take(12) {
        let mut bytes = whole.clone();
        bytes[place + 20] ^= 1;
        scratch.write("i.idx", bytes).failure("index info i.idx --check", 2);
        let run = scratch.run("index query i.idx one.csv -k 1");
        answered += usize::from(run.code == Some(0) && run.stdout.contains("r0: r0 (0)"));
        refused += usize::from(run.code == Some(2));
    }
    assert!(answered >= 6 && answered + refused >= 12, "{answered} answered and {refused} refused");
}

#[test]
fn additions_at_the_same_time_lose_nothing() {
    let scratch = Scratch::new();
    scratch
        .write("base.csv", random_table("base", 2500, 8))
        .report("index build base.csv -o i.idx --metric l2");
    let names = ["a", "b", "c", "d", "e"];
    for name in names {
        scratch.write(name, random_table(name, 40, 8));
    }
    let start =
        |name| scratch.command(&format!("index add i.idx {name}")).stdout(Stdio::null()).spawn().unwrap();
    assert!(names.map(start).iter_mut().all(|writer| writer.wait().unwrap().success()));
    assert_eq!(scratch.report("index info i.idx --check")["items"], 2700);
    for name in names {
        assert_eq!(
            ids(&scratch.report(&format!("index query i.idx {name} -k 1")))[39],
            json!([format!("{name}39")])
        );
    }
}

#[test]
fn a_kill_during_add_leaves_the_old_index_whole_and_unlocked() {
    let scratch = Scratch::new();
    scratch
        .write("base.csv", random_table("base", 2000, 8))
        .write("more.csv", random_table("more", 30_000, 8));
    scratch.report("index build base.csv -o i.idx --metric l1");
    let before = fs::read(scratch.path("i.idx")).unwrap();
    let mut writer = scratch.command("index add i.idx more.csv").stdout(Stdio::null()).spawn().unwrap();
    // The temporary file appears once the lock is held.
    while fs::read_dir(scratch.path("")).unwrap().count() == 3 && writer.try_wait().unwrap().is_none() {}
    writer.kill().unwrap();
    if !writer.wait().unwrap().success() && fs::read(scratch.path("i.idx")).unwrap() == before {
        scratch.report("index add i.idx more.csv");
    }
    assert_eq!(scratch.report("index info i.idx --check")["items"], 32_000);
}

#[test]
fn the_inner_product_favours_long_vectors_and_may_give_negative_distances() {
    let scratch = towns();
    scratch.write("east.csv", "x,y\n1,0\n");
    for values in ["", "--values f16"] {
        scratch.report(&format!("index build towns.csv -o dot.idx --metric dot {values}"));
        let found = scratch.report("index query dot.idx east.csv --radius -1");
        let expected = json!([[{"id": "Cedar", "distance": -5.0}, {"id": "Birch", "distance": -2.0}]]);
        assert_eq!(found["neighbours"], expected);
    }
}

#[test]
fn only_allowed_ids_are_found_however_their_list_was_saved() {
    let scratch = towns();
    for list in ["Cedar\nBirch", "\u{feff}\"Cedar\"\r\n\r\n Birch ,,\r\n,,\r\nCedar\r\n"] {
        let found = scratch.write("list", list).report("index query towns.idx origin.csv --allow list");
        assert_eq!((ids(&found), found.get("notices")), (json!([["Birch", "Cedar"]]), None));
    }
    let found = scratch.write("list", "name\nDale\n").report("index query towns.idx origin.csv --allow list");
    assert_eq!(ids(&found), json!([["Dale"]]));
    assert_eq!(found["notices"][0], "--allow has 1 id that the index does not, such as \"name\"");
}

#[test]
fn each_item_has_neighbours_other_than_itself() {
    let scratch = towns();
    scratch.write("twin.csv", "name,x,y\nElm,6,8\n").report("index add towns.idx twin.csv");
    scratch.report("index remove towns.idx Ash");
    let found = scratch.report("index neighbours towns.idx -k 1");
    assert_eq!(found["queries"], json!(["Birch", "Cedar", "Dale", "Elm"]));
    assert_eq!(ids(&found), json!([["Cedar"], ["Elm"], ["Birch"], ["Cedar"]]));
}

#[test]
fn an_index_starts_empty_and_its_items_are_replaced() {
    let scratch = towns();
    scratch.report("index build --empty -o i.idx --metric l2");
    assert_eq!(ids(&scratch.report("index query i.idx origin.csv")), json!([[]]));
    assert!(scratch.write("column", "1\n2\n").failure("index add i.idx column", 2).contains("one column"));
    scratch.report("index add i.idx towns.csv");
    let added = scratch
        .write("moved.csv", "name,y,x\nAsh,9,7\nElm,0,2\n")
        .report("index add i.idx moved.csv --replace");
    assert_eq!([&added["added"], &added["replaced"], &added["items"]], [2, 1, 5]);
    assert_eq!(
        ids(&scratch.report("index query i.idx origin.csv")),
        json!([["Dale", "Elm", "Birch", "Cedar", "Ash"]])
    );
}

/// An index that is large enough to have a journal.
fn journaled() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("base.csv", random_table("base", 5000, 30))
        .report("index build base.csv -o i.idx --metric l2 --method exact");
    scratch
}

#[test]
fn small_changes_are_appended_until_the_file_is_written_again() {
    let scratch = journaled();
    let read = || fs::read(scratch.path("i.idx")).unwrap();
    let first = read();
    let is_appended = || read().starts_with(&first[..first.len() - 8]);
    let nearest = |file: &str| ids(&scratch.report(&format!("index query i.idx {file} -k 1")));
    scratch.write("a", random_table("a", 2, 30)).write("b", random_table("b", 2, 30).replace("b0", "base7"));
    scratch.report("index add i.idx a");
    scratch.report("index add i.idx b --replace");
    let old = read();
    assert_eq!(scratch.report("index remove i.idx a0 base3")["bytes"], read().len());
    let new = read();
    assert!(is_appended() && new.len() < first.len() + 5000);
    assert!(scratch.failure("index remove i.idx a0", 2).contains("no item has the id"));
    let answers = [nearest("a"), nearest("b")];
    assert!(answers[0][0][0] != "a0" && answers[0][1][0] == "a1" && answers[1] == json!([["base7"], ["b1"]]));

    // A writer that is killed leaves the old head and a part of its entry. A copy that is cut short has the new head.
    for length in [old.len(), old.len() + 1, new.len() - 1, new.len()] {
        scratch.write("j.idx", [&old[..], &new[old.len()..length]].concat());
        assert_eq!(scratch.report("index info j.idx --check")["items"], 5003);
        scratch.report("index remove j.idx a0 base3");
        assert!(fs::read(scratch.path("j.idx")).unwrap() == new);
    }
    assert!(scratch.write("j.idx", &new[..old.len()]).failure("index info j.idx", 2).contains("truncated"));

    for change in ["add i.idx many", "remove i.idx base9 --rewrite", "remove i.idx --rewrite"] {
        scratch
            .write("i.idx", &new)
            .write("many", random_table("many", 100, 30))
            .report(&format!("index {change}"));
        assert!(!is_appended() && nearest("b") == answers[1] && nearest("a")[1] == answers[0][1]);
        assert!(!read().windows(10).any(|bytes| bytes == b"base2base3"), "a removed id is left");
    }
}

#[test]
fn readers_and_kills_during_small_changes_see_whole_states() {
    let scratch = journaled();
    let mut items = 5000;
    for round in 0..12 {
        scratch.write("more", random_table(&format!("r{round}-"), 2, 30));
        let mut writer = scratch.command("index add i.idx more").stdout(Stdio::null()).spawn().unwrap();
        let count = || scratch.report("index info i.idx")["items"].as_u64().unwrap();
        let size = || fs::metadata(scratch.path("i.idx")).unwrap().len();
        let before = size();
        if round % 2 == 0 {
            assert!([items, items + 2].contains(&count()));
        }
        // The file grows just before the entry counts.
        while size() == before && writer.try_wait().unwrap().is_none() {}
        writer.kill().unwrap();
        let (is_done, now) = (writer.wait().unwrap().success(), count());
        assert!(now == items + 2 || (now == items && !is_done));
        items = now;
    }
    assert_eq!(scratch.report("index info i.idx --check")["items"], items);
}

/// The fixtures query these files. Here they are changed, which needs every part of them.
#[test]
fn files_of_version_1_can_be_changed() {
    let scratch = Scratch::new();
    let mut kinds = 0;
    for case in fs::read_dir(fixture("index/version-1")).unwrap() {
        let case = case.unwrap().path();
        let Some(queries) = ["queries.csv", "queries.mtx", "queries.jsonl"]
            .iter()
            .find_map(|name| fs::read(case.join(name)).ok())
        else {
            panic!("{} has no queries", case.display());
        };
        scratch.write("i.idx", fs::read(case.join("saved.idx")).unwrap()).write("queries", queries);
        let first = ids(&scratch.report("index query i.idx queries -k 1"))[0][0].to_string();
        scratch.report(&format!("index remove i.idx {}", first.trim_matches('"')));
        scratch.report("index add i.idx queries");
        assert_eq!(
            scratch.report("index query i.idx queries -k 1")["neighbours"][0][0]["distance"],
            0.0,
            "{}",
            case.display()
        );
        kinds += 1;
    }
    assert_eq!(kinds, 11);
}

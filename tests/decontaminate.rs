//! `nearopt decontaminate`.

use serde_json::json;

use crate::support::Scratch;

const LONG: &str = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen";

#[test]
fn documents_that_repeat_a_test_item_go_and_each_set_counts_its_leaks() {
    let scratch = Scratch::new();
    let (thirteen, twelve) = (&LONG[4..], &LONG[8..]);
    let clean = format!("d,\"{twelve}, and how far is it to\"\n");
    scratch.write("in/a.csv", format!("id,text\na,Quiz: - HOW far is it to Rome\n{clean}"));
    scratch.write("in/b.jsonl", format!("{}\n", json!({"id": "b", "text": format!("zero {thirteen}!")})));
    scratch.write("quiz.csv", "id,q\n1,How far is it to Rome?\n2,How far?\n3,Who wrote the book of love?\n");
    scratch.write("exam.json", json!([{"id": 1, "q": LONG}, {"id": 2, "q": thirteen}]).to_string());
    let report = scratch
        .report("decontaminate in --tests quiz.csv exam.json --test-field q -o out/ --removed gone.tsv");
    assert_eq!(
        report["tests"],
        json!([
            {"name": "quiz.csv", "items": 3, "too_short": 1, "leaked": 1},
            {"name": "exam.json", "items": 2, "too_short": 0, "leaked": 2},
        ])
    );
    assert_eq!(scratch.read("gone.tsv"), "removed\ttest\na\tquiz.csv:1\nb\texam.json:1\n");
    assert_eq!(
        (scratch.read("out/a.csv"), scratch.read("out/b.jsonl")),
        (format!("id,text\n{clean}"), String::new())
    );
    assert_eq!(scratch.report("decontaminate in --tests exam.json --test-field q --ngram 12")["removed"], 2);
}

#[test]
fn several_test_fields_count_together_and_each_by_itself() {
    let scratch = Scratch::new();
    let answer = "Two days on foot from here,\nor one by horse";
    let items = [("How far is it to Rome?", answer), ("Who wrote it?", "Nobody knows that")];
    let table = items.iter().fold("q,a\n".to_owned(), |table, (q, a)| format!("{table}{q},\"{a}\"\n"));
    scratch
        .write("quiz.csv", table)
        .write("quiz.json", json!(items.map(|(q, a)| json!({"q": q, "a": a}))).to_string());
    // A line is no field, and a field of under six words is too common to count.
    let innocent = "Two days on foot from here\nWho wrote it?\n";
    let leaks = "So how far is it to Rome\ntwo days on foot from here or one by horse\nWho wrote it? Nobody knows that\n";
    scratch.write("in.txt", [innocent, leaks].concat());
    for tests in ["quiz.csv", "quiz.json"] {
        let report = scratch.report(&format!(
            "decontaminate in.txt --format lines --tests {tests} --test-field q --test-field a -o out.txt"
        ));
        assert_eq!(report["tests"], json!([{"name": tests, "items": 2, "too_short": 0, "leaked": 2}]));
        assert_eq!(scratch.read("out.txt"), innocent);
    }
}

#[test]
fn html_in_a_document_or_an_item_hides_no_leak() {
    let scratch = Scratch::new();
    let tests = "Which river runs through Basel's old town?\n<p>Who wrote <i>the book</i> of love?</p>\nIs a<b or is b>a here?";
    let innocent = "<p>Which river</p> runs <b>not</b> through Basel's old town?\n";
    let leaks = "Which <b class=x>r</b>iver runs<br>through Basel's old town?\nWhich river&nbsp;runs through Basel&#39;s old town\n\
                 Who wrote the book of love\n<p>Is a<b or is b>a here?</p>\n";
    scratch.write("tests.txt", tests).write("in.txt", [innocent, leaks].concat());
    let report = scratch
        .report("decontaminate in.txt --format lines --tests tests.txt --test-format lines -o out.txt");
    assert_eq!((scratch.read("out.txt"), &report["tests"][0]["leaked"]), (innocent.into(), &json!(3)));
}

#[test]
fn tests_that_would_protect_nothing_are_refused() {
    let scratch = Scratch::new();
    scratch.write("in.csv", "text\nx\n").write("short.csv", "text\nWho?\n").write("other.csv", "q\nWho?\n");
    scratch.write("list.txt", "How far is it to Rome?\nWho wrote the book of love?\n");
    for (tests, cause) in [
        ("short.csv", "no test item has 6 words"),
        ("other.csv", "--test-field"),
        ("list.txt", "--test-format lines"),
        ("list.txt --test-format lines -o list.txt", "also an input"),
    ] {
        assert!(
            scratch.failure(&format!("decontaminate in.csv --tests {tests}"), 2).contains(cause),
            "{tests}"
        );
    }
}

//! What `verify` vouches for, and where it finds further files.

use serde_json::json;

use crate::support::Scratch;

const SETS: &str = "a: 1 2\nb: 2 3\nc: 3 1\nd: 4\n";

#[test]
fn a_poor_answer_that_calls_itself_optimal_is_not_verified() {
    let scratch = Scratch::new();
    scratch.write("sets.txt", SETS).write("graph.txt", "a b\nb c\nc d\n");
    for (command, input, poor, value) in
        [("cover", "sets.txt", json!(["a", "b", "c", "d"]), 4), ("cut", "graph.txt", json!(["a"]), 1)]
    {
        let mut report = scratch.report(&format!("{command} {input}"));
        assert_eq!(report["status"], "optimal");
        (report["selected"], report["value"], report["bound"]) = (poor, value.into(), value.into());
        let run = scratch.verify(&report, input);
        assert_eq!(run.code, Some(3), "{}", run.stderr);
        assert!(!run.stdout.contains("Verified") && run.stdout.contains("Not shown"), "{}", run.stdout);
    }
}

#[test]
fn the_problem_comes_first_with_each_option_that_changes_it() {
    let scratch = Scratch::new();
    scratch.write("sets.txt", SETS).write("rows.csv", "x,y,z\n0,1,5\n2,5,3\n9,4,1\n7,7,8\n");
    for (command, words) in [
        ("cover sets.txt --share 50% --forbid b", &["50% of 4 elements", "1 set forbidden (b)"][..]),
        ("cover sets.txt --times 0", &["times 0"]),
        (
            "select rows.csv -k 2 --keep 3 --metric cosine --exclude z",
            &["k 2", "keep (3)", "cosine", "exclude (z)"],
        ),
        ("pca rows.csv -k 2 --scale --columns x,z", &["2 of 2 variables", "columns (x, z)"]),
    ] {
        let said = scratch.verify(&scratch.report(command), command.split(' ').nth(1).unwrap()).stdout;
        let problem = said.lines().next().unwrap();
        assert!(
            problem.starts_with("Problem: ") && words.iter().all(|word| problem.contains(word)),
            "{said}"
        );
    }
}

#[test]
fn a_further_file_is_found_beside_the_report_or_the_input() {
    const COSTS: &str = "a,1\nb,2\nc,3\nd,1\n";
    let made = Scratch::new();
    let report =
        made.write("sets.txt", SETS).write("costs.csv", COSTS).report("cover sets.txt --costs costs.csv");
    for (place, costs, code) in [("in", COSTS, 0), ("out", COSTS, 0), ("in", "a,1\n", 1), ("other", COSTS, 2)]
    {
        let moved = Scratch::new();
        moved.write("in/sets.txt", SETS).write("out/report.json", report.to_string());
        let run = moved.write(&format!("{place}/costs.csv"), costs).run("verify out/report.json in/sets.txt");
        assert_eq!(run.code, Some(code), "{place}: {}", run.stderr);
    }
}

#[test]
fn verify_reads_in_the_encoding_that_the_report_records() {
    let scratch = Scratch::new();
    scratch.write("sets.txt", b"Gr\xf6\xdfe: a b\nrest: a\n");
    scratch.fails("cover sets.txt", 2, "--encoding");
    let report = scratch.report("cover sets.txt --encoding latin1");
    assert_eq!((&report["selected"][0], &report["encoding"]), (&"Größe".into(), &"windows-1252".into()));
    scratch.confirms(&report, "sets.txt");
}

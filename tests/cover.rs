//! `nearopt cover` and its `verify`.

use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::support::Scratch;

/// `b` and `c` cover it; with `a`, which is the largest, it takes three.
const SETS: &str = "a: 1 2 3 4\nb: 1 2 5\nc: 3 4 6\nd: 5\ne: 6 1\n";

fn with_sets() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("sets.txt", SETS);
    scratch
}

/// A random hitting set instance that is far too hard for a proof.
fn hard_instance() -> String {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    (0..1500).fold("p hs 400 1500\n".to_owned(), |mut text, _| {
        (0..5).for_each(|_| write!(text, "{} ", rng.random_range(1..=400)).unwrap());
        text + "\n"
    })
}

#[test]
fn the_summary_speaks_the_words_of_the_problem() {
    let scratch = with_sets();
    scratch.write("costs.csv", "name,cost\na,1\nb,2.5\nc,2.5\nd,0.25\ne,0.25\n");
    for (options, line) in [
        ("", "2 of 5 sets; no cover has fewer"),
        ("--method greedy", "2 of 5 sets; no cover has fewer"),
        ("--costs costs.csv", "3 of 5 sets, at a cost of 1.5; no cover costs less"),
        ("--hitting-set", "3 of 6 elements; no hitting set has fewer"),
    ] {
        assert_eq!(scratch.run(&format!("cover sets.txt {options}")).stdout.lines().nth(1), Some(line));
    }
}

#[test]
fn every_method_keeps_every_constraint_and_verifies() {
    let scratch = with_sets();
    scratch.write("names.txt", "d\r\n\r\n").write("demands.csv", "element,times\n1,3\n");
    for (options, optimum) in [
        ("--require a", 3.0),
        ("--require-from names.txt", 3.0),
        ("--forbid b,e", 3.0),
        ("--times 2", 5.0),
        ("--demands demands.csv", 3.0),
        ("--share 60%", 1.0),
        ("--share 0.5 --times 2 --forbid c", 3.0),
    ] {
        for method in ["auto", "exact", "greedy", "lp-round", "lp-random"] {
            let report = scratch.report(&format!("cover sets.txt {options} --method {method}"));
            let [value, bound] = ["value", "bound"].map(|field| report[field].as_f64().unwrap());
            let is_textbook = report["guarantee"].is_object();
            assert!(bound <= optimum && (value == optimum || (is_textbook && value > optimum)), "{report}");
            scratch.confirms(&report, "sets.txt");
        }
    }
}

#[test]
fn verify_refuses_each_false_claim() {
    let scratch = with_sets();
    let honest = scratch.report("cover sets.txt");
    let zeros = json!({"dual": [0, 0, 0, 0, 0, 0]});
    for (field, claim, fault) in [
        ("selected", json!(["a", "b"]), "the element \"6\" is not covered"),
        ("selected", json!(["b", "c", "c"]), "repeated"),
        ("selected", json!(["b", "z"]), "no set \"z\""),
        ("require", json!(["d"]), "required"),
        ("forbid", json!(["b"]), "forbidden"),
        ("times", json!(2), "is not covered"),
        ("share", json!(7), "between 0 and 1"),
        ("uncovered", json!(["1"]), "left uncovered"),
        ("rows", json!(7), "another kind or size"),
        ("certificate", zeros, "the certificate gives the bound 0"),
        ("certificate", json!({"dual": [1]}), "1 multipliers for 6 rows"),
        ("certificate", json!({"dual": [-1, 0, 0, 0, 9, 9]}), "negative"),
    ] {
        let mut report = honest.clone();
        report[field] = claim;
        let run = scratch.verify(&report, "sets.txt");
        assert!(run.code == Some(1) && run.stderr.contains(fault), "{field}: {}", run.stderr);
    }
}

#[test]
fn verify_knows_a_changed_file_of_costs() {
    let scratch = with_sets();
    let report =
        scratch.write("costs.csv", "a,1\nb,1\nc,1\nd,1\ne,1\n").report("cover sets.txt --costs costs.csv");
    scratch.confirms(&report, "sets.txt");
    assert_eq!(
        scratch.write("costs.csv", "a,9\nb,1\nc,1\nd,1\ne,1\n").verify(&report, "sets.txt").code,
        Some(1)
    );
}

#[test]
fn an_infeasible_problem_names_what_cannot_be_covered_and_writes_nothing() {
    let scratch = with_sets();
    scratch.fails("cover sets.txt --forbid b,d,c,e -o out.txt", 1, "2 elements cannot be covered: 5, 6");
    assert!(!scratch.path("out.txt").exists());
    scratch.fails("cover sets.txt --times 3", 1, "5 elements cannot be covered often enough");
    scratch.fails("cover sets.txt --require a --forbid a", 2, "\"a\" is both");
    scratch.fails("cover sets.txt --require z", 2, "no set \"z\"");
}

#[test]
fn the_answer_and_the_lp_go_to_files() {
    let scratch = with_sets();
    scratch.report("cover sets.txt -o out.txt");
    assert_eq!(scratch.read("out.txt"), "b\nc\n");
    scratch.fails("cover sets.txt -o sets.txt", 2, "also an input");
    assert_eq!(scratch.run_with_input("cover - --pace", "p ds 3 2\n1 2\n2 3\n").stdout, "1\n2\n");

    scratch
        .write("triangle.txt", "=x y\ny z\nz =x\n")
        .report("cover triangle.txt --format vertex-cover --fractional lp.csv");
    assert_eq!(scratch.read("lp.csv"), "name,value\n'=x,0.5\ny,0.5\nz,0.5\n");
}

#[test]
fn any_time_limit_gives_an_answer_that_verifies() {
    let scratch = Scratch::new();
    scratch.write("hard.hgr", hard_instance());
    for options in ["0", "0.1", "0.3 --method exact", "0 --method lp-round --fractional lp.csv"] {
        let report = scratch.report(&format!("cover hard.hgr --time-limit {options}"));
        assert_eq!(report["stopped"], "time-limit", "{options}");
        scratch.confirms(&report, "hard.hgr");
    }
}

#[test]
fn the_order_the_plot_and_the_duals_are_written() {
    let scratch = with_sets();
    scratch.write("costs.csv", "a,1\nb,2.5\nc,2.5\nd,0.2\ne,0.25\n");
    let report = scratch.report("cover sets.txt --costs costs.csv --order --plot plot.svg --duals duals.csv");
    // For their cost, e covers 8, then d 5, and a the other three.
    assert_eq!(report["selected"], json!(["e", "d", "a"]));
    scratch.confirms(&report, "sets.txt");
    assert_eq!(scratch.read("plot.svg").matches("<circle").count(), 3);
    let duals = scratch.read("duals.csv");
    let prices = duals.lines().skip(1).map(|line| line.split_once(',').unwrap().1.parse::<f64>().unwrap());
    assert!((prices.sum::<f64>() - 1.45).abs() < 1e-9, "{duals}");
}

#[test]
fn the_answer_is_no_worse_than_its_start() {
    let scratch = with_sets();
    for (start, value) in [("", 3.0), ("c\r\nb\r\nb\r\n", 2.0), ("c\n", 2.0)] {
        scratch.write("keep.txt", start);
        let report = scratch.report("cover sets.txt --method greedy --start keep.txt -o keep.txt");
        assert!(report["value"].as_f64().unwrap() <= value, "{start}");
    }
    scratch.write("keep.txt", "b\nz\n");
    let refusal = scratch.run("cover sets.txt --start keep.txt").stderr;
    assert!(refusal.contains("--start names 1 set that the instance does not have: \"z\""), "{refusal}");
}

#[test]
fn a_partition_has_each_element_once_or_is_said_not_to_exist() {
    let scratch = Scratch::new();
    scratch.write("crews.txt", "ab: a b\nbc: b c\nc: c\n").write("costs.csv", "ab,1\nbc,1\nc,5\n");
    let mut report = scratch.report("cover crews.txt --costs costs.csv --partition");
    assert_eq!(report["selected"], json!(["ab", "c"]));
    assert!(scratch.verify(&report, "crews.txt").stdout.contains("the cheapest partition of 3 elements"));
    report["selected"] = json!(["ab", "bc"]);
    assert!(scratch.verify(&report, "crews.txt").stderr.contains("\"b\" is covered too often"));
    scratch.fails("cover crews.txt --partition --forbid c", 1, "no partition exists");
    scratch.write("hard.hgr", hard_instance());
    scratch.fails("cover hard.hgr --partition --time-limit 0", 1, "one may exist");
}

#[test]
fn a_budget_covers_the_most_weight_and_its_report_cannot_be_stretched() {
    let scratch = with_sets();
    scratch.write("weights.csv", "element,weight\n5,2.5\n");
    let report = scratch.report("cover sets.txt --budget 1 --weights weights.csv");
    assert_eq!(
        [&report["selected"], &report["value"], &report["sense"]],
        [&json!(["b"]), &json!(4.5), &json!("max")]
    );
    scratch.confirms(&report, "sets.txt");
    for (field, value) in [("budget", json!(2)), ("budget", json!(0.5)), ("cost", json!(0.5))] {
        let mut forged = report.clone();
        forged[field] = value;
        assert_eq!(scratch.verify(&forged, "sets.txt").code, Some(1), "{forged}");
    }
    scratch.fails("cover sets.txt --budget -1", 2, "--budget is -1");
    scratch.fails("cover sets.txt --weights weights.csv", 2, "only with --budget");
    scratch.fails("cover sets.txt --budget 1 --require a,b", 1, "costs 2");
}

#[test]
fn sites_reach_the_points_within_their_radius() {
    // A degree along the equator is 111.2 km.
    let towns = "name,lat,lon,people\nA,0,179,1\nB,0,180,2\nC,0,-179,3\nD,0,90,10\n";
    let scratch = Scratch::new();
    scratch.write("towns.csv", towns).write("wrong.csv", towns.replace("B,0", "B,200"));
    for (options, selected) in [
        ("112", json!(["B", "D"])),
        ("111", json!(["A", "B", "C", "D"])),
        ("112 --budget 1", json!(["B"])),
        ("112 --budget 1 --weight-column people", json!(["D"])),
    ] {
        let report = scratch.report(&format!("cover towns.csv --metric haversine --radius {options}"));
        assert_eq!(report["selected"], selected, "{options}");
        scratch.confirms(&report, "towns.csv");
    }
    scratch.fails("cover wrong.csv --metric haversine --radius 1", 2, "200");
    scratch.fails("cover towns.csv --radius 1", 2, "--metric haversine");
}

#[test]
fn a_folder_of_traces_is_solved_and_verified() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("traces")).unwrap();
    scratch.write("traces/a", "000001:1\n").write("traces/b", "000001:1\n000002:4\n");
    let report = scratch.report("cover traces/");
    assert_eq!(report["selected"], json!(["b"]));
    scratch.confirms(&report, "traces");
}

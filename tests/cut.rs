//! `cut`.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::support::Scratch;

const METHODS: [&str; 5] =
    ["auto", "random-half", "double-greedy", "deterministic-double-greedy", "hyperplane"];

type Edges = Vec<(String, String, f64)>;

/// Writes `graph.txt`, with named vertices and real weights from `lowest` up.
fn random_graph(scratch: &Scratch, vertices: u32, edges: usize, lowest: f64) -> Edges {
    let mut rng = ChaCha8Rng::seed_from_u64(vertices.into());
    let mut edge = || {
        let [u, v] = [(); 2].map(|()| format!("v{}", rng.random_range(0..vertices)));
        (u, v, rng.random_range(lowest..2.0))
    };
    let edges: Edges = (0..edges).map(|_| edge()).collect();
    scratch.write(
        "graph.txt",
        edges.iter().map(|(u, v, weight)| format!("{u} {v} {weight}\n")).collect::<String>(),
    );
    edges
}

fn weight_leaving(report: &Value, edges: &Edges) -> f64 {
    let is_in = |name: &String| report["selected"].as_array().unwrap().contains(&json!(name));
    let leaves = |u, v| is_in(u) && !is_in(v);
    let counted =
        edges.iter().filter(|(u, v, _)| leaves(u, v) || (report["directed"] == false && leaves(v, u)));
    counted.map(|edge| edge.2).sum()
}

fn figure(report: &Value, field: &str) -> f64 {
    report[field].as_f64().unwrap()
}

#[test]
fn every_method_reports_the_weight_of_its_cut_under_one_verified_bound() {
    let scratch = Scratch::new();
    let edges = random_graph(&scratch, 60, 400, 0.0);
    for direction in ["", "--directed"] {
        let reports =
            METHODS.map(|method| scratch.report(&format!("cut graph.txt {direction} --method {method}")));
        for report in &reports {
            approx::assert_relative_eq!(
                figure(report, "value"),
                weight_leaving(report, &edges),
                max_relative = 1e-12
            );
            assert!(figure(report, "value") <= figure(&reports[0], "value"));
            assert_eq!(report["certified_bound"], reports[0]["certified_bound"]);
            scratch.confirms(report, "graph.txt");
        }
        assert!(figure(&reports[0], "gap") < 0.06);
    }
}

#[test]
fn random_half_is_one_draw_unless_repeats_are_asked_for() {
    let scratch = Scratch::new();
    // All 400 arcs run from one side to the other, so a draw cuts 100 on average, with a deviation of 32.
    scratch
        .write("graph.txt", (0..400).map(|arc| format!("a{} b{}\n", arc / 20, arc % 20)).collect::<String>());
    let value = |more: &str| {
        figure(&scratch.report(&format!("cut graph.txt --directed --method random-half {more}")), "value")
    };
    let mean = (0..20).map(|seed| value(&format!("--seed {seed}"))).sum::<f64>() / 20.0;
    // Five standard errors; and one draw in twenty passes 155, so all of 500 fail to once in 10¹⁰.
    assert!((64.0..136.0).contains(&mean), "{mean}");
    assert!(value("--repeats 500") > 155.0);
    scratch.fails("cut graph.txt --repeats 5", 2, "can be repeated");
}

#[test]
fn a_guarantee_is_withdrawn_when_weights_are_negative() {
    let scratch = Scratch::new();
    for (lowest, is_void) in [(0.0, false), (-1.0, true)] {
        random_graph(&scratch, 12, 40, lowest);
        for method in &METHODS[1..] {
            let run = scratch.run(&format!("cut graph.txt --method {method} --json"));
            assert_eq!(run.stderr.contains("needs non-negative weights"), is_void, "{method}");
            assert_eq!(serde_json::from_str::<Value>(&run.stdout).unwrap()["guarantee"].is_null(), is_void);
        }
        assert!(!scratch.run("cut graph.txt").stderr.contains("non-negative"));
    }
}

#[test]
fn the_answer_is_the_same_on_any_threads_and_vector_width() {
    let scratch = Scratch::new();
    random_graph(&scratch, 150, 600, -1.0);
    let answer = |threads: u32, simd: &str| {
        let mut command = scratch.command(&format!("cut graph.txt --json --seed 3 --threads {threads}"));
        let report: Value =
            serde_json::from_slice(&command.env("NEAROPT_SIMD", simd).output().unwrap().stdout).unwrap();
        [report["selected"].clone(), report["bound"].clone()]
    };
    let first = answer(1, "widest");
    assert_eq!([answer(2, "avx2"), answer(8, "portable")], [first.clone(), first]);
}

#[test]
fn a_run_with_no_time_still_has_a_cut_and_a_bound() {
    let scratch = Scratch::new();
    random_graph(&scratch, 300, 2000, -1.0);
    for options in ["--time-limit 0", "--time-limit 0 --directed", "--time-limit 0.05"] {
        let report = scratch.report(&format!("cut graph.txt {options}"));
        assert!(figure(&report, "value") > 0.0 && report["stopped"] == "time-limit");
        scratch.confirms(&report, "graph.txt");
    }
}

#[test]
fn verify_refutes_each_altered_claim() {
    let scratch = Scratch::new();
    // Dense, so that the certificate is the semidefinite one.
    random_graph(&scratch, 100, 1500, 0.0);
    let honest = scratch.report("cut graph.txt");
    let scaled = |factor: f64| -> Value {
        honest["certificate"]["sdp"]["diagonal"]
            .as_array()
            .unwrap()
            .iter()
            .map(|d| factor * d.as_f64().unwrap())
            .collect()
    };
    for (place, replacement) in [
        ("/selected/0", json!("nobody")),
        ("/selected/0", honest["selected"][1].clone()),
        ("/selected", json!([])),
        ("/directed", json!(true)),
        ("/edges", json!(1499)),
        ("/guarantee", json!(0.99)),
        ("/certificate", json!({"positive-weights": {}})),
        ("/certificate", json!({"lp": {"shares": [0.5]}})),
        ("/certificate/sdp/diagonal", scaled(0.99)),
        ("/certificate/sdp/diagonal", scaled(1.01)),
        ("/certificate/sdp/diagonal", scaled(-1.0)),
        ("/certificate/sdp/diagonal", json!([1.0])),
    ] {
        let mut altered = honest.clone();
        *altered.pointer_mut(place).unwrap() = replacement;
        let run = scratch.verify(&altered, "graph.txt");
        assert_eq!(run.code, Some(1), "{place}: {}", run.stderr);
    }
}

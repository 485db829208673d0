//! `submodular`.

use serde_json::{Value, json};

use crate::support::Scratch;

const ITEMS: [&str; 3] = ["a", "b", "c"];

fn describe(scratch: &Scratch, function: &Value) {
    scratch.write("f.json", json!({"items": ITEMS, "function": function}).to_string());
}

/// Each function with its values on ∅, a, b, ab, c, ac, bc and abc, worked out by hand.
fn examples() -> Vec<(Value, [f64; 8])> {
    let similarities = json!([[2, 1, 0], [1, 2, 1], [0, 1, 2]]);
    let arcs = json!({"directed-cut": {"arcs": [["a", "b", 2], ["b", "c"], ["c", "c", 9]]}});
    let (root_2, root_5) = (2_f64.sqrt(), 5_f64.sqrt());
    vec![
        (
            json!({"modular": {"weights": {"a": -2, "c": 3}, "constant": 1}}),
            [1., -1., 1., -1., 4., 2., 4., 2.],
        ),
        (json!({"cut": {"edges": [["a", "b", 2], ["b", "c"]]}}), [0., 2., 3., 1., 1., 3., 2., 0.]),
        (arcs.clone(), [0., 2., 1., 1., 0., 2., 0., 0.]),
        (
            json!({"coverage": {"sets": {"a": ["x", "y"], "b": ["y", 7]}, "weights": {"y": 5}}}),
            [0., 6., 6., 7., 0., 6., 6., 7.],
        ),
        (json!({"budget-additive": {"values": [2, 3, 4], "cap": 6}}), [0., 2., 3., 5., 4., 6., 6., 6.]),
        (
            json!({"features": {"rows": [[1, 0], [1, 4], [0, 1]]}}),
            [0., 1., 3., root_2 + 2., 1., 2., 1. + root_5, root_2 + root_5],
        ),
        (json!({"facility-location": {"similarities": similarities}}), [0., 3., 4., 5., 3., 5., 5., 6.]),
        (
            json!({"saturated-coverage": {"similarities": similarities, "saturation": 0.5}}),
            [0., 2.5, 4., 4.5, 2.5, 5., 4.5, 5.],
        ),
        (
            json!({"graph-cut": {"similarities": similarities, "redundancy": 1}}),
            [0., 1., 2., 1., 1., 2., 1., 0.],
        ),
        (json!({"log-det": {"similarities": similarities}}), [1., 3., 3., 8., 3., 9., 8., 21.].map(f64::ln)),
        (
            json!({"table": [[[], 1], [["a"], 4], [["c"], 3], [["c", "a"], 2]]}),
            [1., 4., 1., 4., 3., 2., 3., 2.],
        ),
        (json!({"complement": arcs}), [0., 0., 2., 0., 1., 1., 2., 0.]),
        (json!({"union": {"with": ["a"], "of": arcs}}), [2., 2., 1., 1., 2., 2., 0., 0.]),
        (json!({"intersection": {"with": ["b"], "of": arcs}}), [0., 0., 1., 1., 0., 0., 1., 1.]),
        (
            json!({"sum": [{"scale": {"by": 3, "of": arcs}}, {"modular": {"weights": [-1, -4, 1]}}]}),
            [0., 5., -1., -2., 1., 6., -3., -4.],
        ),
    ]
}

fn bits(names: &Value) -> usize {
    names
        .as_array()
        .unwrap()
        .iter()
        .map(|name| 1 << ITEMS.iter().position(|item| name == item).unwrap())
        .sum()
}

#[track_caller]
fn verified(scratch: &Scratch, action: &str) -> Value {
    let report = scratch.report(&format!("submodular {action} f.json"));
    scratch.confirms(&report, "f.json");
    report
}

#[test]
fn every_function_and_wrapper_has_the_values_of_its_definition() {
    let scratch = Scratch::new();
    for (function, values) in examples() {
        describe(&scratch, &function);
        let is = |report: &Value, value: f64| (report["value"].as_f64().unwrap() - value).abs() < 1e-9;
        // A threshold gives ∅, c, ac and abc for a quarter of the time each.
        let mean = (values[0] + values[4] + values[5] + values[7]) / 4.0;
        assert!(is(&verified(&scratch, "lovasz --point 0.5,0.25,0.75"), mean), "{function}");
        let best_single = [0, 1, 2, 4].map(|set| values[set]).into_iter().fold(f64::MIN, f64::max);
        for (action, optimum) in [
            ("minimize", values.into_iter().fold(f64::MAX, f64::min)),
            ("minimize --method minimum-norm", values.into_iter().fold(f64::MAX, f64::min)),
            ("maximize", values.into_iter().fold(f64::MIN, f64::max)),
            ("maximize -k 1", best_single),
        ] {
            let report = verified(&scratch, action);
            assert!(
                is(&report, optimum) && is(&report, values[bits(&report["selected"])]),
                "{action} {function}"
            );
            assert_eq!(report["status"], "optimal", "{action} {function}");
        }
        assert_eq!(verified(&scratch, "check")["outcome"], "submodular");
    }
}

#[test]
fn only_cuts_coverage_and_modular_functions_go_through_maximum_flow() {
    let scratch = Scratch::new();
    let examples = examples();
    describe(&scratch, &examples[14].0);
    assert_eq!(verified(&scratch, "minimize")["method"], "max-flow");
    describe(&scratch, &examples[3].0);
    assert_eq!(verified(&scratch, "minimize")["method"], "max-flow");
    describe(&scratch, &examples[4].0);
    assert_eq!(verified(&scratch, "minimize")["method"], "minimum-norm");
    scratch.fails("submodular minimize f.json --method max-flow", 2, "cuts and modular");
}

#[test]
fn a_classical_method_says_when_its_guarantee_does_not_hold() {
    let scratch = Scratch::new();
    for method in ["random-half", "double-greedy", "deterministic-double-greedy"] {
        for (example, holds) in [(1, true), (14, false)] {
            describe(&scratch, &examples()[example].0);
            let report = verified(&scratch, &format!("maximize --method {method}"));
            assert_eq!([report["guarantee"].is_number(), report["notices"].is_null()], [holds; 2]);
        }
    }
}

#[test]
fn a_function_that_is_not_submodular_gets_a_counterexample_and_no_bound() {
    let scratch = Scratch::new();
    describe(&scratch, &json!({"table": [[[], 0], [["a"], 1], [["b"], 1], [["a", "b"], 5]]}));
    let report = verified(&scratch, "check");
    let found = &report["counterexample"];
    assert_eq!([&found["gain_before"], &found["gain_after"]], [1.0, 4.0]);
    scratch.fails("submodular minimize f.json", 2, "function.table is not submodular");
    let mut denied = report;
    (denied["outcome"], denied["counterexample"]) = (json!("submodular"), Value::Null);
    assert_eq!(scratch.verify(&denied, "f.json").code, Some(1));
}

#[test]
fn verify_refutes_each_altered_claim() {
    let scratch = Scratch::new();
    describe(&scratch, &examples()[14].0);
    let invented = json!({"set": [], "extra": "a", "item": "b", "gain_before": -1, "gain_after": -7});
    for (action, changes) in [
        ("minimize", vec![("/selected", json!(["a"]))]),
        ("minimize", vec![("/action", json!("maximize")), ("/sense", json!("max"))]),
        ("minimize", vec![("/certificate/flows/0", json!(7))]),
        ("minimize", vec![("/certificate/flows/0", json!(6))]),
        ("minimize --method minimum-norm", vec![("/certificate/minimum-norm/orders/0/0", json!(3))]),
        ("minimize --method minimum-norm", vec![("/certificate/minimum-norm/weights/0", json!(-1))]),
        ("maximize", vec![("/selected/0", json!("d"))]),
        ("maximize -k 1", vec![("/k", json!(2))]),
        ("maximize -k 2", vec![("/k", json!(1))]),
        ("maximize -k 2", vec![("/certificate/planes", json!([]))]),
        ("lovasz --point a=0.5", vec![("/value", json!(3))]),
        ("lovasz --point a=0.5", vec![("/subgradient/2", json!(0))]),
        ("lovasz --point a=0.5", vec![("/rounded", json!(["a"]))]),
        ("check", vec![("/outcome", json!("refuted")), ("/counterexample", invented)]),
    ] {
        let mut report = verified(&scratch, action);
        changes.iter().for_each(|(place, value)| *report.pointer_mut(place).unwrap() = value.clone());
        let run = scratch.verify(&report, "f.json");
        assert_eq!(run.code, Some(1), "{action} {changes:?}: {}", run.stderr);
    }
}

#[test]
fn a_fault_in_the_description_is_named_with_its_place() {
    let scratch = Scratch::new();
    let zero = r#"{"modular": {"weights": {}}}"#;
    let nested = |depth: usize| r#"{"complement": "#.repeat(depth - 1) + zero + &"}".repeat(depth - 1);
    let write = |function: &str| {
        scratch.write("f.json", format!("{{\"items\": [\"a\", \"b\"],\n\"function\": {function}}}"))
    };
    for (function, message) in [
        (r#"{"cutt": {}}"#, "f.json, line 2: unknown function `cutt`"),
        (r#"{"cut": {"edges": [["a", "b", 1e999]]}}"#, "line 2: number out of range"),
        (r#"{"cut": {"edges": [["a"]]}}"#, "line 2: invalid length 1"),
        (
            r#"{"sum": [{"cut": {"edges": [["a", "b"], ["a", "z"]]}}]}"#,
            r#"function.sum[0].cut.edges[1]: "z" is not an item"#,
        ),
        (r#"{"cut": {"edges": [["a", "b", -1]]}}"#, "function.cut.edges[0]: the weight must be from 0"),
        (r#"{"modular": {"weights": [1]}}"#, "function.modular: the list has 1 entries for 2 items"),
        (r#"{"modular": {"weights": {"a": 1, "a": 2}}}"#, r#""a" is listed twice"#),
        (r#"{"log-det": {"similarities": [[1, 3], [3, 1]]}}"#, "positive semidefinite"),
        (r#"{"table": [[["a"], 1]]}"#, "the set [] has no value"),
        (&format!(r#"{{"scale": {{"by": -1, "of": {zero}}}}}"#), "negative factor"),
        (&nested(33), "nested 32 deep at most"),
        (&nested(100_000), "nested 32 deep at most"),
    ] {
        write(function).fails("submodular maximize f.json", 2, message);
    }
    assert_eq!(write(&nested(32)).report("submodular minimize f.json")["value"], 0.0);
    scratch.write("f.json", format!(r#"{{"items": 1000000000, "function": {zero}}}"#));
    scratch.fails("submodular check f.json", 2, "the limit is");
}

#[test]
fn a_value_that_rounding_leaves_unknown_is_not_verified() {
    let row = |own| Vec::from_iter((0..4).map(|other| if other == own { 3e15 + 30.0 } else { 3e15 }));
    let function = json!({"log-det": {"similarities": Vec::from_iter((0..4).map(row))}});
    let scratch = Scratch::new();
    scratch.write("f.json", json!({"items": 4, "function": function}).to_string());
    let run = scratch.verify(&scratch.report("submodular maximize f.json"), "f.json");
    assert!(run.code == Some(1) && run.stderr.contains("value unknown"), "{}", run.stderr);
}

#[test]
fn large_similarities_of_unlike_items_verify() {
    let row = |own| Vec::from_iter((0..30).map(|other| if other == own { 2e12 - 1.0 } else { 1e12 }));
    let function = json!({"log-det": {"similarities": Vec::from_iter((0..30).map(row))}});
    let scratch = Scratch::new();
    scratch.write("f.json", json!({"items": 30, "function": function}).to_string());
    let report = scratch.report("submodular maximize f.json");
    // The eigenvalues of I + K are 10¹², 29 times, and 31 times that.
    let expected = 30.0 * 1e12_f64.ln() + 31.0_f64.ln();
    assert!((report["value"].as_f64().unwrap() - expected).abs() < 1e-9, "{report}");
    assert_eq!(scratch.verify(&report, "f.json").code, Some(0));
}

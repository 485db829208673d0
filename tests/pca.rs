//! `nearopt pca`, and `verify` on its reports.

use approx::assert_relative_eq;
use serde_json::{Value, json};

use crate::support::{Scratch, fixture};

/// A folder with the records of ten named sensors.
fn sensors() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("sensors.csv", std::fs::read(fixture("pca/greenhouse/sensors.csv")).unwrap());
    scratch
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// One column of a file of scores with a header and row names.
fn scores(csv: &str, column: usize) -> Vec<f64> {
    csv.lines().skip(1).map(|line| line.split(',').nth(column).unwrap().parse().unwrap()).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[test]
fn every_method_and_deflation_is_verified() {
    let scratch = sensors();
    for method in ["auto", "heuristic", "sdp-round", "l1-round"] {
        for deflation in ["schur", "disjoint"] {
            let report = scratch.report(&format!(
                "pca sensors.csv --scale -k 4,3,2 --method {method} --deflation {deflation}"
            ));
            let run = scratch.verify(&report, "sensors.csv");
            assert_eq!(run.code, Some(0), "{method}, {deflation}: {}", run.stderr);
            assert_eq!(report["components"][2]["proof"]["k"], 2);
        }
    }
}

#[test]
fn each_false_claim_is_refuted() {
    let scratch = sensors();
    let honest = scratch.report("pca sensors.csv --scale -k 4,3");
    for (place, false_value) in [
        ("/k", json!(3)),
        ("/k", json!(6)),
        ("/k", json!(0)),
        ("/input", json!("records")),
        ("/center", json!(false)),
        ("/records", json!(35)),
        ("/total_variance", json!(9)),
        ("/components", json!([])),
        ("/components/0/indices/3", json!(99)),
        ("/components/0/loadings/0", json!(0.9)),
        ("/components/0/names/0", json!("ph")),
        ("/components/1/variance", json!(9)),
        ("/components/1/adjusted_variance", json!(1)),
        ("/components/1/explained", json!(0.5)),
        ("/components/1/proof/value", json!(1)),
        ("/components/1/proof/gap", json!(0.5)),
        ("/components/1/proof/certificate", json!({"kind": "trace"})),
        ("/components/1/proof", Value::Null),
        ("/certificate/levels/0/threshold", json!(3)),
        ("/certificate/levels/0/tree", json!("AQ==")),
        ("/certificate/levels/0/core", json!([0, 1, 2, 3])),
        ("/projection/means/0", json!(0)),
    ] {
        let mut report = honest.clone();
        *report.pointer_mut(place).unwrap() = false_value;
        let run = scratch.verify(&report, "sensors.csv");
        assert_eq!(run.code, Some(1), "{place}: {}", run.stderr);
    }
}

#[test]
fn scores_have_the_reported_plain_and_adjusted_variances() {
    let scratch = sensors();
    for options in ["--components 2", "--scale -k 6,6", "--tfidf -k 3,3", "--no-center -k 2,3"] {
        let report = scratch.report(&format!("pca sensors.csv {options} --scores scores.csv"));
        let csv = scratch.read("scores.csv");
        assert!(csv.starts_with("name,pc1,pc2\nday 1,"));
        let (first, second) = (scores(&csv, 1), scores(&csv, 2));
        let left = dot(&second, &second) - dot(&first, &second).powi(2) / dot(&first, &first);
        let components = &report["components"];
        assert_relative_eq!(
            dot(&first, &first) / 35.0,
            number(&components[0]["variance"]),
            max_relative = 1e-9
        );
        assert_relative_eq!(left / 35.0, number(&components[1]["adjusted_variance"]), max_relative = 1e-7);
    }
}

#[test]
fn a_saved_report_projects_new_records_by_their_columns_names() {
    let scratch = sensors();
    let reversed = |line: &str| {
        let (name, cells) = line.split_once(',').unwrap();
        format!("{name},{}\n", Vec::from_iter(cells.split(',').rev()).join(",").to_uppercase())
    };
    scratch.write("new.csv", String::from_iter(scratch.read("sensors.csv").lines().take(4).map(reversed)));
    for options in ["--scale -k 4,3", "--tfidf --components 2"] {
        scratch.write(
            "report.json",
            scratch.report(&format!("pca sensors.csv {options} --scores all.csv")).to_string(),
        );
        assert_eq!(scratch.report("pca new.csv --project report.json --scores some.csv")["records"], 3);
        assert_relative_eq!(
            scores(&scratch.read("some.csv"), 2)[..],
            scores(&scratch.read("all.csv"), 2)[..3],
            epsilon = 1e-12
        );
    }
    let message = scratch.failure("pca new.csv --exclude light --project report.json --scores some.csv", 2);
    assert!(message.contains("need a column \"light\""), "{message}");
}

#[test]
fn a_column_of_lists_is_no_label_of_the_scores() {
    let scratch = Scratch::new();
    let record = |(a, b, kind): (f64, f64, &str)| serde_json::json!({"a": a, "b": b, "c": ["x"], "k": kind});
    let records = [(1.5, 2.5, "ash"), (0.5, 4.5, "ash"), (3.5, 1.5, "elm"), (2.5, 7.5, "elm")].map(record);
    scratch.write("trees.json", serde_json::to_string(&records).unwrap());
    scratch.report("pca trees.json --components 2 --scores scores.csv");
    assert!(scratch.read("scores.csv").starts_with("k,pc1,pc2\nash,"));
}

#[test]
fn names_stay_text_in_the_plot_and_the_scores() {
    let scratch = Scratch::new();
    scratch.write("odd.csv", "who,<script>,a&b\n=cmd,1.5,2\nbo,2,5\ncy,4,6\n");
    let run = scratch.run("pca odd.csv -k 2 --plot plot.svg --scores scores.csv");
    assert!(
        run.stdout.contains("proved optimal") && run.stderr.contains("who"),
        "{}{}",
        run.stdout,
        run.stderr
    );
    let plot = scratch.read("plot.svg");
    assert!(plot.contains("&#60;script&#62;") && plot.contains("a&#38;b") && !plot.contains("<script"));
    assert!(scratch.read("scores.csv").contains("\n'=cmd,"));
}

#[test]
fn a_run_without_time_still_has_a_checked_bound() {
    let scratch = sensors();
    let report = scratch.report("pca sensors.csv --scale -k 4,4 --time-limit 0");
    assert_eq!(report["stopped"], "time-limit");
    assert_eq!(scratch.verify(&report, "sensors.csv").code, Some(0));
}

#[test]
fn options_that_do_not_fit_are_refused() {
    let scratch = sensors();
    scratch
        .write("plain.json", scratch.report("pca sensors.csv").to_string())
        .write("signed.csv", "1.5,2\n-3,4\n");
    for (arguments, cause) in [
        ("pca sensors.csv -k 0", "at least 1"),
        ("pca sensors.csv -k 2,3 --components 3", "k is given for 2 components"),
        ("pca sensors.csv --scale --tfidf", "exclude each other"),
        ("pca sensors.csv --method heuristic", "need -k"),
        ("pca sensors.csv --scores sensors.csv", "sensors.csv"),
        ("pca signed.csv --tfidf", "row 2, column 1 is -3"),
        ("verify plain.json sensors.csv", "with -k"),
    ] {
        let message = scratch.failure(arguments, 2);
        assert!(message.contains(cause), "{arguments}: {message}");
    }
}

#[test]
fn a_joint_fit_is_no_worse_and_its_claims_are_checked() {
    let scratch = sensors();
    let [apart, joint] = ["schur", "joint"].map(|how| {
        scratch.report(&format!("pca sensors.csv --scale -k 4,3,3 --deflation {how} --scores s.csv"))
    });
    let total =
        |report: &Value| (0..3).map(|at| number(&report["components"][at]["adjusted_variance"])).sum::<f64>();
    assert_relative_eq!(number(&joint["value"]), total(&joint), max_relative = 1e-9);
    assert!(total(&joint) >= total(&apart) - 1e-9);
    assert_eq!(scratch.verify(&joint, "sensors.csv").code, Some(0));
    for (field, claim) in
        [("nonzeros", json!([4, 2, 3])), ("nonzeros", json!([4, 3, 3, 3])), ("deflation", json!("schur"))]
    {
        let mut forged = joint.clone();
        forged[field] = claim;
        assert_eq!(scratch.verify(&forged, "sensors.csv").code, Some(1), "{}", forged[field]);
    }
}

#[test]
fn the_curve_has_the_proved_variance_for_each_k() {
    let scratch = sensors();
    let mut report = scratch.report("pca sensors.csv --scale -k 3 --curve --plot curve.svg");
    assert_eq!(report["curve"][1]["proof"]["value"], scratch.report("pca sensors.csv --scale -k 2")["value"]);
    assert_eq!(scratch.verify(&report, "sensors.csv").code, Some(0));
    report["curve"][1]["proof"]["k"] = json!(3);
    assert_eq!(scratch.verify(&report, "sensors.csv").code, Some(1));
}

#[test]
fn labels_go_with_the_scores_and_colour_their_plot() {
    let scratch = Scratch::new();
    scratch.write("t.csv", "x,kind,y\n1.5,<a>,2\n2.5,=b,7\n0.5,<a>,3\n");
    let report = scratch.report("pca t.csv -k 1 --labels kind --scores s.csv --plot-scores s.svg");
    assert_eq!(scratch.verify(&report, "t.csv").code, Some(0));
    assert!(scratch.read("s.csv").starts_with("kind,pc1\n<a>,-2.0\n'=b,3.0\n"));
    assert!(scratch.read("s.svg").contains("&#60;a&#62;"));

    // Text needs no option, and follows the labels that are named.
    scratch.write("u.csv", "x,kind,y,lot,skip\n1.5,a,2,7,p\n2.5,b,7,8,q\n0.5,a,3,7,p\n");
    let report = scratch.report("pca u.csv -k 1 --labels lot --exclude skip --scores s.csv");
    assert_eq!(scratch.verify(&report, "u.csv").code, Some(0));
    assert!(scratch.read("s.csv").starts_with("lot,kind,pc1\n7,a,-2.0\n8,b,3.0\n"));
    scratch.write("report.json", report.to_string());
    scratch.report("pca t.csv --project report.json --scores p.csv");
    assert!(scratch.read("p.csv").starts_with("kind,pc1\n<a>,-2.0\n"));
}

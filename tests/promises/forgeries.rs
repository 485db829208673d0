//! Whatever `verify` accepts is true by brute force, and no report makes it panic.

use std::collections::BTreeSet;

use formats::Content;
use jobs::verify::{Shown, Verdict};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::brute_force::{self, Case, Truth};
use super::forger::Forger;
use crate::support::Scratch;

const FORGERIES_PER_REPORT: usize = 60;
/// Fields that say how the input is read. With others it is another input, on which brute force is silent.
const READING: [&str; 7] =
    ["format", "layout", "reading", "header", "hitting_set", "cost_column", "group_column"];

/// Forges the reports on this many inputs. Each of the `kinds` must stand in an accepted forgery: in its certificate, or
/// as an option.
fn forge(inputs: u64, make: fn(&mut ChaCha8Rng) -> Case, kinds: &[&str]) {
    let (scratch, mut unseen) = (Scratch::new(), BTreeSet::from_iter(kinds));
    for seed in 0..inputs {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let Case { input: text, commands, judge } = make(rng);
        let input = Content::from_bytes("input", text.clone()).unwrap();
        let answer = |command: &String| {
            let run = scratch.write("input", &text).run(&format!("{command} --json --threads 1"));
            assert!(matches!(run.code, Some(0 | 1)), "{command}: {}\n{text}", run.stderr);
            serde_json::from_str::<Value>(&run.stdout).ok()
        };
        let honest = Vec::from_iter(commands.iter().filter_map(answer));
        for original in &honest {
            let verdict =
                super::verify(original, &input).unwrap_or_else(|error| panic!("{error}: {original}\n{text}"));
            assert!(is_true(original, &verdict, judge(original, true)), "{original}\n{text}");
            let mut forger = Forger { rng, honest: &honest };
            for _ in 0..FORGERIES_PER_REPORT {
                let report = forger.forge(original, |report| Some(judge(report, false)?.first()?.value));
                let Ok(verdict) = super::verify(&report, &input) else { continue };
                if READING.iter().all(|&field| report[field] == original[field]) {
                    assert!(is_true(&report, &verdict, judge(&report, true)), "{verdict}\n{report}\n{text}");
                    let certificate = report["certificate"].to_string();
                    unseen.retain(|&kind| {
                        !certificate.contains(kind)
                            && report.get(kind).is_none_or(|option| option == false || option.is_null())
                    });
                }
            }
        }
    }
    assert!(unseen.is_empty(), "no forgery with {unseen:?} was accepted");
}

/// There is a truth for the report's answer, and one for each later component of a PCA.
fn is_true(report: &Value, verdict: &Verdict, truths: Option<Vec<Truth>>) -> bool {
    let (Some(truths), Shown::Answer { value, certified_bound }) = (truths, &verdict.shown) else {
        return false;
    };
    let holds = |(place, truth): (usize, &Truth)| {
        let claims = if place == 0 { report } else { &report["components"][place]["proof"] };
        let figure = |name: &str| claims[name].as_f64().unwrap();
        let is_optimal = truth.is_bound(truth.value);
        claims["sense"] == if truth.is_maximum { "max" } else { "min" }
            && truth.is_value(figure("value"))
            && truth.is_bound(figure("certified_bound"))
            && (!verdict.verified
                || (truth.is_bound(figure("bound")) && (is_optimal || claims["status"] != "optimal")))
    };
    truths[0].is_value(*value) && truths[0].is_bound(*certified_bound) && truths.iter().enumerate().all(holds)
}

#[test]
fn cover() {
    forge(12, brute_force::cover, &["dual", "proof", "partition", "budget"]);
}

#[test]
fn pca() {
    forge(10, brute_force::pca, &["trace", "gershgorin", "sdp", "search"]);
}

#[test]
fn select() {
    forge(28, brute_force::select, &["multipliers", "marginal-gains", "subspace", "tangent", "batches"]);
}

#[test]
fn cut() {
    forge(12, brute_force::cut, &["positive-weights", "lp", "sdp", "steps"]);
}

#[test]
fn submodular() {
    forge(10, brute_force::function, &["minimum-norm", "flows", "planes", "tree", "cut"]);
}

#[test]
fn huge_multipliers_do_not_widen_the_margin_of_a_selection() {
    let scratch = Scratch::new();
    scratch.write("rows.csv", "0,1\n2,5\n9,4\n7,7\n");
    let mut report = scratch.report("select rows.csv -k 2 --keep 0,1");
    report["keep"] = Value::Array(Vec::new());
    report["certificate"]["multipliers"] = vec![1e200; 4].into();
    assert_eq!((&report["status"], scratch.verify(&report, "rows.csv").code), (&"optimal".into(), Some(1)));
}

#[test]
fn a_huge_weight_does_not_widen_the_margin_of_a_function() {
    let scratch = Scratch::new();
    scratch.write("f.json", r#"{"items": 3, "function": {"modular": {"weights": [1e18, -1, -2]}}}"#);
    let mut report = scratch.report("submodular minimize f.json");
    assert_eq!(scratch.verify(&report, "f.json").code, Some(0));
    (report["selected"], report["value"]) = (vec!["1"].into(), (-1).into());
    assert_eq!(scratch.verify(&report, "f.json").code, Some(1));
}

#[test]
fn tiny_weights_do_not_make_a_bound_underflow() {
    let scratch = Scratch::new();
    scratch.write("f.json", r#"{"items": 1, "function": {"modular": {"weights": [1e-250]}}}"#);
    let mut report = scratch.report("submodular maximize f.json");
    report["certificate"] = json!({"planes": [{"weight": 1e-100, "order": [0], "set": []}]});
    report["selected"] = json!([]);
    ["value", "bound", "certified_bound"].iter().for_each(|&claim| report[claim] = json!(0));
    assert_eq!(scratch.verify(&report, "f.json").code, Some(1));
}

#[test]
fn a_rounding_of_the_lovasz_extension_must_come_from_a_threshold() {
    let scratch = Scratch::new();
    scratch.write("f.json", r#"{"items": 3, "function": {"modular": {"weights": [-1, 2, -1]}}}"#);
    let mut report = scratch.report("submodular lovasz f.json --point 0.9,0.5,0.1");
    assert_eq!(scratch.verify(&report, "f.json").code, Some(0));
    report["rounded"] = json!(["2"]);
    assert_eq!(scratch.verify(&report, "f.json").code, Some(1));
}

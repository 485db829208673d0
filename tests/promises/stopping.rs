//! Every method, stopped at any step, gives a feasible answer and a valid bound.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use formats::{Content, graph, matrix};
use jobs::{Body, Claims, Error, Report, Result, cover, cut, function, pca, select};
use lp_core::{Control, Status, Stopped};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::inputs::Inputs;

/// Every one of the first polls of the control is a place to stop; from then on they thin out by this factor.
const THINNING: f64 = 1.35;
/// A search that goes on for more polls than this only repeats itself.
const MAX_POLLS: usize = 3000;

/// Stops each method at ever later polls, with and without a deadline. Each report must verify, and no answer may
/// beat any report's bound, which covers the bounds that come from a search.
fn stop_everywhere<B: Body + Send>(
    input: &Content,
    methods: &[&str],
    solve: impl Fn(&str, &Control) -> Result<B> + Sync,
) {
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let mut all: Vec<(Claims, String)> = Vec::new();
    for (method, has_deadline) in methods.iter().flat_map(|method| [(method, false), (method, true)]) {
        let next = |&last: &usize| Some((last + 1).max((last as f64 * THINNING) as usize));
        for last in std::iter::successors(Some(0), next).take_while(|&last| last < MAX_POLLS) {
            let context =
                format!("{} {method}, stopped at poll {last}, deadline {has_deadline}", input.name());
            let polls = Arc::new(AtomicUsize::new(0));
            let counter = Arc::clone(&polls);
            let mut control =
                Control::new().with_cancellation(move || counter.fetch_add(1, Ordering::Relaxed) >= last);
            if has_deadline {
                control = control.with_time_limit(Duration::from_secs(1_000_000));
            }
            let body = match one_thread.install(|| solve(method, &control)) {
                // A stream knows no value before its second pass has ended.
                Err(Error::Interrupted) if *method == "stream" => continue,
                // Nor need a search that is stopped have found any partition, but it must not say that there is none.
                Err(Error::Infeasible(cause))
                    if cause.contains("may exist") && polls.load(Ordering::Relaxed) > last =>
                {
                    continue;
                }
                outcome => outcome.expect(&context),
            };
            let report = serde_json::to_value(Report::new(body, Default::default())).unwrap();
            super::verify(&report, input).expect(&context);
            let claims: Claims = parsed(report);
            assert!(
                last > 0 || claims.stopped == Stopped::Interrupted || claims.status == Status::Optimal,
                "{context}"
            );
            all.push((claims, context));
            if polls.load(Ordering::Relaxed) <= last {
                break;
            }
        }
    }
    assert!(!all.is_empty(), "{} got no answer", input.name());
    for ((answer, _), (bounded, context)) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
        let excess = answer.sense.advantage(answer.value, bounded.bound);
        assert!(excess <= 1e-9 * answer.value.abs(), "{context}: {} beats {}", answer.value, bounded.bound);
    }
}

fn parsed<T: DeserializeOwned>(value: impl Into<Value>) -> T {
    serde_json::from_value(value.into()).unwrap()
}

fn content(name: &str, text: String) -> Content {
    Content::from_bytes(name, text).unwrap()
}

#[test]
fn cover() {
    let mut inputs = Inputs::new();
    let graph = inputs
        .lines(240, 2, 60)
        .lines()
        .fold("p edge 60 240\n".to_owned(), |text, edge| text + "e " + edge + "\n");
    for (name, text, constraints) in [
        ("wide", inputs.lines(300, 6, 60), json!({})),
        ("graph", graph, json!({})),
        ("twice", inputs.lines(90, 5, 40), json!({"times": 2, "require": ["3"], "forbid": ["4"]})),
        ("partial", inputs.lines(90, 5, 60), json!({"share": 0.9})),
    ] {
        stop_cover(&content(name, text), &["auto", "exact", "greedy", "lp-round", "lp-random"], &constraints);
    }
}

#[test]
fn budget_and_partition() {
    let (mut inputs, methods) = (Inputs::new(), ["auto", "exact"]);
    stop_cover(&content("budget", inputs.lines(40, 5, 40)), &methods, &json!({"budget": 7}));
    stop_cover(&content("partition", inputs.partitionable(40, 18)), &methods, &json!({"partition": true}));
}

fn stop_cover(input: &Content, methods: &[&str], constraints: &Value) {
    stop_everywhere(input, methods, |method, control| {
        let options = cover::Options {
            method: parsed(method),
            constraints: parsed(constraints.clone()),
            ..Default::default()
        };
        Ok(cover::run(formats::cover::read(input, &Default::default())?.into(), &options, control)?.body)
    });
}

#[test]
fn pca() {
    let mut inputs = Inputs::new();
    for (name, text, nonzeros) in
        [("tall", inputs.table(60, 32), vec![10, 4]), ("wide", inputs.table(25, 530), vec![4])]
    {
        let input = content(name, text);
        let table = matrix::read(&input, &Default::default()).unwrap();
        let methods = ["auto", "heuristic", "sdp-round", "l1-round"];
        stop_everywhere(&input, &methods[..if name == "tall" { 4 } else { 2 }], |method, control| {
            let options =
                pca::Options { nonzeros: nonzeros.clone(), method: parsed(method), ..Default::default() };
            Ok(pca::run(&table, &options, control)?.0)
        });
    }
}

#[test]
fn select() {
    let mut inputs = Inputs::new();
    let (rows, counts) =
        (content("rows", inputs.table(120, 6)), content("counts", inputs.counts(120, 200, 5)));
    for (input, question, can_stream) in [
        (&rows, json!({"k": 8}), true),
        (&rows, json!({"k": 6, "metric": "cosine", "keep": [5]}), false),
        (&rows, json!({"reach": 3000}), false),
        (&rows, json!({"k": 6, "objective": "graph-cut", "redundancy": 4}), false),
        (&rows, json!({"k": 6, "objective": "log-det"}), true),
        (&rows, json!({"k": 6, "objective": "saturated-coverage"}), false),
        (&counts, json!({"k": 25, "objective": "coverage"}), true),
        (&counts, json!({"reach": 110, "objective": "coverage"}), false),
        (&counts, json!({"k": 25, "objective": "features"}), true),
        (&counts, json!({"k": 25, "objective": "budget-additive", "cap": 2}), true),
    ] {
        let data = matrix::read(input, &Default::default()).unwrap().into();
        let methods = ["auto", "greedy", "stochastic", "stream"];
        stop_everywhere(input, &methods[..3 + usize::from(can_stream)], |method, control| {
            let options = select::Options { method: parsed(method), ..Default::default() };
            select::run(&data, &parsed(question.clone()), &options, control)
        });
    }
}

#[test]
fn cut() {
    let input = content("graph", Inputs::new().lines(240, 3, 50));
    let methods = ["auto", "random-half", "double-greedy", "deterministic-double-greedy", "hyperplane"];
    for directed in [false, true] {
        let graph = graph::read(&input, &Default::default(), directed).unwrap();
        stop_everywhere(&input, &methods, |method, control| {
            Ok(cut::run(
                &graph,
                &cut::Options { directed, method: parsed(method), ..Default::default() },
                control,
            )?
            .0)
        });
    }
}

#[test]
fn submodular() {
    for (name, items, is_network) in [("network", 40, true), ("coverage", 16, false)] {
        let input = content(name, Inputs::new().function(items, is_network));
        let function = || function::read(&input);
        let methods = ["auto", "random-half", "double-greedy", "deterministic-double-greedy"];
        for (k, methods) in [(None, &methods[..]), (Some(4), &methods[..1])] {
            stop_everywhere(&input, methods, |method, control| {
                let options = function::MaximizeOptions { method: parsed(method), k, ..Default::default() };
                Ok(function::maximize(&function()?, &options, control)?.0)
            });
        }
        stop_everywhere(&input, &["auto", "minimum-norm"], |method, control| {
            function::minimize(&function()?, parsed(method), control)
        });
    }
}

//! Covers, cuts and set functions.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::{Case, Truth, amounts, commands, members, set_of};

const ITEMS: usize = 7;
const ALL: u32 = (1 << ITEMS) - 1;

/// Half of the inputs are graphs with equal costs, so that they have cliques.
pub fn cover(rng: &mut ChaCha8Rng) -> Case {
    let (is_graph, amount) = (rng.random_bool(0.5), amounts(rng));
    let sizes = if is_graph { 2..3 } else { 2..5 };
    // Few inputs have a partition by chance, so half of the others are given one.
    let planted = (!is_graph && rng.random_bool(0.5)).then_some(0b11);
    let rows = (1..=ALL).filter(|row| sizes.contains(&row.count_ones()));
    let rows = rows.filter(|row| planted.is_none_or(|set: u32| (row & set).count_ones() == 1));
    let rows = Vec::from_iter(rows.filter(|_| rng.random_bool(if is_graph { 0.8 } else { 0.15 })));
    let costs: [f64; ITEMS] = std::array::from_fn(|_| if is_graph { 1.0 } else { amount(rng) });
    let set = |column: usize| {
        let elements = Vec::from_iter(rows.iter().filter(|&row| row >> column & 1 == 1).map(u32::to_string));
        json!({"name": column.to_string(), "elements": elements, "cost": costs[column]})
    };
    let input = Value::from_iter((0..ITEMS).map(set)).to_string();
    let judge = move |report: &Value, in_full: bool| {
        let fixed = |name: &str| {
            report[name]
                .as_array()
                .into_iter()
                .flatten()
                .try_fold(0, |set, one| Some(set | set_of(&json!([one]), ITEMS)?))
        };
        let (required, forbidden, times) =
            (fixed("require")?, fixed("forbid")?, report["times"].as_u64().unwrap_or(1));
        let needed = report["share"].as_f64().unwrap_or(1.0) * rows.len() as f64 * (1.0 - 1e-12);
        let (budget, is_partition) = (report["budget"].as_f64(), report["partition"] == true);
        Truth::of_sets(
            set_of(&report["selected"], ITEMS)?,
            ITEMS * usize::from(in_full),
            budget.is_some(),
            |set| {
                let counts = rows.iter().map(|row| u64::from((row & set).count_ones()));
                let covered = counts.clone().filter(|&count| count >= times).count() as f64;
                let cost: f64 = members(set).map(|column| costs[column]).sum();
                let is_over = is_partition && counts.max() > Some(times);
                let is_allowed = !is_over && set & required == required && set & forbidden == 0;
                match budget {
                    Some(budget) => (is_allowed && cost <= budget * (1.0 + 1e-9)).then_some(covered),
                    None => (is_allowed && covered >= needed).then_some(cost),
                }
            },
        )
    };
    let budget = format!("--budget {}", 0.3 * costs.iter().sum::<f64>());
    let variants = [
        "",
        "--method lp-round",
        "--times 2",
        "--share 0.7",
        "--require 1,2 --forbid 4",
        "--times 2 --share 0.6 --forbid 0",
        "--partition",
        &budget,
        &format!("{budget} --forbid 2"),
    ];
    Case { input, commands: commands("cover input {}", &variants), judge: Box::new(judge) }
}

type Edge = (usize, usize, f64);

/// With loops and repeats.
fn edges(rng: &mut ChaCha8Rng, weight: impl Fn(&mut ChaCha8Rng) -> f64) -> Vec<Edge> {
    (0..2 * ITEMS).map(|tail| (tail % ITEMS, rng.random_range(0..ITEMS), weight(rng))).collect()
}

fn leaving(edges: &[Edge], set: u32, is_directed: bool) -> f64 {
    let leaves = |&&(u, v, _): &&Edge| set >> u & 1 != set >> v & 1 && (set >> u & 1 == 1 || !is_directed);
    edges.iter().filter(leaves).map(|edge| edge.2).sum()
}

pub fn cut(rng: &mut ChaCha8Rng) -> Case {
    let amount = amounts(rng);
    let edges = edges(rng, |rng| amount(rng) * if rng.random_bool(0.15) { -1.0 } else { 1.0 });
    let input = edges.iter().map(|(u, v, weight)| format!("{u} {v} {weight}\n")).collect();
    let judge = move |report: &Value, in_full: bool| {
        Truth::of_sets(set_of(&report["selected"], ITEMS)?, ITEMS * usize::from(in_full), true, |set| {
            Some(leaving(&edges, set, report["directed"] == true))
        })
    };
    let variants =
        ["", "--method random-half", "--time-limit 0", "--directed", "--directed --method random-half"];
    Case { input, commands: commands("cut input {}", &variants), judge: Box::new(judge) }
}

/// Prices, a digraph's complement and a pinned cut; and for half of the inputs a coverage function.
pub fn function(rng: &mut ChaCha8Rng) -> Case {
    let (amount, has_coverage) = (amounts(rng), rng.random_bool(0.5));
    let (arcs, edges, unit) = (edges(rng, &amount), edges(rng, &amount), amount(rng));
    let prices: [f64; ITEMS] = std::array::from_fn(|_| 2.0 * amount(rng) - 3.0 * amount(rng));
    let sets: [u32; ITEMS] = std::array::from_fn(|_| rng.random_range(0..=ALL) & rng.random_range(0..=ALL));
    let coverage = json!({"coverage": {"sets": sets.map(|set| Vec::from_iter(members(set)))}});
    let terms = [
        json!({"modular": {"weights": prices, "constant": unit}}),
        json!({"complement": {"directed-cut": {"arcs": arcs}}}),
        json!({"union": {"with": [0], "of": {"cut": {"edges": edges}}}}),
        json!({"scale": {"by": unit, "of": coverage}}),
    ];
    let input =
        json!({"items": ITEMS, "function": {"sum": terms[..3 + usize::from(has_coverage)]}}).to_string();
    let judge = move |report: &Value, in_full: bool| {
        let (answer, is_maximum) = (set_of(&report["selected"], ITEMS)?, report["action"] == "maximize");
        Truth::of_sets(answer, ITEMS * usize::from(in_full), is_maximum, |set| {
            let covered =
                members(set).fold(0, |all, item| all | sets[item]).count_ones() * u32::from(has_coverage);
            let value = members(set).map(|item| prices[item]).sum::<f64>() + unit * f64::from(1 + covered);
            let fits = report["k"].as_u64().is_none_or(|k| u64::from(set.count_ones()) <= k);
            fits.then(|| value + leaving(&arcs, ALL ^ set, true) + leaving(&edges, set | 1, false))
        })
    };
    let variants = [
        "maximize input",
        "maximize input -k 2",
        "maximize input --time-limit 0",
        "maximize input --method random-half",
        "minimize input",
        "minimize input --method minimum-norm",
        "minimize input --time-limit 0",
    ];
    Case { input, commands: commands("submodular {}", &variants), judge: Box::new(judge) }
}

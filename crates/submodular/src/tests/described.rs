//! Described functions with weights from 1e-12 to 1e15, against brute force in integers.

use lp_core::random::Stream;
use lp_core::{Control, Outcome, Status};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{members, rng};
use crate::function::verify::{Asked, Turn, Values, flags};
use crate::function::{Bound, Description, Function};
use crate::{maximize, minimize};

const ITEMS: usize = 7;
/// Every weight is a multiple of 1 over this.
const UNIT: f64 = (1_u128 << 64) as f64;

/// A description, and the exact value of each set.
type Term = (Value, Vec<i128>);

fn compiled(items: usize, function: &Value) -> Function {
    Function::new(Description::deserialize(&json!({"items": items, "function": function})).unwrap()).unwrap()
}

fn table(value: impl Fn(usize) -> i128) -> Vec<i128> {
    (0..1 << ITEMS).map(value).collect()
}

fn leaf(rng: &mut Stream, kind: usize, units: &[f64]) -> Term {
    let (is_whole, exact) = (rng.random_bool(0.5), |weight: f64| (weight * UNIT) as i128);
    let mut weights = |count: usize| {
        let mut size = || if is_whole { rng.random_range(0..3).into() } else { rng.random_range(0.0..2.0) };
        let sizes = Vec::from_iter((0..count).map(|_| size()));
        Vec::from_iter(sizes.iter().map(|size| (size * units.choose(rng).unwrap() * UNIT).round() / UNIT))
    };
    let (w, rows) = (weights(ITEMS + 1), Vec::from_iter((0..ITEMS).map(|_| weights(2))));
    let total = |w: &[f64], set: usize| members(set).iter().map(|&item| exact(w[item])).sum::<i128>();
    match kind {
        0 => {
            let w = Vec::from_iter(w[..ITEMS].iter().map(|&w| if rng.random_bool(0.6) { -w } else { w }));
            (json!({"modular": {"weights": w}}), table(|set| total(&w, set)))
        }
        1 | 2 => {
            let links = Vec::from_iter(
                w.iter().map(|&w| (rng.random_range(0..ITEMS), rng.random_range(0..ITEMS), w)),
            );
            let leaves = |set: usize, u: usize, v: usize| set >> u & 1 > set >> v & 1;
            let values = table(|set| {
                let cut =
                    links.iter().filter(|&&(u, v, _)| leaves(set, u, v) || (kind == 1 && leaves(set, v, u)));
                cut.map(|link| exact(link.2)).sum()
            });
            (
                if kind == 1 {
                    json!({"cut": {"edges": links}})
                } else {
                    json!({"directed-cut": {"arcs": links}})
                },
                values,
            )
        }
        3 => {
            let sets = Vec::from_iter((0..ITEMS).map(|item| 1 << (item % 3) | 1 << rng.random_range(0..3)));
            let listed = Vec::from_iter(sets.iter().map(|&set| members(set)));
            let values = table(|set| total(&w, members(set).iter().fold(0, |all, &item| all | sets[item])));
            (json!({"coverage": {"sets": listed, "weights": {"0": w[0], "1": w[1], "2": w[2]}}}), values)
        }
        4 => {
            let values = table(|set| total(&w, set).min(exact(w[ITEMS])));
            (json!({"budget-additive": {"values": w[..ITEMS], "cap": w[ITEMS]}}), values)
        }
        _ => {
            let best =
                |set, at: usize| members(set).iter().map(|&item| exact(rows[item][at])).max().unwrap_or(0);
            (json!({"facility-location": {"similarities": rows}}), table(|set| best(set, 0) + best(set, 1)))
        }
    }
}

fn wrapped(rng: &mut Stream, (of, values): Term) -> Term {
    let (with, at) = (rng.random_range(0..1 << ITEMS), |set: usize| values[set % (1 << ITEMS)]);
    let term = match rng.random_range(0..9) {
        0 => (json!({"complement": of}), table(|set| at(!set))),
        1 => (json!({"scale": {"by": 3, "of": of}}), table(|set| 3 * at(set))),
        2 => (json!({"union": {"with": members(with & 19), "of": of}}), table(|set| at(set | with & 19))),
        3 => (
            json!({"intersection": {"with": members(with | 90), "of": of}}),
            table(|set| at(set & (with | 90))),
        ),
        _ => return (of, values),
    };
    wrapped(rng, term)
}

/// Every second function is a network, and every fourth has no coverage either.
fn random_function(seed: u64) -> (Function, Vec<f64>) {
    let rng = &mut rng(seed);
    let units: [&[f64]; 6] = [
        &[1.0],
        &[1.0, 1.0, 1e9],
        &[1.0, 1.0, 1e12],
        &[1.0, 1e15],
        &[1e-12, 1.0],
        &[1e-12, 1e-12, 1.0, 1e15],
    ];
    let units = *units.choose(rng).unwrap();
    let kinds = [0, rng.random_range(1..3), [2, 4, 3, 5][seed as usize % 4]];
    let terms = kinds.map(|kind| {
        let units = if rng.random_bool(0.3) { &units[..1] } else { units };
        let leaf = leaf(rng, kind, units);
        wrapped(rng, leaf)
    });
    let values = table(|set| terms.iter().map(|term| term.1[set]).sum());
    let (description, values) = wrapped(rng, (json!({"sum": terms.map(|term| term.0)}), values));
    (compiled(ITEMS, &description), values.iter().map(|&value| value as f64 / UNIT).collect())
}

/// `sign` is 1 for a maximum, and −1 for a minimum.
fn assert_proved<A, C>(
    found: &Outcome<A, C>,
    checked: (f64, Bound),
    [sign, value, optimum]: [f64; 3],
    seed: u64,
) {
    let slack = found.margin + (2e-12 * optimum.abs()).min(2e-7);
    assert!((found.value - value).abs() <= slack && checked.0 == found.value, "{seed}: {value}, {checked:?}");
    assert!(sign * (optimum - value) <= slack, "{seed}: {value} for {optimum}");
    assert!(sign * (checked.1.value - optimum) >= 0.0, "{seed}: {checked:?} for {optimum}");
    assert!(sign * (found.bound - checked.1.value) >= 0.0, "{seed}: {checked:?} for {}", found.bound);
    // Where terms of 1e15 cancel to 1e-12, even 32 digits leave a gap.
    let is_beyond_digits = found.margin < 1e-20 && (found.bound - value).abs() < 1e-14;
    assert!(found.status() == Status::Optimal || is_beyond_digits, "{seed}: {value}, {}", found.bound);
}

fn bits(set: &[usize]) -> usize {
    set.iter().map(|item| 1 << item).sum()
}

#[test]
fn minima_are_exact_and_no_change_of_their_proofs_gives_a_false_bound() {
    use minimize::{Certificate, Method};
    let (mut staged, mut branched, mut corrected) = (0, 0, 0);
    for seed in 0..1500 {
        let ((function, values), rng) = (random_function(seed), &mut rng(seed));
        let optimum = values.iter().copied().fold(f64::MAX, f64::min);
        let method = if seed % 8 == 0 { Method::MinimumNorm } else { Method::Auto };
        let mut found = minimize::solve(&function, method, &Control::new()).unwrap();
        let checked = minimize::recompute(&function, &found.selected, &found.certificate).unwrap();
        assert_proved(&found, checked, [-1.0, values[bits(&found.selected)], optimum], seed);
        match &found.certificate {
            Certificate::Stages(stages) if stages.iter().any(|stage| stage.branch.is_some()) => branched += 1,
            Certificate::Stages(_) => staged += 1,
            Certificate::Flows(flows) => {
                corrected += usize::from(flows.len() > function.plain().unwrap().links())
            }
            Certificate::MinimumNorm(_) => {}
        }
        for _ in 0..5 {
            match &mut found.certificate {
                Certificate::MinimumNorm(orders) => orders.orders[0].shuffle(rng),
                Certificate::Flows(flows) => {
                    let place = rng.random_range(0..flows.len());
                    flows[place] += [-1e15, -1.0, 1e-12, 1.0, 1e15].choose(rng).unwrap();
                }
                // Fixing an item on the wrong side, and leaving the later orders as they are.
                Certificate::Stages(stages) => {
                    let place = rng.random_range(0..stages.len());
                    let stage = &mut stages[place];
                    std::mem::swap(&mut stage.inside, &mut stage.outside);
                    stage.orders.weights.shuffle(rng);
                }
            }
            let checked = minimize::recompute(&function, &[], &found.certificate);
            assert!(checked.is_err() || checked.unwrap().1.value <= optimum, "{seed}");
        }
    }
    assert!(staged > 10 && branched > 0 && corrected > 10, "{staged}, {branched}, {corrected}");
}

#[test]
fn maxima_are_exact_and_no_change_of_their_proofs_gives_a_false_bound() {
    let mut accepted = 0;
    for seed in 0..400 {
        let ((function, values), rng) = (random_function(seed), &mut rng(seed));
        let most = (seed % 3 == 0).then(|| rng.random_range(0..ITEMS));
        let allowed = (0..values.len()).filter(|set| set.count_ones() as usize <= most.unwrap_or(ITEMS));
        let optimum = allowed.map(|set| values[set]).fold(f64::MIN, f64::max);
        let options = maximize::Options { most, ..Default::default() };
        let found = maximize::solve_function(&function, &options, &Control::new()).unwrap();
        let checked = maximize::recompute(&function, most, &found.selected, &found.certificate).unwrap();
        assert_proved(&found, checked, [1.0, values[bits(&found.selected)], optimum], seed);
        let maximize::Certificate::Tree(steps) = &found.certificate else { continue };
        for _ in 0..30 {
            let mut steps = Vec::from_iter(steps.split(' ').map(String::from));
            let place = rng.random_range(0..steps.len());
            match rng.random_range(0..4) {
                0 => drop(steps.remove(place)),
                1 => steps.insert(place, format!("-{}", rng.random_range(0..ITEMS))),
                2 => steps[place].replace_range(..1, ["+", "-", "?", "é"].choose(rng).unwrap()),
                _ => drop(steps.splice(place.., vec![".".to_owned(); rng.random_range(1..4)])),
            }
            let forged = maximize::Certificate::Tree(steps.join(" "));
            if let Ok((_, bound)) = maximize::recompute(&function, most, &[], &forged) {
                assert!(bound.value >= optimum, "{seed}: {forged:?}");
                accepted += 1;
            }
        }
    }
    assert!(accepted > 100, "{accepted}");
}

#[test]
fn formulas_agree_with_oracles() {
    for seed in 0..100 {
        let rng = &mut rng(seed);
        let x: [f64; ITEMS] = std::array::from_fn(|_| rng.random_range(0.0..3.0));
        let kernel = x.map(|a| x.map(|b| (-(a - b).abs()).exp()));
        let leaves = [
            json!({"features": {"rows": kernel}}),
            json!({"saturated-coverage": {"similarities": kernel, "saturation": 0.4}}),
            json!({"graph-cut": {"similarities": kernel, "redundancy": 0.7}}),
            json!({"log-det": {"similarities": kernel}}),
            json!({"table": [[[], 1], [[4], 3], [[2], 0.5], [[2, 4], 2]]}),
        ];
        let terms = leaves.map(|leaf| wrapped(rng, (leaf, table(|_| 0))).0);
        let function = compiled(ITEMS, &json!({"sum": terms}));
        let (mut plain, mut asked) = (function.plain().unwrap(), Asked(function.oracle().unwrap()));
        let start = flags(ITEMS, &members(rng.random_range(0..1 << ITEMS)));
        let mut turns =
            Vec::from_iter((0..ITEMS).map(|item| Turn { item, joins: !start[item] && rng.random() }));
        turns.shuffle(rng);
        let [ours, theirs] = [&mut plain as &mut dyn Values, &mut asked]
            .map(|values| [vec![values.value(&start)], values.gains(&start, &turns)].concat());
        assert!(ours.iter().zip(theirs).all(|(a, b)| (a.high - b.high).abs() < 1e-12), "{seed}");
    }
}

/// So many arcs that trying each both ways would never end. Arcs of 1000 are as hard, and need no care.
#[test]
fn many_hard_arcs_need_no_branching() {
    let (items, rng) = (40, &mut rng(1));
    let rows = Vec::from_iter((0..items).map(|_| [(); 6].map(|()| rng.random_range(0.0..3.0_f64).powi(4))));
    let weights = Vec::from_iter((0..items).map(|_| rng.random_range(-12.0..4.0)));
    let ends = Vec::from_iter((0..items).map(|_| (rng.random_range(0..items), rng.random_range(0..items))));
    let [soft, hard] = [1e3, 1e15].map(|weight| {
        let arcs = Vec::from_iter(ends.iter().map(|&(u, v)| (u, v, weight)));
        let terms = json!([{"features": {"rows": rows}}, {"modular": {"weights": weights}}, {"directed-cut": {"arcs": arcs}}]);
        minimize::solve(&compiled(items, &json!({"sum": terms})), minimize::Method::Auto, &Control::new()).unwrap()
    });
    assert_eq!((&soft.selected, hard.status()), (&hard.selected, Status::Optimal));
    assert!((1..items).contains(&hard.selected.len()));
    let minimize::Certificate::Stages(stages) = &hard.certificate else { return };
    assert!(stages.iter().all(|stage| stage.branch.is_none()));
}

#[test]
fn a_search_on_the_oracles_leaves_room_for_their_drift() {
    let (items, rng) = (14, &mut rng(2));
    let rows = Vec::from_iter((0..items).map(|_| [(); 8].map(|()| rng.random_range(0.1..1.0))));
    let terms = json!([{"features": {"rows": rows}}, {"modular": {"weights": vec![-1.5; items]}}]);
    let function = compiled(items, &json!({"sum": terms}));
    let options = maximize::Options { calls: 40_000, ..Default::default() };
    let found = maximize::solve_function(&function, &options, &Control::new()).unwrap();
    let (_, bound) = maximize::recompute(&function, None, &found.selected, &found.certificate).unwrap();
    assert!(found.status() == Status::Optimal && bound.value < found.certified_bound);
}

#[test]
fn a_huge_value_does_not_excuse_a_table() {
    let table = json!({"table": [[[], 0], [[0], 1], [[1], 1], [[0, 1], 5], [[2], 1e12], [[0, 2], 1e12], [[1, 2], 1e12], [[0, 1, 2], 1e12]]});
    assert!(compiled(3, &table).check_tables().is_err());
}

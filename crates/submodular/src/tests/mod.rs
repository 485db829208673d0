//! Properties that are checked against brute force on small random instances.

mod algebra;
mod described;
mod methods;

use lp_core::random::{Stream, stream};
use lp_core::{Dense, Matrix};
use rand::RngExt;

use crate::function::builtin::{Cut, FacilityLocation, Features, GraphCut, LogDet, Modular};
use crate::function::wrappers::{Complement, Pinned, Sum};
use crate::function::{Budget, Constraints, Limits, Metric, Oracle, Quotas, Similarity};

const ITEMS: usize = 7;

pub(crate) fn rng(seed: u64) -> Stream {
    stream(seed, "tests", 0)
}

/// Entries from 0 to 3, of which `zeros` are 0.
pub(crate) fn random_rows(rng: &mut Stream, rows: usize, columns: usize, zeros: f64) -> Dense<'static, f64> {
    Dense::from_fn(
        rows,
        columns,
        |_, _| if rng.random_bool(zeros) { 0.0 } else { rng.random_range(0.0..3.0) },
    )
}

pub(crate) fn as_sparse(dense: &Dense<f64>) -> Matrix<'static> {
    crate::entries::to_sparse(&[&dense.view().into()]).into()
}

pub(crate) fn members(bits: usize) -> Vec<usize> {
    (0..usize::BITS as usize).filter(|item| bits >> item & 1 == 1).collect()
}

pub(crate) fn subsets(items: usize) -> impl Iterator<Item = Vec<usize>> {
    (0..1 << items).map(members)
}

/// A set function written out from its definition.
pub(crate) type Naive = std::rc::Rc<dyn Fn(&[usize]) -> f64>;

/// An oracle, and the same function with none of its code.
struct Case {
    name: String,
    oracle: Box<dyn Oracle>,
    naive: Naive,
}

fn case(name: &str, oracle: impl Oracle + 'static, naive: impl Fn(&[usize]) -> f64 + 'static) -> Case {
    Case { name: name.into(), oracle: Box::new(oracle), naive: std::rc::Rc::new(naive) }
}

pub(crate) fn over_columns(
    rows: &Dense<'static, f64>,
    worth: impl Fn(usize, Vec<f64>) -> f64 + 'static,
) -> impl Fn(&[usize]) -> f64 + 'static {
    let rows = rows.clone();
    move |set| {
        (0..rows.columns())
            .map(|column| worth(column, set.iter().map(|&row| rows.row(row)[column]).collect()))
            .sum()
    }
}

/// By expansion along the first row.
fn determinant(matrix: &[Vec<f64>]) -> f64 {
    let Some((first, rest)) = matrix.split_first() else { return 1.0 };
    let minor =
        |column| rest.iter().map(|row| [&row[..column], &row[column + 1..]].concat()).collect::<Vec<_>>();
    first
        .iter()
        .enumerate()
        .map(|(column, entry)| (-1_f64).powi(column as i32) * entry * determinant(&minor(column)))
        .sum()
}

pub(crate) fn naive_log_det(kernel: &Dense<f64>, set: &[usize]) -> f64 {
    let row = |&a: &usize| set.iter().map(|&b| kernel.row(a)[b] + f64::from(a == b)).collect();
    determinant(&set.iter().map(row).collect::<Vec<_>>()).ln()
}

pub(crate) fn naive_graph_cut(kernel: &Dense<f64>, redundancy: f64, set: &[usize]) -> f64 {
    let within = |a: usize| set.iter().map(|&b| kernel.row(a)[b]).sum::<f64>();
    set.iter().map(|&a| kernel.row(a).iter().sum::<f64>() - redundancy * within(a)).sum()
}

pub(crate) fn naive_distance(metric: Metric, x: &[f64], y: &[f64]) -> f64 {
    let dot = |x: &[f64], y: &[f64]| x.iter().zip(y).map(|(x, y)| x * y).sum::<f64>();
    let squared = x.iter().zip(y).map(|(x, y)| (x - y) * (x - y)).sum::<f64>();
    match metric {
        Metric::Euclidean => squared.sqrt(),
        Metric::Cosine if squared == 0.0 => 0.0,
        Metric::Cosine => 1.0 - dot(x, y) / (dot(x, x) * dot(y, y)).sqrt().max(1e-300),
        _ => squared,
    }
}

pub(crate) fn naive_kernel(rows: &Dense<f64>, metric: Metric) -> Dense<'static, f64> {
    let count = rows.rows();
    let table =
        |metric| Dense::from_fn(count, count, |a, b| naive_distance(metric, rows.row(a), rows.row(b)));
    let mean = table(Metric::Sqeuclidean).values().iter().sum::<f64>() / (count * count) as f64;
    table(metric).map(|distance| match metric {
        Metric::Cosine => 1.0 - distance / 2.0,
        Metric::Euclidean => (-distance / mean.sqrt()).exp(),
        _ => (-distance / mean).exp(),
    })
}

fn functions(rng: &mut Stream) -> Vec<Case> {
    let rows = random_rows(rng, ITEMS, 5, 0.5);
    let stored = if rng.random() { Matrix::F64(rows.clone()) } else { as_sparse(&rows) };
    let total = |entries: Vec<f64>| entries.iter().sum::<f64>();
    let weights: Vec<f64> = (0..ITEMS).map(|_| rng.random_range(-2.0..3.0)).collect();
    let arcs: Vec<_> =
        (0..14).map(|_| (rng.random_range(0..ITEMS), rng.random_range(0..ITEMS), rng.random())).collect();
    let leaving = |both_ways: bool, arcs: Vec<(usize, usize, f64)>| {
        move |set: &[usize]| {
            let leaves = |u, v| set.contains(&u) && !set.contains(&v);
            arcs.iter()
                .filter(|&&(u, v, _)| leaves(u, v) || (both_ways && leaves(v, u)))
                .map(|arc| arc.2)
                .sum()
        }
    };
    let metric = [Metric::Sqeuclidean, Metric::Euclidean, Metric::Cosine][rng.random_range(0..3)];
    let (similarity, kernel) =
        (Similarity::new(stored.clone(), metric, None).unwrap(), naive_kernel(&rows, metric));
    let (for_cut, for_caps, redundancy) = (kernel.clone(), kernel.clone(), rng.random_range(0.0..1.2));
    vec![
        case("modular", Modular::new(weights.clone()).unwrap(), move |set| {
            set.iter().map(|&item| weights[item]).sum()
        }),
        case("cut", Cut::undirected(ITEMS, &arcs).unwrap(), leaving(true, arcs.clone())),
        case("directed cut", Cut::directed(ITEMS, &arcs).unwrap(), leaving(false, arcs)),
        case(
            "coverage",
            Features::weighted_coverage(stored.clone(), vec![0.0, 1.0, 2.0, 3.0, 4.0]).unwrap().oracle(),
            over_columns(
                &rows,
                move |column, entries| if total(entries) > 0.0 { column as f64 } else { 0.0 },
            ),
        ),
        case(
            "roots",
            Features::square_root(stored.clone()).unwrap().oracle(),
            over_columns(&rows, move |_, entries| total(entries).sqrt()),
        ),
        case(
            "budget-additive",
            Features::budget_additive(stored.clone(), 2.5).unwrap().oracle(),
            over_columns(&rows, move |_, entries| total(entries).min(2.5)),
        ),
        case(
            "saturated coverage",
            Features::saturated_coverage(&similarity, 0.3).unwrap().oracle(),
            over_columns(&kernel, move |item, entries| {
                total(entries).min(0.3 * for_caps.row(item).iter().sum::<f64>())
            }),
        ),
        case(
            "facility location",
            FacilityLocation::new(&stored).unwrap(),
            over_columns(&rows, |_, entries| entries.into_iter().fold(0.0, f64::max)),
        ),
        case("graph cut", GraphCut::new(similarity.clone(), redundancy).unwrap(), move |set| {
            naive_graph_cut(&for_cut, redundancy, set)
        }),
        case("log-det", LogDet::new(similarity), move |set| naive_log_det(&kernel, set)),
    ]
}

/// Every built-in function, bare and in every wrapper.
fn cases(seed: u64) -> Vec<Case> {
    let mut rng = rng(seed);
    let mut all = functions(&mut rng);
    for wrapper in ["union", "intersection", "complement", "sum"] {
        for (Case { name, oracle, naive }, other) in
            functions(&mut rng).into_iter().zip(functions(&mut rng).into_iter().rev())
        {
            let (name, a) = (format!("{wrapper} of {name}"), members(rng.random_range(0..1 << ITEMS)));
            let items_where = |keep: &dyn Fn(&usize) -> bool| (0..ITEMS).filter(keep).collect::<Vec<_>>();
            all.push(match wrapper {
                "union" => case(&name, Pinned::union(oracle, &a).unwrap(), move |set| {
                    naive(&items_where(&|i| set.contains(i) || a.contains(i)))
                }),
                "intersection" => case(&name, Pinned::intersection(oracle, &a).unwrap(), move |set| {
                    naive(&items_where(&|i| set.contains(i) && a.contains(i)))
                }),
                "complement" => case(&name, Complement::new(oracle), move |set| {
                    naive(&items_where(&|i| !set.contains(i)))
                }),
                _ => {
                    let sum = Sum::new(vec![(2.0, oracle), (0.5, other.oracle)]).unwrap();
                    case(&name, sum, move |set| 2.0 * naive(set) + 0.5 * (other.naive)(set))
                }
            });
        }
    }
    all
}

/// Any combination of limits; they may be impossible to meet.
fn random_limits(rng: &mut Stream, items: usize) -> Limits {
    Limits {
        count: rng.random_bool(0.6).then(|| rng.random_range(1..5)),
        budget: rng.random_bool(0.5).then(|| Budget {
            costs: (0..items).map(|_| f64::from(rng.random_range(0..6)) / 10.0).collect(),
            limit: f64::from(rng.random_range(2..12)) / 10.0,
        }),
        quotas: rng.random_bool(0.5).then(|| Quotas {
            groups: (0..items).map(|_| rng.random_range(0..3)).collect(),
            limits: (0..3).map(|_| rng.random_range(0..3)).collect(),
        }),
        chosen: (0..items).filter(|_| rng.random_bool(0.07)).collect(),
    }
}

/// The sets that meet `limits`, whose costs are whole tenths.
pub(crate) fn allowed_sets(limits: &Limits, items: usize) -> Vec<Vec<usize>> {
    let tenths = |cost: f64| (cost * 10.0).round();
    let is_allowed = |set: &Vec<usize>| {
        let in_group =
            |quotas: &Quotas, group| set.iter().filter(|&&item| quotas.groups[item] == group).count();
        limits.count.is_none_or(|count| set.len() == count)
            && limits.chosen.iter().all(|item| set.contains(item))
            && limits.budget.iter().all(|budget| {
                set.iter().map(|&item| tenths(budget.costs[item])).sum::<f64>() <= tenths(budget.limit)
            })
            && limits
                .quotas
                .iter()
                .all(|quotas| (0..3).all(|group| in_group(quotas, group) <= quotas.limits[group]))
    };
    subsets(items).filter(is_allowed).collect()
}

pub(crate) fn random_constraints(rng: &mut Stream, items: usize) -> Constraints {
    std::iter::repeat_with(|| Constraints::new(items, random_limits(rng, items))).flatten().next().unwrap()
}

pub(crate) fn highest_value(sets: &[Vec<usize>], function: impl Fn(&[usize]) -> f64) -> f64 {
    sets.iter().map(|set| function(set)).fold(f64::MIN, f64::max)
}

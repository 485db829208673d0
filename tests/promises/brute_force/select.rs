//! Selections, under every objective, metric and constraint.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use super::{Case, Truth, amounts, commands, eigenvalues, members, set_of};
use crate::promises::inputs::joined;

const ROWS: usize = 6;
const COLUMNS: usize = 4;
const GROUPS: [&str; ROWS] = ["a", "a", "b", "a", "b", "c"];

struct Table {
    rows: [[f64; COLUMNS]; ROWS],
    costs: [f64; ROWS],
}

pub fn select(rng: &mut ChaCha8Rng) -> Case {
    let amount = amounts(rng);
    let mut entry = || if rng.random_bool(0.4) { 0.0 } else { amount(rng) };
    let rows = std::array::from_fn(|_| std::array::from_fn(|_| entry()));
    let table = Table { rows, costs: std::array::from_fn(|_| f64::from(rng.random_range(0..40)) / 10.0) };
    let metric = ["sqeuclidean", "euclidean", "cosine"].choose(rng).unwrap();
    let objectives = [
        format!("facility-location --metric {metric}"),
        format!("graph-cut --metric {metric} --redundancy {}", [0.5, 1.0, 3.0].choose(rng).unwrap()),
        format!("log-det --metric {metric}"),
        format!("saturated-coverage --metric {metric}"),
        format!("budget-additive --cap {}", amount(rng)),
        "features".into(),
        "coverage".into(),
    ];
    let objective = [&objectives[..2], &objectives].concat().choose(rng).unwrap().clone();
    let has_budget = rng.random_bool(0.4);
    let side = if has_budget { "--budget 5 --cost-column cost" } else { "--exclude cost" };
    let template = format!("select input --objective {objective} {side} {{}}");
    let variants = [
        "-k 2 --exclude group",
        "-k 3 --quota 1 --group-column group",
        "-k 3 --keep 0,1 --exclude group",
        "--quota 2 --keep 3 --group-column group",
        "--reach 2 --exclude group",
        "-k 2 --time-limit 0 --exclude group",
    ];
    let line =
        |row: usize| format!("{},{},{}\n", joined(table.rows[row], ","), table.costs[row], GROUPS[row]);
    Case {
        input: (0..ROWS).fold("w,x,y,z,cost,group\n".into(), |text, row| text + &line(row)),
        commands: commands(&template, &variants),
        judge: Box::new(move |report, in_full| table.judge(report, in_full)),
    }
}

impl Table {
    fn judge(&self, report: &Value, in_full: bool) -> Option<Vec<Truth>> {
        let (answer, keep) = (set_of(&report["selected"], ROWS)?, set_of(&report["keep"], ROWS)?);
        let (objective, reach) = (self.objective(report)?, report["reach"].as_f64());
        let is_cost = report["objective"].as_str().is_none_or(|name| name == "facility-location");
        let [k, quota, budget] = ["k", "quota", "budget"].map(|name| report[name].as_f64());
        let mut truths =
            Truth::of_sets(answer, ROWS * usize::from(in_full), !is_cost && reach.is_none(), |set| {
                let count = f64::from(set.count_ones());
                let in_group = |group| members(set).filter(|&row| GROUPS[row] == group).count() as f64;
                let spent: f64 = members(set).map(|row| self.costs[row]).sum();
                let is_feasible = set & keep == keep
                    && (set != 0 || !is_cost)
                    && k.is_none_or(|k| count == k)
                    && quota.is_none_or(|quota| GROUPS.into_iter().all(|group| in_group(group) <= quota))
                    && budget.is_none_or(|budget| spent <= budget * (1.0 + 1e-9));
                let value = is_feasible.then(|| objective(set))?;
                let Some(reach) = reach else { return Some(value) };
                (if is_cost { value - reach } else { reach - value } <= 1e-12 * reach.abs()).then_some(count)
            })?;
        if report["objective"] == "graph-cut" || report["metric"] == "cosine" {
            truths[0].size += 1.0;
        }
        Some(truths)
    }

    fn distance(&self, i: usize, j: usize, metric: &str) -> f64 {
        let sum = |term: fn(f64, f64) -> f64| -> f64 {
            (0..COLUMNS).map(|c| term(self.rows[i][c], self.rows[j][c])).sum()
        };
        match (metric, sum(|x, _| x * x), sum(|_, y| y * y)) {
            ("cosine", 0.0, 0.0) => 0.0,
            ("cosine", 0.0, _) | ("cosine", _, 0.0) => 1.0,
            ("cosine", x, y) => 1.0 - sum(|x, y| x * y) / (x * y).sqrt(),
            ("euclidean", ..) => sum(|x, y| (x - y).powi(2)).sqrt(),
            _ => sum(|x, y| (x - y).powi(2)),
        }
    }

    fn objective(&self, report: &Value) -> Option<impl Fn(u32) -> f64> {
        let (name, metric) =
            (report["objective"].as_str(), report["metric"].as_str().unwrap_or("sqeuclidean"));
        let pairs = |f: &dyn Fn(usize, usize) -> f64| -> [[f64; ROWS]; ROWS] {
            std::array::from_fn(|i| std::array::from_fn(|j| f(i, j)))
        };
        let d = pairs(&|i, j| self.distance(i, j, metric));
        let spread =
            pairs(&|i, j| self.distance(i, j, "sqeuclidean")).as_flattened().iter().sum::<f64>().sqrt()
                / ROWS as f64;
        let sigma = report["bandwidth"].as_f64().unwrap_or(spread);
        let s = pairs(&|i, j| match metric {
            "cosine" => 1.0 - d[i][j] / 2.0,
            "euclidean" => (-d[i][j] / sigma).exp(),
            _ => (-d[i][j] / sigma / sigma).exp(),
        });
        let (cap, redundancy) = (report["cap"].as_f64(), report["redundancy"].as_f64().unwrap_or(0.5));
        let share =
            report["saturation"].as_f64().unwrap_or(report["k"].as_f64().map_or(0.1, |k| k / ROWS as f64));
        (name != Some("budget-additive") || cap.is_some()).then_some(move |set: u32| {
            let totals =
                (0..COLUMNS).map(|column| members(set).map(|row| self.rows[row][column]).sum::<f64>());
            let to_picks = |i: usize| members(set).map(|j| s[i][j]).sum::<f64>();
            match name {
                Some("coverage") => totals.filter(|&total| total > 0.0).count() as f64,
                Some("features") => totals.map(f64::sqrt).sum(),
                Some("budget-additive") => totals.map(|total| total.min(cap.unwrap())).sum(),
                Some("saturated-coverage") => {
                    (0..ROWS).map(|i| to_picks(i).min(share * s[i].iter().sum::<f64>())).sum()
                }
                Some("graph-cut") => {
                    (0..ROWS).map(to_picks).sum::<f64>()
                        - redundancy * members(set).map(to_picks).sum::<f64>()
                }
                Some("log-det") => eigenvalues(set, |i, j| s[i][j]).into_iter().map(f64::ln_1p).sum(),
                _ => (0..ROWS).map(|i| members(set).map(|j| d[i][j]).fold(f64::MAX, f64::min)).sum(),
            }
        })
    }
}

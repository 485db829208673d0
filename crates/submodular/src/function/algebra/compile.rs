//! From a description to a function: names become numbers, and each fault gets its path in the file.

use std::sync::Arc;

use foldhash::HashMap;
use lp_core::{Dense, Matrix, Sparse, excerpt};

use super::description::{Edges, FIRST_NAMED, Name, PerItem, Rows, Term};
use super::items::{Items, unknown};
use super::tree::{AnyOracle, Columns, Formula, Node, Worth};
use crate::error::ensure;
use crate::function::builtin::{FacilityLocation, Features, LogDet};
use crate::function::diminishing_returns::LARGEST_EXHAUSTIVE;
use crate::function::{FromFn, Metric, Similarity};
use crate::{Error, Result};

/// Functions within functions. No model needs more, and reading them recurses.
const MAX_DEPTH: usize = 32;
/// Each function keeps some 20 bytes for every item, so the product of their numbers has a limit.
const MAX_TOTAL_ITEMS: usize = 1 << 26;
/// The limit on a number in a description. Times the nested factors, it can be summed and squared without overflow.
pub const LARGEST_VALUE: f64 = 1e60;
const LARGEST_FACTOR: f64 = 1e30;

pub(super) struct Compiler<'a> {
    items: &'a Items,
    /// The keys and places that lead to the part at hand. A fault leaves them where it was found.
    path: Vec<String>,
    functions: usize,
    /// The path of the first table that is not submodular.
    pub bad_table: Option<String>,
}

impl<'a> Compiler<'a> {
    pub fn new(items: &'a Items) -> Self {
        Self { items, path: vec!["function".into()], functions: 0, bad_table: None }
    }

    pub fn compile(&mut self, term: Term<'_>) -> Result<Node> {
        self.node(term, 1, 1.0).map_err(|fault| super::at(&self.path.concat())(fault))
    }

    /// `factor` is the product of the factors around the term that are above 1.
    fn node(&mut self, term: Term<'_>, depth: usize, factor: f64) -> Result<Node> {
        self.functions += 1;
        ensure!(depth <= MAX_DEPTH, Invalid, "{}", too_deep());
        ensure!(
            self.functions.saturating_mul(self.items.count()) <= MAX_TOTAL_ITEMS,
            Invalid,
            "the number of functions times the number of items may be {MAX_TOTAL_ITEMS} at most"
        );
        let outer = self.path.len();
        self.path.push(format!(".{}", key(&term)));
        let is_union = matches!(term, Term::Union { .. });
        let node = match term {
            Term::Sum(terms) => self.sum(terms, depth, factor)?,
            Term::Scale { by, of } => {
                let factor = factor * by.max(1.0);
                ensure!(
                    by >= 0.0,
                    Invalid,
                    "a negative factor such as {by} does not keep a function submodular"
                );
                ensure!(factor <= LARGEST_FACTOR, Invalid, "nested factors may multiply to 1e30 at most");
                self.path.push(".of".into());
                Node::Sum(vec![(by, self.node(*of, depth + 1, factor)?)])
            }
            Term::Union { with, of } | Term::Intersection { with, of } => {
                let with = self.items.find_all(with)?;
                self.path.push(".of".into());
                Node::Pinned { inner: Box::new(self.node(*of, depth + 1, factor)?), with, is_union }
            }
            Term::Complement(of) => Node::Complement(Box::new(self.node(*of, depth + 1, factor)?)),
            leaf => self.leaf(leaf)?,
        };
        self.path.truncate(outer);
        Ok(node)
    }

    fn sum(&mut self, terms: Vec<Term<'_>>, depth: usize, factor: f64) -> Result<Node> {
        ensure!(!terms.is_empty(), Invalid, "a sum needs at least one term");
        let mut nodes = Vec::new();
        for (place, term) in terms.into_iter().enumerate() {
            self.path.push(format!("[{place}]"));
            nodes.push((1.0, self.node(term, depth + 1, factor)?));
            self.path.pop();
        }
        Ok(Node::Sum(nodes))
    }

    fn leaf(&mut self, term: Term<'_>) -> Result<Node> {
        let items = self.items.count();
        Ok(match term {
            Term::Modular { weights, constant } => {
                let weights = self.items.spread(weights)?;
                check_numbers(weights.iter().chain([&constant]))?;
                Node::Modular { weights, constant }
            }
            Term::Cut { edges } => self.cut("edges", edges, false)?,
            Term::DirectedCut { arcs } => self.cut("arcs", arcs, true)?,
            Term::Coverage { sets, weights } => self.coverage(sets, weights)?,
            Term::BudgetAdditive { values, cap } => {
                let values = self.items.spread(values)?;
                check_numbers(&values)?;
                let column = Dense::from_fn(items, 1, |item, _| values[item]);
                let formula = Formula::columns(&column, Worth::Capped, |_| cap);
                Node::other(Features::budget_additive(column.into(), cap)?.oracle(), 1, formula)
            }
            Term::Features { rows } => {
                let rows = self.matrix(rows)?;
                let (cost, formula) =
                    (4 * rows.columns(), Formula::columns(&rows, Worth::Root, |_| f64::MAX));
                Node::other(Features::square_root(rows.into())?.oracle(), cost, formula)
            }
            Term::FacilityLocation { similarities } => {
                let rows = self.matrix(similarities)?;
                let (cost, formula) =
                    (4 * rows.columns(), Formula::columns(&rows, Worth::Highest, |_| f64::MAX));
                Node::other(FacilityLocation::new(&rows.into())?, cost, formula)
            }
            Term::SaturatedCoverage { similarities, saturation } => {
                let (similarity, matrix) = self.similarity(similarities)?;
                let cap = |column| saturation * matrix.row(column).iter().sum::<f64>();
                let formula = Formula::columns(&matrix, Worth::Capped, cap);
                Node::other(Features::saturated_coverage(&similarity, saturation)?.oracle(), items, formula)
            }
            Term::GraphCut { similarities, redundancy } => {
                graph_cut(&self.similarity(similarities)?.1, redundancy)?
            }
            Term::LogDet { similarities } => {
                let (similarity, matrix) = self.similarity(similarities)?;
                ensure!(
                    is_semidefinite(matrix.clone()),
                    Invalid,
                    "the similarities must be positive semidefinite"
                );
                Node::other(
                    LogDet::new(similarity),
                    items * items * (1 + items / 32),
                    Formula::LogDet(matrix),
                )
            }
            Term::Table(rows) => self.table(rows)?,
            _ => unreachable!("wrappers are no leaves"),
        })
    }

    fn cut(&mut self, field: &str, Edges { mut coded, names }: Edges<'_>, is_directed: bool) -> Result<Node> {
        let named: Vec<Option<u32>> = names.iter().map(|name| self.items.number(name)).collect();
        let plain = |code: u32| Name::Number(code.into());
        let item = |code: u32| match code.checked_sub(FIRST_NAMED) {
            Some(place) => named[place as usize].ok_or_else(|| unknown(&names[place as usize])),
            None => self.items.number(&plain(code)).ok_or_else(|| unknown(&plain(code))),
        };
        let decode = |(u, v, weight): (u32, u32, f64)| {
            ensure!(
                (0.0..=LARGEST_VALUE).contains(&weight),
                Invalid,
                "the weight must be from 0 to 1e60, not {weight:?}; `nearopt cut` takes negative ones"
            );
            Ok((item(u)?, item(v)?, weight))
        };
        for (place, edge) in coded.iter_mut().enumerate() {
            *edge = decode(*edge).inspect_err(|_| self.path.push(format!(".{field}[{place}]")))?;
        }
        Ok(Node::Cut { edges: coded, is_directed })
    }

    fn coverage(&self, sets: PerItem<'_, Vec<Name<'_>>>, weights: Option<PerItem<'_, f64>>) -> Result<Node> {
        let (mut columns, mut entries) = (HashMap::<String, u32>::default(), Vec::new());
        for (item, elements) in (0..).zip(self.items.spread(sets)?) {
            for element in elements {
                let next = columns.len() as u32;
                entries.push((item, *columns.entry(element.text().into_owned()).or_insert(next), 1.0));
            }
        }
        let mut worth = vec![1.0; columns.len()];
        let PerItem::Named(weights) = weights.unwrap_or(PerItem::Named(Vec::new())) else {
            return Err(Error::Invalid("the weights must be an object, by the elements' names".into()));
        };
        for (element, weight) in weights {
            let name = element.text();
            let fault = || Error::Invalid(format!("{} is in no set, or has two weights", excerpt(&*name)));
            worth[columns.remove(&*name).ok_or_else(fault)? as usize] = weight;
        }
        check_numbers(&worth)?;
        let matrix = Sparse::from_entries(self.items.count(), worth.len(), &entries)
            .map_err(|error| Error::Invalid(error.to_string()))?;
        let mut rows = vec![Vec::new(); self.items.count()];
        entries.sort_unstable_by_key(|entry| (entry.0, entry.1));
        entries.dedup();
        for (item, column, _) in entries {
            rows[item as usize].push((column as usize, worth[column as usize]));
        }
        let columns = Columns { rows, caps: worth.clone(), worth: Worth::Highest };
        Ok(Node::Coverage(Features::weighted_coverage(matrix.into(), worth)?, columns))
    }

    fn matrix(&self, rows: Rows<'_>) -> Result<Dense<'static, f64>> {
        let rows = self.items.spread(rows)?;
        let width = rows.iter().map(Vec::len).max().unwrap_or(0);
        for (item, length) in rows.iter().map(Vec::len).enumerate() {
            let name = || excerpt(self.items.name(item));
            ensure!(
                length == width,
                Invalid,
                "the row of {} has {length} numbers, and another has {width}",
                name()
            );
        }
        check_numbers(rows.iter().flatten())?;
        Ok(Dense::from_fn(rows.len(), width, |row, column| rows[row][column]))
    }

    /// Mirrored entries may differ by rounding, and are averaged: otherwise a value would depend on the order.
    fn similarity(&self, rows: Rows<'_>) -> Result<(Similarity<'static>, Dense<'static, f64>)> {
        let of = |matrix: &Dense<'static, f64>| {
            Similarity::new(Matrix::from(matrix.clone()), Metric::Precomputed, None)
        };
        let given = self.matrix(rows)?;
        of(&given)?;
        let mean =
            Dense::from_fn(given.rows(), given.rows(), |i, j| given.row(i)[j].midpoint(given.row(j)[i]));
        Ok((of(&mean)?, mean))
    }

    /// A value for every subset of the items that the table names.
    fn table(&mut self, rows: Vec<(Vec<Name<'_>>, f64)>) -> Result<Node> {
        let (mut named, mut values) = (Vec::new(), HashMap::default());
        for (set, value) in rows {
            let mut bits = 0_usize;
            for item in self.items.find_all(set)? {
                let bit = named.iter().position(|&other| other == item).unwrap_or(named.len());
                ensure!(
                    bit < LARGEST_EXHAUSTIVE,
                    Invalid,
                    "a table may name {LARGEST_EXHAUSTIVE} items at most"
                );
                named.extend((bit == named.len()).then_some(item));
                bits |= 1 << bit;
            }
            ensure!(
                values.insert(bits, value).is_none(),
                Invalid,
                "{} has two values",
                self.spell(&named, bits)
            );
        }
        let value = |bits| {
            let fault = || Error::Invalid(format!("{} has no value", self.spell(&named, bits)));
            values.get(&bits).copied().ok_or_else(fault)
        };
        let values: Arc<[f64]> = (0..1 << named.len()).map(value).collect::<Result<_>>()?;
        check_numbers(values.iter())?;
        if !is_submodular(&values, named.len()) {
            self.bad_table.get_or_insert(self.path.concat());
        }
        let (items, formula) =
            (self.items.count(), Formula::Table { named: named.clone(), values: values.clone() });
        let make = move || -> AnyOracle {
            let (named, values) = (named.clone(), values.clone());
            let bit =
                move |item: &usize| named.iter().position(|other| other == item).map_or(0, |bit| 1 << bit);
            Box::new(FromFn::new(items, move |set: &[usize]| values[set.iter().map(&bit).sum::<usize>()]))
        };
        Ok(Node::Other { make: Arc::new(make), cost: 4 * items, formula })
    }

    fn spell(&self, named: &[usize], bits: usize) -> String {
        let members = named.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
        format!("the set {:?}", members.map(|(_, &item)| self.items.name(item)).collect::<Vec<_>>())
    }
}

/// Similarity to all less λ times similarity within S is (1 − λ) times the degrees plus λ times the cut, and in
/// that form it gets maximum flow and the semidefinite bound.
fn graph_cut(similarities: &Dense<'_, f64>, redundancy: f64) -> Result<Node> {
    ensure!(
        (0.0..=1e6).contains(&redundancy),
        Invalid,
        "the redundancy must be from 0 to 1e6, not {redundancy}"
    );
    let weights = similarities.iter_rows().map(|row| (1.0 - redundancy) * row.iter().sum::<f64>()).collect();
    let mut edges = Vec::new();
    for (u, row) in (0..).zip(similarities.iter_rows()) {
        let later = (0..).zip(row).skip(u as usize + 1).filter(|&(_, &similarity)| similarity > 0.0);
        edges.extend(later.map(|(v, similarity)| (u, v, redundancy * similarity)));
    }
    let terms = [Node::Modular { weights, constant: 0.0 }, Node::Cut { edges, is_directed: false }];
    Ok(Node::Sum(terms.map(|term| (1.0, term)).into()))
}

/// The error for a description that is nested too deeply, which a parser may meet first.
pub fn too_deep() -> Error {
    Error::Invalid(format!("functions may be nested {MAX_DEPTH} deep at most"))
}

fn check_numbers<'n>(numbers: impl IntoIterator<Item = &'n f64>) -> Result<()> {
    let large = numbers.into_iter().find(|number| number.abs() > LARGEST_VALUE);
    large.map_or(Ok(()), |number| Err(Error::Invalid(format!("{number:e} is beyond the limit of 1e60"))))
}

/// Up to the rounding of values that were written with nine digits. A huge value excuses only its own rounding.
fn is_submodular(values: &[f64], items: usize) -> bool {
    let largest = |values: &[f64]| values.iter().fold(0.0, |most, value| value.abs().max(most));
    let slack = (1e-9 * largest(values)).min(1e-6);
    let diminishes = |set: usize, a: usize, b: usize| {
        let corners @ [neither, one, other, both] = [0, a, b, a | b].map(|added| values[set | added]);
        let size = largest(&corners);
        (both - other) - (one - neither) <= slack.min(1e-6 * size) + 8.0 * f64::EPSILON * size
    };
    let mut pairs = (0..items).flat_map(|a| (0..a).map(move |b| (1 << a, 1 << b)));
    pairs.all(|(a, b)| (0..values.len()).all(|set| set & (a | b) != 0 || diminishes(set, a, b)))
}

/// Up to the rounding of entries that were written with a few digits.
fn is_semidefinite(mut matrix: Dense<'static, f64>) -> bool {
    const SLACK: f64 = 1e-6;
    (0..matrix.rows()).for_each(|row| matrix.row_mut(row)[row] += SLACK);
    lp_core::linalg::spectral::factorises(matrix)
}

fn key(term: &Term<'_>) -> &'static str {
    match term {
        Term::Modular { .. } => "modular",
        Term::Cut { .. } => "cut",
        Term::DirectedCut { .. } => "directed-cut",
        Term::Coverage { .. } => "coverage",
        Term::BudgetAdditive { .. } => "budget-additive",
        Term::Features { .. } => "features",
        Term::FacilityLocation { .. } => "facility-location",
        Term::SaturatedCoverage { .. } => "saturated-coverage",
        Term::GraphCut { .. } => "graph-cut",
        Term::LogDet { .. } => "log-det",
        Term::Table(_) => "table",
        Term::Sum(_) => "sum",
        Term::Scale { .. } => "scale",
        Term::Union { .. } => "union",
        Term::Intersection { .. } => "intersection",
        Term::Complement(_) => "complement",
    }
}

#[test]
fn a_large_value_in_a_table_excuses_no_rise_among_small_ones() {
    let table = |both: f64| [0.0, -1e4].map(|third| [0.0, -1e-7, -1e-7, both].map(|value| value + third));
    assert!(is_submodular(table(-2e-7).as_flattened(), 3));
    assert!(!is_submodular(table(5e-7).as_flattened(), 3));
}

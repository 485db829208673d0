//! A compiled function, which gives the two forms that the solvers take.

use std::sync::Arc;

use lp_core::Dense;

use crate::Result;
use crate::function::builtin::{Cut, Features, Modular};
use crate::function::wrappers::{Complement, Pinned, Sum};
use crate::function::{Edge, FromFn, Network, Oracle, Subset};

pub(crate) type AnyOracle = Box<dyn Oracle>;

/// A sum over columns of what each is worth, given the entries that the items of S have in it.
pub struct Columns {
    /// For each item, its columns in increasing order, with its entries.
    pub rows: Vec<Vec<(usize, f64)>>,
    /// The most that each column can be worth.
    pub caps: Vec<f64>,
    pub worth: Worth,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Worth {
    /// The highest entry.
    Highest,
    /// The square root of their total.
    Root,
    /// Their total, up to the cap.
    Capped,
}

/// The definition of a function, which is all that a checker reads of it.
pub enum Formula {
    Columns(Columns),
    LogDet(Dense<'static, f64>),
    /// The value of each subset of the named items, of which the first is the lowest bit.
    Table {
        named: Vec<usize>,
        values: Arc<[f64]>,
    },
    /// A caller's own, which is never within another.
    Unknown,
}

impl Formula {
    pub(super) fn columns(matrix: &Dense<'_, f64>, worth: Worth, cap: impl Fn(usize) -> f64) -> Self {
        let row = |row: &[f64]| row.iter().copied().enumerate().filter(|entry| entry.1 != 0.0).collect();
        let (rows, caps) =
            ((0..matrix.rows()).map(|item| row(matrix.row(item))), (0..matrix.columns()).map(cap));
        Self::Columns(Columns { rows: rows.collect(), caps: caps.collect(), worth })
    }
}

pub enum Node {
    Modular {
        weights: Vec<f64>,
        constant: f64,
    },
    Cut {
        edges: Vec<Edge>,
        is_directed: bool,
    },
    Coverage(Features<'static>, Columns),
    /// Any other function: what makes its oracles, and the arithmetic in one call of them.
    Other {
        make: Arc<dyn Fn() -> AnyOracle + Send + Sync>,
        cost: usize,
        formula: Formula,
    },
    Sum(Vec<(f64, Node)>),
    /// f(S ∪ A) or f(S ∩ A).
    Pinned {
        inner: Box<Node>,
        with: Vec<usize>,
        is_union: bool,
    },
    Complement(Box<Node>),
}

impl Node {
    pub fn other(oracle: impl Oracle + Clone + Send + Sync + 'static, cost: usize, formula: Formula) -> Self {
        Self::Other { make: Arc::new(move || Box::new(oracle.clone())), cost, formula }
    }

    pub fn oracle(&self, items: usize) -> Result<AnyOracle> {
        Ok(match self {
            Self::Modular { weights, constant: 0.0 } => Box::new(Modular::new(weights.clone())?),
            &Self::Modular { ref weights, constant } => {
                let terms: Vec<(f64, AnyOracle)> = vec![
                    (1.0, Box::new(Modular::new(weights.clone())?)),
                    (1.0, Box::new(FromFn::monotone(items, move |_: &[usize]| constant))),
                ];
                Box::new(Sum::new(terms)?)
            }
            Self::Cut { edges, is_directed } => {
                let edges = edges.iter().map(|&(u, v, weight)| (u as usize, v as usize, weight));
                let build = if *is_directed { Cut::directed } else { Cut::undirected };
                Box::new(build(items, &edges.collect::<Vec<_>>())?)
            }
            Self::Coverage(coverage, _) => Box::new(coverage.oracle()),
            Self::Other { make, .. } => make(),
            Self::Sum(terms) => {
                let terms = terms.iter().map(|(weight, term)| Ok((*weight, term.oracle(items)?)));
                Box::new(Sum::new(terms.collect::<Result<_>>()?)?)
            }
            Self::Pinned { inner, with, is_union: true } => {
                Box::new(Pinned::union(inner.oracle(items)?, with)?)
            }
            Self::Pinned { inner, with, .. } => Box::new(Pinned::intersection(inner.oracle(items)?, with)?),
            Self::Complement(inner) => Box::new(Complement::new(inner.oracle(items)?)),
        })
    }

    pub fn network(&self, items: usize) -> Result<Option<Network<'_>>> {
        let inner = match self {
            Self::Modular { weights, constant } => {
                return Network::modular(weights.clone(), *constant).map(Some);
            }
            Self::Cut { edges, is_directed } => return Network::cut(items, edges, *is_directed).map(Some),
            Self::Coverage(coverage, _) => return Network::coverage(coverage).map(Some),
            Self::Other { .. } => return Ok(None),
            Self::Sum(terms) => return summed_network(terms, items),
            Self::Pinned { inner, .. } | Self::Complement(inner) => inner,
        };
        let Some(mut network) = inner.network(items)? else { return Ok(None) };
        match self {
            Self::Pinned { with, is_union: true, .. } => network.pin(&Subset::of(items, with)?, true),
            Self::Pinned { with, .. } => {
                network.pin(&Subset::of(items, &Subset::of(items, with)?.others())?, false)
            }
            _ => network.complement(),
        }
        Ok(Some(network))
    }

    pub fn cost(&self, items: usize) -> usize {
        /// What it takes to reach any one function.
        const CALL: usize = 10;
        CALL + match self {
            Self::Modular { .. } => 0,
            Self::Cut { edges, .. } => 4 * edges.len() / items.max(1),
            Self::Coverage(_, columns) => 2 * columns.rows.iter().map(Vec::len).sum::<usize>() / items.max(1),
            Self::Other { cost, .. } => *cost,
            Self::Sum(terms) => terms.iter().map(|(_, term)| term.cost(items)).sum(),
            Self::Pinned { inner, .. } | Self::Complement(inner) => inner.cost(items),
        }
    }
}

fn summed_network(terms: &[(f64, Node)], items: usize) -> Result<Option<Network<'_>>> {
    let mut sum: Option<Network> = None;
    for (weight, term) in terms {
        let Some(mut network) = term.network(items)? else { return Ok(None) };
        if *weight != 1.0 {
            network.scale(*weight)?;
        }
        match &mut sum {
            Some(sum) => sum.add(network)?,
            None => sum = Some(network),
        }
    }
    Ok(sum)
}

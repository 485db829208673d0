//! The test that Diag(d) + J is positive semidefinite: Cholesky's factorisation, with a margin for its rounding.

use std::sync::Arc;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::perm::PermRef;
use faer::sparse::linalg::amd;
use faer::sparse::linalg::cholesky::{SymbolicCholesky, SymmetricOrdering, factorize_symbolic_cholesky};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMat};
use faer::{Mat, Par, Side};
use lp_core::Sparse;
use lp_core::rounding::{gamma, mul_up};

/// The most vertices of a dense factorisation: 390 MB and a few seconds. Reports rely on these limits, so they may
/// rise and must not fall.
pub(in crate::cut) const LARGEST_DENSE: usize = 7000;
/// The most entries in a sparse factor: as many as in that dense one.
const MAX_FILL: f64 = (LARGEST_DENSE * LARGEST_DENSE / 2) as f64;
/// The most links of a graph that is ordered for a sparse factorisation.
const MAX_LINKS: usize = 2_000_000;
/// With one entry in this many filled, the factor is as good as full.
const DENSE_SHARE: usize = 25;

/// If the factorisation ends, sᵀ(Diag(d) + J)s ≥ −margin·Σd for every s of ±1 entries.
///
/// The computed factor is exact for a matrix whose entries differ by at most γ·√(dᵤ·dᵥ) (Demmel, 1989), and
/// (Σ√d)² ≤ n·Σd. The factor two is to spare.
pub(in crate::cut) fn margin(vertices: usize) -> f64 {
    mul_up(2.0 * vertices as f64, gamma(vertices + 8))
}

/// Twice the number of edges.
fn links(graph: &Sparse<'_>) -> usize {
    2 * (0..graph.rows())
        .map(|row| graph.row(row).0.partition_point(|&other| (other as usize) < row))
        .sum::<usize>()
}

pub(in crate::cut) fn is_dense(graph: &Sparse<'_>) -> bool {
    graph.rows() <= LARGEST_DENSE && links(graph) * DENSE_SHARE >= graph.rows().pow(2)
}

type Analysis = (SymbolicSparseColMat<u32>, SymbolicCholesky<u32>);

/// How to factorise matrices with the pattern of one graph, of which the lower triangle is read.
pub(in crate::cut) struct Plan {
    /// The upper triangle's pattern and its analysis, unless the factorisation is dense.
    sparse: Option<Arc<Analysis>>,
    /// The multiplications that it takes.
    pub products: f64,
    /// The entries of the factor.
    pub entries: f64,
}

impl Plan {
    /// `None` if the factor would be too large.
    pub fn new(graph: &Sparse<'_>) -> Option<Self> {
        let size = graph.rows();
        if is_dense(graph) {
            let size = size as f64;
            return Some(Self { sparse: None, products: size.powi(3) / 6.0, entries: size * size / 2.0 });
        }
        if links(graph) > MAX_LINKS {
            return None;
        }
        let (mut starts, mut rows) = (vec![0], Vec::new());
        for vertex in 0..size {
            rows.extend(upper_column(graph, vertex).map(|(row, _)| row));
            starts.push(rows.len() as u32);
        }
        let mut scratch = MemBuffer::new(amd::order_scratch::<u32>(size, rows.len()));
        let pattern = SymbolicSparseColMat::new_checked(size, size, starts, None, rows);
        let (mut forward, mut inverse) = (vec![0; size], vec![0; size]);
        let stack = MemStack::new(&mut scratch);
        let cost =
            amd::order(&mut forward, &mut inverse, pattern.as_ref(), Default::default(), stack).ok()?;
        if cost.n_div > MAX_FILL {
            return None;
        }
        let order = SymmetricOrdering::Custom(PermRef::new_checked(&forward, &inverse, size));
        let analysis =
            factorize_symbolic_cholesky(pattern.as_ref(), Side::Upper, order, Default::default()).ok()?;
        Some(Self {
            sparse: Some(Arc::new((pattern, analysis))),
            products: cost.n_mult_subs_ldl,
            entries: cost.n_div,
        })
    }

    /// The test whether Diag(d) + J factorises, without the vertices whose d is zero. It has its own copy of the
    /// matrix, so that any thread can run it.
    pub fn test(&self, graph: &Sparse<'_>, diagonal: &[f64]) -> Box<dyn FnOnce() -> bool + Send> {
        let column = |vertex: usize| {
            upper_column(graph, vertex).map(move |(row, weight)| {
                let is_left_out = diagonal[vertex] == 0.0 || diagonal[row as usize] == 0.0;
                let entry = weight.unwrap_or(diagonal[vertex]);
                (row as usize, if is_left_out { f64::from(weight.is_none()) } else { entry })
            })
        };
        let size = graph.rows();
        let Some(analysis) = self.sparse.clone() else {
            let mut matrix = Mat::zeros(size, size);
            for vertex in 0..size {
                column(vertex).for_each(|(other, entry)| matrix[(vertex, other)] = entry);
            }
            return Box::new(move || dense_factorises(matrix));
        };
        let values: Vec<f64> = (0..size).flat_map(column).map(|(_, entry)| entry).collect();
        Box::new(move || sparse_factorises(&analysis, &values))
    }
}

fn dense_factorises(mut lower: Mat<f64>) -> bool {
    let mut scratch =
        MemBuffer::new(cholesky_in_place_scratch::<f64>(lower.nrows(), Par::Seq, Default::default()));
    let (unregularised, parameters) = Default::default();
    cholesky_in_place(lower.as_mut(), unregularised, Par::Seq, MemStack::new(&mut scratch), parameters)
        .is_ok()
        && (0..lower.nrows()).all(|vertex| lower[(vertex, vertex)].is_finite())
}

fn sparse_factorises((pattern, analysis): &Analysis, values: &[f64]) -> bool {
    let mut scratch =
        MemBuffer::new(analysis.factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default()));
    let mut factor = vec![0.0; analysis.len_val()];
    let (matrix, stack) = (SparseColMatRef::new(pattern.as_ref(), values), MemStack::new(&mut scratch));
    let (unregularised, parameters) = Default::default();
    let outcome = analysis.factorize_numeric_llt(
        &mut factor,
        matrix,
        Side::Upper,
        unregularised,
        Par::Seq,
        stack,
        parameters,
    );
    outcome.is_ok() && factor.iter().all(|entry| entry.is_finite())
}

/// The rows of a column down to the diagonal, each with its weight; the diagonal has none.
fn upper_column(graph: &Sparse<'_>, vertex: usize) -> impl Iterator<Item = (u32, Option<f64>)> {
    let (neighbours, weights) = graph.row(vertex);
    let above = neighbours.iter().zip(weights).take_while(move |&(&row, _)| (row as usize) < vertex);
    above.map(|(&row, &weight)| (row, Some(weight))).chain([(vertex as u32, None)])
}

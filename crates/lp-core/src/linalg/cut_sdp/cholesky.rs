//! The test that Diag(d) + J is positive semidefinite: Cholesky's factorisation, with a margin for its rounding.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::perm::PermRef;
use faer::sparse::linalg::amd;
use faer::sparse::linalg::cholesky::{SymbolicCholesky, SymmetricOrdering, factorize_symbolic_cholesky};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMat};
use faer::{Par, Side};

use crate::linalg::spectral;
use crate::rounding::{gamma, mul_up};
use crate::{Control, Dense, Sparse};

/// The most vertices of a dense factorisation: 390 MB and a few seconds. Reports rely on these limits, so they may
/// rise and must not fall.
pub(super) const LARGEST_DENSE: usize = 7000;
/// The most entries in a sparse factor: as many as in that dense one.
const MAX_FILL: f64 = (LARGEST_DENSE * LARGEST_DENSE / 2) as f64;
/// The most links of a graph that is ordered for a sparse factorisation.
const MAX_LINKS: usize = 2_000_000;
/// With one entry in this many filled, the factor is as good as full.
const DENSE_SHARE: usize = 25;

/// A factorisation cannot be interrupted, so it starts only if it would end in time on a slow core.
const SECONDS_PER_PRODUCT: f64 = 8e-11;
const SECONDS_PER_ENTRY: f64 = 1e-8;
const SECONDS_PER_ORDERED_LINK: f64 = 6e-7;

/// A factorisation that may take longer than this gets a thread of its own, which a cancelled run leaves behind.
const LONGEST_AWAITED: Duration = Duration::from_millis(100);
const POLL: Duration = Duration::from_millis(10);

/// If the factorisation ends, sᵀ(Diag(d) + J)s ≥ −margin·Σd for every s of ±1 entries.
///
/// The computed factor is exact for a matrix whose entries differ by at most γ·√(dᵤ·dᵥ) (Demmel, 1989), and
/// (Σ√d)² ≤ n·Σd. The factor two is to spare.
pub(super) fn margin(vertices: usize) -> f64 {
    mul_up(2.0 * vertices as f64, gamma(vertices + 8))
}

/// The longest that [`Plan::new`] should take.
pub(super) fn ordering_time(graph: &Sparse<'_>) -> Duration {
    let links = if is_dense(graph) { 0 } else { graph.indices().len() };
    Duration::from_secs_f64(SECONDS_PER_ORDERED_LINK * links as f64)
}

fn is_dense(graph: &Sparse<'_>) -> bool {
    graph.rows() <= LARGEST_DENSE && graph.indices().len() * DENSE_SHARE >= graph.rows().pow(2)
}

type Analysis = (SymbolicSparseColMat<u32>, SymbolicCholesky<u32>);

/// How to factorise matrices with the pattern of one graph.
pub(super) struct Plan {
    /// The upper triangle's pattern and its analysis, unless the factorisation is dense.
    sparse: Option<Arc<Analysis>>,
    products: f64,
    entries: f64,
}

impl Plan {
    /// `None` if the factor would be too large.
    pub fn new(graph: &Sparse<'_>) -> Option<Self> {
        let size = graph.rows();
        if is_dense(graph) {
            let size = size as f64;
            return Some(Self { sparse: None, products: size.powi(3) / 6.0, entries: size * size / 2.0 });
        }
        if graph.indices().len() > MAX_LINKS {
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

    /// The longest that [`factorises`](Self::factorises) should take.
    pub fn time(&self) -> Duration {
        Duration::from_secs_f64(SECONDS_PER_PRODUCT * self.products + SECONDS_PER_ENTRY * self.entries)
    }

    /// Whether Diag(d) + J factorises, without the vertices whose d is zero.
    pub fn factorises(&self, graph: &Sparse<'_>, diagonal: &[f64]) -> bool {
        self.test(graph, diagonal)()
    }

    /// The same, or `None` as soon as the run is cancelled.
    pub fn factorises_unless_cancelled(
        &self,
        graph: &Sparse<'_>,
        diagonal: &[f64],
        control: &Control,
    ) -> Option<bool> {
        let test = self.test(graph, diagonal);
        if self.time() <= LONGEST_AWAITED {
            return Some(test());
        }
        let (sender, receiver) = mpsc::channel();
        std::thread::Builder::new().spawn(move || sender.send(test())).ok()?;
        loop {
            match receiver.recv_timeout(POLL) {
                Err(RecvTimeoutError::Timeout) if !control.is_cancelled() => {}
                outcome => return outcome.ok(),
            }
        }
    }

    /// The factorisation, with its own copy of the matrix.
    fn test(&self, graph: &Sparse<'_>, diagonal: &[f64]) -> Box<dyn FnOnce() -> bool + Send> {
        let column = |vertex: usize| {
            upper_column(graph, vertex).map(move |(row, weight)| {
                let is_left_out = diagonal[vertex] == 0.0 || diagonal[row as usize] == 0.0;
                let entry = weight.unwrap_or(diagonal[vertex]);
                (row as usize, if is_left_out { f64::from(weight.is_none()) } else { entry })
            })
        };
        let size = graph.rows();
        let Some(analysis) = self.sparse.clone() else {
            let mut matrix = Dense::zeros(size, size);
            for vertex in 0..size {
                for (row, entry) in column(vertex) {
                    (matrix.row_mut(row)[vertex], matrix.row_mut(vertex)[row]) = (entry, entry);
                }
            }
            return Box::new(move || spectral::factorises(matrix));
        };
        let values: Vec<f64> = (0..size).flat_map(column).map(|(_, entry)| entry).collect();
        Box::new(move || sparse_factorises(&analysis, &values))
    }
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

//! The minimum-norm point of the base polytope, by Wolfe's method (1976).

use lp_core::distance::dot;
use lp_core::{Control, Progress};

use super::corral::Corral;
use crate::function::Oracle;
use crate::function::extensions::prefix_values;
use crate::minimize::verify::orders::{Point, Vertex};
use crate::minimize::{Orders, Solution};

/// Numbers that the vertices may hold together, which with their orders and Q come to 400 MB. Past it the lightest
/// vertex is dropped, and convergence is slower.
const MAX_ENTRIES: usize = 1 << 24;
/// Entries of vertices that a run without a deadline may visit: about a minute.
const MAX_WORK: usize = 1 << 35;
/// What an item costs in one call of a typical oracle and its sort, in such entries.
const WORK_PER_GAIN: usize = 100;
/// The norm falls at every step in exact arithmetic. After this many steps with no new low, only rounding is left.
const MAX_STALLS: usize = 30;
/// Time that is kept back for writing down each item of each order.
const SECONDS_PER_ENTRY: f64 = 2e-8;

/// Minimises a submodular function exactly. The items that are negative in the base of least norm are a minimiser
/// (Fujishige, 1980); the method stops sooner, as soon as some prefix of an order meets the bound.
///
/// Each step takes one pass of the oracle and O(n) for each vertex in use. No polynomial bound on the steps is known;
/// a few times n is usual.
///
/// ```
/// use submodular::{Control, FromFn, minimize};
///
/// // Any two of the items earn more than they cost together, and one alone does not.
/// let mut cost = FromFn::new(3, |set: &[usize]| 3.0 * set.len().min(1) as f64 - 2.0 * set.len() as f64);
/// let solution = minimize::minimum_norm_point(&mut cost, &Control::new());
/// assert_eq!((solution.selected.len(), solution.value), (3, -3.0));
/// assert!(solution.certificate.certified_bound(&mut cost)?.value > -3.000001);
/// # Ok::<(), submodular::Error>(())
/// ```
pub fn minimum_norm_point(oracle: &mut impl Oracle, control: &Control) -> Solution<Orders> {
    let (items, empty_value) = (oracle.items(), oracle.evaluate(&[]));
    let mut best = (empty_value, Vec::new());
    let mut order: Vec<usize> = (0..items).collect();
    let mut wolfe = Wolfe::new(greedy_vertex(oracle, &order, &mut best), order.clone());
    let (mut work, mut least_norm, mut stalls) = (0, f64::INFINITY, 0);
    let certified = loop {
        let point = wolfe.point();
        let certified = point.bound(empty_value);
        let is_proved = |value: f64| value - certified.value <= 0.9 * certified.margin;
        control.report(Progress::stage("minimising").best(best.0, certified.value));
        let norm = dot(&point.coordinates, &point.coordinates);
        (least_norm, stalls) = if norm < least_norm { (norm, 0) } else { (least_norm, stalls + 1) };
        work += items * (wolfe.vertices.len() + WORK_PER_GAIN);
        let writing = SECONDS_PER_ENTRY * (items * wolfe.vertices.len()) as f64;
        let is_spent = control.remaining().map_or(work > MAX_WORK, |left| left.as_secs_f64() <= writing);
        if is_proved(best.0) || is_spent || stalls > MAX_STALLS || control.is_cancelled() {
            break certified;
        }
        order.sort_by(|&a, &b| point.coordinates[a].total_cmp(&point.coordinates[b]));
        let vertex = greedy_vertex(oracle, &order, &mut best);
        if is_proved(best.0) || !wolfe.step(vertex, order.clone()) {
            break certified;
        }
    };
    let mut selected = best.1;
    selected.sort_unstable();
    oracle.evaluate(&[]);
    let value = oracle.evaluate(&selected);
    let writing =
        std::time::Duration::from_secs_f64(SECONDS_PER_ENTRY * (items * wolfe.vertices.len()) as f64);
    super::solution(selected, value, certified, wolfe.certificate, &control.reserving(writing))
}

/// The vertex of an order. Its prefixes are the candidates for `best`, a value and its set.
fn greedy_vertex(oracle: &mut impl Oracle, order: &[usize], best: &mut (f64, Vec<usize>)) -> Vertex {
    let values = prefix_values(oracle, order);
    let lowest = (0..values.len()).min_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap_or(0);
    if values[lowest] < best.0 {
        *best = (values[lowest], order[..lowest].to_vec());
    }
    Vertex::along(order, &values)
}

struct Wolfe {
    corral: Corral,
    vertices: Vec<Vertex>,
    certificate: Orders,
    /// The first vertex's size. Columns are divided by it, so that their leading 1 neither swamps them nor is lost.
    unit: f64,
}

impl Wolfe {
    fn new(vertex: Vertex, order: Vec<usize>) -> Self {
        let unit = vertex.gains.iter().fold(f64::MIN_POSITIVE, |most, gain| gain.abs().max(most));
        let mut wolfe =
            Self { corral: Corral::default(), vertices: Vec::new(), certificate: Orders::default(), unit };
        wolfe.corral.push(wolfe.column(&vertex));
        wolfe.record(vertex, order, 1.0);
        wolfe
    }

    fn column(&self, vertex: &Vertex) -> Vec<f64> {
        [1.0].into_iter().chain(vertex.gains.iter().map(|gain| gain / self.unit)).collect()
    }

    fn record(&mut self, vertex: Vertex, order: Vec<usize>, weight: f64) {
        self.vertices.push(vertex);
        self.certificate.orders.push(order);
        self.certificate.weights.push(weight);
    }

    fn remove(&mut self, place: usize) {
        self.corral.remove(place);
        self.vertices.remove(place);
        self.certificate.orders.remove(place);
        self.certificate.weights.remove(place);
    }

    fn point(&self) -> Point {
        let mut point = Point::new(self.vertices[0].gains.len());
        self.vertices
            .iter()
            .zip(&self.certificate.weights)
            .for_each(|(vertex, &weight)| point.add(weight, vertex));
        point
    }

    /// Adds a vertex, and moves to the point of least norm in the hull. Returns false if the vertex adds nothing.
    fn step(&mut self, vertex: Vertex, order: Vec<usize>) -> bool {
        if !self.corral.push(self.column(&vertex)) {
            return false;
        }
        let is_full = self.vertices.len() >= (MAX_ENTRIES / order.len()).max(4);
        self.record(vertex, order, 0.0);
        if is_full {
            let weights = &self.certificate.weights;
            self.remove(
                (0..weights.len() - 1).min_by(|&a, &b| weights[a].total_cmp(&weights[b])).unwrap_or(0),
            );
        }
        loop {
            let (target, weights) = (self.corral.affine_minimum(), &mut self.certificate.weights);
            // On the way to the target, the first weight to reach zero takes its vertex out.
            let reach =
                |place: usize| weights[place] / (weights[place] - target[place]).max(f64::MIN_POSITIVE);
            let falling = (0..target.len()).filter(|&place| target[place] <= 0.0);
            let Some((share, place)) =
                falling.map(|place| (reach(place), place)).min_by(|a, b| a.0.total_cmp(&b.0))
            else {
                *weights = target;
                return true;
            };
            weights
                .iter_mut()
                .zip(target)
                .for_each(|(weight, aim)| *weight = (*weight + share * (aim - *weight)).max(0.0));
            self.remove(place);
        }
    }
}

//! The point of least norm in the hull of some vertices, as they come one by one (Wolfe, 1976).

use super::corral::Corral;
use super::real::Real;
use crate::minimize::Orders;

/// Numbers that the vertices may hold together, which with their orders and Q come to 400 MB. Past it the lightest
/// vertex is dropped, and convergence is slower.
const MAX_ENTRIES: usize = 1 << 24;

/// The gains of the items along an order.
pub(super) struct Vertex<T> {
    pub order: Vec<usize>,
    pub gains: Vec<T>,
}

pub(super) struct Wolfe<T> {
    corral: Corral<T>,
    pub vertices: Vec<Vertex<T>>,
    weights: Vec<T>,
    /// The first vertex's size. Columns are divided by it, so that their leading 1 neither swamps them nor is lost.
    unit: T,
}

impl<T: Real> Wolfe<T> {
    pub fn new(vertex: Vertex<T>) -> Self {
        let unit =
            vertex.gains.iter().fold(f64::MIN_POSITIVE, |most, gain| gain.rough().abs().max(most)).into();
        let mut wolfe = Self { corral: Corral::new(), vertices: Vec::new(), weights: vec![1.0.into()], unit };
        wolfe.corral.push(wolfe.column(&vertex));
        wolfe.vertices.push(vertex);
        wolfe
    }

    fn column(&self, vertex: &Vertex<T>) -> Vec<T> {
        [1.0.into()].into_iter().chain(vertex.gains.iter().map(|&gain| gain / self.unit)).collect()
    }

    fn remove(&mut self, place: usize) {
        self.corral.remove(place);
        self.vertices.remove(place);
        self.weights.remove(place);
    }

    pub fn point(&self) -> Vec<T> {
        let mut point = vec![0.0.into(); self.vertices[0].gains.len()];
        for (vertex, &weight) in self.vertices.iter().zip(&self.weights) {
            T::add_multiple(&mut point, weight, &vertex.gains);
        }
        point
    }

    /// Adds a vertex, and moves to the point of least norm in the hull. Returns false if the vertex adds nothing.
    pub fn step(&mut self, vertex: Vertex<T>) -> bool {
        if !self.corral.push(self.column(&vertex)) {
            return false;
        }
        let (kept, is_full) =
            (self.vertices.len(), self.vertices.len() >= (MAX_ENTRIES / vertex.gains.len()).max(4));
        self.vertices.push(vertex);
        self.weights.push(0.0.into());
        if is_full {
            let weight = |place: usize| self.weights[place].rough();
            self.remove((0..kept).min_by(|&a, &b| weight(a).total_cmp(&weight(b))).unwrap_or(0));
        }
        loop {
            let (target, weights) = (self.corral.affine_minimum(), &mut self.weights);
            if !target.iter().all(|weight| weight.rough().is_finite()) {
                return false;
            }
            // On the way to the target, the first weight to reach zero takes its vertex out.
            let reach =
                |place: usize| weights[place] / (weights[place] - target[place] + f64::MIN_POSITIVE.into());
            let falling = (0..target.len()).filter(|&place| target[place].rough() <= 0.0);
            let first = falling
                .map(|place| (reach(place), place))
                .min_by(|a, b| a.0.exact().compare_centres(&b.0.exact()));
            let Some((share, place)) = first else {
                *weights = target;
                return true;
            };
            for (weight, aim) in weights.iter_mut().zip(target) {
                let moved = *weight + share * (aim - *weight);
                *weight = if moved.rough() > 0.0 { moved } else { 0.0.into() };
            }
            self.remove(place);
        }
    }

    /// An order whose weight needs two floats is listed twice.
    pub fn into_orders(self) -> Orders {
        let mut found = Orders::default();
        for (Vertex { order, .. }, weight) in self.vertices.into_iter().zip(self.weights) {
            let most = weight.exact().lower();
            let rest = (weight.exact() - most.into()).high;
            if rest > 0.0 {
                found.orders.push(order.clone());
                found.weights.push(rest);
            }
            found.orders.push(order);
            found.weights.push(most);
        }
        found
    }
}

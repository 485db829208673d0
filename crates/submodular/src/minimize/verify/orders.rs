//! The certificate for any oracle: a convex combination of greedy orders.
//!
//! The gains of the items along an order are a vector x with f(S) ≥ f(∅) + x(S) for every S (Edmonds, 1970), and so
//! is any convex combination of such vectors. No set is then below f(∅) plus the negative entries of x.

use lp_core::rounding::gamma;

use crate::Result;
use crate::error::ensure;
use crate::function::bound::Bound;
use crate::function::extensions::prefix_values;
use crate::function::{Oracle, Subset};
use crate::minimize::Orders;
use crate::numeric::add_multiple;

/// Roundings that are allowed for in one value of an oracle, beside four for each item and order.
const ORACLE_ROUNDINGS: usize = 8192;

impl Orders {
    /// The bound that these orders give on a submodular function.
    pub fn certified_bound(&self, oracle: &mut impl Oracle) -> Result<Bound> {
        let total: f64 = self.weights.iter().sum();
        let is_convex = (1e-100..=1e100).contains(&total) && self.weights.iter().all(|&weight| weight >= 0.0);
        ensure!(is_convex, Refuted, "the weights of the orders make no convex combination");
        ensure!(self.weights.len() == self.orders.len(), Refuted, "each order needs one weight");
        let mut point = Point::new(oracle.items());
        for (order, weight) in self.orders.iter().zip(&self.weights) {
            Subset::claimed(oracle.items(), order)?;
            ensure!(order.len() == oracle.items(), Refuted, "an order leaves out items");
            point.add(weight / total, &Vertex::along(order, &prefix_values(oracle, order)));
        }
        Ok(point.bound(oracle.evaluate(&[])))
    }
}

/// A vertex of the base polytope.
pub struct Vertex {
    pub gains: Vec<f64>,
    /// No value along the order is larger.
    pub size: f64,
}

impl Vertex {
    /// From an order and the values of its prefixes.
    pub fn along(order: &[usize], values: &[f64]) -> Self {
        let mut gains = vec![0.0; order.len()];
        order.iter().zip(values.windows(2)).for_each(|(&item, pair)| gains[item] = pair[1] - pair[0]);
        Self { size: values[0].abs() + gains.iter().map(|gain| gain.abs()).sum::<f64>(), gains }
    }
}

/// A convex combination of vertices.
pub struct Point {
    pub coordinates: Vec<f64>,
    size: f64,
    vertices: usize,
}

impl Point {
    pub fn new(items: usize) -> Self {
        Self { coordinates: vec![0.0; items], size: 0.0, vertices: 0 }
    }

    pub fn add(&mut self, weight: f64, vertex: &Vertex) {
        add_multiple(&mut self.coordinates, weight, &vertex.gains);
        self.size += weight * vertex.size;
        self.vertices += 1;
    }

    pub fn bound(&self, empty_value: f64) -> Bound {
        let negative: f64 = self.coordinates.iter().map(|entry| entry.min(0.0)).sum();
        let allowance = gamma(4 * (self.coordinates.len() + self.vertices) + ORACLE_ROUNDINGS) * self.size;
        Bound { value: empty_value + negative - allowance, margin: 2.0 * allowance }
    }
}

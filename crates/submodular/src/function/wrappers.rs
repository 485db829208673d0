//! Ways to make submodular functions from others. Each wrapper has the items of what it wraps.
//!
//! ```
//! use submodular::functions::{Cut, Modular};
//! use submodular::wrappers::{Complement, Pinned, Sum};
//! use submodular::Oracle;
//!
//! let arcs = Cut::directed(3, &[(0, 1, 1.0), (1, 2, 4.0)])?;
//! let prices = Modular::new(vec![1.0, 2.0, 3.0])?;
//! let terms: Vec<(f64, Box<dyn Oracle>)> =
//!     vec![(1.0, Box::new(Complement::new(arcs))), (10.0, Box::new(Pinned::union(prices, &[0])?))];
//! assert_eq!(Sum::new(terms)?.evaluate(&[2]), 4.0 + 10.0 * (1.0 + 3.0));
//! # Ok::<(), submodular::Error>(())
//! ```

use crate::Result;
use crate::error::{check_amounts, ensure};
use crate::function::{Oracle, Subset};

/// f(S ∪ A) or f(S ∩ A): a function that sees some items as always in, or always out.
#[derive(Clone, Debug)]
pub struct Pinned<O> {
    inner: O,
    pinned: Subset,
    set: Subset,
}

impl<O: Oracle> Pinned<O> {
    /// f(S ∪ A), the value of S for someone who has A already.
    pub fn union(inner: O, a: &[usize]) -> Result<Self> {
        Ok(Self::new(Subset::of(inner.items(), a)?, inner, a))
    }

    /// f(S ∩ A), in which only the items of A count.
    pub fn intersection(inner: O, a: &[usize]) -> Result<Self> {
        let outside = Subset::of(inner.items(), a)?.others();
        Ok(Self::new(Subset::of(inner.items(), &outside)?, inner, &[]))
    }

    fn new(pinned: Subset, mut inner: O, always_in: &[usize]) -> Self {
        inner.evaluate(always_in);
        Self { set: Subset::empty(inner.items()), inner, pinned }
    }
}

impl<O: Oracle> Oracle for Pinned<O> {
    fn set(&self) -> &Subset {
        &self.set
    }

    fn is_monotone(&self) -> bool {
        self.inner.is_monotone()
    }

    fn value(&self) -> f64 {
        self.inner.value()
    }

    fn gain(&mut self, item: usize) -> f64 {
        if self.pinned.contains(item) { 0.0 } else { self.inner.gain(item) }
    }

    fn loss(&mut self, item: usize) -> f64 {
        if self.pinned.contains(item) { 0.0 } else { self.inner.loss(item) }
    }

    fn add(&mut self, item: usize) {
        self.set.insert(item);
        if !self.pinned.contains(item) {
            self.inner.add(item);
        }
    }

    fn remove(&mut self, item: usize) {
        self.set.remove(item);
        if !self.pinned.contains(item) {
            self.inner.remove(item);
        }
    }
}

/// f(N ∖ S), where N is the ground set.
#[derive(Clone, Debug)]
pub struct Complement<O> {
    inner: O,
    set: Subset,
}

impl<O: Oracle> Complement<O> {
    /// The complement of `inner`.
    pub fn new(mut inner: O) -> Self {
        let set = Subset::empty(inner.items());
        inner.evaluate(&set.others());
        Self { inner, set }
    }
}

impl<O: Oracle> Oracle for Complement<O> {
    fn set(&self) -> &Subset {
        &self.set
    }

    fn is_monotone(&self) -> bool {
        false
    }

    fn value(&self) -> f64 {
        self.inner.value()
    }

    fn gain(&mut self, item: usize) -> f64 {
        -self.inner.loss(item)
    }

    fn loss(&mut self, item: usize) -> f64 {
        -self.inner.gain(item)
    }

    fn add(&mut self, item: usize) {
        self.set.insert(item);
        self.inner.remove(item);
    }

    fn remove(&mut self, item: usize) {
        self.set.remove(item);
        self.inner.add(item);
    }
}

/// Σ wᵢ·fᵢ(S), with no negative weight. Terms of different types go in as `Box<dyn Oracle>`.
#[derive(Clone, Debug)]
pub struct Sum<O> {
    terms: Vec<(f64, O)>,
}

impl<O: Oracle> Sum<O> {
    /// The sum of one or more `(weight, function)` terms on the same items.
    pub fn new(mut terms: Vec<(f64, O)>) -> Result<Self> {
        ensure!(!terms.is_empty(), Invalid, "a sum needs at least one term");
        check_amounts("a weight in a sum", terms.iter().map(|term| term.0))?;
        let items = terms[0].1.items();
        for (_, function) in &mut terms {
            ensure!(
                function.items() == items,
                Invalid,
                "a sum has terms on {items} and on {} items",
                function.items()
            );
            function.evaluate(&[]);
        }
        Ok(Self { terms })
    }
}

impl<O: Oracle> Oracle for Sum<O> {
    fn set(&self) -> &Subset {
        self.terms[0].1.set()
    }

    fn is_monotone(&self) -> bool {
        self.terms.iter().all(|(weight, function)| *weight == 0.0 || function.is_monotone())
    }

    fn value(&self) -> f64 {
        self.terms.iter().map(|(weight, function)| weight * function.value()).sum()
    }

    fn gain(&mut self, item: usize) -> f64 {
        self.terms.iter_mut().map(|(weight, function)| *weight * function.gain(item)).sum()
    }

    fn loss(&mut self, item: usize) -> f64 {
        self.terms.iter_mut().map(|(weight, function)| *weight * function.loss(item)).sum()
    }

    fn overlaps(&mut self, item: usize, overlaps: &mut Vec<(usize, f64)>) -> f64 {
        let (mut all, mut gain) = (Vec::new(), 0.0);
        for (weight, function) in &mut self.terms {
            let first = all.len();
            gain += *weight * function.overlaps(item, &mut all);
            all[first..].iter_mut().for_each(|(_, overlap)| *overlap *= *weight);
        }
        all.sort_by_key(|&(member, _)| member);
        let total = |parts: &[(usize, f64)]| (parts[0].0, parts.iter().map(|part| part.1).sum());
        overlaps.extend(all.chunk_by(|a, b| a.0 == b.0).map(total));
        gain
    }

    fn add(&mut self, item: usize) {
        self.terms.iter_mut().for_each(|(_, function)| function.add(item));
    }

    fn remove(&mut self, item: usize) {
        self.terms.iter_mut().for_each(|(_, function)| function.remove(item));
    }
}

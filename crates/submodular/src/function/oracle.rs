//! The interface between set functions and the algorithms on them.

use crate::function::Subset;

/// A set function f together with a current set S, which starts empty. f(∅) need not be 0.
///
/// Six methods are required; the rest have defaults, which a function overrides where it knows a faster way.
/// Queries take `&mut self` so that an oracle can cache, and leave S as they found it. The trait is object
/// safe, and a `Box<dyn Oracle>` is an oracle too. For a plain closure, use [`FromFn`].
///
/// ```
/// use submodular::{Constraints, Control, Oracle, Subset, greedy};
///
/// /// The number of different colours among the items.
/// struct Colours { set: Subset, colour: Vec<usize>, uses: [u32; 3] }
///
/// impl Oracle for Colours {
///     fn set(&self) -> &Subset { &self.set }
///     fn is_monotone(&self) -> bool { true }
///     fn value(&self) -> f64 { self.uses.iter().filter(|&&uses| uses > 0).count() as f64 }
///     fn gain(&mut self, item: usize) -> f64 { f64::from(self.uses[self.colour[item]] == 0) }
///     fn add(&mut self, item: usize) { self.set.insert(item); self.uses[self.colour[item]] += 1 }
///     fn remove(&mut self, item: usize) { self.set.remove(item); self.uses[self.colour[item]] -= 1 }
/// }
///
/// let mut colours = Colours { set: Subset::empty(5), colour: vec![0, 0, 1, 1, 2], uses: [0; 3] };
/// assert_eq!(greedy::lazy(&mut colours, &Constraints::count(5, 3)?, &Control::new()), [0, 2, 4]);
/// # Ok::<(), submodular::Error>(())
/// ```
pub trait Oracle {
    /// The current set S.
    fn set(&self) -> &Subset;

    /// Whether adding an item is known never to lower f.
    fn is_monotone(&self) -> bool;

    /// f(S).
    fn value(&self) -> f64;

    /// f(S + item) − f(S), for an item outside S.
    fn gain(&mut self, item: usize) -> f64;

    /// Puts an item into S.
    fn add(&mut self, item: usize);

    /// Takes an item out of S.
    fn remove(&mut self, item: usize);

    /// The number of items in the ground set.
    fn items(&self) -> usize {
        self.set().items()
    }

    /// f(S) − f(S − item), for an item in S.
    fn loss(&mut self, item: usize) -> f64 {
        self.remove(item);
        let loss = self.gain(item);
        self.add(item);
        loss
    }

    /// For each of these items outside S, a number that is at least its gain, and close to it. The greedy
    /// methods ask for the gain itself only where this is the highest.
    fn gain_bounds(&mut self, items: &[usize]) -> Vec<f64> {
        items.iter().map(|&item| self.gain(item)).collect()
    }

    /// How many items are worth passing to [`gain_bounds`](Self::gain_bounds) when only one may be needed.
    fn batch(&self) -> usize {
        1
    }

    /// Returns the gain of `item`, and pushes `(member, overlap)` for members of S that it can stand in for:
    /// exchanging the two changes f by gain − loss + overlap. A member that is left out counts as having no
    /// overlap, which can only understate the change.
    fn overlaps(&mut self, item: usize, overlaps: &mut Vec<(usize, f64)>) -> f64 {
        let gain = self.gain(item);
        for member in self.set().members().to_vec() {
            self.remove(member);
            overlaps.push((member, self.gain(item) - gain));
            self.add(member);
        }
        gain
    }

    /// Makes S these items, and returns f(S).
    fn evaluate(&mut self, items: &[usize]) -> f64 {
        let mut wanted = items.to_vec();
        wanted.sort_unstable();
        for member in self.set().members().to_vec().into_iter().rev() {
            if wanted.binary_search(&member).is_err() {
                self.remove(member);
            }
        }
        for &item in items {
            if !self.set().contains(item) {
                self.add(item);
            }
        }
        self.value()
    }
}

macro_rules! forward_oracle {
    ($($pointer:ty),*) => {$(
        impl<O: Oracle + ?Sized> Oracle for $pointer {
            fn set(&self) -> &Subset { (**self).set() }
            fn is_monotone(&self) -> bool { (**self).is_monotone() }
            fn value(&self) -> f64 { (**self).value() }
            fn gain(&mut self, item: usize) -> f64 { (**self).gain(item) }
            fn add(&mut self, item: usize) { (**self).add(item) }
            fn remove(&mut self, item: usize) { (**self).remove(item) }
            fn loss(&mut self, item: usize) -> f64 { (**self).loss(item) }
            fn gain_bounds(&mut self, items: &[usize]) -> Vec<f64> { (**self).gain_bounds(items) }
            fn batch(&self) -> usize { (**self).batch() }
            fn overlaps(&mut self, item: usize, overlaps: &mut Vec<(usize, f64)>) -> f64 {
                (**self).overlaps(item, overlaps)
            }
            fn evaluate(&mut self, items: &[usize]) -> f64 { (**self).evaluate(items) }
        }
    )*};
}

forward_oracle!(Box<O>, &mut O);

/// The oracle of a closure that takes a set's members, in no particular order, and returns its value.
///
/// Each gain, loss and change costs one call, and so does [`evaluate`](Oracle::evaluate).
///
/// ```
/// use submodular::{FromFn, Oracle};
///
/// let mut root = FromFn::monotone(9, |set: &[usize]| (set.len() as f64).sqrt());
/// assert_eq!(root.evaluate(&[1, 3, 5, 7]), 2.0);
/// ```
pub struct FromFn<F> {
    function: F,
    set: Subset,
    value: f64,
    is_monotone: bool,
}

impl<F: FnMut(&[usize]) -> f64> FromFn<F> {
    /// A function on this many items that may fall when one is added.
    pub fn new(items: usize, mut function: F) -> Self {
        Self { value: function(&[]), function, set: Subset::empty(items), is_monotone: false }
    }

    /// A function on this many items that never falls when one is added.
    pub fn monotone(items: usize, function: F) -> Self {
        Self { is_monotone: true, ..Self::new(items, function) }
    }

    fn call(&mut self) -> f64 {
        (self.function)(self.set.members())
    }
}

impl<F: FnMut(&[usize]) -> f64> Oracle for FromFn<F> {
    fn set(&self) -> &Subset {
        &self.set
    }

    fn is_monotone(&self) -> bool {
        self.is_monotone
    }

    fn value(&self) -> f64 {
        self.value
    }

    fn gain(&mut self, item: usize) -> f64 {
        self.set.insert(item);
        let with = self.call();
        self.set.remove(item);
        with - self.value
    }

    fn add(&mut self, item: usize) {
        self.set.insert(item);
        self.value = self.call();
    }

    fn remove(&mut self, item: usize) {
        self.set.remove(item);
        self.value = self.call();
    }

    fn loss(&mut self, item: usize) -> f64 {
        self.set.remove(item);
        let without = self.call();
        self.set.insert(item);
        self.value - without
    }

    fn evaluate(&mut self, items: &[usize]) -> f64 {
        self.set = Subset::empty(self.items());
        items.iter().for_each(|&item| self.set.insert(item));
        self.value = self.call();
        self.value
    }
}

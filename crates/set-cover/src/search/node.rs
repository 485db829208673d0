//! An instance with some columns decided, as branching and diving make them.

use super::indices::{flags, indices_where};
use super::instance::{Instance, Part};
use super::relaxation::Relaxation;

/// What is left of a root instance, with a point of its LP to go on from.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub part: Part,
    pub relaxation: Relaxation,
}

impl Node {
    /// The node in which `taken` are chosen and only `free` may join them, unless that leaves no cover.
    pub fn new(instance: &Instance, relaxation: &Relaxation, free: &[u32], taken: Vec<u32>) -> Option<Self> {
        let mut part = instance.part(free, taken)?;
        let forced = forced(&part.instance);
        if !forced.is_empty() {
            part = part.then(part.instance.part(&others(&part.instance, &forced), forced)?);
        }
        Some(Self { relaxation: relaxation.within(&part), part })
    }

    /// The same, in this node's numbering.
    pub fn child(&self, free: &[u32], taken: Vec<u32>) -> Option<Self> {
        let inner = Self::new(self.instance(), &self.relaxation, free, taken)?;
        Some(Self { part: self.part.then(inner.part), ..inner })
    }

    pub fn instance(&self) -> &Instance {
        &self.part.instance
    }

    pub fn is_covered(&self) -> bool {
        self.part.rows.is_empty()
    }
}

/// The columns of the rows that need all of theirs.
fn forced(instance: &Instance) -> Vec<u32> {
    let is_tight = |row: usize| instance.row_lengths[row] == instance.demands[row];
    if instance.spare > 0 || !(0..instance.row_count()).any(is_tight) {
        return Vec::new();
    }
    indices_where(instance.column_count(), |column| {
        instance.columns[column as u32].iter().any(|&row| is_tight(row as usize))
    })
}

/// The columns that are not listed.
pub(crate) fn others(instance: &Instance, listed: &[u32]) -> Vec<u32> {
    let is_listed = flags(listed, instance.column_count());
    indices_where(is_listed.len(), |column| !is_listed[column])
}

//! Lists of different lengths, on two sections.

use bytemuck::Pod;

use super::{Builder, Result, Section, Store};

/// Numbered lists of plain values. They are stored as the sections `NAME.ends` and `NAME.values`.
pub struct Ragged<T> {
    ends: Section<u64>,
    values: Section<T>,
}

impl<T: Pod> Ragged<T> {
    /// The lists that were stored under this name. None is read yet.
    pub fn open(store: &Store, name: &str) -> Result<Self> {
        Ok(Self {
            ends: store.section(&format!("{name}.ends"))?,
            values: store.section(&format!("{name}.values"))?,
        })
    }

    /// Adds the lists to a store.
    pub fn store<'a>(&'a self, builder: &mut Builder<'a>, name: &str) -> Result<()> {
        builder.section(&format!("{name}.ends"), self.ends.all()?);
        builder.section(&format!("{name}.values"), self.values.all()?);
        Ok(())
    }

    /// The number of lists.
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no lists.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The number of values in all lists.
    pub fn total(&self) -> usize {
        self.values.len()
    }

    /// One list.
    #[inline]
    pub fn get(&self, list: usize) -> Result<&[T]> {
        let start = if list == 0 { 0 } else { self.ends.at(list - 1)? };
        self.values.get(start as usize..self.ends.at(list)? as usize)
    }

    /// Makes room for so many more values, which saves moving the others as they come.
    pub(crate) fn reserve(&mut self, values: usize) -> Result<()> {
        self.values.to_mut().map(|all| all.reserve(values))
    }

    /// Appends a list.
    pub fn push(&mut self, list: &[T]) -> Result<()> {
        let values = self.values.to_mut()?;
        values.extend_from_slice(list);
        self.ends.to_mut()?.push(values.len() as u64);
        Ok(())
    }

    /// Keeps the lists whose entry in `keep` is true, and renumbers them.
    pub fn retain(&mut self, keep: &[bool]) -> Result<()> {
        let mut kept = Self::default();
        for list in (0..keep.len()).filter(|&list| keep[list]) {
            kept.push(self.get(list)?)?;
        }
        *self = kept;
        Ok(())
    }
}

impl<T> Default for Ragged<T> {
    fn default() -> Self {
        Self { ends: Section::default(), values: Section::default() }
    }
}

impl<T: Pod> std::fmt::Debug for Ragged<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Ragged of {}", self.len())
    }
}

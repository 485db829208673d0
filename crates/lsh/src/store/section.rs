//! An array that is either in memory or in a store.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::Pod;

use super::reader::Blocks;
use super::{Error, Result};

/// An array that is either in memory or in a store, so that one type serves a new index and an opened one.
pub struct Section<T>(Place<T>);

enum Place<T> {
    Memory(Vec<T>),
    Stored { blocks: Arc<Blocks>, start: usize, length: usize, is_sound: AtomicBool },
}

impl<T: Pod> Section<T> {
    pub(super) fn stored(blocks: Arc<Blocks>, start: usize, length: usize) -> Self {
        Self(Place::Stored { blocks, start, length, is_sound: false.into() })
    }

    /// The number of values.
    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Place::Memory(values) => values.len(),
            Place::Stored { length, .. } => *length,
        }
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// These values. Fails if they are out of bounds or their blocks are corrupted.
    #[inline]
    pub fn get(&self, range: Range<usize>) -> Result<&[T]> {
        if range.start > range.end || range.end > self.len() {
            return Err(out_of_bounds());
        }
        match &self.0 {
            Place::Memory(values) => Ok(&values[range]),
            Place::Stored { blocks, start, is_sound, .. } => {
                let range = start + range.start * size_of::<T>()..start + range.end * size_of::<T>();
                let is_sound = is_sound.load(Ordering::Relaxed);
                Ok(bytemuck::cast_slice(if is_sound {
                    &blocks.bytes()[range]
                } else {
                    blocks.checked(range)?
                }))
            }
        }
    }

    /// Hints that the value at this place is read soon, so that checking its block need not wait for memory.
    #[inline]
    pub(crate) fn prefetch(&self, place: usize) {
        if let Place::Stored { blocks, start, length, .. } = &self.0
            && place < *length
        {
            blocks.prefetch(start + place * size_of::<T>());
        }
    }

    /// One value.
    #[inline]
    pub fn at(&self, place: usize) -> Result<T> {
        Ok(self.row(place, 1)?[0])
    }

    /// One row, where the values are rows of this width.
    #[inline]
    pub fn row(&self, row: usize, width: usize) -> Result<&[T]> {
        let start = row.saturating_mul(width);
        self.get(start..start.saturating_add(width))
    }

    /// All the values. After this, reading any of them costs no check.
    pub fn all(&self) -> Result<&[T]> {
        let values = self.get(0..self.len())?;
        if let Place::Stored { is_sound, .. } = &self.0 {
            is_sound.store(true, Ordering::Relaxed);
        }
        Ok(values)
    }

    /// All the values, to change. Stored ones are copied first.
    pub fn to_mut(&mut self) -> Result<&mut Vec<T>> {
        if let Place::Stored { .. } = self.0 {
            *self = self.all()?.to_vec().into();
        }
        match &mut self.0 {
            Place::Memory(values) => Ok(values),
            Place::Stored { .. } => unreachable!("the values were just copied"),
        }
    }
}

#[cold]
fn out_of_bounds() -> Error {
    Error::damaged("it refers to a place outside a section")
}

impl<T> From<Vec<T>> for Section<T> {
    fn from(values: Vec<T>) -> Self {
        Self(Place::Memory(values))
    }
}

impl<T> Default for Section<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T: Pod> fmt::Debug for Section<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Section of {}", self.len())
    }
}

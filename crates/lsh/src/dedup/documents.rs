//! The shingles and the sketch of every document.

use std::io;

use super::space::{SHINGLES, SKETCHES};
use super::spill::{ListBuffer, ListWindow, SpillLists, SpillVec, Window};
use super::{Error, Plan, Result, Space};

/// Documents that a thread has prepared with [`Plan::add`].
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub(super) shingles: ListBuffer<u64>,
    pub(super) sketches: Vec<u16>,
    /// Scratch space for one sketch.
    pub(super) minima: Vec<u32>,
}

/// The steps know a document by its place in the corpus. Earlier documents have the first places, but were
/// appended last, and so have the last numbers.
pub(super) struct Documents {
    shingles: SpillLists<u64>,
    sketches: SpillVec<u16>,
    width: usize,
    /// The number of earlier documents.
    pub earlier: u32,
    /// The numbers of the other documents in the order in which they are decided, unless that is their own.
    pub order: Vec<u32>,
}

impl Documents {
    pub fn new(plan: &Plan, space: &Space) -> Self {
        let shingles = SpillLists::new(space, space.share(SHINGLES));
        Self {
            shingles,
            sketches: SpillVec::new(space, space.share(SKETCHES)),
            width: plan.width(),
            earlier: 0,
            order: Vec::new(),
        }
    }

    pub fn append(&mut self, batch: &mut Batch, are_earlier: bool) -> Result<()> {
        assert!(are_earlier || self.earlier == 0, "earlier documents are appended last");
        assert!(batch.sketches.len() == batch.shingles.len() * self.width, "the batch is from another plan");
        u32::try_from(self.shingles.len() + batch.shingles.len()).map_err(|_| Error::TooMany)?;
        self.earlier += if are_earlier { batch.shingles.len() as u32 } else { 0 };
        self.sketches.extend(&batch.sketches)?;
        batch.sketches.clear();
        Ok(self.shingles.append(&mut batch.shingles)?)
    }

    #[inline]
    pub fn count(&self) -> u32 {
        self.shingles.len() as u32
    }

    pub fn mean_length(&self) -> usize {
        self.shingles.total() / self.shingles.len().max(1)
    }

    /// The number of the document at this place.
    #[inline]
    pub fn number(&self, document: u32) -> u32 {
        match document.checked_sub(self.earlier) {
            Some(place) => self.order.get(place as usize).copied().unwrap_or(place),
            None => self.count() - self.earlier + document,
        }
    }

    #[inline]
    pub fn sketch<'a>(&'a self, document: u32, window: &'a mut Window<u16>) -> io::Result<&'a [u16]> {
        let start = self.number(document) as usize * self.width;
        self.sketches.get(start..start + self.width, window)
    }

    #[inline]
    pub fn shingles<'a>(&'a self, document: u32, window: &'a mut ListWindow<u64>) -> io::Result<&'a [u64]> {
        self.shingles.get(self.number(document) as usize, window)
    }

    pub fn length(&self, document: u32, window: &mut ListWindow<u64>) -> io::Result<usize> {
        Ok(self.shingles.span(self.number(document) as usize, window)?.len())
    }
}

//! Whole vectors from and to slices of any length.

use super::BLOCK;

/// A growing array that lends its spare capacity, so that a whole vector can be written and only a part of it kept.
#[derive(Clone, Debug, Default)]
pub struct OutputBuffer<T> {
    items: Vec<T>,
    len: usize,
}

impl<T: Copy + Default> OutputBuffer<T> {
    /// The next `count` places, which hold arbitrary values. A loop that fills them keeps its state in registers.
    #[inline(always)]
    pub fn spare(&mut self, count: usize) -> &mut [T] {
        if self.items.len() < self.len + count {
            self.grow(count);
        }
        &mut self.items[self.len..self.len + count]
    }

    /// The next `N` places.
    #[inline(always)]
    pub fn spare_array<const N: usize>(&mut self) -> &mut [T; N] {
        array_at(self.spare(N), 0)
    }

    /// Keeps the first `count` places that were last lent.
    #[inline(always)]
    pub fn keep(&mut self, count: usize) {
        self.len += count;
    }

    /// Appends `items`.
    #[inline]
    pub fn extend_from_slice(&mut self, items: &[T]) {
        self.spare(items.len()).copy_from_slice(items);
        self.len += items.len();
    }

    /// Empties the list.
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// The number of items that were kept.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.len
    }

    /// The items that were kept.
    #[inline(always)]
    pub fn as_slice(&self) -> &[T] {
        &self.items[..self.len]
    }

    /// The items that were kept, followed by at least `N` arbitrary ones.
    pub fn padded<const N: usize>(&mut self) -> &[T] {
        self.spare_array::<N>();
        &self.items
    }

    #[cold]
    fn grow(&mut self, count: usize) {
        /// Growing in steps touches no more memory than is used.
        const STEP: usize = 4096;
        const MAX_RESERVED: usize = 1 << 20;
        // Moving a large buffer halts the other threads, so it is done seldom.
        if self.items.capacity() < self.len + count + STEP {
            self.items.reserve((8 * self.len).min(MAX_RESERVED) + count + STEP);
        }
        self.items.resize(self.len + count + STEP, T::default());
    }
}

/// The `N` items from `start` on.
#[inline(always)]
pub fn array_at<T, const N: usize>(items: &mut [T], start: usize) -> &mut [T; N] {
    items[start..start + N].as_mut_array().expect("the range has N items")
}

/// The block whose byte i is `byte(i)`. Unlike `array::from_fn`, it is always inlined.
#[inline(always)]
pub fn block_from_fn(byte: impl Fn(usize) -> u8) -> [u8; BLOCK] {
    let mut block = [0; BLOCK];
    for (place, target) in block.iter_mut().enumerate() {
        *target = byte(place);
    }
    block
}

/// The first `N` bytes. If there are fewer, they are copied into `spare` and followed by zeros.
#[inline(always)]
pub fn first_padded<'a, const N: usize>(bytes: &'a [u8], spare: &'a mut [u8; N]) -> &'a [u8; N] {
    #[cold]
    fn pad(bytes: &[u8], spare: &mut [u8]) {
        spare.fill(0);
        spare[..bytes.len()].copy_from_slice(bytes);
    }
    if let Some(block) = bytes.first_chunk() {
        return block;
    }
    pad(bytes, spare);
    spare
}

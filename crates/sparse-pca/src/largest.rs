//! The entries of a vector that are largest in size.

use lp_core::simd::vectorised;
use lp_core::top_k::keep_first_sorted;

/// Entries that are tested at once: a vector register of `f32`.
const CHUNK: usize = 16;

/// The size of an entry, and where it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Entry {
    pub size: f64,
    pub place: usize,
}

pub(crate) trait Float: Copy + PartialOrd + Into<f64> {
    /// The smallest size that does not count as zero.
    const LEAST: Self;

    fn size(self) -> Self;
}

impl Float for f32 {
    const LEAST: Self = Self::MIN_POSITIVE;

    #[inline(always)]
    fn size(self) -> Self {
        self.abs()
    }
}

impl Float for f64 {
    const LEAST: Self = Self::MIN_POSITIVE;

    #[inline(always)]
    fn size(self) -> Self {
        self.abs()
    }
}

/// At most `count` entries, largest first and earliest first among equals. Zeros are left out.
pub(crate) fn largest<T: Float>(values: &[T], count: usize) -> Vec<Entry> {
    if count == 0 {
        return Vec::new();
    }
    let mut found = vectorised!(reaching(values, floor(values, count), count));
    let order = |entry: &Entry| (!entry.size.to_bits(), entry.place);
    keep_first_sorted(&mut found, count, |a, b| order(a).cmp(&order(b)));
    found
}

/// The largest size, or zero.
pub(crate) fn largest_size(values: &[f64]) -> f64 {
    // The bits of a size order as the size does, and their maximum vectorises.
    f64::from_bits(vectorised!(
        values.iter().fold(0, |largest, value| largest.max(value.abs().to_bits() as i64))
    ) as u64)
}

#[inline(always)]
fn larger<T: Float>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

/// A size that at least `count` entries reach, and few more: the `count`th largest of the maxima of groups.
#[inline(always)]
fn floor<T: Float>(values: &[T], count: usize) -> T {
    let groups = (2 * count).next_multiple_of(CHUNK);
    if values.len() < 2 * groups {
        return T::LEAST;
    }
    let mut maxima = vec![T::LEAST; groups];
    for run in values.chunks_exact(groups) {
        for (maxima, &chunk) in maxima.as_chunks_mut::<CHUNK>().0.iter_mut().zip(run.as_chunks::<CHUNK>().0) {
            // A copy cannot overlap the chunk, so the compiler makes one instruction of the loop.
            let mut copy = *maxima;
            for i in 0..CHUNK {
                copy[i] = larger(chunk[i].size(), copy[i]);
            }
            *maxima = copy;
            // Otherwise it vectorises across the chunks, with gathers.
            std::hint::black_box(());
        }
    }
    *maxima.select_nth_unstable_by_key(count - 1, |&size| !size.into().to_bits()).1
}

#[inline(always)]
fn reaching<T: Float>(values: &[T], floor: T, count: usize) -> Vec<Entry> {
    let mut found = Vec::with_capacity(values.len().min(2 * count));
    let entry = |place: usize| Entry { size: values[place].size().into(), place };
    let (chunks, rest) = values.as_chunks::<CHUNK>();
    for (number, chunk) in chunks.iter().enumerate() {
        let mut has_hit = false;
        for value in chunk {
            has_hit |= value.size() >= floor;
        }
        if has_hit {
            let mut hits = places_reaching(chunk, floor);
            while hits != 0 {
                found.push(entry(number * CHUNK + hits.trailing_zeros() as usize));
                hits &= hits - 1;
            }
        }
    }
    found.extend(
        (values.len() - rest.len()..values.len()).map(entry).filter(|entry| entry.size >= floor.into()),
    );
    found
}

/// A bit for each entry. Out of line, so that it does not weigh on the loop over chunks that have none.
#[inline(never)]
fn places_reaching<T: Float>(chunk: &[T; CHUNK], floor: T) -> u32 {
    chunk.iter().rev().fold(0, |bits, value| bits << 1 | u32::from(value.size() >= floor))
}

#[test]
fn the_largest_are_those_of_a_full_sort() {
    use rand::RngExt;
    let mut rng = lp_core::random::stream(0, "largest", 0);
    for length in (0..700).step_by(7) {
        let values: Vec<f32> = (0..length).map(|_| rng.random_range(-40..40_i8).into()).collect();
        let count = rng.random_range(0..40);
        let mut places: Vec<usize> = (0..length).filter(|&place| values[place] != 0.0).collect();
        places.sort_by(|&a, &b| values[b].abs().total_cmp(&values[a].abs()));
        places.truncate(count);
        assert_eq!(largest(&values, count).iter().map(|entry| entry.place).collect::<Vec<_>>(), places);
    }
}

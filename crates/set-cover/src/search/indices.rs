//! Selecting and renumbering rows and columns.

pub(crate) use lp_core::lists::{ABSENT, Lists};

/// The map from numbers below `range` to their places in `kept`.
pub(crate) fn places(kept: &[u32], range: usize) -> Vec<u32> {
    let mut places = vec![ABSENT; range];
    (0..).zip(kept).for_each(|(place, &number)| places[number as usize] = place);
    places
}

/// The entries of `values` at these places.
pub(crate) fn pick<T: Copy>(values: &[T], places: &[u32]) -> Vec<T> {
    places.iter().map(|&place| values[place as usize]).collect()
}

/// For each number below `range`, whether it is listed.
pub(crate) fn flags(listed: &[u32], range: usize) -> Vec<bool> {
    let mut flags = vec![false; range];
    listed.iter().for_each(|&number| flags[number as usize] = true);
    flags
}

/// The numbers below `range` that pass the test.
pub(crate) fn indices_where(range: usize, mut test: impl FnMut(usize) -> bool) -> Vec<u32> {
    (0..range as u32).filter(|&number| test(number as usize)).collect()
}

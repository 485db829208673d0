//! The best few of many, in linear time.

use std::cmp::Ordering;

/// Keeps the `count` items that come first by `order`, in no order.
#[inline]
pub fn keep_first<T>(items: &mut Vec<T>, count: usize, order: impl FnMut(&T, &T) -> Ordering) {
    if count < items.len() {
        items.select_nth_unstable_by(count, order);
        items.truncate(count);
    }
}

/// As [`keep_first`], and sorts them.
#[inline]
pub fn keep_first_sorted<T>(items: &mut Vec<T>, count: usize, mut order: impl FnMut(&T, &T) -> Ordering) {
    keep_first(items, count, &mut order);
    items.sort_unstable_by(order);
}

/// The `count` of `items` with the highest scores, in no order. Ties go to the lower number.
#[inline]
pub fn highest(mut items: Vec<usize>, count: usize, score: impl Fn(usize) -> f64) -> Vec<usize> {
    keep_first(&mut items, count, |&a, &b| score(b).total_cmp(&score(a)).then(a.cmp(&b)));
    items
}

/// The places of the `count` largest values, largest first. Ties go to the earlier place.
pub fn ranked(values: &[f64], count: usize) -> Vec<usize> {
    let mut places = Vec::from_iter(0..values.len());
    keep_first_sorted(&mut places, count, |&a, &b| values[b].total_cmp(&values[a]).then(a.cmp(&b)));
    places
}

/// The sum of the `count` largest values, which are reordered.
pub fn sum_of_largest(values: &mut [f64], count: usize) -> f64 {
    if count < values.len() {
        values.select_nth_unstable_by(count, |a, b| b.total_cmp(a));
    }
    values.iter().take(count).sum()
}

#[test]
fn ties_go_to_the_earlier_place() {
    let mut values = [1.0, 3.0, 2.0, 3.0, 2.0];
    assert_eq!(ranked(&values, 3), [1, 3, 2]);
    assert_eq!(ranked(&values, 9), [1, 3, 2, 4, 0]);
    assert_eq!(highest(vec![4, 2, 0], 1, |place| values[place]), [2]);
    assert_eq!(sum_of_largest(&mut values, 3), 8.0);
}

//! Partition crossover (Tinós, Whitley and Chicano 2015): the best cover that two covers hold between them.

use lp_core::UnionFind;

use super::indices::{ABSENT, flags};
use super::instance::{Cover, Instance};

/// A cover that costs no more than either. On a tie it follows `newer`.
///
/// The columns on which the two differ fall into groups, joined by the rows that the shared columns leave open.
/// Each group can follow either cover whatever the others do, and so follows the cheaper.
pub(crate) fn merge(instance: &Instance, older: &Cover, newer: &Cover) -> Cover {
    if instance.spare > 0 {
        return if older.cost < newer.cost { older } else { newer }.clone();
    }
    let [in_older, in_newer] = [older, newer].map(|cover| flags(&cover.columns, instance.column_count()));
    let (mut merged, mut differing): (Vec<u32>, Vec<u32>) =
        newer.columns.iter().partition(|&&column| in_older[column as usize]);
    differing.extend(older.columns.iter().filter(|&&column| !in_newer[column as usize]));

    let demands = instance.demands_after(&merged);
    let (mut groups, mut last_seen) =
        (UnionFind::<()>::new(differing.len()), vec![ABSENT; instance.row_count()]);
    for (place, &column) in (0..).zip(&differing) {
        for &row in instance.columns[column].iter().filter(|&&row| demands[row as usize] > 0) {
            match std::mem::replace(&mut last_seen[row as usize], place) {
                ABSENT => {}
                other => _ = groups.union(place, other),
            }
        }
    }
    let mut costs = vec![[0.0; 2]; differing.len()];
    for (place, &column) in (0..).zip(&differing) {
        costs[groups.find(place) as usize][usize::from(in_newer[column as usize])] +=
            instance.costs[column as usize];
    }
    for (place, &column) in (0..).zip(&differing) {
        let [older_cost, newer_cost] = costs[groups.find(place) as usize];
        if in_newer[column as usize] == (newer_cost <= older_cost) {
            merged.push(column);
        }
    }
    instance.cover(merged)
}

//! The pieces of an instance that share no row, and so can be solved apart.

use std::sync::Arc;

use lp_core::UnionFind;

use super::indices::{Lists, pick};
use super::instance::{Instance, Part};

/// The connected components. The spare rows of a partial cover tie them all into one.
pub(crate) fn split(instance: &Arc<Instance>) -> Vec<Part> {
    let mut groups: UnionFind = UnionFind::new(instance.row_count());
    for pair in instance.columns.iter().flat_map(|rows| rows.windows(2)) {
        if groups.union(pair[0], pair[1]) && groups.sets() == 1 {
            break;
        }
    }
    if groups.sets() == 1 || instance.spare > 0 {
        return vec![Part::whole(instance)];
    }
    // Each component's rows and columns, and each row's component and place there.
    let mut members = vec![(Vec::new(), Vec::new()); groups.sets()];
    let (labels, mut places) = (groups.into_labels().0, Vec::new());
    for (row, &label) in (0..).zip(&labels) {
        places.push(members[label as usize].0.len() as u32);
        members[label as usize].0.push(row);
    }
    for (column, rows) in (0..).zip(instance.columns.iter()).filter(|(_, rows)| !rows.is_empty()) {
        members[labels[rows[0] as usize] as usize].1.push(column);
    }
    let cut = |(rows, columns): (Vec<u32>, Vec<u32>)| {
        let list = |&column: &u32| instance.columns[column].iter().map(|&row| places[row as usize]);
        let lists: Lists = columns.iter().map(list).collect();
        let mut piece =
            Instance::counted(pick(&instance.costs, &columns), lists, pick(&instance.row_lengths, &rows));
        piece.demands = pick(&instance.demands, &rows);
        Part { instance: Arc::new(piece), columns, rows, taken: Vec::new() }
    };
    members.into_iter().map(cut).collect()
}

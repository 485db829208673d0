//! Any partition at all, by trying each column of the shortest row (Knuth's Algorithm X). Where partitions are rare,
//! the LP is a poor guide to them, and this looks at far more nodes in the same time.

use super::program::Program;
use crate::search::effort::Effort;
use crate::search::indices::{indices_where, pick};

/// Each level keeps a copy of what is left, and a frame on the stack.
const MAX_DEPTH: usize = 500;
const MAX_ENTRIES: usize = 1 << 26;

/// Columns of low `rank` are tried first.
pub(super) fn find(program: &Program, ranks: &[f64], effort: &mut Effort) -> Option<Vec<u32>> {
    descend(program, ranks, MAX_DEPTH.min(MAX_ENTRIES / program.size().max(1)), effort)
}

fn descend(program: &Program, ranks: &[f64], levels: usize, effort: &mut Effort) -> Option<Vec<u32>> {
    let lengths = program.columns.counts(program.demands.len());
    let Some(row) = (0..lengths.len() as u32).min_by_key(|&row| lengths[row as usize]) else {
        return Some(Vec::new());
    };
    let mut choices = indices_where(ranks.len(), |column| program.columns[column as u32].contains(&row));
    choices.sort_by(|&a, &b| ranks[a as usize].total_cmp(&ranks[b as usize]));
    let (mut free, deeper) = (Vec::from_iter(0..ranks.len() as u32), levels.checked_sub(1)?);
    for column in choices {
        effort.spend(1000 + 8 * program.size());
        if !effort.is_left() {
            break;
        }
        free.retain(|&other| other != column);
        if let Some(rest) = program.rest(free.clone(), vec![column], &mut Vec::new())
            && let Some(found) = descend(&rest.program, &pick(ranks, &rest.columns), deeper, effort)
        {
            return Some([rest.taken, pick(&rest.columns, &found)].concat());
        }
    }
    None
}

#[test]
fn a_planted_partition_is_found_among_random_columns() {
    use rand::seq::SliceRandom;

    let (mut rng, mut rows) = (lp_core::random::stream(0, "planted", 0), Vec::from_iter(0..24));
    let mut shuffled = |count| {
        rows.shuffle(&mut rng);
        Vec::from_iter(rows.chunks(4).take(count).map(<[u32]>::to_vec))
    };
    let columns = [1; 40].into_iter().chain([6]).flat_map(&mut shuffled).collect();
    let (costs, demands, is_exact) = (vec![1.0; 46], vec![1; 24], vec![true; 24]);
    let program = Program { columns, costs, demands, is_exact, ..Program::default() };
    let found = find(&program, &[0.0; 46], &mut Effort::new(usize::MAX, &lp_core::Control::new())).unwrap();
    let mut covered = Vec::from_iter(found.iter().flat_map(|&column| &program.columns[column]).copied());
    covered.sort_unstable();
    assert_eq!(covered, Vec::from_iter(0..24));
}

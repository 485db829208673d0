//! Whether a few columns can meet every row, by trying. It suits small dense problems, where the LP says little.
//!
//! A column's *gain* is the number of rows that it would meet and no chosen column does. Gains only fall, so k more
//! columns meet no more rows than the k largest gains add up to.

use lp_core::Lists;

/// The most rows, cells of the matrix, and columns to choose.
const MAX_ROWS: usize = u16::MAX as usize;
const MAX_CELLS: usize = 1 << 22;
pub(crate) const MAX_COUNT: usize = 16;
/// The search gives up after looking at this many cells, which takes some minutes.
const MAX_WORK: u64 = 1 << 42;
/// Rows are padded to a multiple of this many columns, which the compiler keeps in registers.
const BLOCK: usize = 64;

pub(crate) fn fits(rows: usize, columns: usize, count: u32) -> bool {
    rows <= MAX_ROWS && rows * columns.next_multiple_of(BLOCK) <= MAX_CELLS && count as usize <= MAX_COUNT
}

/// A choice so far.
#[derive(Clone)]
struct Level {
    /// A bit for each row that is not met.
    unmet: Vec<u64>,
    /// 0 for a column that has been tried, and so is ruled out.
    gains: Vec<[u16; BLOCK]>,
}

/// The matrix, with the rows in rising order of their lengths.
pub(crate) struct Enumeration {
    /// For each row, its columns; and a 0 or 1 for each column.
    lists: Vec<Vec<u32>>,
    cells: Vec<Vec<[u16; BLOCK]>>,
    /// For each column, a bit for each row.
    bits: Vec<Vec<u64>>,
    start: Level,
    work: u64,
}

impl Enumeration {
    /// The `columns` name only rows that are open.
    pub fn new(columns: &Lists, is_open: &[bool]) -> Self {
        let by_row = columns.transposed(&columns.counts(is_open.len()));
        let open = by_row.iter().zip(is_open).filter(|&(_, &is_open)| is_open);
        let mut lists: Vec<Vec<u32>> = open.map(|(list, _)| list.to_vec()).collect();
        lists.sort_by_key(Vec::len);
        let (blocks, words) =
            (vec![[0; BLOCK]; columns.len().div_ceil(BLOCK)], vec![0; lists.len().div_ceil(64)]);
        let (mut cells, mut bits) = (vec![blocks.clone(); lists.len()], vec![words.clone(); columns.len()]);
        let mut start = Level { unmet: words, gains: blocks };
        for (row, list) in lists.iter().enumerate() {
            start.unmet[row / 64] |= 1 << (row % 64);
            for column in list.iter().map(|&column| column as usize) {
                cells[row].as_flattened_mut()[column] = 1;
                bits[column][row / 64] |= 1 << (row % 64);
                start.gains.as_flattened_mut()[column] += 1;
            }
        }
        Self { lists, cells, bits, start, work: 0 }
    }

    /// At most `count` columns that meet every row, if there are any. It tells `may_go_on` the cells that it has
    /// looked at since the last time, and returns `None` if it had to stop.
    pub fn cover(mut self, count: u32, may_go_on: &mut dyn FnMut(usize) -> bool) -> Option<Option<Vec<u32>>> {
        let mut levels = vec![self.start.clone(); count as usize + 1];
        self.extend(&mut levels, self.lists.len(), may_go_on)
    }

    /// The same from the first of the `levels`, which leaves `unmet` rows, with a column for each further level.
    fn extend(
        &mut self,
        levels: &mut [Level],
        unmet: usize,
        may_go_on: &mut dyn FnMut(usize) -> bool,
    ) -> Option<Option<Vec<u32>>> {
        let (level, deeper) = levels.split_first_mut()?;
        let Some(word) = level.unmet.iter().position(|&word| word != 0) else {
            return Some(Some(Vec::new()));
        };
        let count = deeper.len();
        let highest = level.gains.as_flattened().iter().fold(0, |highest, &gain| gain.max(highest));
        if count * usize::from(highest) < unmet {
            return Some(None);
        }
        // One of the columns lies in the first unmet row, and one has at least an even share of the gain.
        let (gains, share) = (level.gains.as_flattened(), unmet.div_ceil(count));
        let in_row = self.lists[64 * word + level.unmet[word].trailing_zeros() as usize].iter().copied();
        let mut ranked: Vec<u32> =
            (0..gains.len() as u32).filter(|&j| usize::from(gains[j as usize]) >= share).collect();
        ranked.sort_by_key(|&column| std::cmp::Reverse(gains[column as usize]));
        let mut choices: Vec<u32> = in_row.filter(|&column| gains[column as usize] > 0).collect();
        if ranked.len() < choices.len() {
            choices.clone_from(&ranked);
        } else {
            choices.sort_by_key(|&column| std::cmp::Reverse(gains[column as usize]));
        }
        let mut work = 100 * gains.len();
        for column in choices {
            let gains = level.gains.as_flattened_mut();
            let gain = usize::from(std::mem::take(&mut gains[column as usize]));
            let others =
                ranked.iter().map(|&other| usize::from(gains[other as usize])).filter(|&gain| gain > 0);
            if gain + others.chain(std::iter::repeat(share - 1)).take(count - 1).sum::<usize>() < unmet {
                break;
            }
            work += (gain + 8) * gains.len();
            self.choose(column, level, &mut deeper[0]);
            if let Some(mut cover) = self.extend(deeper, unmet - gain, may_go_on)? {
                cover.push(column);
                return Some(Some(cover));
            }
        }
        self.work += work as u64;
        (self.work <= MAX_WORK && may_go_on(work)).then_some(None)
    }

    fn choose(&self, column: u32, level: &Level, next: &mut Level) {
        let bits = &self.bits[column as usize];
        next.unmet
            .iter_mut()
            .zip(level.unmet.iter().zip(bits))
            .for_each(|(next, (unmet, met))| *next = unmet & !met);
        for (block, (next, gains)) in next.gains.iter_mut().zip(&level.gains).enumerate() {
            let mut gains = *gains;
            for (word, (unmet, met)) in level.unmet.iter().zip(bits).enumerate() {
                let mut newly_met = unmet & met;
                while newly_met != 0 {
                    let cells = &self.cells[64 * word + newly_met.trailing_zeros() as usize][block];
                    gains.iter_mut().zip(cells).for_each(|(gain, &cell)| *gain = gain.saturating_sub(cell));
                    newly_met &= newly_met - 1;
                }
            }
            *next = gains;
        }
    }
}

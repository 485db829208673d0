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
pub(super) const MAX_WORK: u64 = 1 << 42;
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
    /// For each row, its columns.
    lists: Vec<Vec<u32>>,
    /// For each block of columns and each row, a 0 or 1 for each column.
    cells: Vec<Vec<[u8; BLOCK]>>,
    /// For each column, a bit for each row.
    bits: Vec<Vec<u64>>,
    start: Level,
    newly_met: Vec<usize>,
    work: u64,
}

impl Enumeration {
    /// The `columns` name only rows that are open.
    pub fn new(columns: &Lists, is_open: &[bool]) -> Self {
        let by_row = columns.transposed(&columns.counts(is_open.len()));
        let open = by_row.iter().zip(is_open).filter(|&(_, &is_open)| is_open);
        let mut lists: Vec<Vec<u32>> = open.map(|(list, _)| list.to_vec()).collect();
        lists.sort_by_key(Vec::len);
        let (blocks, words) = (columns.len().div_ceil(BLOCK), lists.len().div_ceil(64));
        let mut cells = vec![vec![[0; BLOCK]; lists.len()]; blocks];
        let mut bits = vec![vec![0; words]; columns.len()];
        let mut start = Level { unmet: vec![0; words], gains: vec![[0; BLOCK]; blocks] };
        for (row, list) in lists.iter().enumerate() {
            start.unmet[row / 64] |= 1 << (row % 64);
            for column in list.iter().map(|&column| column as usize) {
                cells[column / BLOCK][row][column % BLOCK] = 1;
                bits[column][row / 64] |= 1 << (row % 64);
                start.gains.as_flattened_mut()[column] += 1;
            }
        }
        Self { lists, cells, bits, start, newly_met: Vec::new(), work: 0 }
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
        let (count, first_row) = (deeper.len(), 64 * word + level.unmet[word].trailing_zeros() as usize);
        if count <= 1 {
            let meets_all = |&&column: &&u32| {
                level.unmet.iter().zip(&self.bits[column as usize]).all(|(unmet, met)| unmet & !met == 0)
            };
            return Some(
                self.lists[first_row].iter().find(meets_all).filter(|_| count == 1).map(|&last| vec![last]),
            );
        }
        let (gains, share) = (level.gains.as_flattened(), unmet.div_ceil(count));
        let mut ranked = Vec::new();
        for (block, gains) in level.gains.iter().enumerate() {
            if gains.iter().fold(false, |any, &gain| any | (gain >= share as u16)) {
                let places = (0..BLOCK).filter(|&place| gains[place] >= share as u16);
                ranked.extend(places.map(|place| (block * BLOCK + place) as u32));
            }
        }
        let by_gain = |&column: &u32| std::cmp::Reverse(gains[column as usize]);
        ranked.sort_by_key(by_gain);
        // One of the columns has at least an even share of the gain, and one lies in the first unmet row.
        let in_row = &self.lists[first_row];
        let mut choices = if 3 * ranked.len() < 2 * in_row.len() { &ranked } else { in_row }.clone();
        choices.retain(|&column| gains[column as usize] > 0);
        choices.sort_by_key(by_gain);
        let mut work = 10 * gains.len() + 300 * ranked.len();
        for column in choices {
            let gains = level.gains.as_flattened_mut();
            let gain = usize::from(std::mem::take(&mut gains[column as usize]));
            let others =
                ranked.iter().map(|&other| usize::from(gains[other as usize])).filter(|&gain| gain > 0);
            if gain + others.chain(std::iter::repeat(share - 1)).take(count - 1).sum::<usize>() < unmet {
                break;
            }
            let (next, met) = (&mut deeper[0], &self.bits[column as usize]);
            next.unmet
                .iter_mut()
                .zip(level.unmet.iter().zip(met))
                .for_each(|(next, (unmet, met))| *next = unmet & !met);
            // The last column is found without gains.
            if count > 2 {
                self.lower_gains(level, next);
            }
            work += if count > 2 { gain + 8 } else { 16 } * level.gains.len() * BLOCK;
            if let Some(mut cover) = self.extend(deeper, unmet - gain, may_go_on)? {
                cover.push(column);
                return Some(Some(cover));
            }
        }
        self.work += work as u64;
        (self.work <= MAX_WORK && may_go_on(work)).then_some(None)
    }

    /// Gives the `next` level the gains of this one, less the rows that have been met in between.
    fn lower_gains(&mut self, level: &Level, next: &mut Level) {
        self.newly_met.clear();
        for (word, (before, after)) in level.unmet.iter().zip(&next.unmet).enumerate() {
            let mut bits = before ^ after;
            while bits != 0 {
                self.newly_met.push(64 * word + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
        next.gains.copy_from_slice(&level.gains);
        for rows in self.newly_met.chunks(u8::MAX.into()) {
            for (gains, cells) in next.gains.iter_mut().zip(&self.cells) {
                let mut losses = [0u8; BLOCK];
                for &row in rows {
                    losses
                        .iter_mut()
                        .zip(&cells[row])
                        .for_each(|(loss, &cell)| *loss = loss.wrapping_add(cell));
                }
                gains
                    .iter_mut()
                    .zip(losses)
                    .for_each(|(gain, loss)| *gain = gain.saturating_sub(loss.into()));
            }
        }
    }
}

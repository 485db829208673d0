//! The rows or the columns of a matrix that is being reduced.

use std::collections::VecDeque;

use crate::search::indices::Lists;

/// One row or column. Its stored list may still name members that are gone.
#[derive(Clone, Copy)]
pub(super) struct Line {
    start: usize,
    stored: u32,
    /// The members that are left.
    pub live: u32,
    /// A bit for each member, hashed: a subset's bits are among its superset's.
    pub signature: u64,
}

pub(super) struct Side {
    pub lines: Vec<Line>,
    pub is_alive: Vec<bool>,
    items: Vec<u32>,
    /// Lines that have shrunk since they were last compared with the others.
    queue: VecDeque<u32>,
    is_queued: Vec<bool>,
}

fn bit(member: u32) -> u64 {
    1 << (member.wrapping_mul(0x9e37_79b9) >> 26)
}

fn signature(members: &[u32]) -> u64 {
    members.iter().fold(0, |bits, &member| bits | bit(member))
}

impl Side {
    pub fn new(lists: &Lists) -> Self {
        let mut end = 0;
        let line = |list: &[u32]| {
            end += list.len();
            let length = list.len() as u32;
            Line { start: end - list.len(), stored: length, live: length, signature: signature(list) }
        };
        let lines: Vec<Line> = lists.iter().map(line).collect();
        // Short lines are the cheapest to compare and the likeliest to be subsets.
        let mut queue: Vec<u32> = (0..lists.len() as u32).collect();
        queue.sort_by_key(|&line| lines[line as usize].live);
        let (is_alive, is_queued) = (vec![true; lists.len()], vec![true; lists.len()]);
        Self { lines, is_alive, items: lists.items().to_vec(), queue: queue.into(), is_queued }
    }

    /// The line's members, some of which may be gone.
    pub fn stored(&self, line: u32) -> &[u32] {
        let Line { start, stored, .. } = self.lines[line as usize];
        &self.items[start..start + stored as usize]
    }

    /// The line's members that are left on the `other` side.
    pub fn compact(&mut self, line: u32, other: &Side) -> &[u32] {
        let entry = &mut self.lines[line as usize];
        if entry.stored != entry.live {
            let (list, mut kept) = (&mut self.items[entry.start..][..entry.stored as usize], 0);
            for place in 0..list.len() {
                list[kept] = list[place];
                kept += usize::from(other.is_alive[list[place] as usize]);
            }
            (entry.stored, entry.signature) = (entry.live, signature(&list[..kept]));
        }
        self.stored(line)
    }

    /// Gives the line a new list, of members that are all alive.
    pub fn replace(&mut self, line: u32, members: &[u32]) {
        let length = members.len() as u32;
        self.lines[line as usize] =
            Line { start: self.items.len(), stored: length, live: length, signature: signature(members) };
        self.items.extend(members);
        self.enqueue(line);
    }

    /// Puts `new` in the place of the member `old`.
    pub fn rename(&mut self, line: u32, old: u32, new: u32) {
        let entry = &mut self.lines[line as usize];
        entry.signature |= bit(new);
        let list = &mut self.items[entry.start..][..entry.stored as usize];
        list.iter_mut().filter(|member| **member == old).for_each(|member| *member = new);
        self.enqueue(line);
    }

    /// Notes that the line has lost a member, and returns how many are left.
    pub fn shrink(&mut self, line: u32) -> u32 {
        self.enqueue(line);
        self.lines[line as usize].live -= 1;
        self.lines[line as usize].live
    }

    pub fn enqueue(&mut self, line: u32) {
        if !std::mem::replace(&mut self.is_queued[line as usize], true) {
            self.queue.push_back(line);
        }
    }

    /// The next live line that waits to be compared.
    pub fn dequeue(&mut self) -> Option<u32> {
        loop {
            let line = self.queue.pop_front()?;
            self.is_queued[line as usize] = false;
            if self.is_alive[line as usize] {
                return Some(line);
            }
        }
    }
}

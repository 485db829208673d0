//! Finding the rows or columns that include a given one.

use super::side::Side;

/// A set of numbers that is emptied in constant time.
pub(super) struct Marks {
    stamps: Vec<u64>,
    stamp: u64,
}

impl Marks {
    /// For numbers below `count`.
    pub fn new(count: usize) -> Self {
        Self { stamps: vec![0; count], stamp: 0 }
    }

    pub fn set(&mut self, members: &[u32]) {
        self.stamp += 1;
        members.iter().for_each(|&member| self.stamps[member as usize] = self.stamp);
    }

    pub fn has(&self, member: u32) -> bool {
        self.stamps[member as usize] == self.stamp
    }

    /// Up to `most` other lines that pass the test and hold all the members of `line`, and the work that took.
    pub fn supersets(
        &mut self,
        side: &mut Side,
        other: &mut Side,
        line: u32,
        most: usize,
        test: impl Fn(u32) -> bool,
    ) -> (Vec<u32>, usize) {
        let members = side.compact(line, other);
        let Some(&rarest) = members.iter().min_by_key(|&&member| other.lines[member as usize].live) else {
            return (Vec::new(), 0);
        };
        self.set(members);
        let subset = side.lines[line as usize];
        let (mut found, mut work) = (Vec::new(), 2 * subset.live as usize);
        for &candidate in other.compact(rarest, side) {
            work += 1;
            let superset = &side.lines[candidate as usize];
            let may_hold = subset.signature & !superset.signature == 0 && superset.live >= subset.live;
            if !may_hold || candidate == line || !test(candidate) {
                continue;
            }
            let stored = side.stored(candidate);
            let mut non_members = stored.iter().enumerate().filter(|&(_, &member)| !self.has(member));
            let one_too_many = non_members.nth(stored.len() - subset.live as usize);
            work += one_too_many.map_or(stored.len(), |(place, _)| place);
            if one_too_many.is_none() {
                found.push(candidate);
                if found.len() == most {
                    break;
                }
            }
        }
        (found, work)
    }
}

//! Disjoint sets of numbers, with path halving (Tarjan and van Leeuwen 1984).

#[derive(Default)]
pub(super) struct Forest {
    parents: Vec<u32>,
}

impl Forest {
    /// Adds the next number, in a set of its own.
    pub fn plant(&mut self) -> u32 {
        let number = u32::try_from(self.parents.len()).expect("a forest has fewer than 2³² numbers");
        self.parents.push(number);
        number
    }

    /// The least number of the set.
    pub fn root(&mut self, mut number: u32) -> u32 {
        loop {
            let parent = self.parents[number as usize];
            if parent == number {
                return number;
            }
            self.parents[number as usize] = self.parents[parent as usize];
            number = self.parents[number as usize];
        }
    }

    pub fn join(&mut self, a: u32, b: u32) {
        let (a, b) = (self.root(a), self.root(b));
        self.parents[a.max(b) as usize] = a.min(b);
    }
}

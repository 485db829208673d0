//! Union-find with path halving (Tarjan and van Leeuwen 1984).

/// What relates a member to the others of its set: nothing, or with `bool` whether it is on the opposite side.
pub trait Parity: Copy + Default {
    /// The relation across two steps.
    fn then(self, other: Self) -> Self;
}

impl Parity for () {
    #[inline(always)]
    fn then(self, (): Self) {}
}

impl Parity for bool {
    #[inline(always)]
    fn then(self, other: Self) -> Self {
        self ^ other
    }
}

/// Disjoint sets of the numbers from 0. The root of a set is its least member.
#[derive(Clone, Debug, Default)]
pub struct UnionFind<P = ()> {
    parents: Vec<u32>,
    parities: Vec<P>,
    sets: usize,
}

impl<P: Parity> UnionFind<P> {
    /// Each number below `count` in a set of its own.
    pub fn new(count: usize) -> Self {
        Self { parents: (0..count as u32).collect(), parities: vec![P::default(); count], sets: count }
    }

    /// Adds the next number, in a set of its own.
    pub fn push(&mut self) -> u32 {
        let number = u32::try_from(self.parents.len()).expect("there are fewer than 2³² members");
        self.parents.push(number);
        self.parities.push(P::default());
        self.sets += 1;
        number
    }

    /// The number of sets.
    pub fn sets(&self) -> usize {
        self.sets
    }

    /// The root of a member's set.
    #[inline]
    pub fn find(&mut self, member: u32) -> u32 {
        self.find_with_parity(member).0
    }

    /// The root, and how the member relates to it.
    #[inline]
    pub fn find_with_parity(&mut self, member: u32) -> (u32, P) {
        let (mut member, mut parity) = (member as usize, P::default());
        while self.parents[member] as usize != member {
            let parent = self.parents[member] as usize;
            self.parents[member] = self.parents[parent];
            self.parities[member] = self.parities[member].then(self.parities[parent]);
            parity = parity.then(self.parities[member]);
            member = self.parents[member] as usize;
        }
        (member as u32, parity)
    }

    /// Joins the sets of two members. False, with nothing changed, if they are in one set already.
    #[inline]
    pub fn union(&mut self, a: u32, b: u32) -> bool {
        self.union_with_parity(a, b, P::default())
    }

    /// As [`union`](Self::union), with this relation between the two.
    #[inline]
    pub fn union_with_parity(&mut self, a: u32, b: u32, parity: P) -> bool {
        let ((a, a_parity), (b, b_parity)) = (self.find_with_parity(a), self.find_with_parity(b));
        if a != b {
            self.parents[a.max(b) as usize] = a.min(b);
            self.parities[a.max(b) as usize] = parity.then(a_parity).then(b_parity);
            self.sets -= 1;
        }
        a != b
    }

    /// For each member, the number of its set, in the order of the roots, and how it relates to the root.
    pub fn into_labels(self) -> (Vec<u32>, Vec<P>) {
        let Self { parents: mut labels, mut parities, .. } = self;
        let mut sets = 0;
        // A parent comes before its children, so its entry is final by the time that they read it.
        for member in 0..labels.len() {
            let parent = labels[member] as usize;
            if parent == member {
                labels[member] = sets;
                sets += 1;
            } else {
                labels[member] = labels[parent];
                parities[member] = parities[member].then(parities[parent]);
            }
        }
        (labels, parities)
    }
}

#[test]
fn sets_and_sides_match_relabelling_by_hand() {
    use rand::RngExt;
    let mut rng = crate::random::stream(0, "union-find", 0);
    for _ in 0..50 {
        let mut sets = UnionFind::<bool>::new(20);
        let mut naive: Vec<(u32, bool)> = (0..20).map(|member| (member, false)).collect();
        for _ in 0..15 {
            let (a, b, opposite) = (rng.random_range(0..20), rng.random_range(0..20), rng.random::<bool>());
            let ((a_root, a_side), (b_root, b_side)) = (naive[a as usize], naive[b as usize]);
            assert_eq!(sets.union_with_parity(a, b, opposite), a_root != b_root);
            for entry in naive.iter_mut().filter(|entry| a_root != b_root && entry.0 == a_root.max(b_root)) {
                *entry = (a_root.min(b_root), entry.1 ^ opposite ^ a_side ^ b_side);
            }
        }
        let (labels, sides) = sets.clone().into_labels();
        for (member, &(root, side)) in naive.iter().enumerate() {
            assert_eq!(sets.find_with_parity(member as u32), (root, side));
            assert_eq!((labels[member], sides[member]), (labels[root as usize], side));
        }
        assert_eq!(labels.iter().max().map(|&last| last as usize + 1), Some(sets.sets()));
    }
}

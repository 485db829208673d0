//! The least of many keys that change far more often than it is asked for.
//!
//! A node holds a lower bound on the keys below it, and the way to where that came from. Lowering a key repairs
//! the nodes above it, which is usually one comparison. Raising one costs nothing: the nodes are mended only
//! when a query arrives at a key that has changed.

const FAN: usize = 16;
/// The low bits of a key are zero, and in a node they name a child.
pub(super) const CHILD_BITS: u32 = FAN.ilog2();
const CHILD: u64 = FAN as u64 - 1;
/// The key of an entry that is not there.
pub(super) const NONE: u64 = !CHILD;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Siblings([u64; FAN]);

impl Siblings {
    #[inline(always)]
    fn least(&self) -> u64 {
        (0..).zip(&self.0).fold(u64::MAX, |least, (child, &key)| least.min(key & !CHILD | child))
    }
}

pub(super) struct MinTree {
    /// The keys, then each level of nodes, up to the root.
    groups: Vec<Siblings>,
    /// The first group of each level.
    levels: Vec<usize>,
}

impl MinTree {
    pub fn new(entries: usize) -> Self {
        let (mut levels, mut groups) = (vec![0], entries.div_ceil(FAN).max(1));
        loop {
            levels.push(levels[levels.len() - 1] + groups);
            if groups == 1 {
                return Self { groups: vec![Siblings([NONE; FAN]); levels[levels.len() - 1] + 1], levels };
            }
            groups = groups.div_ceil(FAN);
        }
    }

    /// Sets a key that is no lower than it was.
    #[inline(always)]
    pub fn raise(&mut self, entry: u32, key: u64) {
        self.groups[entry as usize / FAN].0[entry as usize % FAN] = key;
    }

    /// Sets any key.
    #[inline(always)]
    pub fn lower(&mut self, entry: u32, key: u64) {
        self.raise(entry, key);
        let mut place = entry as usize;
        for &level in &self.levels[1..] {
            let candidate = key | (place % FAN) as u64;
            place /= FAN;
            let node = &mut self.groups[level + place / FAN].0[place % FAN];
            if *node <= candidate {
                break;
            }
            *node = candidate;
        }
    }

    /// The entry with the least key, and that key.
    #[inline(always)]
    pub fn least(&mut self) -> (u32, u64) {
        let (&top, below) = self.levels.split_last().expect("there is a root");
        loop {
            let root = self.groups[top].0[0];
            let (mut place, mut node) = (0, root);
            for &level in below.iter().rev() {
                let child = (node & CHILD) as usize;
                (node, place) = (self.groups[level + place].0[child], place * FAN + child);
            }
            if node == root & !CHILD {
                return (place as u32, node);
            }
            for pair in self.levels.windows(2) {
                place /= FAN;
                self.groups[pair[1] + place / FAN].0[place % FAN] = self.groups[pair[0] + place].least();
            }
        }
    }
}

#[test]
fn the_least_key_is_that_of_a_plain_scan() {
    use rand::RngExt;
    let mut rng = lp_core::random::stream(0, "tree", 0);
    for entries in [1, 16, 17, 300, 5000] {
        let (mut tree, mut keys) = (MinTree::new(entries), vec![NONE; entries]);
        for _ in 0..3000 {
            let entry =
                if rng.random_bool(0.3) { tree.least().0 } else { rng.random_range(0..entries as u32) };
            let key = if rng.random_bool(0.2) { NONE } else { rng.random_range(0..500) << CHILD_BITS };
            if key < std::mem::replace(&mut keys[entry as usize], key) {
                tree.lower(entry, key);
            } else {
                tree.raise(entry, key);
            }
            let (entry, key) = tree.least();
            assert_eq!((keys[entry as usize], Some(&key)), (key, keys.iter().min()));
        }
    }
}

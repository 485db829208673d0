//! The hash functions. Stored sketches depend on every formula here, so none may change.
//!
//! Each element is scrambled to 32 bits. Its value under a function is the product of that with the function's odd
//! multiplier, moved into the upper half of the range. But the element also draws a Poisson number of *tickets*, ⅛ on
//! average for 128 functions. Each names a random function, and gives it a random value in the lower half.
//!
//! The functions stay independent, because a Poisson count splits into independent ones. A function that has a
//! ticket needs no products, so a long set costs far less than 128 multiplications for each element.

use std::cell::RefCell;

use lp_core::simd::{Arch, BLOCK, Extension, Instructions, Kernel, array_at, block_from_fn};

use super::Sketch;
use super::products::{AllProducts, OpenProducts, STRIDE};
use crate::family::mix;

/// The functions that share one draw of tickets.
const GROUP: usize = 128;
/// For k from 1 on, 2³² times the chance of at least k tickets.
const AT_LEAST: [u32; 6] = [504_671_961, 30_885_044, 1_273_361, 39_541, 984, 20];
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// Up to so many elements, few functions have a ticket, and all are computed side by side.
const SHORT: usize = 320;
/// Elements of a longer set that are scrambled at a time, few enough for the first-level cache.
const CHUNK: usize = 8192;

/// Random orders of the elements. The hashes are the same on every CPU and in every release.
#[derive(Clone, Debug)]
pub struct Permutations {
    count: usize,
    seed: u64,
    groups: Vec<Group>,
    pub(super) arch: Arch,
}

#[derive(Clone, Debug)]
pub(super) struct Group {
    pub multipliers: [u32; GROUP],
    /// The product with this multiplier decides on an element's tickets.
    lottery: u32,
}

/// A vector that straddles two cache lines takes twice as long to load.
#[repr(align(64))]
struct Aligned<T>(T);

impl Permutations {
    /// Draws `count` permutations.
    ///
    /// # Panics
    /// If `count` is zero.
    pub fn new(count: usize, seed: u64) -> Self {
        assert!(count > 0, "a sketch needs at least one hash");
        let mut state = mix(seed);
        let mut draw = || {
            state = state.wrapping_add(GOLDEN_RATIO);
            mix(state) as u32 | 1
        };
        let group = |_| Group { multipliers: std::array::from_fn(|_| draw()), lottery: draw() };
        let groups = (0..count.div_ceil(GROUP)).map(group).collect();
        Self { count, seed, groups, arch: lp_core::simd::arch() }
    }

    /// The number of permutations.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The seed that they were drawn from.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The sketch of a set.
    pub fn sketch(&self, set: &[u64]) -> Sketch {
        let mut minima = vec![u32::MAX; self.count];
        self.lower(set, &mut minima);
        Sketch { seed: self.seed, minima }
    }

    /// Lowers each of `minima` to the least value that its permutation gives to any of the elements.
    #[inline]
    pub(crate) fn lower(&self, elements: &[u64], minima: &mut [u32]) {
        if elements.len() > SHORT {
            return self.lower_by_long(elements, minima);
        }
        let scrambled = &mut Aligned([0; SHORT]).0;
        Tickets { permutations: self, elements, scrambled, minima }.dispatch_on(self.arch);
        self.arch.dispatch(AllProducts {
            groups: &self.groups,
            values: &scrambled[..elements.len()],
            minima,
        });
    }

    fn lower_by_long(&self, elements: &[u64], minima: &mut [u32]) {
        thread_local! {
            /// Clearing it for each set would take a tenth of the time.
            static BUFFER: RefCell<Aligned<[u32; CHUNK]>> = const { RefCell::new(Aligned([0; CHUNK])) };
        }
        BUFFER.with_borrow_mut(|Aligned(scrambled)| {
            for elements in elements.chunks(CHUNK) {
                Tickets { permutations: self, elements, scrambled, minima }.dispatch_on(self.arch);
                // Repeats change no minimum.
                let (count, first) = (elements.len(), scrambled[0]);
                let values = &mut scrambled[..count.next_multiple_of(STRIDE)];
                values[count..].fill(first);
                self.arch.dispatch(OpenProducts { groups: &self.groups, values, minima });
            }
        });
    }
}

/// Scrambles the elements, and hands out their tickets.
struct Tickets<'a> {
    permutations: &'a Permutations,
    elements: &'a [u64],
    scrambled: &'a mut [u32],
    minima: &'a mut [u32],
}

impl Kernel for Tickets<'_> {
    type Output = ();
    const EXTENSION: Option<Extension> = Some(Extension::Vbmi2);

    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) {
        let Self { permutations, elements, scrambled, minima } = self;
        let salt = mix(permutations.seed ^ GOLDEN_RATIO);
        for (value, element) in scrambled.iter_mut().zip(elements) {
            *value = (mix(element ^ salt) >> 32) as u32;
        }
        let mut winners = [0; 3 * BLOCK];
        for (minima, &Group { lottery, .. }) in minima.chunks_mut(GROUP).zip(&permutations.groups) {
            let mut count = 0;
            for start in (0..elements.len().div_ceil(BLOCK)).map(|block| block * BLOCK) {
                let (block, left) = (&*array_at::<_, BLOCK>(scrambled, start), elements.len() - start);
                let wins =
                    block_from_fn(
                        |place| if block[place].wrapping_mul(lottery) < AT_LEAST[0] { 0xff } else { 0 },
                    );
                let wins = simd.top_bits(wins) & u64::MAX >> BLOCK.saturating_sub(left);
                simd.positions(wins, start as u32, array_at(&mut winners, count));
                count += wins.count_ones() as usize;
                if left <= BLOCK || count > 2 * BLOCK {
                    hand_out(&mut winners[..std::mem::take(&mut count)], scrambled, lottery, minima);
                }
            }
        }
    }
}

/// Lowers the minima by the tickets of the values at these places, which each have at least one.
#[inline(always)]
fn hand_out(winners: &mut [u32], values: &[u32], lottery: u32, minima: &mut [u32]) {
    let mut lower = |ticket: u64| {
        if let Some(minimum) = minima.get_mut((ticket >> 57) as usize) {
            *minimum = (ticket as u32 >> 1).min(*minimum);
        }
    };
    let first_ticket = |draw: u32| u64::from(draw).wrapping_mul(GOLDEN_RATIO);
    // The few draws with more tickets replace the first winners, since a branch on each would be mispredicted.
    let mut lucky = 0;
    for winner in 0..winners.len() {
        let draw = values[winners[winner] as usize].wrapping_mul(lottery);
        lower(first_ticket(draw));
        winners[lucky] = draw;
        lucky += usize::from(draw < AT_LEAST[1]);
    }
    for &draw in &winners[..lucky] {
        let mut ticket = first_ticket(draw);
        for _ in AT_LEAST[1..].iter().take_while(|&&bound| draw < bound) {
            ticket = mix(ticket);
            lower(ticket);
        }
    }
}

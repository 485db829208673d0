//! A tree from the source and one from the sink, which are grown in turn and repaired after each augmentation.
//!
//! A node whose open arcs may lead out of its tree is always waiting to be scanned. So when no node waits, no path
//! joins the trees, and the flow is maximal.

use std::collections::VecDeque;
use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use lp_core::Control;

use super::residual::{Amount, Arc, NO_ARC, Node, Residual};
use crate::numeric::lesser;

/// Scans and repairs between two looks at the clock.
const STEPS_PER_CHECK: usize = 1 << 12;
/// With fewer arcs, scanning them all costs less than keeping a place among them.
const MIN_ARCS_OF_HUB: usize = 16;

struct Tree {
    /// No node lies deeper, and all that lie this deep are waiting.
    depth: i32,
    waiting: Vec<u32>,
    orphans: VecDeque<u32>,
}

/// The parts of a [`Residual`] are held as slices, which stay in registers across its atomic stores.
pub(super) struct Trees<'a> {
    starts: &'a [u32],
    arcs: &'a [Arc],
    spare: &'a [Amount],
    excesses: &'a [Amount],
    nodes: &'a [Node],
    /// The sink's, then the source's.
    trees: [Tree; 2],
    steps_left: usize,
    control: &'a Control,
}

const fn sign<const SOURCE: bool>() -> i32 {
    if SOURCE { 1 } else { -1 }
}

/// The arc that flow takes when a tree grows along `arc`: flow runs away from the source, and towards the sink.
const fn used<const SOURCE: bool>(arc: u32) -> usize {
    (if SOURCE { arc } else { arc ^ 1 }) as usize
}

impl<'a> Trees<'a> {
    /// Fresh trees on these nodes, rooted at those with an excess.
    pub fn from_roots(graph: &'a Residual, nodes: Range<usize>, control: &'a Control) -> Self {
        // Roots of both kinds and free nodes are mixed at random, so they are sorted out with no branch.
        let (mut roots, mut counts) = ([(); 2].map(|()| vec![0; nodes.len()]), [0; 2]);
        for node in nodes {
            let excess = graph.excesses[node].get();
            graph.nodes[node].hang(i32::from(excess > 0.0) - i32::from(excess < 0.0), NO_ARC);
            for (tree, is_root) in [excess < 0.0, excess > 0.0].into_iter().enumerate() {
                roots[tree][counts[tree]] = node as u32;
                counts[tree] += usize::from(is_root);
            }
        }
        roots.iter_mut().zip(counts).for_each(|(roots, count)| roots.truncate(count));
        Self::new(graph, [1, 1], roots, usize::MAX, control)
    }

    /// Trees that were closed at these `depths`, after arcs have opened at `ends`. They give up after `steps`.
    pub fn resume(
        graph: &'a Residual,
        depths: [i32; 2],
        ends: Vec<u32>,
        steps: usize,
        control: &'a Control,
    ) -> Self {
        Self::new(graph, depths, [ends.clone(), ends], steps, control)
    }

    fn new(
        graph: &'a Residual,
        depths: [i32; 2],
        waiting: [Vec<u32>; 2],
        steps_left: usize,
        control: &'a Control,
    ) -> Self {
        let Residual { starts, arcs, spare, excesses, nodes } = graph;
        let tree = |depth, waiting| Tree { depth, waiting, orphans: VecDeque::new() };
        let [sink, source] = waiting;
        let trees = [tree(depths[0], sink), tree(depths[1], source)];
        Self { starts, arcs, spare, excesses, nodes, trees, steps_left, control }
    }

    /// Grows both trees until the flow is maximal, and returns their depths. `None` if it is stopped first.
    pub fn close(mut self) -> Option<[i32; 2]> {
        (!self.control.should_stop()).then_some(())?;
        while self.trees.iter().any(|tree| !tree.waiting.is_empty()) {
            self.grow::<true>()?;
            self.grow::<false>()?;
        }
        Some(self.trees.map(|tree| tree.depth))
    }

    #[inline(always)]
    fn arcs_of(&self, node: u32) -> &'a [Arc] {
        &self.arcs[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }

    /// Less than zero in the other tree.
    #[inline(always)]
    fn depth<const SOURCE: bool>(&self, node: u32) -> i32 {
        self.nodes[node as usize].label() * sign::<SOURCE>()
    }

    #[inline(always)]
    fn is_open<const SOURCE: bool>(&self, arc: u32) -> bool {
        self.spare[used::<SOURCE>(arc)].get() > 0.0
    }

    #[inline(always)]
    fn step(&mut self) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        (!self.steps_left.is_multiple_of(STEPS_PER_CHECK) || !self.control.should_stop()).then_some(())
    }

    /// Adds a level to a tree, augmenting wherever it meets the other.
    fn grow<const SOURCE: bool>(&mut self) -> Option<()> {
        let tree = &mut self.trees[usize::from(SOURCE)];
        tree.depth += i32::from(!tree.waiting.is_empty());
        let deepest = tree.depth;
        for node in std::mem::take(&mut tree.waiting) {
            self.step()?;
            let (mut unseen, mut depth) = (self.arcs_of(node), self.depth::<SOURCE>(node));
            while let [(head, arc), ref rest @ ..] = *unseen
                && (1..deepest).contains(&depth)
            {
                let other = self.depth::<SOURCE>(head);
                if (other > 0) | !self.is_open::<SOURCE>(arc) {
                    unseen = rest;
                } else if other < 0 {
                    let (from, to) = if SOURCE { (node, head) } else { (head, node) };
                    self.augment(from, used::<SOURCE>(arc), to)?;
                    depth = self.depth::<SOURCE>(node);
                } else {
                    self.nodes[head as usize].hang((depth + 1) * sign::<SOURCE>(), (node, arc ^ 1));
                    self.trees[usize::from(SOURCE)].waiting.push(head);
                    unseen = rest;
                }
            }
        }
        Some(())
    }

    /// Sends all that fits through `bridge`, an arc from the source's tree to the sink's, and repairs the trees.
    fn augment(&mut self, tail: u32, bridge: usize, head: u32) -> Option<()> {
        let in_trees = lesser(self.bottleneck::<true>(tail), self.bottleneck::<false>(head));
        let amount = lesser(self.spare[bridge].get(), in_trees);
        self.spare[bridge].add(-amount);
        self.spare[bridge ^ 1].add(amount);
        self.send::<true>(tail, amount);
        self.send::<false>(head, amount);
        self.repair::<true>()?;
        self.repair::<false>()
    }

    fn bottleneck<const SOURCE: bool>(&self, mut node: u32) -> f64 {
        let mut least = f64::INFINITY;
        while let Some((parent, upward)) = self.nodes[node as usize].parent() {
            least = lesser(least, self.spare[used::<SOURCE>(upward ^ 1)].get());
            node = parent;
        }
        lesser(least, self.excesses[node as usize].get().abs())
    }

    /// The bottleneck is one of the spare capacities, so subtracting it leaves an exact zero.
    fn send<const SOURCE: bool>(&mut self, mut node: u32, amount: f64) {
        while let Some((parent, upward)) = self.nodes[node as usize].parent() {
            let along = used::<SOURCE>(upward ^ 1);
            self.spare[along ^ 1].add(amount);
            if self.spare[along].add(-amount) == 0.0 {
                self.cut_off(node);
                self.trees[usize::from(SOURCE)].orphans.push_front(node);
            }
            node = parent;
        }
        if self.excesses[node as usize].add(-f64::from(sign::<SOURCE>()) * amount) == 0.0 {
            self.trees[usize::from(SOURCE)].orphans.push_front(node);
        }
    }

    #[inline(always)]
    fn cut_off(&self, node: u32) {
        let node = &self.nodes[node as usize];
        node.hang(node.label(), NO_ARC);
    }

    /// Hangs each orphan from its shallowest neighbour. If that changes its depth, its children are orphans too.
    fn repair<const SOURCE: bool>(&mut self) -> Option<()> {
        while let Some(orphan) = self.trees[usize::from(SOURCE)].orphans.pop_front() {
            self.step()?;
            let (arcs, old) = (self.arcs_of(orphan), self.depth::<SOURCE>(orphan));
            if arcs.len() >= MIN_ARCS_OF_HUB && self.keeps_depth::<SOURCE>(orphan, old) {
                continue;
            }
            let deepest = self.trees[usize::from(SOURCE)].depth;
            let (mut nearest, mut parent) = (deepest, NO_ARC);
            for &(head, arc) in arcs {
                let depth = self.depth::<SOURCE>(head);
                let is_nearer = (0 < depth) & (depth < nearest) & self.is_open::<SOURCE>(arc ^ 1);
                (nearest, parent) = select_unpredictable(is_nearer, (depth, (head, arc)), (nearest, parent));
            }
            let depth = if parent == NO_ARC { 0 } else { nearest + 1 };
            self.nodes[orphan as usize].hang(depth * sign::<SOURCE>(), parent);
            if depth != old {
                self.orphan_children::<SOURCE>(arcs);
                if depth == deepest {
                    self.trees[usize::from(SOURCE)].waiting.push(orphan);
                }
            }
        }
        Some(())
    }

    /// Looks for a parent one level up, from the arc where the last search ended: those before it have not opened
    /// since. Otherwise a hub would scan all its arcs for each one that fills.
    fn keeps_depth<const SOURCE: bool>(&self, orphan: u32, depth: i32) -> bool {
        let (node, arcs) = (&self.nodes[orphan as usize], self.arcs_of(orphan));
        let fits = |(head, arc): Arc| {
            depth > 1 && self.depth::<SOURCE>(head) == depth - 1 && self.is_open::<SOURCE>(arc ^ 1)
        };
        let found = (node.cursor.load(Relaxed) as usize..arcs.len()).find(|&place| fits(arcs[place]));
        node.cursor.store(found.unwrap_or(0) as u32, Relaxed);
        node.hang(node.label(), found.map_or(NO_ARC, |place| arcs[place]));
        found.is_some()
    }

    #[inline]
    fn orphan_children<const SOURCE: bool>(&mut self, arcs: &[Arc]) {
        for &(head, arc) in arcs {
            if self.nodes[head as usize].parent().is_some_and(|(_, upward)| upward == arc ^ 1) {
                self.cut_off(head);
                self.trees[usize::from(SOURCE)].orphans.push_back(head);
            }
        }
    }
}

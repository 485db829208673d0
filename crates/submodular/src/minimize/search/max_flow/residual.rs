//! The residual network, which threads can work on together while no open arc joins their stripes.
//!
//! Its cells are atomic only so that it can be shared. Each is written by one thread, and what another reads of it
//! lies behind a closed arc and changes nothing.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU32, AtomicU64};

use lp_core::Lists;

use super::STRIPE;
use crate::function::network::{Link, Network};
use crate::numeric::{greater, lesser};

/// The head of an arc, and its number: twice its edge's, plus one if it runs backwards.
pub(super) type Arc = (u32, u32);

/// The parent of a root and of an orphan.
pub(super) const NO_ARC: Arc = (0, u32::MAX);

pub(super) struct Amount(AtomicU64);

impl Amount {
    fn new(amount: f64) -> Self {
        Self(amount.to_bits().into())
    }

    #[inline(always)]
    pub fn get(&self) -> f64 {
        f64::from_bits(self.0.load(Relaxed))
    }

    #[inline(always)]
    fn set(&self, amount: f64) {
        self.0.store(amount.to_bits(), Relaxed);
    }

    /// Returns the new amount.
    #[inline(always)]
    pub fn add(&self, more: f64) -> f64 {
        let sum = self.get() + more;
        self.set(sum);
        sum
    }
}

/// A node's place in the trees.
#[derive(Default)]
pub(super) struct Node {
    label: AtomicI32,
    parent: [AtomicU32; 2],
    /// For a hub, the arc at which its last search for a parent ended.
    pub cursor: AtomicU32,
}

impl Node {
    /// The depth in the source's tree, less than zero in the sink's, and zero in neither.
    #[inline(always)]
    pub fn label(&self) -> i32 {
        self.label.load(Relaxed)
    }

    /// The arc from here to the parent.
    #[inline(always)]
    pub fn parent(&self) -> Option<Arc> {
        Some((self.parent[0].load(Relaxed), self.parent[1].load(Relaxed))).filter(|arc| arc.1 != NO_ARC.1)
    }

    #[inline(always)]
    pub fn hang(&self, label: i32, (parent, arc): Arc) {
        self.label.store(label, Relaxed);
        self.parent[0].store(parent, Relaxed);
        self.parent[1].store(arc, Relaxed);
    }
}

pub(super) struct Residual {
    pub starts: Vec<u32>,
    pub arcs: Vec<Arc>,
    /// What each arc can still carry.
    pub spare: Vec<Amount>,
    /// What the source can still send to a node or, if negative, what the node can still send to the sink.
    pub excesses: Vec<Amount>,
    pub nodes: Vec<Node>,
}

fn is_seam(link: Link) -> bool {
    link.tail / STRIPE != link.head / STRIPE
}

impl Residual {
    /// The network without the edges between stripes, and their number.
    pub fn with_closed_seams(network: &Network<'_>) -> (Self, usize) {
        let ((starts, arcs), ((spare, excesses, seams), nodes)) = rayon::join(
            || adjacency(network),
            || {
                rayon::join(
                    || first_flow(network),
                    || (0..network.vertices()).map(|_| Node::default()).collect(),
                )
            },
        );
        (Self { starts, arcs, spare, excesses, nodes }, seams)
    }

    /// Returns the ends of those edges.
    pub fn open_seams(&self, network: &Network<'_>) -> Vec<u32> {
        let mut ends = Vec::new();
        network.for_each_link(|number, link| {
            if is_seam(link) {
                self.spare[2 * number].set(link.forward);
                self.spare[2 * number + 1].set(link.backward);
                ends.extend([link.tail as u32, link.head as u32]);
            }
        });
        ends
    }

    pub fn into_cut_and_flows(self, network: &Network<'_>) -> (Vec<bool>, Vec<f64>) {
        let mut flows: Vec<f64> = self.spare.into_iter().map(|amount| amount.get()).collect();
        network.for_each_link(|number, Link { forward, backward, .. }| {
            // The smaller residual has the smaller rounding error.
            let (ahead, behind) = (flows[2 * number], flows[2 * number + 1]);
            let along = std::hint::select_unpredictable(ahead <= behind, forward - ahead, behind - backward);
            flows[number] = lesser(greater(along, -backward), forward) + 0.0;
        });
        flows.truncate(network.edges());
        (self.nodes.iter().map(|node| node.label() > 0).collect(), flows)
    }
}

/// Where each node's arcs start, and the arcs.
fn adjacency(network: &Network<'_>) -> (Vec<u32>, Vec<Arc>) {
    let mut degrees = vec![0; network.vertices()];
    network.for_each_link(|_, link| {
        degrees[link.tail] += 1;
        degrees[link.head] += 1;
    });
    let mut arcs = Lists::with_room(&degrees);
    network.for_each_link(|number, link| {
        let (tail, head, forward) = (link.tail as u32, link.head as u32, 2 * number as u32);
        arcs.fill(tail, (head, forward));
        arcs.fill(head, (tail, forward + 1));
    });
    arcs.into_parts()
}

/// The spare capacities and the excesses once all paths of one edge within a stripe are full, and the number of
/// seams. Most paths in an image are such, and they are cheapest to fill before there are trees to repair.
fn first_flow(network: &Network<'_>) -> (Vec<Amount>, Vec<Amount>, usize) {
    let mut excesses: Vec<f64> = network.weights.iter().map(|weight| -weight).collect();
    let (mut spare, mut seams) = (Vec::with_capacity(2 * network.edges()), 0);
    network.for_each_link(|_, link @ Link { tail, head, .. }| {
        let (forward, backward) = if is_seam(link) { (0.0, 0.0) } else { (link.forward, link.backward) };
        let (at_tail, at_head) = (excesses[tail], excesses[head]);
        let most = |capacity, from, to: f64| greater(lesser(lesser(capacity, from), -to), 0.0);
        let sent = most(forward, at_tail, at_head) - most(backward, at_head, at_tail);
        (excesses[tail], excesses[head]) = (at_tail - sent, at_head + sent);
        spare.extend([forward - sent, backward + sent].map(Amount::new));
        seams += usize::from(is_seam(link));
    });
    (spare, excesses.into_iter().map(Amount::new).collect(), seams)
}

//! Depth-first branch and bound, with first-order LP bounds and reduced-cost fixing at every node.
//!
//! A node costs a fraction of a simplex solve, which suits the many small trees of set cover. The search can be
//! paused, and estimates its own size, so that it gets time only while it looks like finishing.

use super::effort::Effort;
use super::instance::{Cover, Grain, Instance};
use super::node::Node;
use super::relaxation::{Goal, Relaxation};

/// The most entries that the waiting nodes may hold; past it the search gives up.
const MAX_WAITING: usize = 1 << 22;
/// The share of a node's subtree that is expected under the branch that takes a column.
const SHARE_OF_TAKING: f64 = 0.3;
/// A node's LP starts from its parent's. More iterations give fewer nodes, and dearer ones.
const NODE_EPOCH: usize = 16;
const NODE_EPOCHS: usize = 3;

pub(crate) struct Tree {
    /// The open nodes, each with its expected share of the whole tree.
    stack: Vec<(Node, f64)>,
    /// The share of the tree that is closed.
    closed: f64,
    work: usize,
    has_given_up: bool,
}

impl Tree {
    /// The tree of the covers that cost at most `limit`, unless the instance is too large after fixing.
    pub fn new(instance: &Instance, relaxation: &Relaxation, limit: f64) -> Option<Self> {
        let (free, taken) = relaxation.fix(instance, limit);
        let size: usize = free.iter().map(|&column| instance.columns[column].len()).sum();
        (size <= MAX_WAITING / 16).then(|| {
            let stack =
                Node::new(instance, relaxation, &free, taken).map(|root| (root, 1.0)).into_iter().collect();
            Self { stack, closed: 0.0, work: 0, has_given_up: false }
        })
    }

    /// Whether no cover is cheaper than the last `best`.
    pub fn is_exhausted(&self) -> bool {
        self.stack.is_empty() && !self.has_given_up
    }

    /// The work that the whole tree looks like taking (after Knuth 1975).
    pub fn expected_work(&self) -> f64 {
        if self.has_given_up { f64::INFINITY } else { (self.work + 1) as f64 / self.closed }
    }

    /// Goes on searching for covers cheaper than `best`.
    pub fn run(&mut self, instance: &Instance, grain: Grain, best: &mut Cover, effort: &mut Effort) {
        let before = effort.spent();
        while effort.is_left() {
            let Some((mut node, share)) = self.stack.pop() else { break };
            if node.is_covered() {
                best.keep_cheaper(instance.cover(std::mem::take(&mut node.part.taken)));
                self.closed += share;
                continue;
            }
            let limit = grain.limit(best.cost) - instance.cost_of(&node.part.taken);
            let goal = Goal { tolerance: 1e-4, limit, epoch: NODE_EPOCH, epochs: NODE_EPOCHS };
            node.relaxation.improve_on_all(&node.part.instance, goal, effort);
            let children = if node.relaxation.bound > limit { [None, None] } else { branch(&node, limit) };
            for (child, part) in children.into_iter().zip([1.0 - SHARE_OF_TAKING, SHARE_OF_TAKING]) {
                match child {
                    Some(child) => self.stack.push((child, share * part)),
                    None => self.closed += share * part,
                }
            }
            effort.spend(3000 + 4 * node.instance().size());
            if self.stack.iter().map(|(node, _)| node.instance().size()).sum::<usize>() > MAX_WAITING {
                (self.stack, self.has_given_up) = (Vec::new(), true);
            }
        }
        self.work += effort.spent() - before;
    }
}

/// The nodes without and with the column of highest cost × fractionality. At an integral x, its dearest column.
fn branch(node: &Node, limit: f64) -> [Option<Node>; 2] {
    let (mut free, mut taken) = node.relaxation.fix(node.instance(), limit);
    let score = |place: usize| {
        let x = f64::from(node.relaxation.primal[free[place] as usize]);
        node.instance().costs[free[place] as usize] * x * (1.1 - x)
    };
    let Some(place) = (0..free.len()).max_by(|&a, &b| score(a).total_cmp(&score(b))) else {
        return [None, node.child(&[], taken)];
    };
    let column = free.remove(place);
    let without = node.child(&free, taken.clone());
    taken.push(column);
    [without, node.child(&free, taken)]
}

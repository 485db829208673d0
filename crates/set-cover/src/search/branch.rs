//! Depth-first branch and bound, with first-order LP bounds and reduced-cost fixing at every node.
//!
//! A node costs a fraction of a simplex solve, which suits the many small trees of set cover. The search can be
//! paused, and estimates its own size, so that it gets time only while it looks like finishing. It writes its proof
//! as it goes, and decides by the multipliers as they are written.

use super::effort::Effort;
use super::indices::pick;
use super::instance::{Cover, Grain, Instance, Part};
use super::node::{Node, others};
use super::proof::{self, FULL_BITS, Proof};
use super::relaxation::{Goal, Relaxation, pricing};
use crate::{MAX_DEPTH, MAX_PROOF_SIZE, Multipliers, Step};

/// The most entries that the waiting nodes may hold; past it the search gives up.
const MAX_WAITING: usize = 1 << 22;
/// The share of a node's subtree that is expected under the branch that takes a column.
const SHARE_OF_TAKING: f64 = 0.3;
/// A node's LP starts from its parent's. More iterations give fewer nodes, and dearer ones.
const NODE_EPOCH: usize = 16;
const NODE_EPOCHS: usize = 3;
/// Multipliers of this precision take two bytes. They serve if they lose no more than this share of the distance
/// from the bound to the limit.
const SHORT_BITS: i32 = 13;
const TOLERATED_LOSS: f64 = 0.05;
/// The levels of nesting that the parts around a tree may take.
const OUTER_DEPTH: usize = 10;
/// The work of checking a node, for each of its entries.
const CHECKING_WORK: usize = 8;

/// A node that waits, in the numbering of the root.
struct Waiting {
    /// `None` if it has no cover.
    node: Option<Node>,
    /// How many of its first taken columns were forced by its last branch.
    forced: usize,
    /// Its expected share of the whole tree.
    share: f64,
    depth: usize,
}

pub(crate) struct Tree {
    /// The tree looks for the covers that cost less.
    target: f64,
    /// What the first fixing leaves, unless that has no cover.
    root: Option<Part>,
    stack: Vec<Waiting>,
    /// The share of the tree that is closed.
    closed: f64,
    work: usize,
    has_given_up: bool,
    /// The proof so far, until it is too large or too deep; its size; and the work of checking it.
    steps: Option<Vec<Step>>,
    size: usize,
    checking_work: usize,
}

impl Tree {
    /// The tree of the covers that cost less than `target`, unless the instance is too large after fixing.
    pub fn new(instance: &Instance, relaxation: &Relaxation, grain: Grain, target: f64) -> Option<Self> {
        let (multipliers, written) = as_written(instance, relaxation, FULL_BITS);
        let (free, taken) = written.fix(instance, grain.limit(target));
        if free.iter().map(|&column| instance.columns[column].len()).sum::<usize>() > MAX_WAITING / 16 {
            return None;
        }
        let dropped = others(instance, &[&free[..], &taken].concat());
        let mut steps = vec![Step::Fix { multipliers, dropped, taken: taken.clone() }];
        let (fixed, mut stack) = (taken.len(), Vec::new());
        let root = Node::new(instance, relaxation, &free, taken).map(|Node { part, relaxation }| {
            steps.push(Step::Take(part.taken[..part.taken.len() - fixed].to_vec()));
            steps.push(Step::Part { rows: part.rows.clone(), columns: part.columns.clone() });
            let node = Some(Node { part: Part::whole(&part.instance), relaxation });
            stack.push(Waiting { node, forced: 0, share: 1.0, depth: OUTER_DEPTH });
            part
        });
        let (size, steps) = (steps.iter().map(Step::size).sum(), Some(steps));
        Some(Self {
            target,
            root,
            stack,
            closed: 0.0,
            work: 0,
            has_given_up: false,
            steps,
            size,
            checking_work: 0,
        })
    }

    /// Whether no cover is cheaper than both the target and the last `best`.
    pub fn is_exhausted(&self) -> bool {
        self.stack.is_empty() && !self.has_given_up
    }

    pub fn is_written(&self) -> bool {
        self.steps.is_some()
    }

    /// What an exhausted tree has shown, with no steps if they were too many to write.
    pub fn into_proof(self, grain: Grain, best: &Cover) -> Proof {
        let bound = self.target.min(best.cost);
        let Some(mut steps) = self.steps else { return Proof { steps: Vec::new(), bound } };
        steps.push(Step::end());
        Proof::rounded(grain, steps, bound)
    }

    /// The work of checking the proof so far.
    pub fn checking_work(&self) -> usize {
        if self.is_written() { self.checking_work } else { 0 }
    }

    /// The work that the whole tree looks like taking (after Knuth 1975).
    pub fn expected_work(&self) -> f64 {
        if self.has_given_up { f64::INFINITY } else { (self.work + 1) as f64 / self.closed }
    }

    /// Goes on searching for covers cheaper than `best`.
    pub fn run(&mut self, instance: &Instance, grain: Grain, best: &mut Cover, effort: &mut Effort) {
        let Some(root) = self.root.take() else { return };
        let (before, offset) = (effort.spent(), instance.cost_of(&root.taken));
        while effort.is_left() {
            let Some(Waiting { node, forced, share, depth }) = self.stack.pop() else { break };
            if let Some(node) = node.as_ref().filter(|_| forced > 0) {
                self.write(Step::Take(node.part.taken[..forced].to_vec()));
            }
            match node {
                Some(node) if !node.is_covered() => {
                    let spent = offset + root.instance.cost_of(&node.part.taken);
                    self.expand(node, grain.limit(best.cost.min(self.target)) - spent, share, depth, effort);
                }
                leaf => {
                    leaf.iter()
                        .for_each(|node| best.keep_cheaper(instance.cover(root.lift(&node.part.taken))));
                    self.close(Step::end(), share);
                }
            }
            let waiting = self.stack.iter().flat_map(|waiting| &waiting.node);
            if waiting.map(|node| node.instance().size()).sum::<usize>() > MAX_WAITING {
                (self.stack, self.steps, self.has_given_up) = (Vec::new(), None, true);
            }
        }
        self.root = Some(root);
        self.work += effort.spent() - before;
    }

    /// Closes the node by its LP, or fixes what that decides and branches on the column of highest cost ×
    /// fractionality; at an integral x, on the dearest.
    fn expand(&mut self, mut node: Node, limit: f64, share: f64, depth: usize, effort: &mut Effort) {
        let goal = Goal { tolerance: 1e-4, limit, epoch: NODE_EPOCH, epochs: NODE_EPOCHS };
        node.relaxation.improve_on_all(&node.part.instance, goal, effort);
        let (Node { part, relaxation }, instance) = (&node, node.instance());
        effort.spend(3000 + 5 * instance.size());
        self.checking_work += CHECKING_WORK * instance.size();

        let (mut multipliers, mut written) = as_written(instance, relaxation, SHORT_BITS);
        let room = limit - relaxation.bound;
        if limit - written.bound >= (room * (1.0 + TOLERATED_LOSS)).max(0.0) {
            (multipliers, written) = as_written(instance, relaxation, FULL_BITS);
        }
        multipliers.rows.iter_mut().for_each(|(row, _)| *row = part.rows[*row as usize]);
        if written.bound > limit {
            return self.close(Step::Close(multipliers), share);
        }
        let (mut free, taken) = written.fix(instance, limit);
        if free.len() < instance.column_count() {
            let dropped = pick(&part.columns, &others(instance, &[&free[..], &taken].concat()));
            self.write(Step::Fix { multipliers, dropped, taken: pick(&part.columns, &taken) });
        }
        let child = |free: &[u32], taken: Vec<u32>, share: f64, depth: usize| {
            let decided = part.taken.len() + taken.len();
            let node = node.child(free, taken);
            Waiting {
                forced: node.as_ref().map_or(0, |node| node.part.taken.len() - decided),
                node,
                share,
                depth,
            }
        };
        let score = |place: usize| {
            let x = f64::from(relaxation.primal[free[place] as usize]);
            instance.costs[free[place] as usize] * x * (1.1 - x)
        };
        let Some(place) = (0..free.len()).max_by(|&a, &b| score(a).total_cmp(&score(b))) else {
            return self.stack.push(child(&[], taken, share, depth));
        };
        let column = free.remove(place);
        self.write(Step::Branch(part.columns[column as usize]));
        self.steps.take_if(|_| depth >= MAX_DEPTH);
        let with = child(&free, [&taken[..], &[column]].concat(), share * SHARE_OF_TAKING, depth + 1);
        self.stack.extend([child(&free, taken, share * (1.0 - SHARE_OF_TAKING), depth), with]);
    }

    fn close(&mut self, step: Step, share: f64) {
        self.write(step);
        self.closed += share;
    }

    fn write(&mut self, step: Step) {
        self.size += step.size();
        self.steps.take_if(|_| self.size > MAX_PROOF_SIZE);
        if let Some(steps) = &mut self.steps {
            steps.push(step);
        }
    }
}

/// The relaxation's multipliers at this precision, and the relaxation that they alone make.
fn as_written(instance: &Instance, relaxation: &Relaxation, bits: i32) -> (Box<Multipliers>, Relaxation) {
    let multipliers = proof::multipliers(&relaxation.dual, bits);
    let mut written = Relaxation::from_point(Vec::new(), vec![0.0; instance.row_count()]);
    multipliers.dual().for_each(|(row, y)| written.dual[row as usize] = y);
    written.bound = pricing::bound(instance, &written.dual);
    (multipliers, written)
}

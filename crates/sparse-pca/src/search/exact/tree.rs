//! Goes through the tree of one question on all threads, with a result that does not depend on their number.
//!
//! The search runs in rounds. Each takes the first few open branches and gives every one a fixed amount of work,
//! depth first; what is then still open goes back in its place. The pieces of the record are sorted at the end.

use lp_core::Control;
use rayon::prelude::*;

use super::expand::{Branch, Halt, Worker};
use super::node::{Counterexample, Node, Question};

/// Open branches that a round takes. More keep more threads busy, and look further past a counterexample.
const BRANCHES_PER_ROUND: usize = 32;
/// The work of one branch in one round: about a quarter of a millisecond. More means fewer rounds, less evenly shared.
const QUANTUM: u64 = 2_000_000;

pub(super) enum Verdict {
    /// Every support is positive definite. The tree is there unless it outgrew its limit.
    Definite(Option<Vec<u8>>),
    Found(Counterexample),
    Unknown,
}

/// What a search may still use.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    /// Vector operations, roughly.
    pub work: u64,
    /// Bytes of trees.
    pub bytes: usize,
}

/// A branch with the numbers of the children that lead to it, which sort in the order of the record.
struct Open {
    path: Vec<u16>,
    branch: Branch,
}

/// Adds the children of the node at `path` to a stack, so that the first is on top.
fn push_children(stack: &mut Vec<Open>, path: &[u16], children: Vec<Branch>) {
    let numbered = children.into_iter().enumerate().rev();
    stack.extend(numbered.map(|(number, branch)| Open { path: [path, &[number as u16]].concat(), branch }));
}

struct Piece {
    path: Vec<u16>,
    record: Vec<u8>,
    work: u64,
    rest: Result<Vec<Open>, Halt>,
}

pub(super) fn decide(question: &Question, effort: &mut Effort, control: &Control) -> Verdict {
    let mut worker = Worker::new(question, effort.work, control);
    let rest = Node::root(question).map_err(Halt::Found).and_then(|root| {
        let (weights, mut stack) = (vec![1.0; root.len()], Vec::new());
        push_children(&mut stack, &[], worker.expand(root, weights)?);
        Ok(stack)
    });
    let mut round =
        vec![Piece { path: Vec::new(), record: std::mem::take(&mut worker.record), work: worker.work, rest }];
    let (mut open, mut records, mut bytes) = (Vec::new(), Vec::new(), 0);
    loop {
        effort.work = effort.work.saturating_sub(round.iter().map(|piece| piece.work).sum());
        let mut rests = Vec::new();
        for Piece { path, record, rest, .. } in round {
            match rest {
                Ok(rest) => rests.push(rest),
                Err(Halt::Found(counterexample)) => return Verdict::Found(counterexample),
                Err(Halt::Stopped) => return Verdict::Unknown,
            }
            bytes += record.len();
            records.extend((bytes <= effort.bytes).then_some((path, record)));
        }
        open.extend(rests.into_iter().rev().flatten());
        if open.is_empty() {
            records.sort_by(|a, b| a.0.cmp(&b.0));
            let tree =
                (bytes <= effort.bytes).then(|| records.into_iter().flat_map(|(_, record)| record).collect());
            effort.bytes = effort.bytes.saturating_sub(bytes);
            return Verdict::Definite(tree);
        }
        if effort.work == 0 {
            return Verdict::Unknown;
        }
        let taken = open.split_off(open.len().saturating_sub(BRANCHES_PER_ROUND));
        // A share of what is left, so that a round of very large nodes cannot exceed the limit.
        let allowance = (effort.work / taken.len() as u64).max(4 * QUANTUM);
        let new_worker = || Worker::new(question, allowance, control);
        let advance = |worker: &mut Worker<'_>, start| advance(worker, question, start, control);
        round = taken.into_par_iter().rev().map_init(new_worker, advance).collect();
    }
}

fn advance(worker: &mut Worker<'_>, question: &Question, start: Open, control: &Control) -> Piece {
    let (path, mut stack) = (start.path.clone(), vec![start]);
    worker.work = 0;
    let mut run = || {
        if control.should_stop() {
            return Err(Halt::Stopped);
        }
        while worker.work < QUANTUM
            && let Some(Open { path, branch }) = stack.pop()
        {
            let (node, weights) = branch.open(question).map_err(Halt::Found)?;
            push_children(&mut stack, &path, worker.expand(node, weights)?);
        }
        Ok(())
    };
    let rest = run().map(|()| stack);
    Piece { path, record: std::mem::take(&mut worker.record), work: worker.work, rest }
}

//! Proofs in steps. They are built on the checker's own cases, so that both number the vertices alike.

use std::time::Duration;

use super::{Run, sdp};
use crate::cut::verify::case::Case;
use crate::cut::verify::enumeration::{self, MAX_NODES};
use crate::cut::{Certificate, Literal, Step};

/// Reducing a case cannot be interrupted, so it starts only if it would end in time.
const SECONDS_PER_EDGE: f64 = 5e-7;
/// A graph on which enumeration may not end gets this many nodes: about ten milliseconds.
const NODES_ON_TRIAL: usize = 1 << 19;

/// The reduced case of a whole problem.
struct Root {
    case: Case,
    /// What each vertex has become.
    literals: Vec<Literal>,
}

impl Run<'_> {
    /// Tries all the cuts of the reduced graph, and says whether that ended.
    pub(super) fn enumerate(&mut self) -> bool {
        let Some(root) = self.root() else { return false };
        let nodes = if root.case.vertices < MAX_NODES.ilog2() as usize { MAX_NODES } else { NODES_ON_TRIAL };
        let Some((bound, sides)) = enumeration::best_cut(&root.case, nodes) else { return false };
        self.offer_reduced_cut(&root, &sides);
        self.offer_steps(bound, vec![Step::Enumerate]);
        true
    }

    fn root(&self) -> Option<Root> {
        let size = self.problem.vertices() + self.problem.edges().len();
        sdp::fits(Duration::from_secs_f64(SECONDS_PER_EDGE * size as f64), self.control).then_some(())?;
        let (case, literals) = Case::of(self.problem).reduced();
        Some(Root { case, literals })
    }

    fn offer_reduced_cut(&mut self, root: &Root, sides: &[bool]) {
        self.offer_cut(self.problem.uncoupled(expand(&root.literals, sides)));
    }

    fn offer_steps(&mut self, bound: f64, mut steps: Vec<Step>) {
        steps.insert(0, Step::Reduce);
        self.offer_bound(bound, Certificate::Steps(steps));
    }
}

/// The side of each literal.
pub(super) fn expand(literals: &[Literal], sides: &[bool]) -> Vec<bool> {
    literals.iter().map(|&literal| sides[literal as usize / 2] ^ (literal % 2 == 1)).collect()
}

//! Branch and bound on pairs of vertices, the case with the highest bound first. It is a proof at every moment.

use std::time::Duration;

use lp_core::Control;
use lp_core::random::{Stream, stream};

use super::cliques::{Solver, Start};
use super::proof::Goal;
use crate::cut::verify::case::Case;
use crate::cut::verify::{MAX_OPEN_CASES, enumeration};
use crate::cut::{Relaxation, Step};

/// Up to this many vertices, enumeration is quicker than a relaxation.
const LARGEST_ENUMERATED: usize = 20;
/// Past this many vertices a branch gains next to nothing.
const LARGEST_BRANCHED: usize = 250;
/// The most numbers in a proof.
const MAX_SIZE: usize = 10_000_000;
/// Rounds over which progress is measured.
const WINDOW: usize = 6;
/// A case is given up if, at its present pace, it would need more than so many windows.
const PATIENCE: f64 = 10.0;
const PATIENCE_WITHOUT_BRANCHES: f64 = 200.0;

struct Leaf {
    /// The branches that lead here: each pair, and whether it is on opposite sides.
    path: Vec<((u32, u32), bool)>,
    bound: f64,
    step: Step,
    /// Unless it needs no branch, or can have none: its case, where its solver ended, and the pair to branch on.
    open: Option<(Case, Start, (u32, u32))>,
}

/// A bound on the objective in `case`, with its steps. Ends at the goal, or when more work gains too little.
pub(super) fn prove(case: &Case, goal: Goal, seed: u64, control: &Control) -> Option<(f64, Vec<Step>)> {
    super::sdp::fits(4 * certifying_time(case), control).then_some(())?;
    let rng = &mut stream(seed, "cliques", 0);
    let start = Start::random(case.vertices, rng);
    let mut leaves = vec![Leaf::new(Vec::new(), case.clone(), start, goal, rng, control)?];
    let mut size = 0;
    while size < MAX_SIZE && !control.should_stop() {
        let highest = (0..leaves.len()).max_by(|&a, &b| leaves[a].bound.total_cmp(&leaves[b].bound))?;
        let Some((case, start, pair)) = leaves[highest].open.take() else { break };
        let children = [false, true].map(|are_opposite| {
            let (tied, literals) = case.tied([(pair.0, pair.1, are_opposite)]);
            let path = [&leaves[highest].path[..], &[(pair, are_opposite)]].concat();
            let start = start.tied(tied.vertices, &literals);
            Leaf::new(path, tied, start, goal, rng, control).filter(|_| !control.should_stop())
        });
        let [Some(same), Some(opposite)] = children else { break };
        size = (size + same.size() + opposite.size()).saturating_sub(leaves[highest].size());
        leaves[highest] = same;
        leaves.insert(highest + 1, opposite);
    }
    let (mut bound, mut steps) = (f64::MIN, Vec::new());
    for leaf in leaves {
        // A branch is written before the first leaf below it.
        let first = leaf.path.iter().rposition(|branch| branch.1).map_or(0, |place| place + 1);
        steps.extend(leaf.path[first..].iter().map(|&((u, v), _)| Step::Branch(u, v)).chain([leaf.step]));
        bound = bound.max(leaf.bound);
    }
    Some((bound, steps))
}

impl Leaf {
    fn new(
        path: Vec<((u32, u32), bool)>,
        case: Case,
        start: Start,
        goal: Goal,
        rng: &mut Stream,
        control: &Control,
    ) -> Option<Self> {
        if case.edges.is_empty() {
            return Some(Self {
                path,
                bound: case.objective(0),
                step: Step::Close(Relaxation::default()),
                open: None,
            });
        }
        if case.vertices <= LARGEST_ENUMERATED {
            let (bound, _) = enumeration::best_cut(&case, enumeration::MAX_NODES)?;
            return Some(Self { path, bound, step: Step::Enumerate, open: None });
        }
        let may_branch = case.vertices <= LARGEST_BRANCHED && path.len() + 2 <= MAX_OPEN_CASES;
        let mut solver = Solver::new(&case, start);
        let (bound, relaxation) = tighten(&mut solver, &case, goal, may_branch, rng, control)?;
        let (pair, start) = (solver.pair_to_branch_on(), solver.into_start());
        let open = (may_branch && !goal.is_met_by(bound)).then_some((case, start, pair));
        Some(Self { path, bound, step: Step::Close(relaxation), open })
    }

    fn size(&self) -> usize {
        let Step::Close(Relaxation { cliques, dual, .. }) = &self.step else { return 1 };
        let diagonal = dual.as_ref().map_or(0, |dual| dual.diagonal.len());
        diagonal + cliques.iter().map(|clique| 1 + clique.1.len()).sum::<usize>()
    }
}

/// Adds inequalities until the goal is met, or is too far off at the present pace.
fn tighten(
    solver: &mut Solver<'_>,
    case: &Case,
    goal: Goal,
    may_branch: bool,
    rng: &mut Stream,
    control: &Control,
) -> Option<(f64, Relaxation)> {
    let (target, slack) = goal.in_weights(case);
    let patience = if may_branch { PATIENCE } else { PATIENCE_WITHOUT_BRANCHES };
    let iterating = control.reserving(certifying_time(case));
    let (mut estimates, mut next_attempt) = (Vec::new(), 0);
    loop {
        let estimate = solver.round(rng, &iterating);
        let before =
            estimates.len().checked_sub(WINDOW).filter(|&round| round > 0).map(|round| estimates[round]);
        estimates.push(estimate);
        let gap = (estimate - target).max(slack / 8.0);
        let is_last =
            iterating.should_stop() || before.is_some_and(|before: f64| patience * (before - estimate) < gap);
        // The certified bound lies somewhat above the estimate.
        if is_last || (estimate < target - 0.3 * slack && estimates.len() > next_attempt.max(1)) {
            let certified = solver.certify(gap.max(slack) / 50.0, control);
            if is_last || certified.as_ref().is_some_and(|proof| goal.is_met_by(proof.0)) {
                return certified;
            }
            next_attempt = estimates.len() + WINDOW;
        }
    }
}

/// The time that certifying may take: a hundred products, and ten factorisations.
fn certifying_time(case: &Case) -> Duration {
    let size = case.vertices as f64;
    Duration::from_secs_f64(size * size * (1e-6 + 3e-10 * size))
}

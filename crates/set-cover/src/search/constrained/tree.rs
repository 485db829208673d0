//! Best-first branch and bound with dives, strong branching and reduced-cost fixing, which writes its proof.

use lp_core::OPTIMAL_GAP;

use super::Incumbent;
use super::lanes::{Lanes, Point, Scales};
use super::program::{Program, Rest, Whole};
use crate::search::effort::Effort;
use crate::search::indices::{indices_where, pick, places};
use crate::{MAX_DEPTH, MAX_PROOF_SIZE, Step};

/// With more numbers than this in the open nodes, the search goes depth first.
const MAX_WAITING: usize = 1 << 25;
/// Columns that are probed together, each in two lanes.
const PROBED: usize = 4;
/// A node has this many batches of probes once there is an answer, and each batch this many epochs.
const BATCHES: usize = 2;
const PROBING_EPOCHS: usize = 2;
/// The iterations of an epoch, at first and at most.
const EPOCH: (usize, usize) = (50, 200);
/// An LP is solved to this share of its distance from the limit, or without a limit to this share of its value.
const TOLERANCES: (f64, f64) = (0.1, 2e-4);
/// A dive ends once its bound has gone this share of the way from the least bound to the limit.
const DIVING_SHARE: f64 = 0.5;
/// Fixing a smaller share of the columns is not worth its place in the proof.
const FIXED_SHARE: f64 = 0.25;
/// Until there is an answer, the search turns to the best node only after this many dead ends.
const BACKTRACKS: usize = 8;

/// Decisions, and a point to go on from. All numbers are those of the whole program.
#[derive(Clone)]
pub(super) struct Node {
    pub free: Vec<u32>,
    pub taken: Vec<u32>,
    /// It has a value for each free column, and a multiplier for each row.
    pub point: Point,
    pub bound: f64,
    /// Its place in the proof, unless that has grown too large; and the branchings on the way that took a column.
    record: Option<usize>,
    depth: usize,
}

impl Node {
    /// The node that `rest` is, with a point of that.
    pub fn of(rest: &Rest, point: Point, bound: f64, rows: usize) -> Self {
        let mut dual = vec![0.0; rows];
        rest.rows.iter().zip(&point.dual).for_each(|(&row, &y)| dual[row as usize] = y);
        let (free, taken) = (rest.columns.clone(), rest.taken.clone());
        Self { free, taken, point: Point { dual, ..point }, bound, record: None, depth: 0 }
    }

    /// Takes and drops the free columns at these places.
    pub fn decide(&mut self, taken: &[u32], dropped: &[u32]) {
        self.taken.extend(pick(&self.free, taken));
        let mut is_kept = vec![true; self.free.len()];
        taken.iter().chain(dropped).for_each(|&place| is_kept[place as usize] = false);
        let kept = indices_where(is_kept.len(), |place| is_kept[place]);
        (self.free, self.point.primal) = (pick(&self.free, &kept), pick(&self.point.primal, &kept));
    }

    fn size(&self) -> usize {
        self.free.len() + self.point.dual.len()
    }
}

/// A node's steps, and if the last is a branching, the records of its children.
#[derive(Default)]
struct Record {
    steps: Vec<Step>,
    children: Option<[usize; 2]>,
}

pub(super) struct Tree<'a> {
    whole: &'a Whole<'a>,
    scales: &'a Scales,
    open: Vec<Node>,
    /// Whether the last open node is the next of a dive.
    is_diving: bool,
    dead_ends: usize,
    /// At all times a whole proof: each open node is closed by its multipliers so far.
    records: Vec<Record>,
    proof_size: usize,
    /// The score that each column had when it was last probed, or 0.
    scores: Vec<f32>,
}

impl<'a> Tree<'a> {
    pub fn new(whole: &'a Whole<'a>, scales: &'a Scales, root: Node) -> Self {
        let (open, records, scores) = (Vec::new(), Vec::new(), vec![0.0; whole.program.costs.len()]);
        let mut tree =
            Self { whole, scales, open, is_diving: true, dead_ends: 0, records, proof_size: 0, scores };
        let record = Some(tree.add_record(&root));
        tree.open.push(Node { record, ..root });
        tree
    }

    /// No answer that the search has not found is better than this.
    pub fn bound(&self) -> f64 {
        self.open.iter().map(|node| node.bound).fold(f64::INFINITY, f64::min)
    }

    /// Only the root's bound is in double precision before its node is expanded.
    pub fn is_exhausted(&self, best: &Incumbent) -> bool {
        self.open.is_empty() || (self.records.len() == 1 && self.bound() > best.limit())
    }

    pub fn into_proof(mut self) -> Vec<Step> {
        let (mut steps, mut stack) = (Vec::new(), vec![0]);
        while let Some(record) = stack.pop() {
            let record = std::mem::take(&mut self.records[record]);
            steps.extend(record.steps);
            stack.extend(record.children.into_iter().flatten().rev());
        }
        steps
    }

    /// Goes on searching for answers better than `best`.
    pub fn run(&mut self, best: &mut Incumbent, effort: &mut Effort) {
        while effort.is_left()
            && let Some(node) = self.next(best)
        {
            let (record, depth, mut steps) = (node.record, node.depth, Vec::new());
            let children = self.expand(node, best, &mut steps, effort);
            effort.spend(10 * self.open.len());
            self.is_diving = children.is_some();
            self.dead_ends += usize::from(children.is_none());
            let size = steps.iter().map(Step::size).sum::<usize>();
            // `Round` takes one level.
            let record = record.filter(|_| self.proof_size + size < MAX_PROOF_SIZE && depth + 2 < MAX_DEPTH);
            let mut records = None;
            if let Some([with, without]) = children {
                records = record.map(|_| [self.add_record(&with), self.add_record(&without)]);
                let [first, second] = records.map_or([None; 2], |records| records.map(Some));
                self.open.extend([
                    Node { record: second, depth, ..without },
                    Node { record: first, depth: depth + 1, ..with },
                ]);
            }
            if let Some(record) = record {
                let old = std::mem::replace(&mut self.records[record], Record { steps, children: records });
                self.proof_size = self.proof_size + size - old.steps.iter().map(Step::size).sum::<usize>();
            }
        }
    }

    fn add_record(&mut self, node: &Node) -> usize {
        let mut forced = Vec::new();
        let close = self.whole.program.rest(node.free.clone(), node.taken.clone(), &mut forced).map_or_else(
            Step::end,
            |rest| {
                Step::Close(self.whole.multipliers(
                    &rest.rows,
                    &pick(&node.point.dual, &rest.rows),
                    node.point.price,
                ))
            },
        );
        let steps = Vec::from_iter(forced.into_iter().map(Step::Take).chain([close]));
        self.proof_size += steps.iter().map(Step::size).sum::<usize>();
        self.records.push(Record { steps, children: None });
        self.records.len() - 1
    }

    fn next(&mut self, best: &Incumbent) -> Option<Node> {
        let (least, last) = (self.bound(), self.open.last()?.bound);
        let goes_deep = match best.columns {
            None => self.is_diving || !self.dead_ends.is_multiple_of(BACKTRACKS),
            Some(_) => self.is_diving && last <= least + DIVING_SHARE * (best.limit() - least),
        };
        let is_crowded = self.open.iter().map(Node::size).sum::<usize>() > MAX_WAITING;
        let place = self.open.iter().rposition(|node| goes_deep || is_crowded || node.bound <= least);
        Some(self.open.remove(place.unwrap_or(0)))
    }

    /// Closes the node, or returns its children with and without a column.
    fn expand(
        &mut self,
        mut node: Node,
        best: &mut Incumbent,
        steps: &mut Vec<Step>,
        effort: &mut Effort,
    ) -> Option<[Node; 2]> {
        let (whole, rows) = (self.whole, self.whole.program.demands.len());
        let mut care = Care::Node;
        loop {
            let (mut forced, places) = (Vec::new(), places(&node.free, whole.program.costs.len()));
            let rest = whole.program.rest(node.free, node.taken, &mut forced);
            steps.extend(forced.into_iter().map(Step::Take));
            effort.spend(2000 + whole.program.costs.len() + 4 * rows);
            rest.iter()
                .filter(|rest| rest.rows.is_empty())
                .for_each(|rest| best.offer(whole, rest.taken.clone()));
            let Some(rest) = rest.filter(|rest| !rest.rows.is_empty()) else {
                steps.push(Step::end());
                return None;
            };
            let (program, scales) =
                (&rest.program, self.scales.with_rows(pick(&self.scales.rows, &rest.rows)));
            let primal = pick(&node.point.primal, &pick(&places, &rest.columns));
            let start = Point { primal, dual: pick(&node.point.dual, &rest.rows), ..node.point };
            let mut point = solve(program, &scales, &start, best.limit(), care, effort);
            let mostly_taken =
                rest.columns.iter().zip(&point.primal).filter(|&(_, &x)| x > 0.5).map(|(column, _)| column);
            best.offer(whole, rest.taken.iter().chain(mostly_taken).copied().collect());
            if best.columns.is_none() {
                self.follow_ray(program, &start, &mut point);
            }
            let (bound, reduced) = program.bound(&point.dual, point.price);
            let (room, multipliers) = (best.limit().min(whole.ceiling) - bound, || {
                whole.multipliers(&rest.rows, &point.dual, point.price)
            });
            if room < 0.0 {
                steps.push(Step::Close(multipliers()));
                return None;
            }
            let dropped = indices_where(reduced.len(), |column| reduced[column] > room);
            let taken = indices_where(reduced.len(), |column| reduced[column] < -room);
            if !taken.is_empty() || dropped.len() as f64 > FIXED_SHARE * reduced.len() as f64 {
                let [dropped_columns, taken_columns] =
                    [&dropped, &taken].map(|places| pick(&rest.columns, places));
                steps.push(Step::Fix {
                    multipliers: multipliers(),
                    dropped: dropped_columns,
                    taken: taken_columns,
                });
                node = Node::of(&rest, point, bound, rows);
                node.decide(&taken, &dropped);
                care = Care::AfterFixing;
                continue;
            }
            let (place, children) = self.probe(&rest, &scales, &point, bound, best.limit(), effort);
            steps.push(Step::Branch(rest.columns[place as usize]));
            let [mut with, mut without] = children.map(|(point, bound)| Node::of(&rest, point, bound, rows));
            with.decide(&[place], &[]);
            without.decide(&[], &[place]);
            return Some([with, without]);
        }
    }

    /// If the multipliers have moved along a ray, the LP is infeasible: follows it until the bound shows that.
    fn follow_ray(&self, program: &Program, start: &Point, point: &mut Point) {
        let moves = point.dual.iter().zip(&start.dual).zip(&program.is_exact);
        let ray: Vec<f64> = moves
            .map(|((y, start), &is_exact)| if is_exact { y - start } else { (y - start).max(0.0) })
            .collect();
        let slope = program.bound(&ray, 0.0).0 - program.paid;
        if slope > 1e-6 * ray.iter().map(|y| y.abs()).sum::<f64>() {
            point.dual = ray.iter().map(|y| y / slope * 2.0 * self.whole.ceiling).collect();
        }
    }

    /// The places of columns to probe. Half have done best before, and the others are the most undecided.
    fn candidates(&self, rest: &Rest, point: &Point, count: usize) -> Vec<u32> {
        let x = |place: &u32| point.primal[*place as usize];
        let score = |place: &u32| {
            if (0.05..0.98).contains(&x(place)) {
                self.scores[rest.columns[*place as usize] as usize]
            } else {
                0.0
            }
        };
        // A column at 1 ranks above one at 0.
        let doubt = |place: &u32| x(place) * (1.001 - x(place));
        let mut places = indices_where(point.primal.len(), |place| place == 0 || point.primal[place] > 0.0);
        places.sort_by(|a, b| score(b).total_cmp(&score(a)));
        let known = places.iter().take(count / 2).filter(|place| score(place) > 0.0).count();
        places[known..].sort_by(|a, b| doubt(b).total_cmp(&doubt(a)));
        places.truncate(count);
        places
    }

    /// The place of the column whose branches raise the LP most, and those branches' points and bounds.
    fn probe(
        &mut self,
        rest: &Rest,
        scales: &Scales,
        point: &Point,
        bound: f64,
        limit: f64,
        effort: &mut Effort,
    ) -> (u32, [(Point, f64); 2]) {
        let program = &rest.program;
        let candidates =
            self.candidates(rest, point, if limit.is_finite() { BATCHES * PROBED } else { PROBED });
        let (room, mut chosen) = (limit - bound, None::<(f64, _, _)>);
        for batch in candidates.chunks(PROBED) {
            let mut lanes = Lanes::<{ 2 * PROBED }>::new(program, scales, point, batch);
            for _ in 0..PROBING_EPOCHS {
                let work = lanes.epoch(EPOCH.0, effort.control());
                effort.spend(work * 3 / 2);
            }
            for (pair, &place) in batch.iter().enumerate() {
                let pair = [2 * pair, 2 * pair + 1];
                let gains = pair.map(|lane| {
                    (lanes.estimates[lane].max(lanes.bounds[lane]) - bound)
                        .min(room)
                        .max(OPTIMAL_GAP * bound.abs())
                });
                let score = gains[0].sqrt() * gains[1].sqrt();
                self.scores[rest.columns[place as usize] as usize] = (score / scales.unit) as f32;
                if chosen.as_ref().is_none_or(|chosen| score > chosen.0) {
                    chosen = Some((
                        score,
                        place,
                        pair.map(|lane| (lanes.point(lane), lanes.bounds[lane].max(bound))),
                    ));
                }
            }
        }
        chosen.map(|(_, place, children)| (place, children)).expect("an open row has a column")
    }
}

/// How much an LP is worth, as its most epochs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Care {
    Root = 60,
    Node = 8,
    AfterFixing = 1,
}

/// Improves the point until it is clear on which side of `limit` the LP lies. Only the root ends with its effort.
pub(super) fn solve(
    program: &Program,
    scales: &Scales,
    start: &Point,
    limit: f64,
    care: Care,
    effort: &mut Effort,
) -> Point {
    let (mut lanes, mut last) = (Lanes::<1>::new(program, scales, start, &[]), f64::NEG_INFINITY);
    lanes.adapts = care == Care::Root;
    effort.spend(8 * program.size());
    for epoch in 0..care as usize {
        let ([bound], [estimate]) = (lanes.bounds, lanes.estimates);
        let doubt = (estimate - bound).abs().max((estimate - std::mem::replace(&mut last, estimate)).abs());
        let tolerance =
            if limit.is_finite() { TOLERANCES.0 * (limit - estimate) } else { TOLERANCES.1 * bound.abs() };
        let is_over = effort.control().should_stop() || (care == Care::Root && !effort.is_left());
        if bound > limit || (epoch > care as usize / 10 && doubt <= tolerance) || is_over {
            break;
        }
        let work = lanes.epoch((EPOCH.0 + 10 * epoch).min(EPOCH.1), effort.control());
        effort.spend(work);
    }
    lanes.point(0)
}

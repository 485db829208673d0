//! Cells by k-means, and the near pairs of rows that meet in them.

use lp_core::lists::{ABSENT, WeightedLists};
use lp_core::top_k::keep_first_sorted;
use lp_core::{Control, Lists, Progress};
use rayon::prelude::*;

use super::cloud::Cloud;
use super::lanes::{for_each_within, nearest, panels};
use super::space::{ROWS_PER_TASK, Space};
use crate::numeric::greater;

/// The cells that a row notes, of which it visits some or all.
pub(super) const MAX_PROBES: usize = 12;
/// A cell is home to at most so many times the average number of rows. Equal rows could otherwise make one of any size.
const MAX_CROWDING: usize = 16;
/// The pairs that a row keeps in a cell among those exactly at its limit. Equal rows then all list the same few.
const TIES: usize = 4;

/// Each row's nearest cells.
pub(super) struct Cells {
    pub centres: Cloud,
    /// Nearest first; [`ABSENT`] past the last cell.
    probes: Vec<[u32; MAX_PROBES]>,
    /// The nearest, or [`ABSENT`] if that is crowded.
    homes: Vec<u32>,
}

/// Rows to stand for, each with the greatest squared distance of its pairs, and the cells that they visit.
#[derive(Clone, Copy)]
pub(super) struct Targets<'a> {
    pub rows: &'a [u32],
    pub limits: &'a [f32],
    pub probes: usize,
}

/// The place of a candidate, that of a target, and their entry.
type Pair = (u32, u32, f32);

/// What a cell's members are to its visitors.
#[derive(Clone, Copy, PartialEq)]
enum Members {
    Candidates,
    Targets,
    Both,
}

/// A step of k-means on these `rows`: the new centres, and each row's `N` [`nearest`] of the old. `None` if stopped.
pub(super) fn step<const N: usize>(
    cloud: &Cloud,
    centres: &Cloud,
    rows: &[u32],
    control: &Control,
) -> Option<(Cloud, Vec<[u32; N]>)> {
    let (columns, mut probes) =
        (centres.columns(&Vec::from_iter(0..centres.len() as u32)), vec![[ABSENT; N]; rows.len()]);
    rows.par_chunks(ROWS_PER_TASK).zip(probes.par_chunks_mut(ROWS_PER_TASK)).try_for_each(
        |(rows, probes)| {
            control.report(Progress::stage("cells").steps(rows[0] as usize, cloud.len()));
            cloud.scan(rows, &columns, |place, line| probes[place] = nearest(line));
            (!control.should_stop()).then_some(())
        },
    )?;
    let members =
        Lists::grouped(centres.len(), probes.iter().zip(rows).map(|(probes, &row)| (probes[0], row)));
    // A centre counts as one of its cell's rows, so that a small sample does not throw it far.
    Some((cloud.means(&Vec::from_iter(members.iter()), Some(centres)), probes))
}

impl Cells {
    /// Takes a last step from these `centres`, on all rows. `None` if stopped.
    pub fn new(cloud: &Cloud, centres: &Cloud, shuffled: &[usize], control: &Control) -> Option<Self> {
        let (centres, probes) = step(cloud, centres, &Vec::from_iter(0..cloud.len() as u32), control)?;
        let (mut room, mut homes) =
            (vec![MAX_CROWDING * cloud.len() / centres.len(); centres.len()], vec![ABSENT; cloud.len()]);
        for &row in shuffled {
            let cell = probes[row][0];
            if let Some(left) = room[cell as usize].checked_sub(1) {
                (homes[row], room[cell as usize]) = (cell, left);
            }
        }
        Some(Self { centres, probes, homes })
    }

    /// Whether two rows meet if each visits so many cells.
    pub fn meet(&self, a: u32, b: u32, probes: usize) -> bool {
        self.visits(a, b, probes) || self.visits(b, a, probes)
    }

    #[inline]
    fn visits(&self, visitor: u32, member: u32, probes: usize) -> bool {
        let home = self.homes[member as usize];
        home != ABSENT && self.probes[visitor as usize][..probes].contains(&home)
    }

    /// For each cell, the places of those `rows` whose home it is.
    fn members(&self, rows: &[u32]) -> Lists {
        let homes = rows.iter().zip(0..).map(|(&row, place)| (self.homes[row as usize], place));
        Lists::grouped(self.centres.len(), homes.filter(|home| home.0 != ABSENT))
    }

    /// For each cell, the places of those `rows` that visit it.
    fn visitors(&self, rows: &[u32], probes: usize) -> Lists {
        let visits = |(&row, place): (&u32, u32)| {
            self.probes[row as usize][..probes].iter().map(move |&cell| (cell, place))
        };
        Lists::grouped(
            self.centres.len(),
            rows.iter().zip(0..).flat_map(visits).filter(|visit| visit.0 != ABSENT),
        )
    }

    /// For each cell, the `count` members that are nearest its centre, nearest first, and the farthest.
    pub fn central(&self, cloud: &Cloud, count: usize) -> Vec<Vec<u32>> {
        let members = self.members(&Vec::from_iter(0..cloud.len() as u32));
        let of_cell = |(cell, members): (usize, &[u32])| {
            let mut ranked = Vec::new();
            cloud.scan(members, &self.centres.columns(&[cell as u32]), |place, line| {
                ranked.push((line[0][0].to_bits(), members[place]))
            });
            let farthest = ranked.iter().copied().max().filter(|_| ranked.len() > count);
            keep_first_sorted(&mut ranked, count, Ord::cmp);
            ranked.into_iter().chain(farthest).map(|ranked| ranked.1).collect()
        };
        Vec::from_iter(members.iter()).into_par_iter().enumerate().map(of_cell).collect()
    }

    /// For each row, the squared distance within which it has `rank` members of its nearest cell, if that has so many.
    pub fn limits(&self, cloud: &Cloud, rank: usize) -> Vec<f32> {
        let all = Vec::from_iter(0..cloud.len() as u32);
        let (members, visitors) = (self.members(&all), self.visitors(&all, 1));
        let of_cell = |(members, visitors): (&[u32], &[u32])| {
            let (mut limits, mut entries) = (Vec::new(), Vec::<u32>::new());
            cloud.scan(visitors, &cloud.columns(members), |place, line| {
                bytemuck::cast_slice(line)[..members.len()].clone_into(&mut entries);
                limits.push((visitors[place], f32::from_bits(*entries.select_nth_unstable(rank - 1).1)));
            });
            limits
        };
        let cells = Vec::from_iter(members.iter().zip(visitors.iter()).filter(|cell| cell.0.len() >= rank));
        let mut limits = vec![f32::MAX; all.len()];
        let found: Vec<_> = cells.into_par_iter().flat_map_iter(of_cell).collect();
        found.into_iter().for_each(|(row, limit)| limits[row as usize] = limit);
        limits
    }

    /// For each candidate, the places of the targets that visit its home and are within their limits, with their entries.
    /// If `is_mutual`, also those whose homes it visits. `None` if stopped.
    pub fn pairs(
        &self,
        space: &Space,
        candidates: &[u32],
        targets: Targets,
        is_mutual: bool,
        control: &Control,
    ) -> Option<WeightedLists<f32>> {
        let roles: &[Members] = match (is_mutual, candidates == targets.rows) {
            (false, _) => &[Members::Candidates],
            (true, false) => &[Members::Candidates, Members::Targets],
            (true, true) => &[Members::Both],
        };
        let mut found = Vec::new();
        for &role in roles {
            let rows = if role == Members::Targets {
                [targets.rows, candidates]
            } else {
                [candidates, targets.rows]
            };
            let (members, visitors) = (self.members(rows[0]), self.visitors(rows[1], targets.probes));
            let cells = Vec::from_iter(members.iter().zip(visitors.iter()).filter(|cell| !cell.0.is_empty()));
            let of_cell = |(members, visitors)| {
                (!control.should_stop())
                    .then(|| self.pairs_in_cell(space, [members, visitors], rows, targets, role))
            };
            found.extend(cells.into_par_iter().map(of_cell).collect::<Option<Vec<_>>>()?);
        }
        let pairs =
            found.iter().flatten().map(|&(candidate, target, entry)| (candidate as usize, target, entry));
        Some(WeightedLists::grouped(candidates.len(), pairs))
    }

    /// For a cell's members and visitors, by their `places` among the two lists of `rows`.
    fn pairs_in_cell(
        &self,
        space: &Space,
        places: [&[u32]; 2],
        rows: [&[u32]; 2],
        targets: Targets,
        role: Members,
    ) -> Vec<Pair> {
        let [members, visitors] =
            [0, 1].map(|side| Vec::from_iter(places[side].iter().map(|&place| rows[side][place as usize])));
        let limit =
            |place: u32, is_target: bool| if is_target { targets.limits[place as usize] } else { -1.0 };
        let theirs = panels(places[0].iter().map(|&place| limit(place, role != Members::Candidates)), -1.0);
        let ours = Vec::from_iter(places[1].iter().map(|&place| limit(place, role != Members::Targets)));
        let mut pairs = Vec::new();
        space.cloud.scan(&visitors, &space.cloud.columns(&members), |visitor, line| {
            let (own, mut ties) = (ours[visitor], 0);
            for_each_within(line, (own, &theirs), greater, |member, squared| {
                ties += usize::from(squared == own);
                if squared < own || (squared == own && ties <= TIES) {
                    pairs.push((places[0][member], places[1][visitor], space.entry(squared)));
                }
                // If the member visits too, the pair is found then.
                if squared < theirs.as_flattened()[member]
                    && !self.visits(members[member], visitors[visitor], targets.probes)
                {
                    pairs.push((places[1][visitor], places[0][member], space.entry(squared)));
                }
                own
            });
        });
        pairs
    }
}

//! Cliques that stand for one row, as they do where a graph encodes a formula.
//!
//! Each two columns of such a clique form a row, and each has one more row, its *stem*. A cover needs all the clique
//! but one, and the last too unless another column meets one of the stems. So with equal costs the clique can give way
//! to the union of its stems. A local search then does in one step what took it several that gained nothing.

use super::greedy;
use super::indices::{Lists, indices_where, pick, places};
use super::instance::{Cover, Instance};

const LARGEST_CLIQUE: usize = 8;
/// A search gains only if at least this share of the columns goes.
const MIN_SHARE: f64 = 0.25;

/// A plain instance of equal costs, with rows in place of such cliques.
pub(crate) struct Contraction {
    pub instance: Instance,
    /// A cover of it.
    pub first: Cover,
    /// The parent's number of each column, and the parent's columns that are gone.
    columns: Vec<u32>,
    members: Vec<u32>,
}

impl Contraction {
    pub fn of(parent: &Instance) -> Option<Self> {
        let count = parent.column_count();
        // A column that a union holds has to stay.
        let (mut is_member, mut is_held) = (vec![false; count], vec![false; count]);
        let mut rows = Lists::default();
        for column in 0..count as u32 {
            let Some((clique, union)) = clique_at(parent, column) else { continue };
            let is_taken = |&column: &u32| is_member[column as usize];
            if !clique.iter().any(|member| is_taken(member) || is_held[*member as usize])
                && !union.iter().any(is_taken)
            {
                clique.iter().for_each(|&member| is_member[member as usize] = true);
                union.iter().for_each(|&held| is_held[held as usize] = true);
                rows.push(union);
            }
        }
        let [members, columns] =
            [true, false].map(|wanted| indices_where(count, |column| is_member[column] == wanted));
        if (members.len() as f64) < MIN_SHARE * count as f64 {
            return None;
        }
        let others = parent.rows().iter().filter(|row| !row.iter().any(|&column| is_member[column as usize]));
        let places = places(&columns, count);
        let mut rows: Lists = rows.iter().chain(others).map(|row| pick(&places, row)).collect();
        let lengths = rows.make_distinct(columns.len()).ok()?;
        let instance = Instance::new(pick(&parent.costs, &columns), rows.transposed(&lengths), rows.len());
        Some(Self { first: greedy::complete(&instance, Vec::new()), instance, columns, members })
    }

    /// The parent's cover that a cover stands for. Pruning finds the member that each clique can spare.
    pub fn lift(&self, parent: &Instance, cover: &Cover) -> Cover {
        greedy::complete(parent, [pick(&self.columns, &cover.columns), self.members.clone()].concat())
    }
}

/// Such a clique that holds the column, and the other columns of its stems.
fn clique_at(instance: &Instance, column: u32) -> Option<(Vec<u32>, Vec<u32>)> {
    let (own, rows) = (&instance.columns[column], instance.rows());
    let edges = own.iter().filter(|&&row| rows[row].len() == 2).count();
    if !(2..=LARGEST_CLIQUE).contains(&own.len()) || edges + 1 < own.len() {
        return None;
    }
    own.iter().find_map(|&stem| {
        let around = own.iter().filter(|&&row| row != stem).flat_map(|&row| &rows[row]);
        let clique = Vec::from_iter(around.copied().filter(|&other| other != column).chain([column]));
        if clique.len() != own.len()
            || clique.iter().any(|&member| instance.columns[member].len() != own.len())
        {
            return None;
        }
        let mut union = Vec::new();
        for &member in &clique {
            let is_edge = |row: &[u32]| row.len() == 2 && row.iter().all(|end| clique.contains(end));
            let mut stems =
                instance.columns[member].iter().map(|&row| &rows[row]).filter(|row| !is_edge(row));
            union.extend(
                stems.next().filter(|_| stems.next().is_none())?.iter().filter(|&&other| other != member),
            );
        }
        (!union.is_empty() && !union.iter().any(|other| clique.contains(other))).then_some((clique, union))
    })
}

#[test]
fn the_triangles_of_a_formula_become_its_clauses() {
    // Columns 2k and 2k + 1 are a variable and its negation. Only "all three true" satisfies these clauses.
    let clauses = (0..7).map(|signs| [0, 1, 2].map(|variable| 2 * variable + (signs >> variable & 1)));
    let triangles = (6..).step_by(3).zip(clauses).flat_map(|(corner, literals): (u32, [u32; 3])| {
        (0..3).flat_map(move |k| [[corner + k, corner + (k + 1) % 3], [corner + k, literals[k as usize]]])
    });
    let edges = triangles.chain([[0, 1], [2, 3], [4, 5]]);
    let whole = crate::Problem::hitting_set(vec![1.0; 27], edges).unwrap().whole;
    let contraction = Contraction::of(&whole).unwrap();
    assert_eq!((contraction.instance.row_count(), contraction.instance.column_count()), (10, 6));
    let lifted = contraction.lift(&whole, &contraction.instance.cover(vec![0, 2, 4]));
    assert_eq!(lifted.cost, 3.0 + 2.0 * 7.0);
    assert!(whole.demands_after(&lifted.columns).iter().all(|&left| left == 0));
}

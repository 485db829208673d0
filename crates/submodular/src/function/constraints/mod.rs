//! Which sets may be picked.

mod best;
mod soft;
mod tally;

pub(crate) use tally::Tally;

use crate::error::{check_amounts, ensure};
use crate::function::Subset;
use crate::{Error, Result};

/// Costs may exceed the budget by this share, so that 0.1 + 0.2 fits into 0.3.
const BUDGET_TOLERANCE: f64 = 1e-9;

/// A limit on the total cost of the picks.
#[derive(Clone, Debug, PartialEq)]
pub struct Budget {
    /// The cost of each item; none is negative.
    pub costs: Vec<f64>,
    /// The most that the picks may cost together.
    pub limit: f64,
}

/// A limit on the number of picks from each group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quotas {
    /// The group of each item, as a place in `limits`.
    pub groups: Vec<usize>,
    /// The most picks that each group may have.
    pub limits: Vec<usize>,
}

/// The conditions on a set, in any combination.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits {
    /// The exact number of picks.
    pub count: Option<usize>,
    /// A limit on their cost.
    pub budget: Option<Budget>,
    /// A limit for each group.
    pub quotas: Option<Quotas>,
    /// Items that are picked already. They count towards the other limits.
    pub chosen: Vec<usize>,
}

/// [`Limits`] on the subsets of some items, which at least one subset is known to meet.
///
/// ```
/// use submodular::{Budget, Constraints, Limits};
///
/// let budget = Some(Budget { costs: vec![1.0, 2.0, 3.0], limit: 4.0 });
/// let two = Constraints::new(3, Limits { count: Some(2), budget: budget.clone(), ..Limits::default() })?;
/// assert!(two.check(&[0, 2]).is_ok() && two.check(&[1, 2]).is_err());
/// assert!(Constraints::new(3, Limits { count: Some(3), budget, ..Limits::default() }).is_err());
/// # Ok::<(), submodular::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Constraints {
    limits: Limits,
    chosen: Subset,
    /// Whether bounds are to cover sets with fewer items than the count too.
    bounds_fewer: bool,
}

impl Constraints {
    /// Exactly `count` of this many items.
    pub fn count(items: usize, count: usize) -> Result<Self> {
        Self::new(items, Limits { count: Some(count), ..Limits::default() })
    }

    /// Validates `limits` for this many items. If no set meets them, the error is [`Error::Infeasible`].
    pub fn new(items: usize, limits: Limits) -> Result<Self> {
        ensure!(items < u32::MAX as usize, Invalid, "there can be at most {} items", u32::MAX - 1);
        if let Some(count) = limits.count {
            ensure!(count <= items, Invalid, "k is {count}, but there are only {items} to choose from");
        }
        if let Some(Budget { costs, limit }) = &limits.budget {
            ensure!(costs.len() == items, Invalid, "there are {} costs for {items} items", costs.len());
            check_amounts("a cost", costs.iter().copied())?;
            check_amounts("the budget", [*limit])?;
        }
        if let Some(Quotas { groups, limits }) = &limits.quotas {
            ensure!(
                groups.len() == items,
                Invalid,
                "there are {} group labels for {items} items",
                groups.len()
            );
            ensure!(groups.iter().all(|&group| group < limits.len()), Invalid, "a group has no quota");
        }
        let constraints = Self { chosen: Subset::of(items, &limits.chosen)?, limits, bounds_fewer: false };
        constraints.check_feasible()?;
        Ok(constraints)
    }

    fn check_feasible(&self) -> Result<()> {
        let chosen = &self.limits.chosen;
        if let Some(excess) = self.excess(chosen, BUDGET_TOLERANCE / 2.0) {
            return Err(Error::Infeasible(format!("the items that are already chosen {excess}")));
        }
        let Some(count) = self.limits.count.filter(|_| !self.is_count_only()) else { return Ok(()) };
        let cheapest = [&chosen[..], &self.cheapest_additions()].concat();
        ensure!(
            cheapest.len() >= count,
            Infeasible,
            "k is {count}, but the quotas allow only {}",
            cheapest.len()
        );
        match self.excess(&cheapest[..count], BUDGET_TOLERANCE / 2.0) {
            Some(excess) => {
                Err(Error::Infeasible(format!("the cheapest {count} that may be picked {excess}")))
            }
            None => Ok(()),
        }
    }

    /// The number of items.
    pub fn items(&self) -> usize {
        self.chosen.items()
    }

    /// The limits.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Refutes `picks` unless they are distinct items that meet every limit.
    pub fn check(&self, picks: &[usize]) -> Result<()> {
        let set = Subset::of(self.items(), picks).map_err(|error| Error::Refuted(error.to_string()))?;
        let count = self.limits.count.unwrap_or(picks.len());
        ensure!(picks.len() == count, Refuted, "there are {} picks, not {count}", picks.len());
        for &item in &self.limits.chosen {
            ensure!(
                set.contains(item),
                Refuted,
                "item {item} was already chosen, and is not among the picks"
            );
        }
        self.excess(picks, BUDGET_TOLERANCE)
            .map_or(Ok(()), |excess| Err(Error::Refuted(format!("the picks {excess}"))))
    }

    /// The size of the largest set that meets the limits.
    pub fn most_picks(&self) -> usize {
        self.limits.count.unwrap_or_else(|| {
            let mut tally = Tally::new(self);
            tally.fill(self.cheapest_additions());
            tally.picks().len()
        })
    }

    /// The same limits with another count.
    pub(crate) fn with_count(&self, count: usize) -> Result<Self> {
        Self::new(self.items(), Limits { count: Some(count), ..self.limits.clone() })
    }

    /// For bounds alone: the same limits with at most `count` items, which is no fewer than are chosen.
    pub(crate) fn with_at_most(&self, count: usize) -> Self {
        let limits = Limits { count: Some(count), ..self.limits.clone() };
        Self { limits, chosen: self.chosen.clone(), bounds_fewer: true }
    }

    /// Constraints that only `picks` meet, so that a greedy method can do nothing but order them.
    pub(crate) fn ordering(&self, picks: &[usize]) -> Self {
        let mut groups = vec![0; self.items()];
        picks.iter().for_each(|&pick| groups[pick] = 1);
        let quotas = Some(Quotas { groups, limits: vec![0, picks.len()] });
        let limits =
            Limits { count: Some(picks.len()), budget: None, quotas, chosen: self.limits.chosen.clone() };
        Self { limits, chosen: self.chosen.clone(), bounds_fewer: false }
    }

    /// Whether any set of the right size will do.
    pub(crate) fn is_count_only(&self) -> bool {
        matches!(&self.limits, Limits { count: Some(_), budget: None, quotas: None, chosen } if chosen.is_empty())
    }

    pub(crate) fn is_chosen(&self, item: usize) -> bool {
        self.chosen.contains(item)
    }

    /// The cost of an item; 0 if there is no budget.
    pub(crate) fn cost(&self, item: usize) -> f64 {
        self.limits.budget.as_ref().map_or(0.0, |budget| budget.costs[item])
    }

    /// The group of an item; all share one if there are no quotas.
    fn group(&self, item: usize) -> usize {
        self.limits.quotas.as_ref().map_or(0, |quotas| quotas.groups[item])
    }

    /// How many more items each group may have beside `picks`, which keep to the quotas.
    fn room_in_groups(&self, picks: &[usize]) -> Vec<usize> {
        let mut room = self.limits.quotas.as_ref().map_or(vec![self.items()], |quotas| quotas.limits.clone());
        picks.iter().for_each(|&item| room[self.group(item)] -= 1);
        room
    }

    /// What is left of the budget, stretched by `tolerance`, after `picks`.
    fn money_left(&self, picks: &[usize], tolerance: f64) -> f64 {
        let limit = self.limits.budget.as_ref().map_or(f64::INFINITY, |budget| budget.limit);
        limit * (1.0 + tolerance) - picks.iter().map(|&item| self.cost(item)).sum::<f64>()
    }

    /// The items that the quotas admit beside the chosen ones when the cheapest come first.
    fn cheapest_additions(&self) -> Vec<usize> {
        let mut items = self.chosen.others();
        items.sort_by(|&a, &b| self.cost(a).total_cmp(&self.cost(b)));
        self.keep_within_quotas(&mut items, self.room_in_groups(&self.limits.chosen));
        items
    }

    fn keep_within_quotas(&self, items: &mut Vec<usize>, mut room: Vec<usize>) {
        items.retain(|&item| {
            let room = &mut room[self.group(item)];
            room.checked_sub(1).map(|left| *room = left).is_some()
        });
    }

    /// How `picks` exceed a limit, if they do, as the end of a sentence about them.
    fn excess(&self, picks: &[usize], tolerance: f64) -> Option<String> {
        if let Some(count) = self.limits.count.filter(|&count| picks.len() > count) {
            return Some(format!("number {}, and k is {count}", picks.len()));
        }
        if let Some(budget) = self.limits.budget.as_ref().filter(|_| self.money_left(picks, tolerance) < 0.0)
        {
            let cost: f64 = picks.iter().map(|&item| self.cost(item)).sum();
            return Some(format!("cost {cost}, and the budget is {}", budget.limit));
        }
        let mut admitted = picks.to_vec();
        self.keep_within_quotas(&mut admitted, self.room_in_groups(&[]));
        let extra = picks.iter().enumerate().find(|&(place, item)| admitted.get(place) != Some(item))?.1;
        Some(format!("exceed the quota for the group of item {extra}"))
    }
}

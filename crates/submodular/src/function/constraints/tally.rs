//! A set that is built up and changed without ever breaking the constraints.

use super::{BUDGET_TOLERANCE, Constraints};
use crate::function::Subset;

/// Picks that can be completed to a set that meets the constraints.
#[derive(Clone, Debug)]
pub(crate) struct Tally<'c> {
    constraints: &'c Constraints,
    picks: Subset,
    /// With both a count and a budget: the cheapest way to reach the count, dearest last. Its cost and its
    /// places in the groups are set aside.
    reserve: Vec<usize>,
    room: Vec<usize>,
    money: f64,
}

impl<'c> Tally<'c> {
    /// The items that are already chosen.
    pub fn new(constraints: &'c Constraints) -> Self {
        let limits = &constraints.limits;
        let mut reserve = Vec::new();
        if let (Some(count), Some(_)) = (limits.count, &limits.budget) {
            reserve = constraints.cheapest_additions();
            reserve.truncate(count - limits.chosen.len());
        }
        Self::holding(constraints, constraints.chosen.clone(), reserve)
    }

    /// A set that meets the constraints.
    pub fn of(constraints: &'c Constraints, picks: &[usize]) -> Self {
        let mut set = Subset::empty(constraints.items());
        picks.iter().for_each(|&item| set.insert(item));
        Self::holding(constraints, set, Vec::new())
    }

    fn holding(constraints: &'c Constraints, picks: Subset, reserve: Vec<usize>) -> Self {
        let held = [picks.members(), &reserve].concat();
        // The other half of the tolerance absorbs the rounding of this running sum.
        let money = constraints.money_left(&held, BUDGET_TOLERANCE / 2.0);
        Self { constraints, picks, reserve, room: constraints.room_in_groups(&held), money }
    }

    pub fn constraints(&self) -> &'c Constraints {
        self.constraints
    }

    pub fn set(&self) -> &Subset {
        &self.picks
    }

    pub fn picks(&self) -> &[usize] {
        self.picks.members()
    }

    /// Whether the count is reached.
    pub fn is_full(&self) -> bool {
        self.constraints.limits.count == Some(self.picks().len())
    }

    /// Whether the number of picks is fixed, so that items must be added even at a loss.
    pub fn has_count(&self) -> bool {
        self.constraints.limits.count.is_some()
    }

    /// Whether `item` may join. Once it may not, it never may until something is removed.
    pub fn admits(&self, item: usize) -> bool {
        if self.is_full() || self.picks.contains(item) {
            false
        } else if self.reserve.is_empty() {
            self.room[self.constraints.group(item)] > 0 && self.constraints.cost(item) <= self.money
        } else {
            self.displaced_by(item).is_some()
        }
    }

    /// The place of the reserved item that `item` would replace: the dearest that leaves room in its group.
    fn displaced_by(&self, item: usize) -> Option<usize> {
        let own = self.reserve.iter().position(|&reserved| reserved == item);
        own.or_else(|| self.reserve.iter().rposition(|&reserved| self.fits_in_place_of(item, reserved)))
    }

    fn fits_in_place_of(&self, item: usize, other: usize) -> bool {
        let (constraints, group) = (self.constraints, self.constraints.group(item));
        (self.room[group] > 0 || group == constraints.group(other))
            && constraints.cost(item) - constraints.cost(other) <= self.money
    }

    /// Adds `item` if it may join, and says whether it did.
    pub fn try_add(&mut self, item: usize) -> bool {
        let is_admitted = self.admits(item);
        if is_admitted {
            if let Some(place) = self.displaced_by(item) {
                let displaced = self.reserve.remove(place);
                self.release(displaced);
            }
            self.take(item);
        }
        is_admitted
    }

    /// Adds those of `items` that may join, in their order.
    pub fn fill(&mut self, items: impl IntoIterator<Item = usize>) {
        items.into_iter().for_each(|item| _ = self.try_add(item));
    }

    /// Whether `item` may replace `member` in a complete set.
    pub fn admits_swap(&self, member: usize, item: usize) -> bool {
        !self.constraints.is_chosen(member) && self.fits_in_place_of(item, member)
    }

    /// Takes `leaving` out of a complete set and puts `joining` in. The caller has seen that this is allowed.
    pub fn exchange(&mut self, leaving: Option<usize>, joining: Option<usize>) {
        if let Some(member) = leaving {
            self.picks.remove(member);
            self.release(member);
        }
        joining.into_iter().for_each(|item| self.take(item));
    }

    fn take(&mut self, item: usize) {
        self.picks.insert(item);
        self.room[self.constraints.group(item)] -= 1;
        self.money -= self.constraints.cost(item);
    }

    fn release(&mut self, item: usize) {
        self.room[self.constraints.group(item)] += 1;
        self.money += self.constraints.cost(item);
    }
}

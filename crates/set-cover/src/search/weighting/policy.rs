//! The variants of the search, and which suits what.

use crate::search::instance::Instance;

/// The weight at which rows start when nothing tells them apart. The higher it is, the less one raise changes,
/// and the longer the search stays near good covers.
const LIGHT_START: i32 = 16;
const HEAVY_START: i32 = 100;
/// The rows that a partial cover leaves out are meant to stay so, and must gain weight only very slowly.
const PARTIAL_START: i32 = 3000;

/// Which uncovered rows gain weight after a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Raises {
    All,
    /// A random one, if the step did not lower their weight.
    OneOnStall,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Policy {
    /// Whether each column of the row is scored together with the removal that would follow it (Luo, Zhang, Su
    /// and Lü 2025), and not by its gain alone. That needs equal costs and unit demands.
    pub scores_pairs: bool,
    pub(super) raises: Raises,
    /// A removed column stays out for this many steps, and at random up to `tabu_spread` more.
    pub(super) tabu: u32,
    pub(super) tabu_spread: u32,
    start: i32,
}

impl Policy {
    /// For a short search on a core, with weights from the LP.
    pub fn for_core(instance: &Instance) -> Self {
        let (raises, start) =
            if instance.spare > 0 { (Raises::OneOnStall, PARTIAL_START) } else { (Raises::All, LIGHT_START) };
        Self { scores_pairs: false, raises, tabu: 2, tabu_spread: 2, start }
    }

    /// For a long search from even weights. It suits most instances.
    pub fn gentle(instance: &Instance) -> Self {
        let single = Self { raises: Raises::OneOnStall, ..Self::for_core(instance) };
        let can_pair = instance.has_equal_costs() && instance.demands.iter().all(|&demand| demand == 1);
        if can_pair { Self { scores_pairs: true, tabu: 1, tabu_spread: 0, ..single } } else { single }
    }

    /// Weights that move faster, which suits instances that encode logic.
    pub fn eager(instance: &Instance) -> Self {
        Self { raises: Self::for_core(instance).raises, ..Self::gentle(instance) }
    }

    /// Weights that move slower, which suits dense and regular instances.
    pub fn patient(instance: &Instance) -> Self {
        let gentle = Self::gentle(instance);
        Self { start: gentle.start.max(HEAVY_START), ..gentle }
    }

    pub fn even_weights(self, instance: &Instance) -> Vec<i32> {
        vec![self.start; instance.row_count()]
    }
}

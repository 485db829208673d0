//! The options that define a selection problem, and the problem that they make of some data.

use std::collections::BTreeMap;

use formats::options::{choice, default};
use formats::{Message, excerpt, message};
use lp_core::Matrix;
use serde::{Deserialize, Serialize};
use submodular::functions::Features;
use submodular::{Budget, Constraints, Distances, Limits, Metric, Problem, Quotas, Similarity};

use super::Data;
use crate::phrase::list;
use crate::{Error, Result};

/// The largest weight of redundancy at which graph cut is still monotone, as reaching a value needs it to be.
const MONOTONE_REDUNDANCY: f64 = 0.5;
/// The saturation when there is no k to derive it from.
const SATURATION: f64 = 0.1;

/// What a set of rows is worth. `docs/submodular.md` defines each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Objective {
    /// The sum of each row's distance to its nearest pick; minimised.
    #[default]
    FacilityLocation,
    /// The number of columns in which some pick is not 0.
    Coverage,
    /// The sum over columns of the square root of the picks' total.
    Features,
    /// The sum over columns of the picks' total, up to a cap.
    BudgetAdditive,
    /// The sum over rows of their similarity to the picks, up to a share of their similarity to all.
    SaturatedCoverage,
    /// The picks' similarity to all rows, less their redundancy.
    GraphCut,
    /// log det(I + K) on the picks' similarities.
    LogDet,
}

impl Objective {
    /// What its value is called in a sentence.
    pub(crate) fn quantity(self) -> &'static str {
        match self {
            Self::FacilityLocation => "cost",
            Self::Coverage => "coverage",
            Self::Features => "feature score",
            Self::BudgetAdditive => "capped total",
            Self::SaturatedCoverage => "saturated coverage",
            Self::GraphCut => "graph cut",
            Self::LogDet => "log-determinant",
        }
    }
}

/// The heading in the command line's help of the options that limit the picks.
pub const LIMITS: &str = "Limits on the picks";

/// The options that define the problem. In a report, those that have a default are filled in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[command(next_help_heading = "What the picks are worth")]
pub struct Question {
    /// The objective; facility location is a cost, and the others are maximised
    #[arg(long, value_name = "NAME")]
    #[arg(value_parser = choice::<Objective>(), default_value = default::<Objective>())]
    pub objective: Objective,
    /// How rows are compared; a precomputed input has distances for facility location, and otherwise similarities
    /// [default: sqeuclidean]
    #[arg(long, value_parser = choice::<Metric>())]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metric: Option<Metric>,
    /// The number of rows to pick
    #[arg(short, help_heading = None, required_unless_present_any = ["budget", "quota", "reach"])]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub k: Option<usize>,
    /// In place of -k, pick the fewest rows that reach this value
    #[arg(long, value_name = "VALUE", conflicts_with = "k", help_heading = LIMITS)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<f64>,
    /// The most that the picks may cost together
    #[arg(long, value_name = "AMOUNT", help_heading = LIMITS)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<f64>,
    /// The most picks from a group that `quotas` does not name.
    #[arg(skip)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quota: Option<usize>,
    /// The most picks from each of these groups.
    #[arg(skip)]
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub quotas: BTreeMap<String, usize>,
    /// Rows that are chosen already, from 0. They count towards all limits.
    #[arg(skip)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keep: Vec<usize>,
    /// Budget-additive: the most that a column can be worth
    #[arg(long, value_name = "B")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cap: Option<f64>,
    /// Saturated coverage: the share of its total similarity that saturates a row [default: k/n]
    #[arg(long, value_name = "SHARE")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saturation: Option<f64>,
    /// Graph cut: the weight of the similarity among the picks [default: n/2k]
    #[arg(long, value_name = "WEIGHT")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redundancy: Option<f64>,
    /// The Euclidean distance at which a similarity falls to 1/e [default: the root mean square distance]
    #[arg(long, value_name = "DISTANCE")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bandwidth: Option<f64>,
}

impl Question {
    /// The problem, and the question with its defaults filled in.
    pub(super) fn pose<'a>(&self, data: &'a Data) -> Result<(Problem<'a>, Self)> {
        let (limits, mut filled) = (self.limits(data)?, self.clone());
        self.check_applies(data.target.is_some())?;
        let rows = data.table.matrix.rows();
        if self.objective == Objective::GraphCut && self.redundancy.is_none() && self.reach.is_none() {
            // The objective then falls with the maximum mean discrepancy, so the picks spread as the rows do.
            let picks = Constraints::new(rows, limits.clone())?.most_picks();
            filled.redundancy = Some(rows as f64 / (2 * picks.max(1)) as f64);
        }
        let target = data.target.as_ref().map(|target| target.matrix.view());
        let objective = match filled.objective_on(data.table.matrix.view(), target)? {
            submodular::Objective::FacilityLocation(mut distances) => {
                if let Some(weights) = &data.weights {
                    distances = distances.with_weights(weights.clone())?;
                }
                if let Some(penalties) = &data.penalties {
                    require(self.k.is_some(), || message!("<penalties> needs <k>"))?;
                    distances = distances.with_penalties(penalties.clone())?;
                }
                submodular::Objective::FacilityLocation(distances)
            }
            _ if data.weights.is_some() || data.penalties.is_some() => {
                return Err(Error::invalid(message!(
                    "<weights> and <penalties> apply only to <objective> facility-location"
                )));
            }
            other => other,
        };
        Ok((Problem::new(objective, limits)?, filled))
    }

    /// The metric as reading needs it: `None` only if the objective takes one and none was given.
    pub(super) fn metric_given(&self) -> Option<Metric> {
        let takes_none =
            matches!(self.objective, Objective::Coverage | Objective::Features | Objective::BudgetAdditive);
        if takes_none { Some(Metric::default()) } else { self.metric }
    }

    /// What the user should know about how the data is understood.
    pub(super) fn notices(&self, data: &Data) -> Vec<Message> {
        let has_distances =
            self.objective == Objective::FacilityLocation && self.metric == Some(Metric::Precomputed);
        let missing_pairs = (has_distances && matches!(data.table.matrix, Matrix::Sparse(_)))
            .then(|| "a pair that the sparse matrix leaves out counts as being as far apart as the farthest that it has".into());
        // Labels such as a and A can be meant to differ, so they are neither merged nor refused.
        let mut spellings = BTreeMap::new();
        let lookalike = data.groups.iter().flatten().find_map(|label| {
            let first = *spellings.entry(label.trim_end_matches('.').to_lowercase()).or_insert(label);
            (first != label)
                .then(|| message!("{} and {} count as different groups", excerpt(first), excerpt(label)))
        });
        missing_pairs.into_iter().chain(lookalike).collect()
    }

    /// Refuses an option that the objective would ignore, and the lack of one that it needs.
    pub(crate) fn check_applies(&self, has_target: bool) -> Result<()> {
        use Objective::{BudgetAdditive, FacilityLocation, GraphCut, LogDet, SaturatedCoverage};
        let only = |option: Message, is_given: bool, objectives: &[Objective], names: &str| {
            require(!is_given || objectives.contains(&self.objective), || {
                message!("{} applies only to <objective> {}", option, names)
            })
        };
        let (comparing, names) = (
            [FacilityLocation, GraphCut, LogDet, SaturatedCoverage],
            "graph-cut, log-det and saturated-coverage",
        );
        only(message!("<target>"), has_target, &[FacilityLocation], "facility-location")?;
        only(
            message!("<metric>"),
            self.metric.is_some(),
            &comparing,
            &format!("facility-location, {names}"),
        )?;
        only(message!("<bandwidth>"), self.bandwidth.is_some(), &comparing[1..], names)?;
        only(message!("<cap>"), self.cap.is_some(), &[BudgetAdditive], "budget-additive")?;
        only(
            message!("<saturation>"),
            self.saturation.is_some(),
            &[SaturatedCoverage],
            "saturated-coverage",
        )?;
        only(message!("<redundancy>"), self.redundancy.is_some(), &[GraphCut], "graph-cut")?;
        require(self.cap.is_some() || self.objective != BudgetAdditive, || {
            message!("budget-additive needs <cap>, the most that a column can be worth")
        })
    }

    /// The objective on these rows. Defaults that it uses are written back.
    pub(crate) fn objective_on<'a>(
        &mut self,
        rows: Matrix<'a>,
        target: Option<Matrix<'a>>,
    ) -> Result<submodular::Objective<'a>> {
        use submodular::Objective as Solved;
        Ok(match self.objective {
            Objective::FacilityLocation => {
                Solved::FacilityLocation(match (*self.metric.get_or_insert_default(), target) {
                    (metric, Some(target)) => Distances::between(rows, target, metric)?,
                    (metric, None) => Distances::new(rows, metric)?,
                })
            }
            Objective::Coverage => Solved::Features(Features::coverage(rows)?),
            Objective::Features => Solved::Features(Features::square_root(rows)?),
            Objective::BudgetAdditive => {
                let cap = self.cap.expect("`check_applies` requires it");
                Solved::Features(Features::budget_additive(rows, cap)?)
            }
            Objective::SaturatedCoverage => {
                // A row is saturated once the picks give it as much as k average rows would.
                let fair_share =
                    self.k.map_or(SATURATION, |k| (k.max(1) as f64 / rows.rows() as f64).min(1.0));
                let share = *self.saturation.get_or_insert(fair_share);
                match self.similarity(rows)? {
                    given if self.metric == Some(Metric::Precomputed) => {
                        Solved::Features(Features::saturated_coverage(&given, share)?)
                    }
                    similarity => Solved::SaturatedCoverage { similarity, share },
                }
            }
            Objective::GraphCut => Solved::GraphCut {
                similarity: self.similarity(rows)?,
                redundancy: *self.redundancy.get_or_insert(MONOTONE_REDUNDANCY),
            },
            Objective::LogDet => Solved::LogDet(self.similarity(rows)?),
        })
    }

    fn similarity<'a>(&mut self, rows: Matrix<'a>) -> Result<Similarity<'a>> {
        let similarity = Similarity::new(rows, *self.metric.get_or_insert_default(), self.bandwidth)?;
        self.bandwidth = similarity.bandwidth();
        Ok(similarity)
    }

    fn has_quotas(&self) -> bool {
        self.quota.is_some() || !self.quotas.is_empty()
    }

    /// The number of picks, if that is the only limit.
    pub(crate) fn only_count(&self) -> Option<usize> {
        self.k.filter(|_| {
            self.reach.is_none() && self.budget.is_none() && !self.has_quotas() && self.keep.is_empty()
        })
    }

    fn limits(&self, data: &Data) -> Result<Limits> {
        let is_limited =
            self.k.is_some() || self.reach.is_some() || self.budget.is_some() || self.has_quotas();
        require(is_limited, || message!("say how much to pick, with <k>, <budget>, <quota> or <reach>"))?;
        let budget = match (self.budget, &data.costs) {
            (Some(limit), Some(costs)) => Some(Budget { costs: costs.clone(), limit }),
            (Some(_), None) => {
                return Err(Error::invalid(message!(
                    "<budget> needs the rows' costs, from <cost_column> or <costs>"
                )));
            }
            (None, Some(_)) => {
                return Err(Error::invalid(message!("the costs limit nothing without <budget>")));
            }
            (None, None) => None,
        };
        let quotas = match (self.has_quotas(), &data.groups) {
            (true, Some(labels)) => Some(self.quotas_for(labels)?),
            (true, None) => {
                return Err(Error::invalid(message!(
                    "<quota> needs the rows' groups, from <group_column> or <groups>"
                )));
            }
            (false, _) => None,
        };
        let rows = data.table.matrix.rows();
        require(data.groups.as_ref().is_none_or(|labels| labels.len() == rows), || {
            format!("there must be a group for each of the {rows} rows")
        })?;
        Ok(Limits { count: self.k, budget, quotas, chosen: self.keep.clone() })
    }

    fn quotas_for(&self, labels: &[String]) -> Result<Quotas> {
        let mut numbers: BTreeMap<&str, usize> = labels.iter().map(|label| (label.as_str(), 0)).collect();
        numbers.values_mut().enumerate().for_each(|(place, number)| *number = place);
        for name in self.quotas.keys() {
            require(numbers.contains_key(name.as_str()), || {
                format!(
                    "no row is in the group {}; the groups are {}",
                    excerpt(name),
                    list(numbers.keys().map(excerpt), 8)
                )
            })?;
        }
        let limit = |name: &&str| {
            self.quotas.get(*name).copied().or(self.quota).unwrap_or(usize::MAX).min(labels.len())
        };
        Ok(Quotas {
            groups: labels.iter().map(|label| numbers[label.as_str()]).collect(),
            limits: numbers.keys().map(limit).collect(),
        })
    }
}

pub(super) fn require<M: Into<Message>>(holds: bool, cause: impl FnOnce() -> M) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::invalid(cause())) }
}

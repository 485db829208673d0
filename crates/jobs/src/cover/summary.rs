//! The summary for a person, in the words of the problem at hand.

use std::fmt;

use formats::cover::{Format, Kind, Options};
use lp_core::Status;
use render::value_curve::ValueCurve;
use set_cover::{Guarantee, Stage};

use super::named::Named;
use super::{Body, Constraints, Origin, Sites};
use crate::phrase::{list, number, percent};
use crate::saved::settings;

/// The names that the summary lists before it counts the rest.
const NAMES_SHOWN: usize = 30;

#[derive(Clone, Copy)]
pub(super) struct Noun {
    pub one: &'static str,
    many: &'static str,
}

impl Noun {
    pub fn count(self, amount: usize) -> String {
        format!("{amount} {}", if amount == 1 { self.one } else { self.many })
    }
}

/// What a kind of problem calls its parts.
pub(super) struct Words {
    pub column: Noun,
    pub row: Noun,
    pub covered: &'static str,
    cover: &'static str,
}

impl Words {
    pub fn of(kind: Kind, origin: &Origin) -> Self {
        let noun = |one, many| Noun { one, many };
        let [set, element, vertex, edge] =
            [("set", "sets"), ("element", "elements"), ("vertex", "vertices"), ("edge", "edges")]
                .map(|(one, many)| Noun { one, many });
        let (column, row, covered, cover) = match kind {
            Kind::SetCover if origin.sites.radius.is_some() => {
                (noun("site", "sites"), noun("point", "points"), "reached", "cover")
            }
            Kind::SetCover if matches!(origin.layout.format, Some(Format::Coverage | Format::Lcov)) => {
                (noun("test", "tests"), noun("line or branch", "lines or branches"), "covered", "cover")
            }
            Kind::SetCover if matches!(origin.layout.format, Some(Format::Mps | Format::Lp)) => {
                (noun("column", "columns"), noun("row", "rows"), "covered", "cover")
            }
            Kind::SetCover => (set, element, "covered", "cover"),
            Kind::HittingSet => (element, set, "hit", "hitting set"),
            Kind::VertexCover => (vertex, edge, "covered", "vertex cover"),
            Kind::DominatingSet => (vertex, vertex, "dominated", "dominating set"),
        };
        Self { column, row, covered, cover }
    }
}

impl Named {
    /// The problem in words, for `verify`.
    pub(super) fn statement(&self, constraints: &Constraints) -> String {
        let (Words { column, row, cover, .. }, origin) = (self.words(), &self.origin);
        let Constraints { require, forbid, share, budget, .. } = constraints;
        let part = share.map_or("all".into(), |share| format!("{}% of", number(100.0 * share)));
        let (rows, columns) = (row.count(self.rows.count()), column.count(self.columns.count()));
        let exact = self.problem.exact_rows().iter().filter(|&&is_exact| is_exact).count();
        let mut statement = match (budget, exact) {
            (Some(budget), _) => {
                format!("the most weight of {rows} at a cost of at most {}", number(*budget))
            }
            (None, 0) => format!("the cheapest {cover} of {part} {rows}"),
            (None, _) if exact == self.rows.count() => format!("the cheapest partition of {rows}"),
            (None, _) => format!("the cheapest {cover} of {rows}, {exact} of them exactly"),
        } + &format!(", from {columns}");
        for (names, verb) in [(require, "required"), (forbid, "forbidden")] {
            if !names.is_empty() {
                statement +=
                    &format!(", {} {verb} ({})", column.count(names.len()), list(names, NAMES_SHOWN));
            }
        }
        let others = Constraints { times: constraints.times, ..Constraints::default() };
        // The kind of problem has said this already.
        let layout = Options { hitting_set: false, ..origin.layout };
        let files = Origin { layout, sites: Sites::default(), ..origin.clone() };
        statement + &settings(&others) + &settings(&origin.sites) + &settings(&files)
    }

    /// An SVG image of what the first choices cover, against their cost.
    pub(super) fn plot(&self, stages: &[Stage]) -> String {
        let Words { column, row, covered, .. } = self.words();
        let (costs, values): (Vec<_>, Vec<_>) =
            stages.iter().map(|stage| (stage.cost, stage.covered)).unzip();
        let all = self.total_weight();
        let quantity = if all == self.rows.count() as f64 { row.many } else { "weight" };
        ValueCurve {
            title: &format!("What the first {} cover, for their cost", column.many),
            quantity: &format!("{quantity} {covered}"),
            values: &values,
            mark: (&format!("all: {}", number(all)), all),
        }
        .against("cost", &costs)
    }
}

impl fmt::Display for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Words { column, row, covered, cover } = Words::of(self.problem, &self.origin);
        let (rows, columns) = (row.count(self.rows), column.count(self.columns));
        let axes = &self.origin.sites.axes;
        match self.problem {
            _ if !axes.is_empty() => writeln!(f, "{rows} of {}", list(axes, NAMES_SHOWN))?,
            _ if self.origin.sites.radius.is_some() => writeln!(f, "{rows}")?,
            Kind::SetCover if column.one == "set" => writeln!(f, "{columns} of {rows}")?,
            Kind::HittingSet => writeln!(f, "{rows} of {columns}")?,
            Kind::SetCover | Kind::VertexCover => writeln!(f, "{columns} and {rows}")?,
            Kind::DominatingSet => writeln!(f, "{columns}")?,
        }
        write!(f, "{} of {columns}", self.selected.len())?;
        let cover = if self.is_partition { "partition" } else { cover };
        if let Some(cost) = self.cost {
            let (value, total) = (self.claims.value, self.total_weight);
            write!(f, ", at a cost of {}, reach {} of {}", number(cost), number(value), number(total))?;
            write!(
                f,
                " ({}); nothing within the budget reaches more",
                percent(if total > 0.0 { value / total } else { 1.0 })
            )?;
        } else if self.has_unit_costs {
            write!(f, "; no {cover} has fewer")?;
        } else {
            write!(f, ", at a cost of {}; no {cover} costs less", number(self.claims.value))?;
        }
        if self.claims.status != Status::Optimal {
            write!(f, " than {}", number(self.claims.bound))?;
        }
        writeln!(f, "\nQuality: {}", self.claims)?;
        if let Some(Guarantee { factor, before_pruning, after_pruning, lp_value }) = self.guarantee {
            write!(
                f,
                "Method: cost {} before pruning and {} after",
                number(before_pruning),
                number(after_pruning)
            )?;
            match factor {
                Some(factor) => write!(f, "; guaranteed within {} times the optimum", number(factor))?,
                None => write!(f, "; no guarantee applies")?,
            }
            lp_value.iter().try_for_each(|&value| write!(f, "; the LP's value is {}", number(value)))?;
            writeln!(f)?;
        }
        if !self.uncovered.is_empty() {
            let (left, names) = (self.uncovered.len(), list(&self.uncovered, NAMES_SHOWN));
            writeln!(f, "Not {covered}, {left} of {rows}: {names}")?;
        }
        if !self.selected.is_empty() {
            writeln!(f, "Chosen: {}", list(&self.selected, NAMES_SHOWN))?;
        }
        Ok(())
    }
}

//! The entry points of `set-cover`, `sparse-pca` and `submodular`. Making the problem is timed too.

use std::collections::HashMap;

use formats::Source;
use formats::cover::Entries;
use lp_core::{Control, Matrix};
use serde_json::json;
use sparse_pca::{Component, Preprocessing};
use submodular::functions::Features;
use submodular::{Distances, Limits, Metric, Objective, Similarity};
use text::vocabulary;

use crate::{Clock, Result, Settings, numbers, variant};

pub fn cover(path: &str, settings: &Settings, clock: &mut Clock) -> Result<()> {
    use set_cover::{Options, Problem};
    let instance = formats::cover::read(&Source::new(path).read()?, &Default::default())?;
    let costs = instance.costs.unwrap_or_else(|| vec![1.0; instance.columns.count()]);
    let options = Options { method: variant(settings.method.as_deref())?, ..Options::default() };
    let solution = clock.time(|control| {
        let mut problem = match instance.entries {
            Entries::ByColumn(sets) => Problem::from_columns(costs, instance.rows.count(), sets)?,
            Entries::ByRow(rows) => Problem::from_rows(costs, rows)?,
        };
        let rows = problem.rows();
        if settings.partition {
            problem = problem.with_exact_rows(vec![true; rows])?;
        }
        if let Some(budget) = settings.budget {
            problem = problem.with_budget(budget, vec![1.0; rows])?;
        }
        Ok(set_cover::solve(&problem, &options, control)?)
    })?;
    clock.print(json!({"selected": solution.selected, "bound": solution.bound}))
}

pub fn sites(points: Matrix<'_>, radius: f64, clock: &mut Clock) -> Result<()> {
    let solution = clock.time(|control| {
        let (count, distances) = (points.rows(), Distances::new(points, Metric::Euclidean)?);
        let near = submodular::select::within_radius(&distances, radius, usize::MAX, &Control::new());
        let problem =
            set_cover::Problem::from_columns(vec![1.0; count], count, near.ok_or("too many pairs")?)?;
        Ok(set_cover::solve(&problem, &Default::default(), control)?)
    })?;
    clock.print(json!({"selected": solution.selected, "bound": solution.bound}))
}

/// As a JSON value, a million loadings would take more memory than finding them does.
fn print_components<'a>(components: impl Iterator<Item = &'a Component>, clock: &Clock) -> Result<()> {
    #[derive(serde::Serialize)]
    struct Entries<'a> {
        indices: &'a [usize],
        loadings: &'a [f64],
    }
    let entries = components.map(|Component { indices, loadings }| Entries { indices, loadings });
    clock.print(HashMap::from([("components", entries.collect::<Vec<_>>())]))
}

pub fn sparse_components(records: Matrix<'_>, settings: &Settings, clock: &mut Clock) -> Result<()> {
    let options = sparse_pca::Options { method: variant(settings.method.as_deref())?, ..Default::default() };
    let components = clock.time(|control| {
        let problem = sparse_pca::Problem::from_records(&records, Preprocessing::default())?;
        Ok(if settings.deflation.is_some() {
            let nonzeros = vec![settings.k; settings.components];
            sparse_pca::solve_joint(&problem, &nonzeros, &options, control)?.answer.components
        } else {
            vec![sparse_pca::solve(&problem, settings.k, &options, control)?.answer.component]
        })
    })?;
    print_components(components.iter(), clock)
}

pub fn plain_components(mut records: Matrix<'_>, settings: &Settings, clock: &mut Clock) -> Result<()> {
    let count = settings.components;
    let (_, found) = clock.time(|control| {
        if let Matrix::Sparse(counts) = &mut records
            && settings.tfidf
        {
            let documents =
                vocabulary::document_frequencies(counts.columns(), counts.indices(), counts.values());
            let weights = vocabulary::inverse_frequencies(&documents, counts.rows());
            for row in 0..counts.rows() {
                let (columns, values) = counts.row_mut(row);
                vocabulary::weigh(columns, values, &weights);
            }
        }
        Ok(sparse_pca::principal_components_of(&records, Preprocessing::default(), count, 0, control)?)
    })?;
    print_components(found.iter().map(|one| &one.component), clock)
}

pub fn select(rows: Matrix<'_>, settings: &Settings, clock: &mut Clock) -> Result<()> {
    let method = if settings.method.is_some() { submodular::Method::Fast } else { submodular::Method::Auto };
    let (k, metric) = (settings.k, variant(settings.metric.as_deref())?);
    let weights = settings.weights.as_deref().map(numbers).transpose()?;
    let solution = clock.time(|control| {
        let objective = match (settings.objective.as_deref(), weights) {
            (None, None) => Objective::FacilityLocation(Distances::new(rows, metric)?),
            (None, Some(weights)) => {
                Objective::FacilityLocation(Distances::new(rows, metric)?.with_weights(weights)?)
            }
            (Some("log-det"), _) => Objective::LogDet(Similarity::new(rows, metric, None)?),
            (Some("coverage"), _) => Objective::Features(Features::coverage(rows)?),
            (Some(other), _) => return Err(format!("unknown objective {other}").into()),
        };
        let problem = submodular::Problem::new(objective, Limits { count: Some(k), ..Limits::default() })?;
        Ok(submodular::solve(&problem, &submodular::Options { method, ..Default::default() }, control)?)
    })?;
    clock.print(json!({"selected": solution.picks, "bound": solution.bound}))
}

/// The answer numbers the vertices from 1, as a Gset file does.
pub fn cut(path: &str, clock: &mut Clock) -> Result<()> {
    let graph = formats::graph::read(&Source::new(path).read()?, &Default::default(), false)?;
    let solution = clock.time(|control| {
        let problem = submodular::cut::Problem::undirected(graph.vertices.count(), &graph.edges)?;
        Ok(submodular::cut::solve(&problem, &Default::default(), control))
    })?;
    let selected = (1..).zip(&solution.sides).filter_map(|(vertex, is_in)| is_in.then_some(vertex));
    clock.print(json!({"selected": selected.collect::<Vec<u32>>(), "bound": solution.bound}))
}

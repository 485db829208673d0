//! The entry points of `set-cover`, `sparse-pca` and `submodular`. Making the problem is timed too.

use std::collections::HashMap;

use formats::Source;
use formats::cover::Entries;
use lp_core::Matrix;
use serde_json::json;
use sparse_pca::{Component, Preprocessing};
use submodular::functions::Features;
use submodular::{Distances, Limits, Metric, Objective, Similarity};
use text::vocabulary;

use crate::{Clock, Result};

pub fn cover(path: &str, method: &str, clock: &mut Clock) -> Result<()> {
    use set_cover::{Options, Problem};
    let instance = formats::cover::read(&Source::new(path).read()?, &Default::default())?;
    let costs = instance.costs.unwrap_or_else(|| vec![1.0; instance.columns.count()]);
    let options = Options { method: serde_json::from_value(method.into())?, ..Options::default() };
    let solution = clock.time(|control| {
        let problem = match instance.entries {
            Entries::ByColumn(sets) => Problem::from_columns(costs, instance.rows.count(), sets)?,
            Entries::ByRow(rows) => Problem::from_rows(costs, rows)?,
        };
        Ok(set_cover::solve(&problem, &options, control)?)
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

pub fn sparse_component(records: Matrix<'_>, k: usize, clock: &mut Clock) -> Result<()> {
    let solution = clock.time(|control| {
        let problem = sparse_pca::Problem::from_records(&records, Preprocessing::default())?;
        Ok(sparse_pca::solve(&problem, k, &Default::default(), control)?)
    })?;
    print_components(std::iter::once(&solution.component), clock)
}

/// Sparse records are word counts, and are weighed by tf-idf.
pub fn plain_components(mut records: Matrix<'_>, count: usize, clock: &mut Clock) -> Result<()> {
    let (_, found) = clock.time(|control| {
        if let Matrix::Sparse(counts) = &mut records {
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

pub fn select(rows: Matrix<'_>, k: usize, objective: &str, method: &str, clock: &mut Clock) -> Result<()> {
    let method = if method == "greedy" { submodular::Method::Greedy } else { submodular::Method::Auto };
    let solution = clock.time(|control| {
        let objective = match objective {
            "facility-location" => Objective::FacilityLocation(Distances::new(rows, Metric::Sqeuclidean)?),
            "log-det" => Objective::LogDet(Similarity::new(rows, Metric::Sqeuclidean, None)?),
            "coverage" => Objective::Features(Features::coverage(rows)?),
            "features" => Objective::Features(Features::square_root(rows)?),
            other => return Err(format!("unknown objective {other}").into()),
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

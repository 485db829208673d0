//! `pca`: plain or sparse principal components of a table.

mod check;
mod projection;
mod report;
mod summary;
pub(crate) mod weighting;

use formats::matrix::{self, Table};
use formats::{Message, message};
use lp_core::{Control, Matrix, Sense};
use serde::{Deserialize, Serialize};
use sparse_pca::{Preprocessing, Problem, Solution};

use crate::phrase::{count, list};
use crate::{Claims, Error, Evidence, Result};
pub(crate) use check::verify;
pub use projection::{Model, Projected, Projection};
pub use report::{Component, Names, Pca, Proof};
pub use sparse_pca::{Deflation, Method};

/// What the rows of the input are, and what is done to them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Input {
    /// Records, whose covariance is analysed.
    #[default]
    Records,
    /// Records, whose correlation is analysed.
    Scale,
    /// Counts, which are first weighed by tf-idf.
    Tfidf,
    /// The rows of the covariance itself.
    Covariance,
}

/// The options of [`run`].
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Options {
    /// The most non-zeros: one number for all components, one for each, or none for plain PCA.
    pub nonzeros: Vec<usize>,
    /// The number of components. By default there is one, or one for each entry of `nonzeros`.
    pub components: Option<usize>,
    /// What the input is.
    pub input: Input,
    /// Whether records are centred.
    pub center: bool,
    /// How sparse components are found.
    pub method: Method,
    /// How sparse components are kept apart.
    pub deflation: Deflation,
    /// The seed.
    pub seed: u64,
    /// How the table was read. The report records it for `verify`.
    pub reading: matrix::Options,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            nonzeros: Vec::new(),
            components: None,
            input: Input::Records,
            center: true,
            method: Method::Auto,
            deflation: Deflation::Schur,
            seed: 0,
            reading: matrix::Options::default(),
        }
    }
}

impl Options {
    /// The number of components that is asked for, unless the options contradict each other.
    pub fn wanted(&self) -> Result<usize> {
        match (self.components, self.nonzeros.len()) {
            (Some(0), _) => Err(Error::invalid("there must be at least one component")),
            (Some(wanted), listed @ 2..) if wanted != listed => {
                Err(Error::invalid(format!("k is given for {listed} components, and {wanted} are asked for")))
            }
            (wanted, listed) => Ok(wanted.unwrap_or(listed.max(1))),
        }
    }
}

impl From<sparse_pca::Error> for Error {
    fn from(error: sparse_pca::Error) -> Self {
        match error {
            sparse_pca::Error::Refuted(cause) => Self::refuted(cause),
            sparse_pca::Error::Stopped => Self::Interrupted,
            other => Self::invalid(other),
        }
    }
}

/// Finds the components. Also returns notices of what the user may not expect.
pub fn run(table: &Table<'_>, options: &Options, control: &Control) -> Result<(Pca, Vec<Message>)> {
    let wanted = options.wanted()?;
    let (&Options { input, center, seed, .. }, is_sparse) = (options, !options.nonzeros.is_empty());
    let (prepared, mut components) = if is_sparse {
        let prepared = Prepared::new(table, input, center)?;
        let nonzeros =
            Vec::from_iter(options.nonzeros.iter().copied().cycle().take(wanted.min(table.matrix.columns())));
        let solver = sparse_pca::Options { method: options.method, seed, ..Default::default() };
        let found =
            sparse_pca::solve_several(&prepared.problem, &nonzeros, options.deflation, &solver, control)?;
        let components = prepared.sparse(found);
        (prepared, components)
    } else {
        let (prepared, found) =
            Prepared::with(table, input, center, |matrix, preprocessing| match preprocessing {
                Some(preprocessing) => {
                    sparse_pca::principal_components_of(matrix, preprocessing, wanted, seed, control)
                }
                None => {
                    let problem = Problem::from_covariance(matrix)?;
                    sparse_pca::principal_components(&problem, wanted, seed, control)
                        .map(|found| (problem, found))
                }
            })?;
        let components = prepared.plain(found);
        (prepared, components)
    };
    let problem = &prepared.problem;
    let notices = prepared.notices(options, wanted, components.len(), control);
    let report = Pca {
        input: options.input,
        center: options.center,
        method: is_sparse.then_some(options.method),
        deflation: is_sparse.then_some(options.deflation),
        seed: options.seed,
        format: table.format,
        reading: options.reading.clone(),
        records: prepared.records,
        variables: problem.variables(),
        total_variance: problem.total_variance(),
        proof: components.first_mut().and_then(|first| first.proof.take()),
        projection: prepared.projection(&components),
        components,
    };
    Ok((report, notices))
}

/// The problem that a table and the options define.
struct Prepared {
    problem: Problem,
    /// For each column, its name or its number from 1.
    names: Names,
    has_names: bool,
    records: Option<usize>,
    inverse_frequencies: Option<Vec<f64>>,
}

impl Prepared {
    fn new(table: &Table<'_>, input: Input, center: bool) -> Result<Self> {
        let build = |matrix: &Matrix<'_>, preprocessing: Option<Preprocessing>| {
            let problem = preprocessing
                .map_or_else(|| Problem::from_covariance(matrix), |how| Problem::from_records(matrix, how));
            Ok((problem?, ()))
        };
        Ok(Self::with(table, input, center, build)?.0)
    }

    /// `build` gets the weighted matrix, and its preprocessing unless it is a covariance.
    fn with<T>(
        table: &Table<'_>,
        input: Input,
        center: bool,
        build: impl FnOnce(&Matrix<'_>, Option<Preprocessing>) -> sparse_pca::Result<(Problem, T)>,
    ) -> Result<(Self, T)> {
        let has_records = input != Input::Covariance;
        let (mut matrix, mut inverse_frequencies) = (table.matrix.view(), None);
        if input == Input::Tfidf {
            let counts = weighting::counts(&table.matrix)?;
            let weights = inverse_frequencies.insert(weighting::inverse_frequencies(&counts));
            matrix = weighting::weighed(counts, weights).into();
        }
        let (problem, built) =
            build(&matrix, has_records.then_some(Preprocessing { center, scale: input == Input::Scale }))?;
        let prepared = Self {
            names: names_or_numbers(table.column_names.as_deref(), problem.variables()).into(),
            has_names: table.column_names.is_some(),
            records: has_records.then(|| table.matrix.rows()),
            problem,
            inverse_frequencies,
        };
        Ok((prepared, built))
    }

    fn component(
        &self,
        direction: sparse_pca::Component,
        variance: f64,
        adjusted_variance: f64,
    ) -> Component {
        let sparse_pca::Component { indices, loadings } = direction;
        let (names, total) = (self.names.picked(&indices), self.problem.total_variance());
        let explained = if total > 0.0 { adjusted_variance / total } else { 0.0 };
        Component { variance, adjusted_variance, explained, indices, names, loadings, proof: None }
    }

    fn plain(&self, found: Vec<sparse_pca::Principal>) -> Vec<Component> {
        found
            .into_iter()
            .map(|found| self.component(found.component, found.variance, found.variance))
            .collect()
    }

    fn sparse(&self, solutions: Vec<Solution>) -> Vec<Component> {
        let adjusted = sparse_pca::adjusted_variances(&self.problem, solutions.iter().map(|s| &s.component));
        let describe = |(solution, adjusted): (Solution, f64)| {
            let Solution { nonzeros, component, value, bound, certified_bound, margin, certificate, stopped } =
                solution;
            let claims =
                Claims::new(Evidence { sense: Sense::Max, value, certified_bound, margin }, bound, stopped);
            let variance = self.problem.variance_along(&component);
            let proof = Some(Proof { k: nonzeros, claims, certificate });
            Component { proof, ..self.component(component, variance, adjusted) }
        };
        solutions.into_iter().zip(adjusted).map(describe).collect()
    }

    fn notices(&self, options: &Options, wanted: usize, found: usize, control: &Control) -> Vec<Message> {
        let (variances, mut notices) = (self.problem.variances(), Vec::new());
        let constant =
            Vec::from_iter(self.names.iter().zip(variances).filter(|(_, variance)| **variance == 0.0));
        if !constant.is_empty() && options.input != Input::Covariance {
            let names = list(constant.iter().map(|(name, _)| formats::excerpt(name)), 5);
            notices.push(message!("no variance in {}: {}", count(constant.len(), "constant column"), names));
        }
        if options.nonzeros.iter().any(|&nonzeros| nonzeros >= variances.len()) {
            notices.push(message!("k is no limit on {}", count(variances.len(), "column")));
        }
        if found < wanted && !control.is_cancelled() {
            let found = count(found, "component");
            notices.push(message!("no variance is left after {} of the {} asked for", found, wanted));
        }
        notices
    }
}

pub(crate) fn names_or_numbers(names: Option<&[String]>, count: usize) -> Vec<String> {
    names.map_or_else(|| (1..=count).map(|number| number.to_string()).collect(), <[String]>::to_vec)
}

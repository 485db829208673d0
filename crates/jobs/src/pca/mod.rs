//! `pca`: plain or sparse principal components of a table.

mod check;
mod projection;
mod report;
mod scores;
mod summary;
pub(crate) mod weighting;

use formats::matrix::{self, Table};
use formats::options::{choice, positive};
use formats::{Message, message};
use lp_core::{Control, Matrix};
use serde::{Deserialize, Serialize};
use sparse_pca::{Moments, Preprocessing, Problem, Solution};

use crate::phrase::{count, list};
use crate::{Claims, Error, Result};
pub(crate) use check::verify;
pub use projection::{Model, Projected, Projection};
pub use report::{Component, Names, Pca, Proof};
pub use scores::plot_scores;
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
#[derive(Clone, Debug, Default, PartialEq, Deserialize, clap::Args)]
#[serde(default)]
#[group(skip)]
pub struct Options {
    /// The most non-zeros in a component, or a list with a number for each [default: plain PCA]
    #[arg(short = 'k', long, value_delimiter = ',', value_parser = positive)]
    #[serde(rename = "k")]
    pub nonzeros: Vec<usize>,
    /// Number of components [default: 1, or one for each k]
    #[arg(long, value_name = "N", value_parser = positive)]
    pub components: Option<usize>,
    /// The input is a covariance or correlation matrix, not records
    #[arg(long, conflicts_with = "no_center")]
    pub covariance: bool,
    /// Give each column variance one, and so analyse the correlation
    #[arg(long)]
    pub scale: bool,
    /// The input is word counts; weigh them by tf-idf
    #[arg(long)]
    pub tfidf: bool,
    /// Do not subtract the columns' means
    #[arg(long, alias = "no-centre")]
    pub no_center: bool,
    /// How to find sparse components [default: auto, an exact search]
    #[arg(long, value_parser = choice::<Method>())]
    pub method: Option<Method>,
    /// Whether later sparse components explain what is left, use other columns, or are fitted together with the
    /// earlier ones [default: schur]
    #[arg(long, value_parser = choice::<Deflation>())]
    pub deflation: Option<Deflation>,
    /// Also find the first component for smaller k, to show the variance against k
    #[arg(long)]
    pub curve: bool,
    /// The seed of all random choices.
    #[arg(from_global)]
    pub seed: u64,
    /// How the table was read. The report records it for `verify`.
    #[command(flatten)]
    pub reading: matrix::Options,
}

impl Options {
    /// The number of components that is asked for, unless the options contradict each other.
    pub fn wanted(&self) -> Result<usize> {
        if u8::from(self.covariance) + u8::from(self.scale) + u8::from(self.tfidf) > 1 {
            return Err(Error::invalid(message!("<covariance>, <scale> and <tfidf> exclude each other")));
        }
        if self.nonzeros.is_empty() && (self.method.is_some() || self.deflation.is_some()) {
            return Err(Error::invalid(message!("<method> and <deflation> need <k>")));
        }
        if self.nonzeros.is_empty() && self.curve {
            return Err(Error::invalid(message!("<curve> needs <k>, the largest to try")));
        }
        match (self.components, self.nonzeros.len()) {
            (Some(0), _) => Err(Error::invalid("there must be at least one component")),
            (Some(wanted), listed @ 2..) if wanted != listed => {
                Err(Error::invalid(format!("k is given for {listed} components, and {wanted} are asked for")))
            }
            (wanted, listed) => Ok(wanted.unwrap_or(listed.max(1))),
        }
    }

    fn input(&self) -> Input {
        let kinds =
            [(self.covariance, Input::Covariance), (self.scale, Input::Scale), (self.tfidf, Input::Tfidf)];
        kinds.into_iter().find(|(is_given, _)| *is_given).map_or(Input::Records, |(_, kind)| kind)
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

/// Finds the components. Also returns the table's notices, and those of what the user may not expect.
pub fn run(table: &Table<'_>, options: &Options, control: &Control) -> Result<(Pca, Vec<Message>)> {
    let wanted = options.wanted()?;
    let (input, center, seed) = (options.input(), !options.no_center, options.seed);
    let (method, deflation) = (options.method.unwrap_or_default(), options.deflation.unwrap_or_default());
    let is_sparse = !options.nonzeros.is_empty();
    let (mut joint, mut curve) = (None, Vec::new());
    let (prepared, mut components) = if is_sparse {
        let (prepared, problem) = Prepared::with(table, input, center, |matrix, how| {
            problem_of(matrix, how).map(|problem| (problem.moments(), problem))
        })?;
        let nonzeros =
            Vec::from_iter(options.nonzeros.iter().copied().cycle().take(wanted.min(table.matrix.columns())));
        let solver = sparse_pca::Options { method, seed, ..Default::default() };
        let (problem, for_components) = (&problem, &control.portion(if options.curve { 0.4 } else { 1.0 }));
        let components = if deflation == Deflation::Joint {
            let found = sparse_pca::solve_joint(problem, &nonzeros, &solver, for_components)?;
            let proof = Proof { k: nonzeros[0], claims: Claims::of(&found), certificate: found.certificate };
            joint = Some((nonzeros.clone(), proof));
            prepared.described(problem, found.answer.components)
        } else {
            let found = sparse_pca::solve_several(problem, &nonzeros, deflation, &solver, for_components)?;
            prepared.sparse(problem, found)
        };
        if options.curve {
            curve = prepared.curve(problem, nonzeros[0], solver, control)?;
        }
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
                        .map(|found| (problem.moments(), found))
                }
            })?;
        let components = prepared.plain(found);
        (prepared, components)
    };
    let notices = prepared.notices(options, wanted, components.len(), control);
    let (nonzeros, joint_proof) = joint.unzip();
    let report = Pca {
        input,
        center,
        method: is_sparse.then_some(method),
        deflation: is_sparse.then_some(deflation),
        nonzeros,
        seed,
        format: table.format,
        reading: options.reading.clone(),
        records: prepared.records,
        variables: prepared.moments.variables(),
        total_variance: prepared.moments.total_variance(),
        proof: joint_proof.or_else(|| components.first_mut()?.proof.take()),
        curve,
        projection: prepared.projection(&components),
        components,
    };
    Ok((report, [table.notices.clone(), notices].concat()))
}

/// The variables that a table and the options define.
struct Prepared {
    moments: Moments,
    /// For each column, its name or its number from 1.
    names: Names,
    has_names: bool,
    records: Option<usize>,
    inverse_frequencies: Option<Vec<f64>>,
}

impl Prepared {
    /// `build` gets the weighted matrix, and its preprocessing unless it is a covariance.
    fn with<T>(
        table: &Table<'_>,
        input: Input,
        center: bool,
        build: impl FnOnce(&Matrix<'_>, Option<Preprocessing>) -> sparse_pca::Result<(Moments, T)>,
    ) -> Result<(Self, T)> {
        let has_records = input != Input::Covariance;
        let (mut matrix, mut inverse_frequencies) = (table.matrix.view(), None);
        if input == Input::Tfidf {
            let counts = weighting::counts(&table.matrix)?;
            let weights = inverse_frequencies.insert(weighting::inverse_frequencies(&counts));
            matrix = weighting::weighed(counts, weights).into();
        }
        let (moments, built) =
            build(&matrix, has_records.then_some(Preprocessing { center, scale: input == Input::Scale }))?;
        let prepared = Self {
            names: names_or_numbers(table.column_names.as_deref(), moments.variables()).into(),
            has_names: table.column_names.is_some(),
            records: has_records.then(|| table.matrix.rows()),
            moments,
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
        let (names, total) = (self.names.picked(&indices), self.moments.total_variance());
        let explained = if total > 0.0 { adjusted_variance / total } else { 0.0 };
        Component { variance, adjusted_variance, explained, indices, names, loadings, proof: None }
    }

    fn plain(&self, found: Vec<sparse_pca::Principal>) -> Vec<Component> {
        found
            .into_iter()
            .map(|found| self.component(found.component, found.variance, found.variance))
            .collect()
    }

    fn described(&self, problem: &Problem, directions: Vec<sparse_pca::Component>) -> Vec<Component> {
        let adjusted = sparse_pca::adjusted_variances(problem, &directions);
        let describe = |(direction, adjusted)| {
            let variance = problem.variance_along(&direction);
            self.component(direction, variance, adjusted)
        };
        directions.into_iter().zip(adjusted).map(describe).collect()
    }

    fn sparse(&self, problem: &Problem, solutions: Vec<Solution>) -> Vec<Component> {
        let described =
            self.described(problem, solutions.iter().map(|solution| solution.component.clone()).collect());
        let prove = |(component, solution): (Component, Solution)| {
            let (k, claims) = (solution.nonzeros, Claims::of(&solution));
            Component { proof: Some(Proof { k, claims, certificate: solution.certificate }), ..component }
        };
        described.into_iter().zip(solutions).map(prove).collect()
    }

    /// The first component for each k up to `most`, or for some that are evenly spaced.
    fn curve(
        &self,
        problem: &Problem,
        most: usize,
        solver: sparse_pca::Options,
        control: &Control,
    ) -> Result<Vec<Component>> {
        const MAX_POINTS: usize = 20;
        let most = most.min(problem.variables());
        let step = most.div_ceil(MAX_POINTS);
        let sizes = Vec::from_iter((1..=most).filter(|&k| k == 1 || k == most || k % step == 0));
        // Together the searches may work about twice as long as one usually does.
        let solver = sparse_pca::Options { effort: 2.0 / MAX_POINTS as f64, ..solver };
        let mut curve = Vec::new();
        for (done, &k) in sizes.iter().enumerate().take_while(|_| !control.is_cancelled()) {
            let share = control.portion(1.0 / (sizes.len() - done) as f64);
            curve.extend(self.sparse(problem, vec![sparse_pca::solve(problem, k, &solver, &share)?]));
        }
        Ok(curve)
    }

    fn notices(&self, options: &Options, wanted: usize, found: usize, control: &Control) -> Vec<Message> {
        let (variances, mut notices) = (self.moments.variances(), Vec::new());
        let constant =
            Vec::from_iter(self.names.iter().zip(variances).filter(|(_, variance)| **variance == 0.0));
        if !constant.is_empty() && !options.covariance {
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

fn problem_of(matrix: &Matrix<'_>, preprocessing: Option<Preprocessing>) -> sparse_pca::Result<Problem> {
    preprocessing.map_or_else(|| Problem::from_covariance(matrix), |how| Problem::from_records(matrix, how))
}

pub(crate) fn names_or_numbers(names: Option<&[String]>, count: usize) -> Vec<String> {
    names.map_or_else(|| (1..=count).map(|number| number.to_string()).collect(), <[String]>::to_vec)
}

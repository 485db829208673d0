//! `nearopt pca`.

use std::io::Write;
use std::path::{Path, PathBuf};

use formats::{Source, matrix};
use jobs::pca::{Model, Options, Projected, plot_scores};
use jobs::{Host, Result};

use crate::arguments::TimeLimit;
use crate::session::Session;

#[derive(clap::Args)]
#[command(mut_arg("time_limit", |limit| limit.requires("nonzeros")), after_help = "Examples:
  nearopt pca genes.csv --scale -k 10
  nearopt pca genes.csv --scale -k 10,5,5 --plot loadings.svg --json > report.json
  nearopt pca genes.csv --scale -k 20 --curve --plot curve.svg
  nearopt pca new.csv --project report.json --scores scores.csv
  nearopt pca counts.mtx --tfidf --components 20")]
pub struct Args {
    /// A matrix with one record in each row, or - for standard input
    input: PathBuf,

    #[command(flatten)]
    limit: TimeLimit,
    /// Write each record's score on each component, as CSV, beside its name and labels
    #[arg(long, value_name = "FILE", conflicts_with = "covariance")]
    scores: Option<PathBuf>,
    /// Columns to take as labels even if they hold numbers. The first colours the plot of the scores.
    #[arg(long, value_delimiter = ',', value_name = "LIST", conflicts_with = "covariance")]
    labels: Vec<String>,
    /// Draw the records on the first two components
    #[arg(long, value_name = "FILE.svg", conflicts_with_all = ["covariance", "project"])]
    plot_scores: Option<PathBuf>,
    /// Draw the variance explained and the loadings
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Take the components from a report that --json wrote, and only give the input's scores
    #[arg(long, value_name = "REPORT", requires = "scores")]
    #[arg(conflicts_with_all = ["nonzeros", "components", "covariance", "scale", "tfidf", "no_center", "plot"])]
    project: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: Args, session: &mut Session) -> Result<()> {
    let inputs = [Some(args.input.as_path()), args.project.as_deref()];
    let outputs = [args.scores.as_deref(), args.plot.as_deref(), args.plot_scores.as_deref()];
    formats::refuse_overwrite(inputs.into_iter().flatten(), outputs.into_iter().flatten())?;
    let mut options = args.options;
    options.reading.side_columns = args.labels.clone();
    options.reading.keep_labels = args.scores.is_some() || args.plot_scores.is_some();
    options.wanted()?;
    if let (Some(report), Some(scores)) = (&args.project, &args.scores) {
        return project(&args.input, options.reading, report, scores, session);
    }
    session.limit(&args.limit);
    let (scores, plot) =
        (session.output_as("csv", args.scores.as_deref())?, session.output_as("svg", args.plot.as_deref())?);
    let scores_plot = session.output_as("svg", args.plot_scores.as_deref())?;
    let content = session.read(|| Source::new(&args.input).read())?;
    let table = session.read(|| matrix::read(&content, &options.reading))?;
    let analyse = || jobs::pca::run(&table, &options, &session.control());
    let answer =
        if options.nonzeros.is_empty() { session.without_partial_answer(analyse) } else { analyse() };
    let (body, notices) = answer.map_err(|error| error.in_file(content.name()))?;
    let report = session.report(body, notices);
    if scores.is_some() || scores_plot.is_some() {
        let table = Model::of(&report.body)?.scores(&table)?;
        scores.map(|output| output.fill(|out| matrix::write_csv(&table, &args.labels, out))).transpose()?;
        scores_plot
            .map(|output| output.fill(|out| out.write_all(plot_scores(&table).as_bytes())))
            .transpose()?;
    }
    if let Some(output) = plot {
        output.fill(|out| out.write_all(report.body.plot().as_bytes()))?;
    }
    session.print(&report)
}

fn project(
    input: &Path,
    reading: matrix::Options,
    report: &Path,
    scores: &Path,
    session: &mut Session,
) -> Result<()> {
    let (output, labels) = (session.output_as("csv", Some(scores))?, reading.side_columns.clone());
    let model = session.read(|| Model::read(&Source::new(report).read()?))?;
    let content = session.read(|| Source::new(input).read())?;
    let table = session.read(|| matrix::read(&content, &model.reading(reading)))?;
    let scores = session
        .without_partial_answer(|| model.scores(&table))
        .map_err(|error| error.in_file(content.name()))?;
    let body =
        Projected { format: table.format, records: scores.matrix.rows(), scores: scores.matrix.columns() };
    let report = session.report(body, table.notices);
    output.into_iter().try_for_each(|output| output.fill(|out| matrix::write_csv(&scores, &labels, out)))?;
    session.print(&report)
}

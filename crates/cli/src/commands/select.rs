//! `nearopt select`.

use std::io::Write;
use std::path::PathBuf;

use formats::{Content, Output, Source, matrix};
use jobs::select::{self, Files, Method, Metric, Objective, Options, Question, Replay, Selection};
use jobs::{Report, Result, Stopwatch};

use crate::arguments::{MatrixLayout, TimeLimit, choice, size};
use crate::session::Session;

const OBJECTIVES: &[&str] = &[
    "facility-location",
    "coverage",
    "features",
    "budget-additive",
    "saturated-coverage",
    "graph-cut",
    "log-det",
];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nearopt select images.npy -k 100 -o picks.npy --plot cost.svg
  nearopt select pool.npy -k 500 --metric cosine --target sample.npy
  nearopt select words.mtx --objective coverage --reach 5000
  nearopt select sites.csv --cost-column rent --budget 900 --group-column region --quota 2")]
pub struct Args {
    /// A matrix whose rows are the items: CSV, npy, npz, MatrixMarket or Parquet; - for standard input
    input: PathBuf,
    /// The number of rows to pick
    #[arg(short, value_name = "K", required_unless_present_any = ["budget", "quota", "reach"], allow_negative_numbers = true)]
    k: Option<usize>,
    /// The way to pick
    #[arg(long, default_value = "auto", ignore_case = true, value_parser = choice::<Method>(&["auto", "greedy", "stochastic", "stream"]))]
    method: Method,
    /// Stochastic greedy samples (n/k)·ln(1/ε) rows for each pick [default: 0.01]
    #[arg(long, value_name = "E", allow_negative_numbers = true)]
    epsilon: Option<f64>,
    /// The most memory for facility location, the matrix included, such as 500M [default: the data and 1200M]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<usize>,
    /// Write the picked rows in the input's format
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Draw the value of the first k picks against k
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    time_limit: TimeLimit,
    #[command(flatten)]
    worth: Worth,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    layout: MatrixLayout,
}

#[derive(clap::Args)]
#[command(next_help_heading = "What the picks are worth")]
struct Worth {
    /// The objective; facility location is a cost, and the others are maximised
    #[arg(long, default_value = OBJECTIVES[0], ignore_case = true, value_parser = choice::<Objective>(OBJECTIVES), value_name = "NAME")]
    objective: Objective,
    /// How rows are compared; a precomputed input has distances for facility location, and otherwise similarities
    /// [default: sqeuclidean]
    #[arg(long, ignore_case = true, value_parser = choice::<Metric>(&["sqeuclidean", "euclidean", "cosine", "precomputed"]))]
    metric: Option<Metric>,
    /// Facility location: let the picks stand for the rows of this file
    #[arg(long, value_name = "FILE")]
    target: Option<PathBuf>,
    /// Budget-additive: the most that a column can be worth
    #[arg(long, value_name = "B", allow_negative_numbers = true)]
    cap: Option<f64>,
    /// Saturated coverage: the share of its total similarity that saturates a row [default: k/n]
    #[arg(long, value_name = "SHARE", allow_negative_numbers = true)]
    saturation: Option<f64>,
    /// Graph cut: the weight of the similarity among the picks [default: 0.5]
    #[arg(long, value_name = "WEIGHT", allow_negative_numbers = true)]
    redundancy: Option<f64>,
    /// The Euclidean distance at which a similarity falls to 1/e [default: the root mean square distance]
    #[arg(long, value_name = "DISTANCE", allow_negative_numbers = true)]
    bandwidth: Option<f64>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits on the picks")]
struct Limits {
    /// In place of -k, pick the fewest rows that reach this value
    #[arg(long, value_name = "VALUE", conflicts_with = "k", allow_negative_numbers = true)]
    reach: Option<f64>,
    /// Rows that are chosen already and count towards the limits: names or numbers from 0, separated by commas
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    keep: Vec<String>,
    /// The most that the picks may cost together
    #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true)]
    budget: Option<f64>,
    /// The input's column of costs
    #[arg(long, value_name = "COLUMN", conflicts_with = "costs", requires = "budget")]
    cost_column: Option<String>,
    /// A file with each row's cost: one a line, or an array
    #[arg(long, value_name = "FILE", requires = "budget")]
    costs: Option<PathBuf>,
    /// The most picks from each group, or with NAME=N from one; may be repeated
    #[arg(long, value_name = "[NAME=]N", value_parser = quota)]
    quota: Vec<(Option<String>, usize)>,
    /// The input's column of groups
    #[arg(long, value_name = "COLUMN", conflicts_with = "groups", requires = "quota")]
    group_column: Option<String>,
    /// A file with each row's group: one a line, or an array
    #[arg(long, value_name = "FILE", requires = "quota")]
    groups: Option<PathBuf>,
}

fn quota(text: &str) -> std::result::Result<(Option<String>, usize), &'static str> {
    let (name, limit) =
        text.rsplit_once('=').map_or((None, text), |(name, limit)| (Some(name.trim().into()), limit));
    Ok((
        name,
        limit
            .trim()
            .parse()
            .map_err(|_| "expected a whole number, or a group's name, = and a whole number")?,
    ))
}

impl Args {
    /// The question, but for the rows to keep, which are found once the input is read.
    fn question(&self) -> Question {
        let (&Worth { objective, metric, cap, saturation, redundancy, bandwidth, .. }, limits) =
            (&self.worth, &self.limits);
        Question {
            objective,
            metric,
            k: self.k,
            reach: limits.reach,
            budget: limits.budget,
            quota: limits.quota.iter().rfind(|quota| quota.0.is_none()).map(|quota| quota.1),
            quotas: limits.quota.iter().filter_map(|(name, limit)| Some((name.clone()?, *limit))).collect(),
            keep: Vec::new(),
            cap,
            saturation,
            redundancy,
            bandwidth,
        }
    }
}

pub fn run(args: Args, session: &mut Session) -> Result<()> {
    let (mut question, control) = (args.question(), session.control_within(&args.time_limit));
    let Args { input, method, epsilon, memory, output, plot, worth, limits, layout, .. } = args;
    let options = Options { method, epsilon, seed: session.seed(), memory };
    let further = [&limits.costs, &limits.groups, &worth.target].map(Option::as_deref);
    formats::refuse_overwrite(
        further.into_iter().flatten().chain([&*input]),
        output.iter().chain(&plot).map(PathBuf::as_path),
    )?;
    let (output, plot) = (session.output(output.as_deref())?, session.output(plot.as_deref())?);
    let (cost_column, group_column) = (limits.cost_column, limits.group_column);
    let mut files = Files { layout: layout.into(), cost_column, group_column, ..Files::default() };
    let (source, contents) = (Source::new(input), session.read(|| files.add(further))?);
    let report = if method == Method::Stream {
        let mut stopwatch = Stopwatch::start();
        let replay = stopwatch.reading(|| Replay::new(source, files.input_layout()))?;
        let report =
            replay.select((files, &contents), (question, &limits.keep), &options, &control, stopwatch)?;
        output.map(|output| write_rows(&report.body, &replay.content()?, output)).transpose()?;
        report
    } else {
        let content = session.read(|| source.read())?;
        let data = session.read(|| files.data(&content, &contents))?;
        question.keep = select::find_rows(&data.table, &limits.keep)?;
        let selection =
            select::run(&data, &question, &options, &control).map_err(|error| error.in_file(&source))?;
        let report = Report::new(Selection { files, ..selection }, session.seconds());
        output.map(|output| write_rows(&report.body, &content, output)).transpose()?;
        report.with_notices(question.notices(&data)).with_notices(data.table.notices)
    };
    plot.map(|plot| plot.fill(|out| out.write_all(report.body.plot().as_bytes()))).transpose()?;
    session.print(&report)
}

fn write_rows(selection: &Selection, input: &Content, output: Output) -> Result<()> {
    Ok(output
        .fill(|out| matrix::write_rows(input, &selection.files.input_layout(), &selection.selected, out))?)
}

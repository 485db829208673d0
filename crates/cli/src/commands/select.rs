//! `nearopt select`.

use std::io::Write;
use std::path::PathBuf;

use formats::{Source, matrix};
use jobs::select::{self, Files, Input, LIMITS, Options, Outputs, Question, Rows};
use jobs::{Host, Result};

use crate::arguments::TimeLimit;
use crate::session::Session;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nearopt select images.npy -k 100 -o picks.npy --plot cost.svg
  nearopt select pool.npy -k 500 --metric cosine --target sample.npy
  nearopt select towns.csv -k 20 --metric haversine --weight-column population --assignments served.csv
  nearopt select words.mtx --objective coverage --reach 5000
  nearopt select sites.csv --cost-column rent --budget 900 --group-column region --quota 2")]
pub struct Args {
    /// A matrix whose rows are the items: CSV, npy, npz, MatrixMarket or Parquet; - for standard input
    input: PathBuf,
    #[command(flatten)]
    options: Options,
    /// Write the picked rows in the input's format
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Facility location: write each row's nearest pick and the distance to it
    #[arg(long, value_name = "FILE.csv")]
    assignments: Option<PathBuf>,
    /// Draw the value of the first k picks against k
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    time_limit: TimeLimit,
    #[command(flatten)]
    question: Question,
    /// Facility location: let the picks stand for the rows of this file
    #[arg(long, value_name = "FILE")]
    target: Option<PathBuf>,
    /// Facility location: the column that says how many times each row to stand for counts
    #[arg(long, value_name = "COLUMN", conflicts_with = "weights")]
    weight_column: Option<String>,
    /// A file with those weights: one a line, or an array
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// Facility location: the input's column of what picking a row adds to the cost
    #[arg(long, value_name = "COLUMN", conflicts_with = "penalties")]
    penalty_column: Option<String>,
    /// A file with those penalties: one a line, or an array
    #[arg(long, value_name = "FILE")]
    penalties: Option<PathBuf>,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    layout: matrix::Options,
}

#[derive(clap::Args)]
#[command(next_help_heading = LIMITS)]
struct Limits {
    /// Rows that are chosen already and count towards the limits: names or numbers from 0, separated by commas
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    keep: Vec<String>,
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
    let (name, limit) = text.rsplit_once('=').unzip();
    let limit = limit.unwrap_or(text).trim().parse();
    let limit = limit.map_err(|_| "expected a whole number, or a group's name, = and a whole number")?;
    Ok((name.map(|name| name.trim().into()), limit))
}

pub fn run(args: Args, session: &mut Session) -> Result<()> {
    let Args { input, output, plot, mut question, limits, layout, weight_column, penalty_column, .. } = args;
    for (name, limit) in limits.quota {
        match name {
            Some(name) => _ = question.quotas.insert(name, limit),
            None => question.quota = Some(limit),
        }
    }
    let paths =
        [&limits.costs, &limits.groups, &args.penalties, &args.weights, &args.target].map(Option::as_deref);
    let outputs = output.iter().chain(&plot).chain(&args.assignments).map(PathBuf::as_path);
    formats::refuse_overwrite(paths.into_iter().flatten().chain([&*input]), outputs)?;
    let (output, plot) = (session.output(output.as_deref())?, session.output_as("svg", plot.as_deref())?);
    let outputs =
        Outputs { rows: output, assignments: session.output_as("csv", args.assignments.as_deref())? };
    session.limit(&args.time_limit);
    let (cost_column, group_column) = (limits.cost_column, limits.group_column);
    let files =
        Files { layout, cost_column, group_column, weight_column, penalty_column, ..Files::default() };
    let rows = Rows::File(Source::new(input));
    let input =
        Input { rows, files, paths, costs: None, groups: None, target: None, weights: None, penalties: None };
    let report = select::execute(input, question, &limits.keep, &args.options, outputs, session)?;
    plot.map(|plot| plot.fill(|out| out.write_all(report.body.plot().as_bytes()))).transpose()?;
    session.print(&report)
}

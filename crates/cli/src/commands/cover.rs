//! `nearopt cover`.

use std::io::Write;
use std::path::{Path, PathBuf};

use formats::{Content, Source, cover as files};
use jobs::cover::{self, Answer, Input, Options, Sites};
use jobs::{Host, Result};

use crate::arguments::TimeLimit;
use crate::session::Session;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nearopt cover pairings.mps --method exact
  nearopt cover towns.csv --radius 30 --metric haversine --budget 20 --weight-column population

The quickest tests that still reach every line
  pytest --cov --cov-context=test --junitxml=junit.xml
  nearopt cover .coverage --costs junit.xml -o keep.txt
  pytest @keep.txt

The simplest input has a line for each set, such as
  smoke: main.c:10 main.c:11 parse.c:7")]
pub struct Args {
    /// The instance: a file, a folder with a file for each set, or - for standard input
    input: PathBuf,
    #[command(flatten)]
    limit: TimeLimit,
    /// Write the chosen names, one a line
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write PACE's solution format, their number and then the names, to -o or else to standard output
    #[arg(long)]
    pace: bool,
    /// Write the LP's solution, as CSV
    #[arg(long, value_name = "FILE")]
    fractional: Option<PathBuf>,
    /// Write each row's price in the LP without upper bounds, as CSV
    #[arg(long, value_name = "FILE")]
    duals: Option<PathBuf>,
    /// Draw what the first choices cover against their cost
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Start from these names, one a line; they need not be a whole cover
    #[arg(long, value_name = "FILE")]
    start: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    /// Rows of name,cost for what can be chosen, or the tests' times in JUnit's XML [default: the input's costs, or 1]
    #[arg(long, value_name = "FILE")]
    costs: Option<PathBuf>,
    /// As --require, from a file with one name a line
    #[arg(long, value_name = "FILE")]
    require_from: Option<PathBuf>,
    /// As --forbid, from a file with one name a line
    #[arg(long, value_name = "FILE")]
    forbid_from: Option<PathBuf>,
    /// Rows of element,times for the elements that differ from --times
    #[arg(long, value_name = "FILE")]
    demands: Option<PathBuf>,
    /// For --budget: rows of element,weight for the elements that do not weigh 1
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    #[command(flatten)]
    layout: files::Options,
    #[command(flatten)]
    sites: Sites,
}

pub fn run(mut args: Args, session: &mut Session) -> Result<()> {
    let Args { costs, require_from, forbid_from, demands, weights, .. } = &args;
    let inputs =
        [costs, require_from, forbid_from, demands, weights].into_iter().flatten().chain([&args.input]);
    let outputs = [&args.output, &args.fractional, &args.duals, &args.plot].into_iter().flatten();
    // The answer is no worse than the start, and so may replace it.
    let start = args.start.iter().filter(|&start| Some(start) != args.output.as_ref());
    formats::refuse_overwrite(inputs.chain(start).map(PathBuf::as_path), outputs.map(PathBuf::as_path))?;
    let selection = session.output(args.output.as_deref().or(args.pace.then_some(Path::new("-"))))?;
    let lp_file = session.output_as("csv", args.fractional.as_deref())?;
    let (duals_file, plot_file) =
        (session.output_as("csv", args.duals.as_deref())?, session.output_as("svg", args.plot.as_deref())?);
    args.options.fractional = lp_file.is_some();
    (args.options.duals, args.options.plot) = (duals_file.is_some(), plot_file.is_some());
    session.limit(&args.limit);

    let input = session.read(|| read(&mut args))?;
    let Answer { body, fractional, duals, plot, notices } =
        cover::run(input, &args.options, &session.control())?;
    let report = session.report(body, notices);
    if let Some(output) = selection {
        output.fill(|out| files::write_selection(&report.body.selected, args.pace, out))?;
    }
    for (output, (names, values)) in lp_file.zip(fractional).into_iter().chain(duals_file.zip(duals)) {
        output.fill(|out| files::write_values(&names, &values, out))?;
    }
    if let Some((output, plot)) = plot_file.zip(plot) {
        output.fill(|out| out.write_all(plot.as_bytes()))?;
    }
    session.print(&report)
}

/// Reads the instance, and adds the names in files to the constraints.
fn read(args: &mut Args) -> Result<Input> {
    let content = |path: &Option<PathBuf>| -> Result<Option<Content>> {
        Ok(path.as_ref().map(|path| Source::new(path).read()).transpose()?)
    };
    let Options { start, constraints: cover::Constraints { require, forbid, .. }, .. } = &mut args.options;
    for (names, file) in [(require, &args.require_from), (forbid, &args.forbid_from), (start, &args.start)] {
        names.iter_mut().for_each(|name| *name = name.trim().into());
        names.extend(content(file)?.as_ref().map(files::read_names).transpose()?.unwrap_or_default());
    }
    let beside = [content(&args.costs)?, content(&args.demands)?, content(&args.weights)?];
    let mut input = Input::read(&Source::new(&args.input).read()?, &args.layout, &args.sites)?;
    input.read_beside(beside)?;
    Ok(input)
}

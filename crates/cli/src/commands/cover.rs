//! `nearopt cover`.

use std::path::{Path, PathBuf};

use formats::{Content, Source, cover as files};
use jobs::cover::{self, Answer, Input, Options};
use jobs::{Host, Result};

use crate::arguments::TimeLimit;
use crate::session::Session;

#[derive(clap::Args)]
#[command(after_help = "Example: the quickest tests that still reach every statement
  nearopt cover coverage.txt --costs seconds.csv --require smoke -o keep.txt

where coverage.txt has a line for each test, such as
  smoke: main.c:10 main.c:11 parse.c:7")]
pub struct Args {
    /// The instance, or - for standard input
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
    #[command(flatten)]
    options: Options,
    /// Rows of name,cost for what can be chosen [default: the input's costs, or 1]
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
    #[command(flatten)]
    layout: files::Options,
}

pub fn run(mut args: Args, session: &mut Session) -> Result<()> {
    let Args { costs, require_from, forbid_from, demands, .. } = &args;
    let inputs = [costs, require_from, forbid_from, demands].into_iter().flatten().chain([&args.input]);
    let outputs = [&args.output, &args.fractional].into_iter().flatten();
    formats::refuse_overwrite(inputs.map(PathBuf::as_path), outputs.map(PathBuf::as_path))?;
    let selection = session.output(args.output.as_deref().or(args.pace.then_some(Path::new("-"))))?;
    let lp_file = session.output(args.fractional.as_deref())?;
    args.options.fractional = lp_file.is_some();
    session.limit(&args.limit);

    let input = session.read(|| read(&mut args))?;
    let Answer { body, fractional, notices } = cover::run(input, &args.options, &session.control())?;
    let report = session.report(body, notices);
    if let Some(output) = selection {
        output.fill(|out| files::write_selection(&report.body.selected, args.pace, out))?;
    }
    if let Some((output, (names, values))) = lp_file.zip(fractional) {
        output.fill(|out| files::write_fractional(&names, &values, out))?;
    }
    session.print(&report)
}

/// Reads the instance, and adds the names in files to the constraints.
fn read(args: &mut Args) -> Result<Input> {
    let content = |path: &Option<PathBuf>| -> Result<Option<Content>> {
        Ok(path.as_ref().map(|path| Source::new(path).read()).transpose()?)
    };
    let cover::Constraints { require, forbid, .. } = &mut args.options.constraints;
    for (names, file) in [(require, &args.require_from), (forbid, &args.forbid_from)] {
        names.iter_mut().for_each(|name| *name = name.trim().into());
        names.extend(content(file)?.as_ref().map(files::read_names).transpose()?.unwrap_or_default());
    }
    let (costs, demands) = (content(&args.costs)?, content(&args.demands)?);
    Input::read(&Source::new(&args.input).read()?, &args.layout, costs.as_ref(), demands.as_ref())
}

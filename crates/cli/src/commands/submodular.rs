//! `nearopt submodular`.

use std::path::PathBuf;

use formats::Source;
use formats::options::{choice, default};
use jobs::function::{self, Function, MaximizeOptions, Minimizer, Point};
use jobs::{Host, Result};

use crate::arguments::TimeLimit;
use crate::session::Session;

const EXAMPLE: &str = r#"Example:
  echo '{"items": ["a", "b", "c"],
         "function": {"sum": [{"cut": {"edges": [["a", "b", 2], ["b", "c", 1]]}},
                              {"modular": {"weights": {"a": -5, "c": 5}}}]}}' > f.json
  nearopt submodular minimize f.json

Functions: modular, cut, directed-cut, coverage, budget-additive, features, facility-location,
saturated-coverage, graph-cut, log-det, table. Wrappers: sum, scale, union, intersection, complement."#;

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Find a set of high value, and a bound on the highest
    #[command(after_help = "Example:\n  nearopt submodular maximize sensors.json -k 10")]
    Maximize {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        options: MaximizeOptions,
        #[command(flatten)]
        limit: TimeLimit,
    },
    /// Find a set of least value, and prove it
    #[command(after_help = "Example:\n  nearopt submodular minimize segmentation.json --json > report.json")]
    Minimize {
        #[command(flatten)]
        input: Input,
        /// Maximum flow takes only cuts plus modular functions; auto uses it where it can
        #[arg(long, value_parser = choice::<Minimizer>(), default_value = default::<Minimizer>())]
        method: Minimizer,
        #[command(flatten)]
        limit: TimeLimit,
    },
    /// Evaluate the Lovász extension, with a subgradient and the best rounding
    #[command(after_help = "Example:\n  nearopt submodular lovasz f.json --point a=0.75,b=0.25")]
    Lovasz {
        #[command(flatten)]
        input: Input,
        /// A number from 0 to 1 for each item, or NAME=NUMBER for some, separated by commas [default: the file's point]
        #[arg(long, value_name = "LIST", value_parser = point, allow_hyphen_values = true)]
        point: Option<Point>,
    },
    /// Test for diminishing returns, and show a counterexample if there is one
    #[command(after_help = "Example:\n  nearopt submodular check table.json")]
    Check {
        #[command(flatten)]
        input: Input,
        /// Random sets to try when there are more than 16 items [default: up to 10000]
        #[arg(long, value_name = "N")]
        samples: Option<usize>,
    },
}

#[derive(clap::Args)]
struct Input {
    /// The function's description in JSON, or - for standard input
    function: PathBuf,
}

impl Input {
    fn read(&self, session: &mut Session) -> Result<Function> {
        session.read(|| function::read(&Source::new(&self.function).read()?))
    }
}

fn point(text: &str) -> std::result::Result<Point, String> {
    let number =
        |text: &str| text.trim().parse().map_err(|_| format!("{} is not a number", formats::excerpt(text)));
    let named = |entry: &str| {
        let (name, coordinate) = entry.rsplit_once('=').ok_or("give a name to every number, or to none")?;
        Ok((name.trim().to_owned(), number(coordinate)?))
    };
    match text.contains('=') {
        true => text.split(',').map(named).collect::<std::result::Result<_, _>>().map(Point::Named),
        false => text.split(',').map(number).collect::<std::result::Result<_, _>>().map(Point::List),
    }
}

pub fn run(args: Args, session: &mut Session) -> Result<()> {
    let seed = session.seed();
    match args.action {
        Action::Maximize { input, options, limit } => {
            session.limit(&limit);
            let (optimum, notices) = function::maximize(&input.read(session)?, &options, &session.control())?;
            session.print(&session.report(optimum, notices))
        }
        Action::Minimize { input, method, limit } => {
            session.limit(&limit);
            let optimum = function::minimize(&input.read(session)?, method, &session.control())?;
            session.print(&session.report(optimum, None))
        }
        Action::Lovasz { input, point } => {
            let function = input.read(session)?;
            let extension = session.without_partial_answer(|| function::lovasz(&function, point))?;
            session.print(&session.report(extension, None))
        }
        Action::Check { input, samples } => {
            let function = input.read(session)?;
            let check = session.without_partial_answer(|| function::check(&function, samples, seed))?;
            session.print(&session.report(check, None))
        }
    }
}

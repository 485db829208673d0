//! `nearopt cut`.

use std::path::PathBuf;

use formats::{Source, graph};
use jobs::cut::{self, Options};
use jobs::{Host, Result};

use crate::arguments::TimeLimit;
use crate::session::Session;

const EXAMPLE: &str = "Examples:
  nearopt cut G22.txt --time-limit 5
  nearopt cut votes.csv --directed --json > report.json
  nearopt cut graph.mtx --method hyperplane --repeats 1000";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    /// Gset, DIMACS, MatrixMarket or an edge list, or - for standard input
    graph: PathBuf,
    #[command(flatten)]
    limit: TimeLimit,
    #[command(flatten)]
    options: Options,
}

pub fn run(Args { graph, limit, options }: Args, session: &mut Session) -> Result<()> {
    session.limit(&limit);
    let graph =
        session.read(|| graph::read(&Source::new(graph).read()?, &options.layout, options.directed))?;
    let (answer, notices) = cut::run(&graph, &options, &session.control())?;
    session.print(&session.report(answer, notices))
}

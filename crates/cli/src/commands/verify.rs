//! `nearopt verify`.

use std::path::PathBuf;

use formats::Source;
use jobs::{Host, Result};

use crate::session::Session;

#[derive(clap::Args)]
#[command(after_help = "Example:
  nearopt select images.npy -k 100 --json > report.json
  nearopt verify report.json images.npy

Exits with 0 if every claim is shown, with 1 if one is false, and with 3 if the bound rests on a search that was not
written down.")]
pub struct Args {
    /// What an optimiser printed with --json, or - for standard input
    report: PathBuf,
    /// The input that the report was made from
    input: PathBuf,
}

pub fn run(args: Args, session: &mut Session) -> Result<()> {
    let report = session.read(|| Source::new(args.report).read())?;
    let input = session.read(|| Source::new(args.input).read())?;
    let verdict = session.without_partial_answer(|| jobs::verify::run(&report, &input))?;
    session.is_unproved = !verdict.verified;
    session.print(&session.report(verdict, None))
}

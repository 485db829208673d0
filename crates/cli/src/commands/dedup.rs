//! `nearopt dedup`.

use std::path::PathBuf;

use formats::documents;
use jobs::dedup::{self, Lists, Options};
use jobs::{Host, Report, Result};

use crate::session::Session;

#[derive(clap::Args)]
#[command(after_help = "Example:
  nearopt dedup crawl/ extra.jsonl.gz -o kept.jsonl.zst --removed removed.tsv
  nearopt dedup reviews.csv --text-field body --threshold 0.7 --pairs pairs.tsv

A document is removed only for an earlier kept one whose exact Jaccard similarity to it reaches the threshold.")]
pub struct Args {
    /// JSON Lines, CSV, Parquet, files and folders of text, PDF and DOCX, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Write the kept records here, unchanged and in order; whole files go into a new folder
    #[arg(short, long, value_name = "KEPT")]
    output: Option<PathBuf>,
    /// Write every pair at or above the threshold here, as TSV; a group of n copies has n(n-1)/2
    #[arg(long, value_name = "FILE")]
    pairs: Option<PathBuf>,
    /// Write each removed document and the kept one that it resembles here, as TSV
    #[arg(long, value_name = "FILE")]
    removed: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    layout: documents::Options,
}

pub fn run(args: Args, session: &mut Session) -> Result<()> {
    let options = Options { all_pairs: args.pairs.is_some(), ..args.options };
    let outputs @ [kept, pairs, removed] = [&args.output, &args.pairs, &args.removed].map(Option::as_deref);
    let corpus = session.read(|| dedup::open(&args.inputs, &args.layout, &options, &outputs))?;
    let mut lists = Lists::new(session.output(pairs)?, session.output(removed)?)?;
    let (answer, seconds) = dedup::execute(corpus, &options, kept, session, |pair| lists.add(pair))?;
    lists.finish()?;
    session.print(&Report::new(answer.summary, seconds).with_notices(answer.notices))
}

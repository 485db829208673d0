//! `nearopt dedup`.

use std::io::Write;
use std::path::PathBuf;

use formats::documents;
use jobs::dedup::{self, Lists, Options};
use jobs::{Host, Report, Result};

use crate::session::Session;

#[derive(clap::Args)]
#[command(after_help = "Example:
  nearopt dedup crawl/ -o kept/ --keep-by quality --html removed.html
  nearopt dedup chats.parquet --text-field 'messages[].content' -o kept.parquet --removed removed.tsv
  nearopt dedup reviews.csv --text-field body --threshold 0.7 --pairs pairs.tsv
  nearopt dedup embeddings.npy --metric cosine --threshold 0.95 --removed removed.tsv

A document is removed only for an earlier kept one whose exact similarity to it reaches the threshold.")]
pub struct Args {
    /// JSON Lines or arrays, CSV, Parquet, files and folders of text, PDF and DOCX, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Write the kept records here, unchanged and in order; a name that ends in / gets a file for each input
    #[arg(short, long, value_name = "KEPT")]
    output: Option<PathBuf>,
    /// Write every pair at or above the threshold here, as TSV; a group of n copies has n(n-1)/2
    #[arg(long, value_name = "FILE")]
    pairs: Option<PathBuf>,
    /// Write each removed document and the kept one that it resembles here, as TSV
    #[arg(long, value_name = "FILE")]
    removed: Option<PathBuf>,
    /// Write a page with the spread of similarities and sample pairs, from which to choose a threshold
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    layout: documents::Options,
}

pub fn run(args: Args, session: &mut Session) -> Result<()> {
    let options = Options { all_pairs: args.pairs.is_some(), ..args.options };
    let outputs @ [kept, pairs, removed, html] =
        [&args.output, &args.pairs, &args.removed, &args.html].map(Option::as_deref);
    session.read(|| dedup::refuse_overwrite(&args.inputs, &options, &outputs))?;
    let (mut lists, html) =
        (Lists::new(session.output(pairs)?, session.output(removed)?)?, session.output_as("html", html)?);
    let input = (&args.inputs[..], &args.layout);
    let (answer, seconds) =
        dedup::execute(input, &options, kept, html.is_some(), session, |pair| lists.add(pair))?;
    lists.finish()?;
    if let Some((output, page)) = html.zip(answer.page) {
        output.fill(|out| out.write_all(page.as_bytes()))?;
    }
    session.print(&Report::new(answer.summary, seconds).with_notices(answer.notices))
}

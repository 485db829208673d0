//! `nearopt decontaminate`.

use std::path::PathBuf;

use formats::documents::{self, Corpus};
use jobs::decontaminate::{Options, Removal, Tests};
use jobs::dedup::List;
use jobs::{Host, Report, Result};

use crate::session::Session;

#[derive(clap::Args)]
#[command(after_help = "Example:
  nearopt decontaminate crawl/ --tests exam.jsonl quiz.csv --test-field question -o clean/ --removed leaks.tsv")]
pub struct Args {
    /// The corpus, as for dedup
    #[arg(required = true, value_name = "CORPUS")]
    inputs: Vec<PathBuf>,
    /// The test sets, each a file or a folder
    #[arg(long, required = true, num_args = 1.., value_name = "FILE")]
    tests: Vec<PathBuf>,
    /// Write the kept records here, unchanged and in order; a name that ends in / gets a file for each input
    #[arg(short, long, value_name = "KEPT")]
    output: Option<PathBuf>,
    /// Write each removed document and the first test item that it repeats here, as TSV
    #[arg(long, value_name = "FILE")]
    removed: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    layout: documents::Options,
}

pub fn run(
    Args { inputs, tests, output, removed, options, layout }: Args,
    session: &mut Session,
) -> Result<()> {
    let (corpus, test_files) = (Corpus::open(&inputs, &layout)?, Corpus::open(&tests, &layout)?);
    let outputs = output.iter().chain(&removed).map(PathBuf::as_path);
    formats::refuse_overwrite(corpus.files().chain(test_files.files()), outputs)?;
    let mut list = List::new(session.output(removed.as_deref())?, &["removed", "test"])?;
    let tests = session.read(|| Tests::read(&tests, &layout, &options))?;
    let found = |removal: Removal<'_>| list.add([removal.id, &tests.ids()[removal.item as usize]], None);
    let (summary, notices, seconds) = tests.execute(corpus, output.as_deref(), session, found)?;
    list.finish()?;
    session.print(&Report::new(summary, seconds).with_notices(notices))
}

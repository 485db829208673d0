//! `nearopt topics`.

use std::path::PathBuf;

use jobs::topics::{self, Library, Options, Reading};
use jobs::{Host, Result};

use crate::session::Session;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nearopt topics books/ --html topics.html -o groups.csv
  nearopt topics counts.mtx --names words.txt --groups 20 --json")]
pub struct Args {
    /// Folders and files of documents, or one matrix of word counts; - for standard input
    #[arg(required = true)]
    input: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
    /// Write a page with plots of the documents, and each group's words and typical documents
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write each document's group, as CSV
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(Args { input, options, html, output, reading }: Args, session: &mut Session) -> Result<()> {
    let (files, outputs) = (reading.files(&input)?, [html.as_deref(), output.as_deref()]);
    let inputs = files.iter().chain(&options.stop_words).map(PathBuf::as_path);
    formats::refuse_overwrite(inputs, outputs.into_iter().flatten())?;
    let library = session.read(|| Library::read(&input, &reading))?;
    let report = topics::execute(&library, &options, outputs, session)?;
    session.print(&report)
}

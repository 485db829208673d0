//! `nearopt topics`.

use std::path::PathBuf;

use jobs::topics::{self, Library, Options, Reading};
use jobs::{Host, Result};

use crate::session::Session;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nearopt topics books/ --groups 12 --html topics.html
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
    #[command(flatten)]
    reading: Reading,
}

pub fn run(Args { input, options, html, reading }: Args, session: &mut Session) -> Result<()> {
    formats::refuse_overwrite(reading.files(&input)?.iter().map(PathBuf::as_path), html.as_deref())?;
    let library = session.read(|| Library::read(&input, &reading))?;
    let report = topics::execute(&library, &options, html.as_deref(), session)?;
    session.print(&report)
}

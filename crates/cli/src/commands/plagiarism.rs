//! `nearopt plagiarism`.

use std::path::PathBuf;

use formats::documents::{self, Corpus};
use jobs::plagiarism::{self, Input, Options};
use jobs::{Host, Result};

use crate::session::Session;

const EXAMPLE: &str = "Examples:
  nearopt plagiarism essays/ --template assignment.docx --html overlap.html
  nearopt index build theses/ -o archive.idx --metric passages
  nearopt plagiarism thesis.pdf --sources archive.idx";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    /// The submissions: files and folders of text, Markdown, PDF and DOCX, or JSON Lines, CSV or Parquet
    #[arg(required = true, value_name = "SUSPECT")]
    submissions: Vec<PathBuf>,
    /// Documents, or one saved index; may be repeated [default: the submissions are compared with each other]
    #[arg(long, value_name = "PATH")]
    sources: Vec<PathBuf>,
    /// Text that does not count, such as the assignment or a cover sheet; may be repeated
    #[arg(long = "template", value_name = "FILE")]
    templates: Vec<PathBuf>,

    /// Write a page with the passages beside their sources
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    layout: documents::Options,
}

pub fn run(args: Args, session: &mut Session) -> Result<()> {
    let Args { options, layout, .. } = args;
    options.check()?;
    if let Some(html) = &args.html {
        let inputs =
            Corpus::open(&[&args.submissions[..], &args.sources, &args.templates].concat(), &layout)?;
        formats::refuse_overwrite(inputs.files(), [&**html])?;
    }
    let input = session.read(|| Input::read(&args.submissions, &args.sources, &args.templates, &layout))?;
    let report = plagiarism::execute(&input, &options, args.html.as_deref(), session)?;
    session.print(&report)
}

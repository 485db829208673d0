//! `nearopt plagiarism`.

use std::path::PathBuf;

use formats::documents;
use jobs::plagiarism::{self, Input, Options, Outputs};
use jobs::{Host, Result};

use crate::session::Session;

const EXAMPLE: &str = "Examples:
  nearopt plagiarism essays/ --template assignment.docx --html overlap.html
  nearopt plagiarism class.zip --per-folder -o grades.csv --student-pages pages/
  nearopt index build theses/ -o archive.idx --metric passages
  nearopt plagiarism thesis.pdf --sources archive.idx";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    /// The submissions: files, folders and zip archives of text, Markdown, PDF, DOCX, ODT and HTML, or
    /// JSON Lines, CSV or Parquet
    #[arg(required = true, value_name = "SUSPECT")]
    submissions: Vec<PathBuf>,
    /// Documents, or one saved index; may be repeated [default: the submissions are compared with each other]
    #[arg(long, value_name = "PATH")]
    sources: Vec<PathBuf>,
    /// Text that does not count, such as the assignment or a cover sheet; may be repeated
    #[arg(long = "template", value_name = "FILE")]
    templates: Vec<PathBuf>,
    /// Each folder at the top of the input is one student's submission
    #[arg(long)]
    per_folder: bool,

    #[command(flatten)]
    outputs: Outputs,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    layout: documents::Options,
}

pub fn run(args: Args, session: &mut Session) -> Result<()> {
    let Args { options, layout, .. } = args;
    options.check()?;
    let input = session
        .read(|| Input::read(&args.submissions, &args.sources, &args.templates, &layout, args.per_folder))?;
    let report = plagiarism::execute(&input, &options, &args.outputs, session)?;
    session.print(&report)
}

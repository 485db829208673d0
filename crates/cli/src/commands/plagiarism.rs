//! `nearopt plagiarism`.

use std::path::PathBuf;

use formats::documents::{Corpus, Format};
use jobs::plagiarism::{self, Given, Input, Method, Options};
use jobs::{Report, Result};

use super::dedup::DocumentLayout;
use crate::arguments::choice;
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
    /// Find passages, or compare the word counts of whole documents
    #[arg(long, default_value = "passages", ignore_case = true, value_parser = choice::<Method>(&["passages", "angle"]))]
    method: Method,
    /// Write a page with the passages beside their sources
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// The fewest matched words in a passage [default: 20]
    #[arg(long, value_name = "N", help_heading = "Method passages")]
    min_words: Option<usize>,
    /// A short phrase in this many sources does not count; a long passage in this many submissions makes a
    /// group [default: 5]
    #[arg(long, value_name = "N", help_heading = "Method passages")]
    many: Option<usize>,

    /// List the pairs within this angle [default: 1]
    #[arg(long, value_name = "DEGREES", help_heading = "Method angle")]
    near: Option<f64>,
    /// Ignore the pairs beyond this angle [default: 10]
    #[arg(long, value_name = "DEGREES", help_heading = "Method angle")]
    far: Option<f64>,
    /// The accepted chance that a near pair is missed [default: 0.0001]
    #[arg(long, value_name = "CHANCE", help_heading = "Method angle")]
    miss: Option<f64>,

    #[command(flatten)]
    layout: DocumentLayout,
    /// The format of the submissions and sources [default: told from the content]
    #[arg(long, ignore_case = true, value_parser = choice::<Format>(&["jsonl", "csv", "parquet", "lines", "text"]))]
    format: Option<Format>,
}

impl Args {
    fn options(&self, seed: u64) -> Result<Options> {
        let &Self { method, min_words, many, near, far, miss, .. } = self;
        Given { method, min_words, many, near, far, miss, seed }.options()
    }
}

pub fn run(args: Args, session: &mut Session) -> Result<()> {
    let (options, layout) = (args.options(session.seed())?, args.layout.options(args.format));
    if let Some(html) = &args.html {
        let inputs =
            Corpus::open(&[&args.submissions[..], &args.sources, &args.templates].concat(), &layout)?;
        formats::refuse_overwrite(inputs.files(), [&**html])?;
    }
    let input = session.read(|| Input::read(&args.submissions, &args.sources, &args.templates, &layout))?;
    // Opened only now, so that its temporary file is never met in a folder of submissions.
    let html = session.output(args.html.as_deref())?;
    let outcome = session.without_partial_answer(|| plagiarism::run(&input, &options, &session.control()))?;
    let report = Report::new(outcome.report()?, session.seconds()).with_notices(outcome.notices());
    if let Some(html) = html {
        let page = outcome.page()?;
        html.fill(|out| page.write(out))?;
    }
    session.print(&report)
}

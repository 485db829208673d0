//! `nearopt index`.

use std::path::{Path, PathBuf};

use formats::documents::{self, Corpus};
use formats::{Output, Source, matrix};
use jobs::index::{Action, Data, Index, IndexFile, Lock, Metric, Options, Query};
use jobs::{Error, Host, Report, Result};

use crate::session::Session;

#[derive(clap::Args)]
#[command(after_help = "Example:
  nearopt index build embeddings.npy -o embeddings.idx --metric cosine
  nearopt index query embeddings.idx questions.npy -k 5")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Save an index of vectors or documents
    Build(Build),
    /// Append vectors or documents to an index
    Add(Add),
    /// Drop items from an index
    Remove(Remove),
    /// Find the nearest items to each query
    Query(Search),
    /// Describe an index
    Info(Info),
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nearopt index build embeddings.npy -o embeddings.idx --metric cosine --recall 0.95
  nearopt index build crawl/ -o crawl.idx --metric jaccard")]
struct Build {
    /// Where to save the index
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    input: Input,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  nearopt index add embeddings.idx today.npy")]
struct Add {
    /// The index, which is replaced once the new one is whole
    index: PathBuf,
    #[command(flatten)]
    input: Input,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nearopt index remove embeddings.idx 17 230
  nearopt index remove crawl.idx --ids withdrawn.txt")]
struct Remove {
    /// The index, which is replaced once the new one is whole
    index: PathBuf,
    /// The ids to drop
    #[arg(value_name = "ID", required_unless_present = "list")]
    ids: Vec<String>,
    /// A file with one id on each line, or - for standard input
    #[arg(long = "ids", value_name = "FILE")]
    list: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nearopt index query embeddings.idx questions.npy -k 5 -o nearest.tsv
  echo 0.2,0.9,0.1 | nearopt index query colours.idx - --radius 0.05")]
struct Search {
    /// The index
    index: PathBuf,
    #[command(flatten)]
    query: Query,
    /// Write every query's neighbours here, as TSV
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: Input,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  nearopt index info embeddings.idx --check")]
struct Info {
    /// The index
    index: PathBuf,
    /// Read the whole file and check every block
    #[arg(long)]
    check: bool,
}

/// Items or queries, and how to read them.
#[derive(clap::Args)]
#[command(mut_arg("document_format", |format| format.long("document-format")))]
struct Input {
    /// A matrix with one vector in each row, or files and folders of documents; - is standard input
    #[arg(required = true, value_name = "INPUT", help_heading = None)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    matrix: matrix::Options,
    #[command(flatten)]
    documents: documents::Options,
    /// Pass over files and records that give no text, with a notice
    #[arg(long)]
    skip_invalid: bool,
}

impl Input {
    /// Reads what the metric takes and passes it to `work`, whose complaints about it get the input's name.
    fn read<B: jobs::Body>(
        self,
        metric: Metric,
        output: Option<&Path>,
        session: &mut Session,
        work: impl FnOnce(Data<'_>, &mut Session) -> Result<Report<B>>,
    ) -> Result<()> {
        let name = jobs::phrase::list(self.paths.iter().map(Source::new), 3);
        let (matrix, layout) = (self.matrix, self.documents);
        let (report, notices) = if metric.takes_documents() {
            if matrix != matrix::Options::default() {
                return Err(Error::invalid(format!(
                    "{metric} compares documents; their format is --document-format, and they have no columns"
                )));
            }
            formats::refuse_overwrite(Corpus::open(&self.paths, &layout)?.files(), output)?;
            let (documents, notices) = session
                .read(|| jobs::index::read_documents(&self.paths, &layout, metric, self.skip_invalid))?;
            // Freeing them one by one would add a tenth to the run, just before the process ends.
            (work(Data::Documents(documents.leak()), session), notices)
        } else {
            let ([path], false) =
                (&self.paths[..], self.skip_invalid || layout != documents::Options::default())
            else {
                return Err(Error::invalid(format!(
                    "{metric} compares vectors; give one matrix, and no options for documents"
                )));
            };
            formats::refuse_overwrite([&**path], output)?;
            let content = session.read(|| Source::new(path).read())?;
            let table = session.read(|| matrix::read(&content, &matrix))?;
            (work(Data::Vectors(&table), session), table.notices)
        };
        session.print(&report.map_err(|error| error.in_file(name))?.with_notices(notices))
    }
}

pub fn run(args: Args, session: &mut Session) -> Result<()> {
    match args.command {
        Command::Build(args) => build(args, session),
        Command::Add(args) => add(args, session),
        Command::Remove(args) => remove(&args, session),
        Command::Query(args) => query(args, session),
        Command::Info(args) => info(&args, session),
    }
}

fn build(Build { output: path, options, input }: Build, session: &mut Session) -> Result<()> {
    options.check()?;
    input.read(options.metric, Some(&path), session, |data, session| {
        let (output, control) = (session.output(Some(&path))?.expect("there is a path"), session.control());
        session.without_partial_answer(|| {
            let index = Index::build(data, &options, &control)?;
            let seconds = session.seconds();
            // An `add` that is under way would otherwise put the old index back.
            let _lock = path.is_file().then(|| Lock::acquire(&path, &control)).transpose()?;
            Ok(Report::new(index.save(output, Action::Build)?, seconds))
        })
    })
}

fn add(args: Add, session: &mut Session) -> Result<()> {
    let metric = session.read(|| IndexFile::open(&args.index))?.metric();
    args.input.read(metric, Some(&args.index), session, |data, session| {
        session.without_partial_answer(|| {
            let (_lock, index) = Index::open_to_change(&args.index, &session.control())?;
            let (before, output) = (index.items(), Output::create(&args.index)?);
            let notice = index.notice(data);
            let index = index.add(data, &session.control())?;
            let (seconds, added) = (session.seconds(), index.items() - before);
            Ok(Report::new(index.save(output, Action::Add { added })?, seconds).with_notices(notice))
        })
    })
}

fn remove(args: &Remove, session: &mut Session) -> Result<()> {
    let list = session.read(|| args.list.as_ref().map(|path| Source::new(path).read()).transpose())?;
    let list = list.as_ref().map(|content| content.text()).transpose()?.unwrap_or_default();
    let listed = list.split(['\n', '\r']).filter(|line| !line.trim().is_empty());
    let ids: Vec<&str> = args.ids.iter().map(String::as_str).chain(listed).collect();
    let report = session.without_partial_answer(|| -> Result<_> {
        let (_lock, index) = Index::open_to_change(&args.index, &session.control())?;
        let (before, output) = (index.items(), Output::create(&args.index)?);
        let index =
            index.remove(&ids, &session.control()).map_err(|error| error.in_file(args.index.display()))?;
        let (seconds, removed) = (session.seconds(), before - index.items());
        Ok(Report::new(index.save(output, Action::Remove { removed })?, seconds))
    })?;
    session.print(&report)
}

fn query(args: Search, session: &mut Session) -> Result<()> {
    formats::refuse_overwrite([&*args.index], args.output.as_deref())?;
    let file = session.read(|| IndexFile::open(&args.index))?;
    let index = session.read(|| Index::open(&file))?;
    index.check(&args.query)?;
    args.input.read(file.metric(), args.output.as_deref(), session, |data, session| {
        let output = session.output(args.output.as_deref())?;
        let report = index.execute(&file, data, &args.query, session)?;
        output.map(|output| output.fill(|out| report.body.write_table(out))).transpose()?;
        Ok(report)
    })
}

fn info(args: &Info, session: &mut Session) -> Result<()> {
    let file = session.read(|| IndexFile::open(&args.index))?;
    let description = session.read(|| Index::open(&file)?.info(&file, args.check))?;
    session.print(&session.report(description, None))
}

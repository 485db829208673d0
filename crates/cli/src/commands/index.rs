//! `nearopt index`.

use std::path::{Path, PathBuf};

use formats::documents::{self, Corpus};
use formats::{Source, matrix};
use jobs::index::{Action, Data, Edit, Id, Index, IndexFile, Items, Lock, Metric, Options, Query, Search};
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
    Query(Queries),
    /// Find the nearest other items to each item
    Neighbours(Neighbours),
    /// Describe an index
    Info(Info),
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nearopt index build embeddings.npy -o embeddings.idx --metric cosine --recall 0.95
  nearopt index build crawl/ -o crawl.idx --metric jaccard")]
#[command(mut_arg("paths", |paths| paths.required(false).required_unless_present("empty")))]
struct Build {
    /// Where to save the index
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Start with no items
    #[arg(long, conflicts_with = "paths")]
    empty: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    input: Input,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  nearopt index add embeddings.idx today.npy")]
struct Add {
    #[command(flatten)]
    changed: Changed,
    /// Let an item take the place of one with the same id
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    input: Input,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nearopt index remove embeddings.idx 17 230
  nearopt index remove crawl.idx --ids withdrawn.txt")]
struct Remove {
    #[command(flatten)]
    changed: Changed,
    /// The ids to drop
    #[arg(value_name = "ID", required_unless_present_any = ["list", "rewrite"])]
    ids: Vec<String>,
    /// A file with one id on each line, or - for standard input
    #[arg(long = "ids", value_name = "FILE")]
    list: Option<PathBuf>,
}

#[derive(clap::Args)]
struct Changed {
    /// The index
    index: PathBuf,
    /// Write the whole file again however small the change, which erases removed items
    #[arg(long)]
    rewrite: bool,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nearopt index query embeddings.idx questions.npy -k 5 -o nearest.tsv
  echo 0.2,0.9,0.1 | nearopt index query colours.idx - --radius 0.05")]
struct Queries {
    #[command(flatten)]
    asked: Asked,
    #[command(flatten)]
    input: Input,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  nearopt index neighbours embeddings.idx -k 5 -o graph.tsv")]
struct Neighbours {
    #[command(flatten)]
    asked: Asked,
}

#[derive(clap::Args)]
struct Asked {
    /// The index
    index: PathBuf,
    #[command(flatten)]
    query: Query,
    /// Find only the ids in this file, one on each line
    #[arg(long, value_name = "FILE")]
    allow: Option<PathBuf>,
    /// Write every query's neighbours here, as TSV
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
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
        Command::Query(args) => query(&args.asked, Some(args.input), session),
        Command::Neighbours(args) => query(&args.asked, None, session),
        Command::Info(args) => info(&args, session),
    }
}

fn build(Build { output: path, empty, options, input }: Build, session: &mut Session) -> Result<()> {
    options.check()?;
    let build = |data: Data<'_>, session: &mut Session| {
        let (output, control) = (session.output(Some(&path))?.expect("there is a path"), session.control());
        session.without_partial_answer(|| {
            let index = Index::build(data, &options, &control)?;
            let seconds = session.seconds();
            // An `add` that is under way would otherwise put the old index back.
            let _lock = path.is_file().then(|| Lock::acquire(&path, &control)).transpose()?;
            Ok(Report::new(index.save(output, Action::Build)?, seconds))
        })
    };
    if !empty {
        return input.read(options.metric, Some(&path), session, build);
    }
    let table = matrix::Table::from(lp_core::Matrix::U8(lp_core::Dense::zeros(0, 0)));
    let report = build(
        if options.metric.takes_documents() { Data::Documents(&[]) } else { Data::Vectors(&table) },
        session,
    )?;
    session.print(&report)
}

fn add(
    Add { changed: Changed { index, rewrite }, replace, input }: Add,
    session: &mut Session,
) -> Result<()> {
    let metric = session.read(|| IndexFile::open(&index))?.metric();
    input.read(metric, Some(&index), session, |data, session| {
        session.without_partial_answer(|| {
            Edit::Add(Items { replace, ..data.into() }).execute(&index, rewrite, session)
        })
    })
}

fn remove(
    Remove { changed: Changed { index, rewrite }, ids, list }: &Remove,
    session: &mut Session,
) -> Result<()> {
    let mut ids = Vec::from_iter(ids.iter().map(|id| Id::from(&**id)));
    if let Some(list) = list {
        ids.extend(session.read(|| jobs::index::read_ids(list, &Index::open(&IndexFile::open(index)?)?))?);
    }
    let report = session.without_partial_answer(|| Edit::Remove(&ids).execute(index, *rewrite, session))?;
    session.print(&report)
}

fn query(args: &Asked, input: Option<Input>, session: &mut Session) -> Result<()> {
    formats::refuse_overwrite(
        [&*args.index].into_iter().chain(args.allow.as_deref()),
        args.output.as_deref(),
    )?;
    let file = session.read(|| IndexFile::open(&args.index))?;
    let index = session.read(|| Index::open(&file))?;
    index.check(&args.query)?;
    let allow =
        session.read(|| args.allow.as_ref().map(|path| jobs::index::read_ids(path, &index)).transpose())?;
    let search = |queries: Option<Data<'_>>, session: &mut Session| {
        let output = session.output(args.output.as_deref())?;
        let report = index.execute(
            Some(&file),
            &Search { queries, query: args.query, allow: allow.as_deref() },
            session,
        )?;
        output.map(|output| output.fill(|out| report.body.write_table(out))).transpose()?;
        Ok(report)
    };
    match input {
        Some(input) => input.read(file.metric(), args.output.as_deref(), session, |data, session| {
            search(Some(data), session)
        }),
        None => search(None, session).and_then(|report| session.print(&report)),
    }
}

fn info(args: &Info, session: &mut Session) -> Result<()> {
    let file = session.read(|| IndexFile::open(&args.index))?;
    let description = session.read(|| Index::open(&file)?.info(&file, args.check))?;
    session.print(&session.report(description, None))
}

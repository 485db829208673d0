//! The whole command, from files or data in memory to the report and the picked rows.

use std::path::Path;

use formats::matrix::{self, Table};
use formats::{Content, Output, Source};
use lp_core::Matrix;

use super::files::find_rows;
use super::stream::{Replay, run_stream};
use super::{Data, Files, Method, Options, Question, Selection, run};
use crate::{Host, Report, Result, Stopwatch};

/// The rows to pick from.
pub enum Rows<'a> {
    /// A matrix that is yet to be read.
    File(Source),
    /// One that is in memory.
    Memory(Box<Table<'a>>),
}

/// All that `select` reads. What is in memory takes the place of a file or a column.
pub struct Input<'a> {
    /// The rows to pick from.
    pub rows: Rows<'a>,
    /// How they are read.
    pub files: Files,
    /// The files of costs, groups and targets.
    pub paths: [Option<&'a Path>; 3],
    /// The cost of each row.
    pub costs: Option<Vec<f64>>,
    /// The group of each row.
    pub groups: Option<Vec<String>>,
    /// The rows that the picks are to stand for.
    pub target: Option<Matrix<'a>>,
}

impl Input<'_> {
    /// Reads everything. `work` gets the data, the record of its files, and the file of the rows if there is one.
    pub fn read<H: Host, T>(
        self,
        host: &mut H,
        work: impl FnOnce(Data<'_>, Files, Option<&Content>, &mut H) -> Result<T>,
    ) -> Result<T> {
        let Self { rows, mut files, paths, costs, groups, target } = self;
        let contents = host.read(|| files.add(paths))?;
        let content;
        let (read, content) = match rows {
            Rows::File(source) => {
                content = host.read(|| source.read())?;
                (host.read(|| files.data(&content, &contents))?, Some(&content))
            }
            Rows::Memory(table) => (host.read(|| files.beside(*table, None, &contents))?, None),
        };
        let (costs, groups) = (costs.or(read.costs), groups.or(read.groups));
        let data = Data { table: read.table, target: target.or(read.target), costs, groups };
        work(data, files, content, host)
    }
}

/// Picks, and writes the picked rows of a file to `output`. `keep` has rows by their names or numbers.
pub fn execute(
    input: Input<'_>,
    question: Question,
    keep: &[String],
    options: &Options,
    output: Option<Output>,
    host: &mut impl Host,
) -> Result<Report<Selection>> {
    let control = host.control();
    if let (Method::Stream, Rows::File(source), None) = (options.method, &input.rows, &input.target) {
        let (mut files, mut stopwatch) = (input.files, Stopwatch::start());
        let contents = host.read(|| files.add(input.paths))?;
        let replay = stopwatch.reading(|| Replay::new(source.clone(), files.input_layout()))?;
        let first = stopwatch.reading(|| replay.first_block())?;
        let target = stopwatch.reading(|| files.target_for(&first, &contents))?;
        let question = Question { keep: find_rows(&first, keep)?, ..question };
        let pass = &mut |visit: &mut dyn FnMut(&Table) -> Result<()>| replay.pass(&mut stopwatch, visit);
        let selection = run_stream(pass, target.as_ref(), &question, options, &control)?;
        let report = Report::new(Selection { files, ..selection }, stopwatch.seconds());
        output.map(|output| write_rows(&report.body, &replay.content()?, output)).transpose()?;
        return Ok(report.with_notices(first.notices));
    }
    input.read(host, |data, files, content, host| {
        let question = Question { keep: find_rows(&data.table, keep)?, ..question };
        let selection = run(&data, &question, options, &control).map_err(|error| match content {
            Some(content) => error.in_file(content.name()),
            None => error,
        })?;
        let report = host.report(Selection { files, ..selection }, question.notices(&data));
        output.zip(content).map(|(output, content)| write_rows(&report.body, content, output)).transpose()?;
        Ok(report.with_notices(data.table.notices))
    })
}

fn write_rows(selection: &Selection, input: &Content, output: Output) -> Result<()> {
    let layout = selection.files.input_layout();
    Ok(output.fill(|out| matrix::write_rows(input, &layout, &selection.selected, out))?)
}

//! The whole command, from files or data in memory to the report and the picked rows.

use std::path::Path;

use formats::matrix::{self, Table};
use formats::{Content, Message, Output, Source, message};
use lp_core::Matrix;

use super::files::find_rows;
use super::stream::{Replay, refuse_extras, run_stream};
use super::{
    Data, Files, Further, Method, Metric, Objective, Options, Question, Selection, assignments, run,
};
use crate::phrase::count;
use crate::{Error, Host, Report, Result, Stopwatch, places};

/// What facility location takes on one thread for each pair of rows, and for each column of a pair.
const SECONDS_PER_PAIR: (f64, f64) = (7e-10, 3e-12);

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
    /// The further files.
    pub paths: Further<&'a Path>,
    /// The cost of each row.
    pub costs: Option<Vec<f64>>,
    /// The group of each row.
    pub groups: Option<Vec<String>>,
    /// The rows that the picks are to stand for.
    pub target: Option<Table<'a>>,
    /// How many times each of those counts.
    pub weights: Option<Vec<f64>>,
    /// What picking each row adds to the cost.
    pub penalties: Option<Vec<f64>>,
}

/// What `select` writes beside its report.
#[derive(Default)]
pub struct Outputs {
    /// For the picked rows of a file.
    pub rows: Option<Output>,
    /// For each row's nearest pick.
    pub assignments: Option<Output>,
}

impl Input<'_> {
    /// Reads everything. `work` gets the data, the record of its files, and the file of the rows if there is one.
    pub fn read<H: Host, T>(
        self,
        question: &Question,
        host: &mut H,
        work: impl FnOnce(Data<'_>, Files, Option<&Content>, &mut H) -> Result<T>,
    ) -> Result<T> {
        let Self { rows, mut files, paths, costs, groups, target, weights, penalties } = self;
        let contents = host.read(|| files.add(paths))?;
        let content;
        let (table, content) = match rows {
            Rows::File(source) => {
                content = host.read(|| source.read())?;
                (host.read(|| matrix::read(&content, &files.input_layout()))?, Some(&content))
            }
            Rows::Memory(table) => (*table, None),
        };
        let read = host.read(|| files.beside((table, content), target, &contents, question.metric_given()));
        let read = read.map_err(|error| in_file(error, content))?;
        let (costs, groups) = (costs.or(read.costs), groups.or(read.groups));
        let data = Data {
            costs,
            groups,
            weights: weights.or(read.weights),
            penalties: penalties.or(read.penalties),
            ..read
        };
        work(data, files, content, host)
    }
}

/// Picks, and writes the `outputs`. `keep` has rows by their names or numbers.
pub fn execute(
    input: Input<'_>,
    question: Question,
    keep: &[String],
    options: &Options,
    outputs: Outputs,
    host: &mut impl Host,
) -> Result<Report<Selection>> {
    let (control, output) = (host.control(), outputs.rows);
    if outputs.assignments.is_some() {
        assignments::check_applies(&question)?;
        refuse_extras(options.method == Method::Stream)?;
    }
    if let (Rows::File(source), Some(_)) = (&input.rows, &output) {
        matrix::require_copyable(source, &input.files.layout)?;
    }
    if let (Method::Stream, Rows::File(source), None) = (options.method, &input.rows, &input.target) {
        let (mut files, mut stopwatch) = (input.files, Stopwatch::start());
        let contents = host.read(|| files.add(input.paths))?;
        let ([_, _, penalties, weights, target], metric) = (&contents, question.metric_given());
        let has_columns = files.weight_column.is_some() || files.penalty_column.is_some();
        let has_values = input.weights.is_some() || input.penalties.is_some();
        refuse_extras(has_columns || has_values || weights.is_some() || penalties.is_some())?;
        let replay = stopwatch.reading(|| Replay::new(source.clone(), files.input_layout()))?;
        let arranged = |mut block| places::arrange(&mut block, metric, &files.layout).map(|()| block);
        let first = arranged(stopwatch.reading(|| replay.first_block())?)?;
        let target =
            stopwatch.reading(|| files.target_for(&first, None, target, metric))?.map(|target| target.matrix);
        let question = Question { keep: find_rows(&first, keep)?, ..question };
        let pass = &mut |visit: &mut dyn FnMut(&Table) -> Result<()>| {
            replay.pass(&mut stopwatch, &mut |block| visit(&arranged(block)?))
        };
        let selection = run_stream(pass, target.as_ref(), &question, options, &control)?;
        let report = Report::new(Selection { files, ..selection }, stopwatch.seconds());
        output.map(|output| write_rows(&report.body, &replay.content()?, output)).transpose()?;
        return Ok(report.with_notices(first.notices));
    }
    input.read(&question.clone(), host, |data, files, content, host| {
        let question = Question { keep: find_rows(&data.table, keep)?, ..question };
        if let Some(warning) = slowness(&data, &question, options).filter(|_| !control.has_deadline()) {
            host.warn(warning);
        }
        let selection = run(&data, &question, options, &control).map_err(|error| in_file(error, content))?;
        let report = host.report(Selection { files, ..selection }, question.notices(&data));
        output.zip(content).map(|(output, content)| write_rows(&report.body, content, output)).transpose()?;
        outputs.assignments.map(|output| assignments::write(&report.body, &data, output)).transpose()?;
        Ok(report.with_notices(data.table.notices))
    })
}

/// A warning if facility location is about to take over a minute where the fast method applies.
fn slowness(data: &Data, question: &Question, options: &Options) -> Option<Message> {
    let Data {
        table: Table { matrix, .. },
        target: None,
        costs: None,
        groups: None,
        weights: None,
        penalties: None,
    } = data
    else {
        return None;
    };
    let applies = matches!(options.method, Method::Auto | Method::Greedy)
        && question.objective == Objective::FacilityLocation
        && question.metric != Some(Metric::Precomputed)
        && question.only_count().is_some()
        && !matches!(matrix, Matrix::Sparse(_));
    let seconds =
        (matrix.rows() as f64).powi(2) * (SECONDS_PER_PAIR.0 + SECONDS_PER_PAIR.1 * matrix.columns() as f64);
    let minutes = seconds / 60.0 / rayon::current_num_threads() as f64;
    (applies && minutes > 1.0).then(|| {
        let time = count(minutes.round() as usize, "minute");
        message!("comparing all pairs of rows will take roughly {}; <method=fast> takes far less, and certifies nothing", time)
    })
}

fn in_file(error: Error, content: Option<&Content>) -> Error {
    match content {
        Some(content) => error.in_file(content.name()),
        None => error,
    }
}

fn write_rows(selection: &Selection, input: &Content, output: Output) -> Result<()> {
    let layout = selection.files.input_layout();
    Ok(output.fill(|out| matrix::write_rows(input, &layout, &selection.selected, out))?)
}

//! `--method stream`: two or three passes over rows that need not fit in memory.

use std::collections::BTreeMap;
use std::io;

use formats::matrix::{self, Blocks, Table};
use formats::{Content, Source, message};
use lp_core::{Control, Matrix, Progress};
use submodular::stream::Picker;
use tempfile::NamedTempFile;

use super::question::require;
use super::{CONFIDENCE, Files, Method, Metric, Objective, Options, Pick, Question, Selection};
use crate::{Claims, Error, Result, Stopwatch};

/// The default bandwidth comes from this many rows at the start, at most.
const BANDWIDTH_ROWS: usize = 4096;

/// Shows a visitor all rows in blocks, each time that it is called.
type Pass<'a> = &'a mut dyn FnMut(&mut dyn FnMut(&Table) -> Result<()>) -> Result<()>;

/// Picks from the rows that `pass` yields. It must yield the same rows each time.
pub(super) fn run_stream(
    pass: Pass,
    target: Option<&Matrix>,
    question: &Question,
    options: &Options,
    control: &Control,
) -> Result<Selection> {
    let count = check_streams(question, target.is_some())?;
    let (filled, target) =
        (std::cell::RefCell::new(question.clone()), target.map(|target| target.view().into_owned()));
    let make = |rows| {
        filled
            .borrow_mut()
            .objective_on(rows, target.clone())
            .map_err(|error| submodular::Error::Invalid(error.to_string()))
    };
    let go_on = |stage| {
        control.report(Progress::stage(stage));
        if control.is_cancelled() { Err(Error::Interrupted) } else { Ok(()) }
    };
    let (mut picker, mut shape) = (Picker::new(&make, count, options.for_solver()?)?, None);
    pass(&mut |block| {
        if shape.replace((block.format, block.matrix.columns(), super::report::few_names(block))).is_none() {
            make(
                block.matrix.select_rows(&(0..block.matrix.rows().min(BANDWIDTH_ROWS)).collect::<Vec<_>>()),
            )?;
        }
        picker.offer(&block.matrix)?;
        go_on("picking")
    })?;
    while picker.wants_another_pass(control)? {
        pass(&mut |block| {
            picker.offer(&block.matrix)?;
            go_on("refining")
        })?;
    }
    let mut evaluator = picker.finish(control)?;
    let mut names: BTreeMap<usize, Option<String>> =
        evaluator.picks().iter().map(|&row| (row, None)).collect();
    let mut rows = 0;
    pass(&mut |block| {
        for (row, name) in names.range_mut(rows..rows + block.matrix.rows()) {
            *name = block.row_names.as_ref().map(|names| names[row - rows].clone());
        }
        rows += block.matrix.rows();
        evaluator.offer(&block.matrix)?;
        go_on("valuing")
    })?;
    let (solution, (format, columns, column_names)) = (evaluator.finish()?, shape.unwrap_or_default());
    Ok(Selection {
        question: filled.take(),
        files: Files::default(),
        method: Method::Stream,
        format,
        rows,
        columns,
        column_names,
        claims: Claims::of(&solution),
        likely_bound: solution.likely_bound,
        confidence: solution.likely_bound.map(|_| CONFIDENCE),
        picks: Pick::list(&solution.picks, &solution.trace, question.objective, |pick| {
            pick.name.clone_from(&names[&pick.row])
        }),
        selected: solution.answer.picks,
        certificate: solution.certificate,
    })
}

pub(super) fn refuse_extras(has_extras: bool) -> Result<()> {
    require(!has_extras, || message!("<method=stream> takes no <weights>, <penalties> or <assignments>"))
}

/// The number of picks, if a stream can answer the question.
fn check_streams(question: &Question, has_target: bool) -> Result<usize> {
    question.check_applies(has_target)?;
    let needs_all_pairs = matches!(question.objective, Objective::GraphCut | Objective::SaturatedCoverage)
        || question.metric == Some(Metric::Precomputed);
    require(!needs_all_pairs, || {
        message!(
            "<method=stream> cannot do graph-cut, saturated-coverage or <metric=precomputed>, in which a row's gain depends on all other rows"
        )
    })?;
    question
        .only_count()
        .ok_or_else(|| Error::invalid(message!("<method=stream> takes <k> and no other limit")))
}

/// An input that can be read more than once. What is not a file is first copied to a temporary one.
pub(super) struct Replay {
    name: String,
    source: Source,
    layout: matrix::Options,
    _copy: Option<NamedTempFile>,
}

impl Replay {
    /// Prepares to read `source` with this layout.
    pub fn new(source: Source, layout: matrix::Options) -> Result<Self> {
        let name = source.to_string();
        if source.path().is_some_and(|path| path.is_file() || path.is_dir()) {
            return Ok(Self { name, source, layout, _copy: None });
        }
        let mut stream = source.stream()?;
        let copy = NamedTempFile::new().and_then(|mut copy| io::copy(&mut stream, &mut copy).map(|_| copy));
        let copy =
            copy.map_err(|error| source.error(format!("cannot copy it for a second pass: {error}")))?;
        Ok(Self { name, source: Source::new(copy.path()), layout, _copy: Some(copy) })
    }

    /// The first block of rows, which has the names of the columns and the reader's notices.
    pub fn first_block(&self) -> Result<Table<'static>> {
        let first = Blocks::open(&self.source, &self.layout).and_then(|mut blocks| blocks.next().transpose());
        self.named(first)?.ok_or_else(|| formats::Error::new(&self.name, "it holds no numbers").into())
    }

    /// Shows `visit` every block, and counts the time between them as reading.
    pub fn pass(
        &self,
        stopwatch: &mut Stopwatch,
        visit: &mut dyn FnMut(Table<'static>) -> Result<()>,
    ) -> Result<()> {
        let mut blocks = self.named(stopwatch.reading(|| Blocks::open(&self.source, &self.layout)))?;
        while let Some(block) = stopwatch.reading(|| blocks.next()) {
            visit(self.named(block)?)?;
        }
        Ok(())
    }

    /// The whole input, from which to write the picked rows.
    pub fn content(&self) -> Result<Content> {
        self.named(self.source.read())
    }

    fn named<T>(&self, result: formats::Result<T>) -> Result<T> {
        result.map_err(|error| formats::Error { file: self.name.clone(), ..error }.into())
    }
}

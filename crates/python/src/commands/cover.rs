//! `set_cover` and `hitting_set`.

use std::path::PathBuf;

use formats::Source;
use formats::cover::{self as files, Entries, Kind};
use jobs::cover::{self, Answer, Input, Options, Sites};
use lp_core::Lists;
use pyo3::prelude::*;

use crate::arrays::Array;
use crate::call::Call;
use crate::error::{invalid, raise};
use crate::keys::names_of;
use crate::matrix::Rows;
use crate::objects::Parsed;
use crate::report::Report;

/// The report; and the LP's solution, its duals and the plot, if those were asked for.
type Solved = (Report, Option<Vec<f64>>, Option<Vec<f64>>, Option<String>);

/// An instance on its way to the solver or the checker, which uses it up.
#[pyclass(module = "nearopt._native")]
pub struct Instance(Option<Input>);

impl Instance {
    pub fn take(&mut self) -> PyResult<Input> {
        self.0.take().ok_or_else(used_up)
    }

    fn input(&mut self) -> PyResult<&mut Input> {
        self.0.as_mut().ok_or_else(used_up)
    }
}

fn used_up() -> PyErr {
    invalid("the instance has been used")
}

#[pymethods]
impl Instance {
    /// From the columns that cover each row, or the rows that each column covers.
    #[new]
    fn new(
        lists: (Array<u32>, Array<u32>),
        is_by_row: bool,
        is_hitting_set: bool,
        rows: &Bound<'_, PyAny>,
        columns: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let lists = Lists::new(lists.0.to_vec(), lists.1.to_vec()).map_err(invalid)?;
        let entries = if is_by_row { Entries::ByRow(lists) } else { Entries::ByColumn(lists) };
        let kind = if is_hitting_set { Kind::HittingSet } else { Kind::SetCover };
        Ok(Self(Some(files::Instance::new(kind, entries, names_of(rows)?, names_of(columns)?).into())))
    }

    #[staticmethod]
    fn read(
        py: Python<'_>,
        call: &Call,
        path: PathBuf,
        layout: Parsed<files::Options>,
        sites: Parsed<Sites>,
    ) -> PyResult<Self> {
        call.run(py, move |_| Input::read(&Source::new(path).read()?, &layout, &sites)).map(Some).map(Self)
    }

    /// From a table of coordinates in memory, under the `names` that Python has for its rows, if it has any.
    #[staticmethod]
    fn of_points(
        py: Python<'_>,
        call: &Call,
        points: Rows,
        sites: Parsed<Sites>,
        names: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let names = names.map(names_of).transpose()?;
        let build = move || {
            let mut table = points.table()?;
            table.row_names.take_if(|_| names.is_some());
            let mut input = sites.input(table)?;
            if let Some(names) = names {
                (input.instance.rows, input.instance.columns) = (names.clone(), names);
            }
            Ok(input)
        };
        call.run(py, move |_| build()).map(Some).map(Self)
    }

    /// The names of the rows, or else of the columns.
    fn names(&mut self, of_rows: bool) -> PyResult<Vec<String>> {
        let instance = &self.input()?.instance;
        let names = if of_rows { &instance.rows } else { &instance.columns };
        Ok((0..names.count()).map(|place| names.get(place).into_owned()).collect())
    }

    fn read_beside(
        &mut self,
        call: &Call,
        costs: Option<PathBuf>,
        demands: Option<PathBuf>,
        weights: Option<PathBuf>,
    ) -> PyResult<()> {
        let read =
            |path: Option<PathBuf>| path.map(|path| Source::new(path).read()).transpose().map_err(raise);
        let (input, files) = (self.input()?, [read(costs)?, read(demands)?, read(weights)?]);
        call.encoding.scope(|| input.read_beside(files)).map_err(raise)
    }

    fn set_costs(&mut self, costs: Array<f64>) -> PyResult<()> {
        self.input().map(|input| input.instance.costs = Some(costs.to_vec()))
    }

    fn set_weights(&mut self, weights: Array<f64>) -> PyResult<()> {
        self.input().map(|input| input.weights = Some(weights.to_vec()))
    }

    fn set_demands(&mut self, demands: Parsed<Vec<Option<u32>>>) -> PyResult<()> {
        self.input().map(|input| input.demands = demands.0)
    }

    fn solve(&mut self, py: Python<'_>, call: &Call, options: Parsed<Options>) -> PyResult<Solved> {
        let input = self.take()?;
        call.optimise(py, move |context| {
            let Answer { body, fractional, duals, plot, notices } =
                cover::run(input, &options, &context.control)?;
            let [fractional, duals] = [fractional, duals].map(|named| named.map(|(_, values)| values));
            Ok((context.report(body, notices), fractional, duals, plot))
        })
    }
}

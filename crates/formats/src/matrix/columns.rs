//! Which columns of a file make the matrix, name its rows or are set aside.

use std::ops::Range;

use foldhash::HashMap;
use lp_core::Matrix;

use super::{Options, Table};
use crate::delimited::is_id_name;
use crate::{Error, Message, Result, composed, excerpt, message};

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A number.
    Number,
    /// A list of this many numbers, such as an embedding.
    Vector(usize),
    /// What the file itself declares to be its index.
    Index,
    /// Whole numbers that plainly count or identify the rows.
    RowNumber,
    /// `True` and `False` in a CSV. Beside numbers they are most often a label.
    Truth,
    /// Text that differs from row to row.
    Name,
    /// Any other text.
    Label,
    /// Nothing at all, as after a separator at the end of each line.
    Empty,
}

impl Kind {
    /// The kind of a column of whole numbers. `first` gives up to that many of them, unless one is missing.
    pub fn of_whole_numbers(name: &str, first: impl FnOnce(usize) -> Option<Vec<i128>>) -> Self {
        /// A gene or a word can end in "id" too, but so many of its counts do not rise by chance.
        const MIN_RISING: usize = 10;
        let rises = |numbers: Vec<i128>| numbers.len() >= MIN_RISING && numbers.is_sorted_by(|a, b| a < b);
        let is_id = is_id_name(name)
            || (name.to_lowercase().ends_with("id") && first(2 * MIN_RISING).is_some_and(rises));
        if is_id { Self::RowNumber } else { Self::Number }
    }
}

/// The use of each column, by its place in the file.
#[derive(Clone, Debug)]
pub struct Choice {
    /// The columns of the matrix.
    pub matrix: Vec<usize>,
    /// Those of [`Options::side_columns`].
    pub side: Vec<usize>,
    /// As [`Table::label_names`].
    pub label_names: Vec<String>,
    /// The one that names the rows.
    pub row_names: Option<usize>,
    /// What was set aside.
    pub notices: Vec<Message>,
}

impl Choice {
    /// Follows the options. Where they name no columns, the one [`Kind::Vector`] is used, or else every
    /// [`Kind::Number`].
    pub(super) fn new(
        file: &str,
        names: Option<&[String]>,
        kinds: &[Kind],
        options: &Options,
    ) -> Result<Self> {
        Self::among(file, names, kinds, options, &[Kind::Index, Kind::Name, Kind::RowNumber])
    }

    /// The default choice for a table whose rows have their labels already.
    pub fn unnamed(file: &str, names: &[String], kinds: &[Kind]) -> Result<Self> {
        Self::among(file, Some(names), kinds, &Options::default(), &[])
    }

    /// The first column of the first of the kinds in `naming` names the rows.
    fn among(
        file: &str,
        names: Option<&[String]>,
        kinds: &[Kind],
        options: &Options,
        naming: &[Kind],
    ) -> Result<Self> {
        let find = |wanted: &[String]| -> Result<Vec<usize>> {
            let finder = Finder::new(names.filter(|_| !wanted.is_empty()).unwrap_or_default(), kinds.len());
            let ranges = wanted.iter().map(|wanted| finder.find(wanted.trim()));
            let ranges: std::result::Result<Vec<_>, String> = ranges.collect();
            Ok(ranges.map_err(|cause| Error::new(file, cause))?.into_iter().flatten().collect())
        };
        let (asked, excluded, mut side) =
            (find(&options.columns)?, find(&options.exclude)?, find(&options.side_columns)?);
        if side.len() != options.side_columns.len() {
            return Err(Error::new(file, "a range of columns was given where one column is needed"));
        }
        let mut is_free = vec![true; kinds.len()];
        excluded.iter().chain(&side).for_each(|&place| is_free[place] = false);
        let mut matrix = asked;
        if matrix.is_empty() {
            let free_of = |kind| {
                Vec::from_iter((0..kinds.len()).filter(|&place| is_free[place] && kinds[place] == kind))
            };
            let mut candidates = [Kind::Number, Kind::Truth, Kind::RowNumber].into_iter().map(free_of);
            matrix = candidates.find(|places: &Vec<usize>| !places.is_empty()).unwrap_or_default();
            let vectors = kinds
                .iter()
                .enumerate()
                .filter(|&(place, kind)| is_free[place] && matches!(kind, Kind::Vector(_)));
            match vectors.collect::<Vec<_>>()[..] {
                [] => {}
                [(place, &Kind::Vector(width))] if width > free_of(Kind::Number).len() => {
                    matrix = vec![place]
                }
                [(place, _), ref others @ ..] => {
                    let rival = others.first().map_or_else(|| matrix[0], |other| other.0);
                    let [one, other] = [place, rival].map(|place| describe(names, place));
                    let cause = message!(
                        "{} holds vectors, and {} has numbers too; say which to use with <columns>",
                        one,
                        other
                    );
                    return Err(Error::new(file, cause));
                }
            }
        }
        matrix.retain(|&place| std::mem::take(&mut is_free[place]));
        if matrix.is_empty() {
            return Err(Error::new(file, "no column of numbers is left to use"));
        }
        let first_free = |kind| (0..kinds.len()).find(|&place| is_free[place] && kinds[place] == kind);
        let row_names = naming.iter().copied().find_map(first_free);
        let is_label = |&place: &usize| is_free[place] && matches!(kinds[place], Kind::Label | Kind::Truth);
        let labels = (0..kinds.len()).filter(is_label).filter(|_| options.keep_labels && !options.transpose);
        side.extend(labels.clone());
        let name = |place: usize| {
            names.and_then(|names| names.get(place).cloned()).unwrap_or((place + 1).to_string())
        };
        let label_names = labels.map(name).collect();
        let notices = (0..kinds.len()).filter(|&place| is_free[place] && options.columns.is_empty());
        let notices = notices
            .filter_map(|place| notice(&describe(names, place), kinds[place], row_names == Some(place)));
        Ok(Self { matrix, side, label_names, row_names, notices: notices.collect() })
    }

    /// The columns that are read as text: any that names the rows, and then each side column.
    pub(super) fn text_columns(&self) -> Vec<usize> {
        self.row_names.iter().chain(&self.side).copied().collect()
    }

    /// The table of a matrix and the cells of the [`text_columns`](Self::text_columns). Each chosen column has given the
    /// matrix as many numbers as its width.
    pub(super) fn table(
        &self,
        matrix: Matrix<'static>,
        mut texts: Vec<Vec<String>>,
        names: Option<&[String]>,
        widths: &[usize],
    ) -> Table<'static> {
        let spread = |name: &String, width: usize| match width {
            1 => vec![name.clone()],
            _ => (0..width).map(|entry| format!("{name}[{entry}]")).collect(),
        };
        let chosen = self.matrix.iter().zip(widths);
        Table {
            row_names: self.row_names.map(|_| texts.remove(0)),
            column_names: names
                .map(|names| chosen.flat_map(|(&place, &width)| spread(&names[place], width)).collect()),
            side_columns: texts,
            label_names: self.label_names.clone(),
            notices: self.notices.clone(),
            ..matrix.into()
        }
    }
}

fn notice(column: &str, kind: Kind, names_rows: bool) -> Option<Message> {
    let outcome = if names_rows { "names the rows" } else { "is set aside" };
    match kind {
        Kind::RowNumber => {
            Some(message!("{} looks like a row number or id and {}; <columns> keeps it", column, outcome))
        }
        Kind::Truth => {
            Some(message!("{} holds truth values and {}; <columns> keeps it, as 1 and 0", column, outcome))
        }
        Kind::Name | Kind::Label if names_rows => Some(message!("{} names the rows", column)),
        Kind::Name | Kind::Label => Some(message!("{} does not hold numbers and {}", column, outcome)),
        Kind::Index => Some(message!("{} is the index and {}", column, outcome)),
        Kind::Number => {
            Some(message!("{} is no part of the vectors and {}; <columns> keeps it", column, outcome))
        }
        Kind::Vector(_) | Kind::Empty => None,
    }
}

/// Finds the columns that a user names.
struct Finder<'a> {
    exact: HashMap<&'a str, usize>,
    folded: HashMap<String, usize>,
    width: usize,
}

impl<'a> Finder<'a> {
    /// Of columns with one name, the first is found.
    fn new(names: &'a [String], width: usize) -> Self {
        let places = || names.iter().enumerate().rev();
        let exact = places().map(|(place, name)| (name.as_str(), place)).collect();
        Self {
            exact,
            folded: places().map(|(place, name)| (composed(name).to_lowercase(), place)).collect(),
            width,
        }
    }

    /// The places that a name, a number from 1 or a range of numbers stands for. A name outranks a number.
    fn find(&self, wanted: &str) -> std::result::Result<Range<usize>, String> {
        if let Some(&place) =
            self.exact.get(wanted).or_else(|| self.folded.get(&composed(wanted).to_lowercase()))
        {
            return Ok(place..place + 1);
        }
        let ((first, last), width) = (wanted.split_once('-').unwrap_or((wanted, wanted)), self.width);
        match (first.parse::<usize>(), last.parse::<usize>()) {
            (Ok(first), Ok(last)) if 1 <= first && first <= last && last <= width => Ok(first - 1..last),
            _ => Err(format!(
                "there is no column {}; give a name, or a number from 1 to {width}",
                excerpt(wanted)
            )),
        }
    }
}

/// A column as a message names it.
pub(super) fn describe(names: Option<&[String]>, place: usize) -> String {
    match names.and_then(|names| names.get(place)).filter(|name| !name.is_empty()) {
        Some(name) => format!("column {}", excerpt(name)),
        None => format!("column {}", place + 1),
    }
}

/// Whether no two of these cells are the same.
pub(super) fn are_distinct<T: Ord>(cells: impl IntoIterator<Item = T>) -> bool {
    let mut cells: Vec<T> = cells.into_iter().collect();
    cells.sort_unstable();
    cells.is_sorted_by(|a, b| a < b)
}

/// Applies the options to a format that has only numbers. A column with no name gets its number in the file.
pub(super) fn choose<'a>(file: &str, table: Table<'a>, options: &Options) -> Result<Table<'a>> {
    let (matrix, names) = (&table.matrix, table.column_names.as_deref());
    let takes_all =
        options.columns.is_empty() && options.exclude.is_empty() && options.side_columns.is_empty();
    // A matrix with no entries can claim any size for its other side.
    if takes_all || matrix.columns() == 0 || matrix.rows() == 0 {
        return Ok(table);
    }
    let choice = Choice::new(file, names, &vec![Kind::Number; matrix.columns()], options)?;
    let side_column = |&place: &usize| {
        let (column, mut cell) = (matrix.select_columns(&[place]), [0.0]);
        let text = |row| {
            column.copy_row(row, &mut cell);
            cell[0].to_string()
        };
        (0..matrix.rows()).map(text).collect()
    };
    Ok(Table {
        column_names: Some(
            choice
                .matrix
                .iter()
                .map(|&place| names.map_or_else(|| (place + 1).to_string(), |names| names[place].clone()))
                .collect(),
        ),
        side_columns: choice.side.iter().map(side_column).collect(),
        matrix: matrix.select_columns(&choice.matrix),
        ..table
    })
}

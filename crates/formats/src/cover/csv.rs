//! Rows of `set,element[,cost]`. The cost is that of what is chosen: the set, or in hitting set the element.

use super::{Instance, Lists, Names, Options, all_costs, checked_cost};
use crate::delimited::{
    DecimalMark, Dialect, Row, Rows, Titles, are_placeholders, count_start, is_number, is_word, parse_number,
};
use crate::matrix::is_id_name;
use crate::names::Interner;
use crate::{Error, Message, Result, excerpt, message};

const SET_WORDS: [&str; 12] = [
    "set", "subset", "test", "testcase", "column", "group", "pairing", "route", "shift", "crew", "facility",
    "name",
];
const ELEMENT_WORDS: [&str; 12] = [
    "element",
    "item",
    "member",
    "row",
    "statement",
    "line",
    "branch",
    "requirement",
    "flight",
    "task",
    "cover",
    "skill",
];
pub(super) const COST_WORDS: [&str; 7] = ["cost", "weight", "price", "duration", "second", "time", "runtime"];

/// Whether a header cell is one of these words, in any case, in the plural, or as in `set_id`.
pub(super) fn is_one_of(cell: &[u8], words: &[&str]) -> bool {
    let cell = String::from_utf8_lossy(cell).to_lowercase();
    let mut parts = cell.split(|letter: char| !letter.is_alphanumeric()).filter(|part| !part.is_empty());
    let Some(word) = parts.next() else { return false };
    let is_label = |part: &str| ["id", "name", "case", "s", "ms"].contains(&part);
    parts.all(is_label) && words.contains(&word.strip_suffix('s').unwrap_or(word))
}

/// Whether the cells name a set column and an element column.
pub(super) fn is_known_header(cells: &[&[u8]]) -> bool {
    [SET_WORDS, ELEMENT_WORDS].iter().all(|words| cells.iter().any(|cell| is_one_of(cell, words)))
}

/// Where the three things are in a row.
struct Layout {
    set: usize,
    element: usize,
    cost: Option<usize>,
    width: usize,
}

impl Layout {
    const PLAIN: Self = Self { set: 0, element: 1, cost: Some(2), width: 3 };

    /// By the header's words where they are known, and otherwise in order, after any index column.
    fn from_header(header: &Row<'_>, records: &[Row<'_>], notices: &mut Vec<Message>) -> Result<Self> {
        let titles = Titles::of(header, records)?;
        let (first, width) = (titles.first, titles.cells.len());
        let find = |words: &[&str]| titles.find(|title| is_one_of(title, words));
        let (Some(set), Some(element)) = (find(&SET_WORDS), find(&ELEMENT_WORDS)) else {
            if !(2..=3).contains(&titles.count()) {
                return Err(header.error("expected the columns set, element and perhaps cost; name them so"));
            }
            let cost = Some(first + 2).filter(|&cost| cost < width);
            return Ok(Self { set: first, element: first + 1, cost, width });
        };
        let mut others = (first..width).filter(|&place| place != set && place != element);
        let is_cost = |&place: &usize| {
            titles.count() == 3
                && !is_id_name(&String::from_utf8_lossy(&titles.cells[place]))
                && records.first().is_some_and(|row| is_number(row.cell(place)))
        };
        let title = |place: usize| excerpt(&titles.cells[place]);
        let cost = find(&COST_WORDS).or_else(|| {
            let cost = others.clone().find(is_cost);
            cost.inspect(|&place| notices.push(message!("the column {} is read as the cost", title(place))))
        });
        if let Some(unused) = others.find(|&place| Some(place) != cost) {
            notices
                .push(message!("only set, element and cost are read, and not the column {}", title(unused)));
        }
        Ok(Self { set, element, cost, width })
    }
}

pub(super) fn read(file: &str, text: &[u8], options: &Options) -> Result<Instance> {
    let dialect = Dialect::of(text);
    let all_rows = || dialect.rows(file, text, dialect.start..text.len());
    let mut notices = Vec::from_iter(dialect.notice.as_ref().map(Message::from));
    let has_header = match options.header {
        Some(has_header) => has_header,
        None => starts_with_header(all_rows(), &mut notices)?,
    };
    let mut rows = all_rows();
    let layout = match if has_header { rows.read()? } else { None } {
        Some(header) => {
            let records = dialect.rows(file, text, header.span().end..text.len()).sample()?;
            Layout::from_header(header, &records, &mut notices)?
        }
        None => Layout::PLAIN,
    };

    let (mut sets, mut elements, mut pairs) = (Interner::default(), Interner::default(), Vec::new());
    let mut costs = Costs { values: Vec::new(), reader: NumberReader::new(&dialect) };
    while let Some(row) = rows.read()? {
        if row.filled_width() > layout.width || row.width() <= layout.set.max(layout.element) {
            let cause =
                format!("expected a set, an element and perhaps a cost, and found {} cells", row.width());
            return Err(row.error(message!("{}; for one set a line, use blanks and <format=sets>", cause)));
        }
        let number = |names: &mut Interner, place| {
            Some(row.cell(place)).filter(|name| !name.is_empty()).map(|name| names.number(name))
        };
        let (set, element) = (number(&mut sets, layout.set), number(&mut elements, layout.element));
        if element.is_none() {
            row.refuse_total()?;
        }
        pairs.extend(set.zip(element));
        if let Some(cell) = layout.cost.map(|place| row.cell(place)).filter(|cell| !cell.is_empty()) {
            costs
                .note(if options.hitting_set { element } else { set }, cell)
                .map_err(|cause| row.error(cause))?;
        }
    }
    let members = Lists::grouped(sets.count(), pairs.iter().copied());
    let sets = Names::from(sets);
    if let Some(first) = all_rows().read()?.filter(|_| !has_header && options.header.is_none())
        && let Names::Given(names) = &sets
        && are_placeholders([first.cell(0), first.cell(1)], &names[1..])
        && pairs.iter().skip(1).all(|&(set, element)| set != 0 && element != 0)
    {
        return Err(doubt(first));
    }
    let instance = Instance::of_sets(members, sets, elements.into(), options.hitting_set);
    let costs =
        (!costs.values.is_empty()).then(|| all_costs(file, costs.values, &instance.columns)).transpose()?;
    Ok(Instance { costs, notices, ..instance })
}

/// A header has known words, or a word where the costs are, or no digit above names that all have digits.
fn starts_with_header(mut rows: Rows<'_>, notices: &mut Vec<Message>) -> Result<bool> {
    let Some(first) = rows.read()?.cloned() else { return Ok(false) };
    let has_digit = |cell: &[u8]| cell.iter().any(u8::is_ascii_digit);
    if is_known_header(&first.cells().collect::<Vec<_>>()) {
        return Ok(true);
    }
    let notice = message!(
        "line {} is taken for a header; <header=false> reads it as a set and its element",
        first.line()
    );
    // pandas counts the columns that have no name, after its index.
    let is_counted =
        first.cell(0).is_empty() && first.width() > 2 && count_start(first.cells().skip(1)) == Some(0);
    if is_word(first.cell(2)) || is_counted {
        notices.push(notice);
        return Ok(true);
    }
    if first.cells().any(has_digit) {
        return Ok(false);
    }
    let (mut all_have_digits, mut has_more) = ([true; 2], false);
    while let Some(row) = rows.read()? {
        if (0..2).any(|place| row.cell(place) == first.cell(place)) {
            return Ok(false);
        }
        (all_have_digits, has_more) =
            ([0, 1].map(|place| all_have_digits[place] && has_digit(row.cell(place))), true);
    }
    if has_more && all_have_digits.contains(&true) {
        notices.push(notice);
        return Ok(true);
    }
    Err(doubt(&first))
}

fn doubt(first: &Row<'_>) -> Error {
    let names = format!("{} and {}", excerpt(first.cell(0)), excerpt(first.cell(1)));
    first.error(message!(
        "{} could be a header, or a set and its element; give <header=true> or <header=false>",
        names
    ))
}

/// Reads numbers with the decimal mark that the first telling one uses.
pub(super) struct NumberReader {
    separator: u8,
    mark: Option<DecimalMark>,
}

impl NumberReader {
    pub fn new(dialect: &Dialect) -> Self {
        Self { separator: dialect.separator, mark: None }
    }

    pub fn cost(&mut self, cell: &[u8]) -> std::result::Result<f64, String> {
        if self.mark.is_none() {
            self.mark = DecimalMark::of([cell], self.separator)?;
        }
        let cost = parse_number(cell, self.mark);
        checked_cost(cost.ok_or_else(|| format!("expected a finite cost, and found {}", excerpt(cell)))?)
    }
}

/// The costs seen so far. Any of a column's rows may give its cost, and all that do must agree.
struct Costs {
    values: Vec<Option<f64>>,
    reader: NumberReader,
}

impl Costs {
    fn note(&mut self, column: Option<u32>, cell: &[u8]) -> std::result::Result<(), String> {
        let column = column.ok_or("the row has a cost, and no name of what costs it")? as usize;
        let cost = self.reader.cost(cell)?;
        self.values.resize(self.values.len().max(column + 1), None);
        match self.values[column].replace(cost) {
            Some(earlier) if earlier != cost => {
                Err(format!("the cost is {cost} here, and {earlier} on an earlier row"))
            }
            _ => Ok(()),
        }
    }
}

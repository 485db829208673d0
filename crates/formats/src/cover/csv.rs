//! Rows of `set,element[,cost]`. The cost is that of what is chosen: the set, or in hitting set the element.

use lp_core::Lists;

use super::elements::{Separator, split, unquoted, unwrapped};
use super::{Instance, Names, Options, all_costs, checked_cost};
use crate::delimited::{
    Columns, DecimalMark, Dialect, FirstRow, Row, SAMPLE_ROWS, Table, Titles, ambiguous_header,
    are_placeholders, count_start, is_id_name, is_number, is_word, parse_number,
};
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

/// By the header's words where they are known, and otherwise in order, after any index column.
fn columns_under(titles: &Titles<'_>, table: &mut Table<'_>) -> Result<Columns> {
    let (in_order, width) = (Columns::in_order(titles.first), titles.cells.len());
    let find = |words: &[&str]| titles.find(|title| is_one_of(title, words));
    let (Some(set), Some(element)) = (find(&SET_WORDS), find(&ELEMENT_WORDS)) else {
        if !(2..=3).contains(&titles.count()) {
            let cause = "expected the columns set, element and perhaps cost; name them so";
            return Err(titles.header.error(cause));
        }
        return Ok(Columns { number: in_order.number.filter(|&cost| cost < width), width, ..in_order });
    };
    let mut columns = Columns { names: [set, element], number: find(&COST_WORDS), width };
    let is_cost = |&place: &usize| {
        titles.count() == 3
            && !is_id_name(&String::from_utf8_lossy(&titles.cells[place]))
            && table.sample.first().is_some_and(|row| is_number(row.cell(place)))
    };
    let title = |place: usize| excerpt(&titles.cells[place]);
    if let (None, Some(cost)) = (columns.number, titles.unused(columns).find(is_cost)) {
        columns.number = Some(cost);
        table.notices.push(message!("the column {} is read as the cost", title(cost)));
    }
    if let Some(unused) = titles.unused(columns).next().map(title) {
        table.notices.push(message!("only set, element and cost are read, and not the column {}", unused));
    }
    Ok(columns)
}

pub(super) fn read(file: &str, text: &[u8], options: &Options) -> Result<Instance> {
    let mut table = Table::open(file, text, Dialect::of(text), SAMPLE_ROWS)?;
    table.find_header(options.header, "a set and its element", judge_first_row)?;
    let columns =
        table.titles()?.map_or(Ok(Columns::in_order(0)), |titles| columns_under(&titles, &mut table))?;
    let mut rows = table.records();
    let (mut sets, mut elements, mut pairs) = (Interner::default(), Interner::default(), Vec::new());
    let mut costs = Costs { values: Vec::new(), reader: NumberReader::new(&table.dialect) };
    while let Some(row) = rows.read()? {
        if row.filled_width() > columns.width || row.width() <= columns.names[0].max(columns.names[1]) {
            let cause =
                format!("expected a set, an element and perhaps a cost, and found {} cells", row.width());
            return Err(row.error(message!("{}; for one set a row, give <format> baskets or named", cause)));
        }
        let number = |names: &mut Interner, place| {
            Some(row.cell(place)).filter(|name| !name.is_empty()).map(|name| names.number(name))
        };
        let (set, element) = (number(&mut sets, columns.names[0]), number(&mut elements, columns.names[1]));
        if element.is_none() {
            row.refuse_total()?;
        }
        pairs.extend(set.zip(element));
        if let Some(cell) = columns.number.map(|place| row.cell(place)).filter(|cell| !cell.is_empty()) {
            costs
                .add(if options.hitting_set { element } else { set }, cell)
                .map_err(|cause| row.error(cause))?;
        }
    }
    let mut members = Lists::grouped(sets.count(), pairs.iter().copied());
    let sets = Names::from(sets);
    if let Some(first) = table.sample.first().filter(|_| table.header.is_none() && options.header.is_none())
        && let Names::Given(names) = &sets
        && are_placeholders([first.cell(0), first.cell(1)], &names[1..])
        && pairs.iter().skip(1).all(|&(set, element)| set != 0 && element != 0)
    {
        return Err(ambiguous_header(first, &ambiguity(first)));
    }
    let mut elements = Names::from(elements);
    if !options.hitting_set || costs.values.is_empty() {
        split_lists(&mut members, &mut elements, options.format.is_some())
            .map_err(|cause| Error::new(file, cause))?;
    }
    let instance = Instance::of_sets(members, sets, elements, options.hitting_set);
    let costs =
        (!costs.values.is_empty()).then(|| all_costs(file, costs.values, &instance.columns)).transpose()?;
    Ok(Instance { costs, notices: table.notices, ..instance })
}

/// Where each set has only one row, a cell such as `x,y`, `['x', 'y']` or `1 2` lists its elements.
fn split_lists(
    members: &mut Lists,
    elements: &mut Names,
    is_declared: bool,
) -> std::result::Result<(), Message> {
    let Names::Given(names) = &*elements else { return Ok(()) };
    if members.iter().any(|cells| cells.len() > 1) {
        return Ok(());
    }
    let lists: Vec<Vec<u8>> =
        names.iter().map(|name| unwrapped(name.replace('|', ";").as_bytes()).to_vec()).collect();
    let several = |separator| lists.iter().position(|list| split(list, separator).nth(1).is_some());
    let words = || lists.iter().flat_map(|list| split(list, Separator::Blank));
    let mut seen = foldhash::HashSet::default();
    let separator = match (several(Separator::Comma), several(Separator::Blank)) {
        (Some(_), _) => Separator::Comma,
        (None, Some(_)) if words().all(|word| is_number(word) || unquoted(word) != word) => Separator::Blank,
        (None, Some(place)) if !is_declared && !words().all(|word| seen.insert(word)) => {
            let cell = excerpt(&names[place]);
            return Err(message!(
                "{} could be one element or a list; put commas in a list, or give <format=csv>",
                cell
            ));
        }
        _ => return Ok(()),
    };
    let (mut parts, mut split_members) = (Interner::default(), Lists::default());
    for cells in members.iter() {
        let listed = cells.iter().flat_map(|&cell| split(&lists[cell as usize], separator));
        split_members.push(listed.map(|name| parts.number(unquoted(name))));
    }
    (*members, *elements) = (split_members, parts.into());
    Ok(())
}

/// A header has known words, or a word where the costs are, or no digit above names that all have digits.
fn judge_first_row(first: &Row<'_>, rest: &[Row<'_>]) -> Result<FirstRow> {
    let has_digit = |cell: &[u8]| cell.iter().any(u8::is_ascii_digit);
    if is_known_header(&first.cells().collect::<Vec<_>>()) {
        return Ok(FirstRow::Header);
    }
    // pandas counts the columns that have no name, after its index.
    let is_counted =
        first.cell(0).is_empty() && first.width() > 2 && count_start(first.cells().skip(1)) == Some(0);
    if is_word(first.cell(2)) || is_counted {
        return Ok(FirstRow::LikelyHeader);
    }
    if first.cells().any(has_digit) {
        return Ok(FirstRow::Record);
    }
    let (mut rows, mut all_have_digits) = (first.rows_below(), [!rest.is_empty(); 2]);
    while let Some(row) = rows.read()? {
        if (0..2).any(|place| row.cell(place) == first.cell(place)) {
            return Ok(FirstRow::Record);
        }
        all_have_digits = [0, 1].map(|place| all_have_digits[place] && has_digit(row.cell(place)));
    }
    Ok(if all_have_digits.contains(&true) {
        FirstRow::LikelyHeader
    } else {
        FirstRow::Ambiguous(ambiguity(first))
    })
}

fn ambiguity(first: &Row<'_>) -> String {
    let [set, element] = [0, 1].map(|place| excerpt(first.cell(place)));
    format!("{set} and {element} could be a header, or a set and its element")
}

/// Reads numbers with the decimal mark that the first unambiguous one uses.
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
    fn add(&mut self, column: Option<u32>, cell: &[u8]) -> std::result::Result<(), String> {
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

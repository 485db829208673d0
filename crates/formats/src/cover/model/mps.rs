//! MPS, fixed or free, where no name holds a blank.

use super::{Model, Relation, not_covering};
use crate::cover::Instance;
use crate::names::Interner;
use crate::scanner::Scanner;
use crate::{Result, excerpt};

type Fallible = std::result::Result<(), String>;

/// The most fields on a line: a name, and two rows with their values.
const MAX_FIELDS: usize = 5;

pub fn is_model(text: &[u8]) -> bool {
    let mut scanner = Scanner::new("", text);
    let mut first_words = std::iter::from_fn(|| {
        scanner.has_line(b"*").then(|| (scanner.word(), scanner.rest_of_line().trim_ascii()))
    });
    let is_before_rows =
        |word: &[u8]| is_any(word, &["NAME", "OBJSENSE", "MIN", "MAX", "MINIMIZE", "MAXIMIZE"]);
    first_words
        .find(|(word, _)| !is_before_rows(word))
        .is_some_and(|(word, rest)| is_any(word, &["ROWS"]) && rest.is_empty())
}

fn is_any(word: &[u8], keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| word.eq_ignore_ascii_case(keyword.as_bytes()))
}

pub fn read(file: &str, text: &[u8]) -> Result<Instance> {
    let (mut scanner, mut reader) = (Scanner::new(file, text), Reader::default());
    let mut section = Vec::new();
    // PuLP states the sense in a comment.
    reader.model.is_maximised = text.starts_with(b"*SENSE:Maximize");
    while scanner.has_line(b"*") {
        let (place, mut fields, mut count) = (scanner.place(), [&[][..]; MAX_FIELDS], 0);
        while scanner.has_word_on_line() {
            fields[count.min(MAX_FIELDS - 1)] = scanner.word();
            count += 1;
        }
        let mut fields = &fields[..count.min(MAX_FIELDS)];
        let starts_line = place == 0 || matches!(text[place - 1], b'\n' | b'\r');
        // Free MPS need not indent its data.
        let is_heading = count == 1 && (section != b"OBJSENSE" || is_any(fields[0], &["ROWS"]))
            || matches!(&section[..], b"" | b"NAME" | b"OBJSENSE")
                && is_any(fields[0], &["NAME", "OBJSENSE"]);
        if starts_line && is_heading {
            (section, fields) = (fields[0].to_ascii_uppercase(), &fields[1..]);
            reader.vector = None;
        }
        let read = match (&section[..], fields) {
            (b"ENDATA", _) => return reader.model.into_instance(file, text),
            (b"NAME", _) | (b"OBJSENSE" | b"ROWS" | b"COLUMNS" | b"RHS" | b"RANGES" | b"BOUNDS", []) => {
                Ok(())
            }
            _ if count > MAX_FIELDS => Err(wrong_fields()),
            (b"OBJSENSE", [sense]) => {
                reader.model.is_maximised = is_any(sense, &["MAX", "MAXIMIZE", "MAXIMISE"]);
                if reader.model.is_maximised || is_any(sense, &["MIN", "MINIMIZE", "MINIMISE"]) {
                    Ok(())
                } else {
                    Err(format!("expected MIN or MAX, and found {}", excerpt(*sense)))
                }
            }
            (b"ROWS", [kind, name]) => reader.row(kind, name, place),
            (b"COLUMNS", [_, b"'MARKER'", marker]) => {
                reader.is_integer = *marker == b"'INTORG'";
                Ok(())
            }
            (b"COLUMNS", [name, pairs @ ..]) => reader.column(name, pairs, place),
            // The name of the vector may be left out.
            (b"RHS" | b"RANGES", _) => reader.sides(fields.split_at(fields.len() % 2), section == b"RANGES"),
            (b"BOUNDS", [kind, rest @ ..]) => reader.bound(kind, rest),
            (b"" | b"OBJSENSE" | b"ROWS", _) => Err(wrong_fields()),
            (other, _) => Err(not_covering(format!("it has the section {}", excerpt(other)))),
        };
        read.map_err(|cause| scanner.error(cause))?;
    }
    Err(scanner.error("there is no ENDATA; is the file cut short?"))
}

fn wrong_fields() -> String {
    "the line does not have the fields of its section; names may not hold blanks".into()
}

fn number(word: &[u8]) -> std::result::Result<f64, String> {
    let number = fast_float2::parse(word).ok().filter(|number: &f64| !number.is_nan());
    number.ok_or_else(|| format!("expected a number, and found {}", excerpt(word)))
}

#[derive(Clone, Copy)]
enum Role {
    Objective,
    /// A further row of the kind N, which limits nothing.
    Free,
    Constraint(u32),
}

#[derive(Default)]
struct Reader {
    model: Model,
    names: Interner,
    roles: Vec<Role>,
    has_objective: bool,
    /// Whether this is between the markers of integer columns.
    is_integer: bool,
    /// The name of this section's vector of sides, ranges or bounds.
    vector: Option<Vec<u8>>,
}

impl Reader {
    fn row(&mut self, kind: &[u8], name: &[u8], place: usize) -> Fallible {
        if (self.names.number(name) as usize) < self.roles.len() {
            return Err(format!("two rows are called {}", excerpt(name)));
        }
        let mut constraint = |relation| self.model.add_row(name, relation, place).map(Role::Constraint);
        self.roles.push(match &kind.to_ascii_uppercase()[..] {
            b"N" if std::mem::replace(&mut self.has_objective, true) => Role::Free,
            b"N" => Role::Objective,
            b"G" => constraint(Relation::AtLeast)?,
            b"L" => constraint(Relation::AtMost)?,
            b"E" => constraint(Relation::Equal)?,
            _ => return Err(format!("expected N, G, L or E, and found {}", excerpt(kind))),
        });
        Ok(())
    }

    /// The row and the value that a pair of fields gives.
    fn pair(&mut self, pair: &[&[u8]]) -> std::result::Result<(Role, f64), String> {
        let [row, value] = pair else { return Err(wrong_fields()) };
        let role = self.roles.get(self.names.number(row) as usize);
        Ok((*role.ok_or_else(|| format!("the section ROWS has no {}", excerpt(row)))?, number(value)?))
    }

    fn column(&mut self, name: &[u8], pairs: &[&[u8]], place: usize) -> Fallible {
        let column = self.model.column(name, place);
        self.model.columns[column as usize].is_integer |= self.is_integer;
        for pair in pairs.chunks(2) {
            match self.pair(pair)? {
                (Role::Objective, cost) => self.model.columns[column as usize].cost += cost,
                (Role::Constraint(row), value) => self.model.entries.push((row, column, value)),
                (Role::Free, _) => {}
            }
        }
        Ok(())
    }

    /// Some solvers take only the first of several vectors and others merge them, so a second is refused.
    fn require_one_vector(&mut self, name: &[&[u8]]) -> Fallible {
        let &[name] = name else { return Ok(()) };
        match self.vector.get_or_insert_with(|| name.into()) {
            first if first == name => Ok(()),
            first => Err(format!(
                "{} is a second vector after {}; keep only one",
                excerpt(name),
                excerpt(&first[..])
            )),
        }
    }

    fn sides(&mut self, (name, pairs): (&[&[u8]], &[&[u8]]), are_ranges: bool) -> Fallible {
        self.require_one_vector(name)?;
        for pair in pairs.chunks(2) {
            match self.pair(pair)? {
                (Role::Objective, 0.0) | (Role::Free, _) => {}
                (Role::Objective, _) => return Err(not_covering("its objective has a constant")),
                (Role::Constraint(row), _) if are_ranges => self.model.rows[row as usize].is_ranged = true,
                (Role::Constraint(row), side) => self.model.rows[row as usize].side = side,
            }
        }
        Ok(())
    }

    fn bound(&mut self, kind: &[u8], fields: &[&[u8]]) -> Fallible {
        let kind = kind.to_ascii_uppercase();
        let needs_value = !is_any(&kind, &["BV", "FR", "MI", "PL"]);
        let (name, value) = match (fields, needs_value) {
            ([name, value] | [_, name, value], true) => (name, number(value)?),
            ([name] | [_, name] | [_, name, _], false) => (name, 0.0),
            _ => return Err(wrong_fields()),
        };
        self.require_one_vector(&fields[..usize::from(fields.len() > 1 + usize::from(needs_value))])?;
        let place = self.model.column_names.number(name) as usize;
        let column = self.model.columns.get_mut(place);
        let column = column.ok_or_else(|| format!("the section COLUMNS has no {}", excerpt(name)))?;
        match &kind[..] {
            b"UP" | b"UI" => column.upper = value,
            b"LO" | b"LI" => column.lower = value,
            b"FX" => (column.lower, column.upper) = (value, value),
            b"BV" => (column.lower, column.upper) = (0.0, 1.0),
            b"FR" | b"MI" => column.lower = f64::NEG_INFINITY,
            b"PL" => column.upper = f64::INFINITY,
            _ => {
                return Err(not_covering(format!(
                    "{} has a bound of the kind {}",
                    excerpt(name),
                    excerpt(&kind)
                )));
            }
        }
        column.is_integer |= is_any(&kind, &["BV", "UI", "LI"]);
        Ok(())
    }
}

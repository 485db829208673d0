//! The name of a field, which may be a path such as `meta.body` or `messages[].content`.

use crate::{Message, excerpt, message};

/// What a field is wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Text,
    Id,
    Rank,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Key(String),
    /// Every item of a list, or the one at this place from 0.
    Items(Option<usize>),
}

#[derive(Clone, Debug)]
pub(super) struct Field {
    pub name: String,
    pub role: Role,
    /// Only the default id may be missing.
    pub is_required: bool,
    /// What joins its text to that of the fields before it.
    pub joint: &'static str,
    /// The key that the path starts with, and its other steps. A field that has the whole name as its key goes first.
    path: Option<(String, Vec<Step>)>,
}

/// How well a key matches a field. A better match replaces a worse one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum KeyMatch {
    #[default]
    None,
    PathIgnoringCase,
    Path,
    IgnoringCase,
    Exact,
}

impl Field {
    pub fn new(name: &str, role: Role, is_required: bool) -> Self {
        Self { name: name.into(), role, is_required, joint: "", path: path(name) }
    }

    pub fn after(self, joint: &'static str) -> Self {
        Self { joint, ..self }
    }

    /// How well an outermost `key` matches, and the steps from its value on.
    #[inline]
    pub fn matches(&self, key: &[u8]) -> (KeyMatch, &[Step]) {
        match &self.path {
            _ if key == self.name.as_bytes() => (KeyMatch::Exact, &[]),
            _ if key.eq_ignore_ascii_case(self.name.as_bytes()) => (KeyMatch::IgnoringCase, &[]),
            Some((first, steps)) if key == first.as_bytes() => (KeyMatch::Path, steps),
            Some((first, steps)) if key.eq_ignore_ascii_case(first.as_bytes()) => {
                (KeyMatch::PathIgnoringCase, steps)
            }
            _ => (KeyMatch::None, &[]),
        }
    }

    /// Its place among the `names` of columns, and the steps from there on.
    pub fn locate(&self, names: &[String]) -> Result<Option<Column>, Message> {
        let matches = names.iter().map(|name| self.matches(name.as_bytes())).enumerate().rev();
        match matches.max_by_key(|(_, found)| found.0).filter(|(_, found)| found.0 != KeyMatch::None) {
            Some((place, (_, steps))) => Ok(Some(Column { field: self.clone(), place, steps: steps.into() })),
            None if self.is_required => Err(self.missing(names)),
            None => Ok(None),
        }
    }

    pub fn missing(&self, names: &[String]) -> Message {
        const MAX_SHOWN: usize = 12;
        let shown: Vec<_> = names.iter().take(MAX_SHOWN).map(excerpt).collect();
        let option = match self.role {
            Role::Text => message!("<text_field>"),
            Role::Id => message!("<id_field>"),
            Role::Rank => message!("<keep_by>"),
        };
        message!(
            "there is no field {} among [{}]; name one with {}",
            excerpt(&self.name),
            shown.join(", "),
            option
        )
    }

    /// The cause for a text that is a list or an object, as `value` shows.
    pub fn nested(&self, value: &str) -> Message {
        let name = excerpt(&self.name);
        message!(
            "the field {} holds {}; give <text_field> a path such as meta.body or messages[].content",
            name,
            value
        )
    }
}

/// Where a table has a field.
#[derive(Clone, Debug)]
pub(super) struct Column {
    pub field: Field,
    pub place: usize,
    pub steps: Vec<Step>,
}

/// `None` for a plain name, and for one that is no path.
fn path(name: &str) -> Option<(String, Vec<Step>)> {
    let mut steps = Vec::new();
    for part in name.strip_prefix('.').unwrap_or(name).split('.') {
        let mut pieces = part.split('[');
        steps.push(Step::Key(pieces.next()?.into()));
        for piece in pieces {
            steps.push(Step::Items(match piece.strip_suffix(']')? {
                "" | "*" => None,
                place => Some(place.parse().ok()?),
            }));
        }
    }
    let Step::Key(first) = steps.remove(0) else { return None };
    (first != name).then_some((first, steps))
}

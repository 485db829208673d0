//! What users call the items of an index.

use std::fmt;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use formats::excerpt;
use lsh::store::{self, Builder, Ragged, Section, Store, ensure};
use serde::Serialize;

use crate::{Error, Result};

/// Stands before the bytes of an integer among names. UTF-8 never has it.
const INTEGER_MARK: u8 = 0xff;

/// The id of one item. A name that spells an integer in the usual way is the same id as that integer.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(untagged)]
pub enum Id {
    /// The integer that it came with, or its row number among all the rows that the index was ever given, from 0.
    Number(i64),
    /// The name that it came with.
    Name(String),
}

impl Id {
    /// The integer that it is or spells.
    #[inline]
    fn integer(&self) -> Option<i64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Name(name) => name.parse().ok().filter(|number: &i64| number.to_string() == *name),
        }
    }

    /// The form that equal ids share.
    fn normal(self) -> Self {
        self.integer().map_or(self, Self::Number)
    }

    pub(super) fn excerpt(&self) -> String {
        excerpt(self.to_string())
    }
}

impl From<&str> for Id {
    fn from(name: &str) -> Self {
        Self::Name(name.into())
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}

/// The ids of all items, also of removed ones that still have a place.
#[derive(Debug, Default)]
pub struct Ids {
    /// If rows are numbered as they come, the next one's number. It never falls, so that none is given twice.
    next: Option<u64>,
    first: First,
    /// Those that were appended, which leaves the first ones in their store.
    later: Vec<Id>,
    has_names: bool,
    /// The last item with each normal id, but for [`First::Places`]. It is made when it is first needed.
    items: OnceLock<store::Result<HashMap<Id, u32>>>,
}

#[derive(Debug)]
enum First {
    /// So many items have their own number as id.
    Places(usize),
    Numbers(Section<i64>),
    Names(Ragged<u8>),
}

impl Default for First {
    fn default() -> Self {
        Self::Places(0)
    }
}

impl First {
    #[inline]
    fn count(&self) -> usize {
        match self {
            Self::Places(count) => *count,
            Self::Numbers(numbers) => numbers.len(),
            Self::Names(names) => names.len(),
        }
    }
}

impl Ids {
    pub(super) fn open(store: &Store) -> store::Result<Self> {
        let next: Option<u64> = store.has("ids.next").then(|| store.record("ids.next")).transpose()?;
        let first = match next {
            _ if store.has("ids.kept") => First::Numbers(store.section("ids.kept")?),
            Some(next) => First::Places(next as usize),
            None => First::Names(Ragged::open(store, "ids.names")?),
        };
        ensure(u32::try_from(first.count()).is_ok(), "ids")?;
        Ok(Self { next, has_names: matches!(first, First::Names(_)), first, ..Self::default() })
    }

    /// Adds the ids to a store.
    pub fn store(&self, builder: &mut Builder<'_>) -> store::Result<()> {
        self.next.inspect(|next| builder.record("ids.next", next));
        match self.first {
            First::Places(count) if self.later.is_empty() && self.next == Some(count as u64) => Ok(()),
            _ => store_list(self.iter(), self.has_names, builder),
        }
    }

    /// The number of items.
    #[inline]
    pub fn count(&self) -> usize {
        self.first.count() + self.later.len()
    }

    /// Whether any id is a name.
    pub fn has_names(&self) -> bool {
        self.has_names
    }

    /// The id of an item.
    #[inline]
    pub fn get(&self, item: u32) -> store::Result<Id> {
        let item = item as usize;
        if let Some(place) = item.checked_sub(self.first.count()) {
            return self.later.get(place).cloned().ok_or_else(|| store::Error::damaged("an item has no id"));
        }
        Ok(match &self.first {
            First::Places(_) => Id::Number(item as i64),
            First::Numbers(numbers) => Id::Number(numbers.at(item)?),
            First::Names(names) => match names.get(item)? {
                &[INTEGER_MARK, a, b, c, d, e, f, g, h] => {
                    Id::Number(i64::from_le_bytes([a, b, c, d, e, f, g, h]))
                }
                name => Id::Name(String::from_utf8_lossy(name).into_owned()),
            },
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = store::Result<Id>> {
        (0..self.count() as u32).map(|item| self.get(item))
    }

    /// A function from an id to the last item that got it.
    pub fn finder(&self) -> store::Result<impl Fn(&Id) -> Option<u32>> {
        let places = if let First::Places(count) = self.first { count as u32 } else { 0 };
        let items = self.items.get_or_init(|| {
            let mut items = HashMap::default();
            items.reserve(self.count() - places as usize);
            (places..self.count() as u32)
                .try_for_each(|item| self.get(item).map(|id| _ = items.insert(id.normal(), item)))?;
            Ok(items)
        });
        let items = items.as_ref().map_err(Clone::clone)?;
        Ok(move |id: &Id| match id.integer() {
            Some(number) => items
                .get(&Id::Number(number))
                .copied()
                .or(number.try_into().ok().filter(|&item| item < places)),
            None => items.get(id).copied(),
        })
    }

    /// The ids that a file's `names` stand for: integers, if those of the index all are.
    pub fn of_names(&self, names: Vec<&str>) -> Vec<Id> {
        let are_integers = !self.has_names && !self.is_new();
        names.into_iter().map(Id::from).map(|id| if are_integers { id.normal() } else { id }).collect()
    }

    fn is_new(&self) -> bool {
        self.count() == 0 && self.next.is_none_or(|next| next == 0)
    }

    /// Fails unless so many items can follow, with these ids or with the next numbers.
    pub fn check(&self, count: usize, given: Option<&[Id]>) -> Result<()> {
        let Some(given) = given else {
            return match self.next {
                None if !self.is_new() => {
                    Err(Error::invalid("the rows have no names, and those in the index do"))
                }
                Some(next) if next.saturating_add(count as u64) > 1 << 63 => {
                    Err(Error::invalid("no numbers are left for the rows"))
                }
                _ => Ok(()),
            };
        };
        if given.len() != count {
            return Err(Error::invalid(format!("there are {} ids for {count} items", given.len())));
        }
        if self.next.is_some() && !self.is_new() && has_names(given) {
            return Err(Error::invalid("the rows have names, and those in the index have numbers"));
        }
        let mut seen = HashSet::default();
        seen.reserve(count);
        match given.iter().find(|&id| !seen.insert(id.integer().ok_or(id))) {
            Some(id) => Err(Error::invalid(format!("the id {} is repeated", id.excerpt()))),
            None => Ok(()),
        }
    }

    /// Appends ids that passed the [`check`](Self::check).
    pub fn extend(&mut self, count: usize, given: Option<Vec<Id>>) {
        if self.is_new() {
            *self = Self { next: given.is_none().then_some(0), ..Self::default() };
        }
        let next = self.next.unwrap_or(0);
        match given {
            Some(given) => given.into_iter().for_each(|id| self.push(id)),
            None => {
                (0..count as u64).for_each(|place| self.push(Id::Number(next.wrapping_add(place) as i64)))
            }
        }
    }

    fn push(&mut self, id: Id) {
        let item = self.count() as u32;
        if let (Some(next), &Id::Number(number @ 0..)) = (&mut self.next, &id) {
            *next = (*next).max(number as u64 + 1);
        }
        match &mut self.first {
            First::Places(count) if self.later.is_empty() && id == Id::Number(item.into()) => *count += 1,
            _ => {
                if let Some(Ok(items)) = self.items.get_mut() {
                    items.insert(id.clone().normal(), item);
                }
                self.has_names |= matches!(id, Id::Name(_));
                self.later.push(id);
            }
        }
    }

    /// Keeps the ids whose entry in `keep` is true, of a list of all of them.
    pub fn retain(&mut self, mut all: Vec<Id>, keep: &[bool]) {
        let mut keep = keep.iter();
        all.retain(|_| keep.next() == Some(&true));
        *self = Self { next: self.next, has_names: self.has_names, later: all, ..Self::default() };
    }
}

pub fn has_names(ids: &[Id]) -> bool {
    ids.iter().any(|id| matches!(id, Id::Name(_)))
}

/// Adds ids to a store, as [`Ids::open`] reads them.
pub fn store_list(
    ids: impl Iterator<Item = store::Result<Id>>,
    has_names: bool,
    builder: &mut Builder<'_>,
) -> store::Result<()> {
    let (mut bytes, mut ends) = (Vec::new(), Vec::new());
    for id in ids {
        match id? {
            Id::Name(name) => bytes.extend(name.as_bytes()),
            Id::Number(number) => {
                bytes.extend(has_names.then_some(INTEGER_MARK).into_iter().chain(number.to_le_bytes()))
            }
        }
        ends.push(bytes.len() as u64);
    }
    if has_names {
        builder.section("ids.names.ends", ends);
    }
    builder.section(if has_names { "ids.names.values" } else { "ids.kept" }, bytes);
    Ok(())
}

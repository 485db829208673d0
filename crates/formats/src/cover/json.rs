//! Named sets in JSON.
//!
//! The sets are an object from names to sets, or a list. A set is a list of elements, or an object with `elements`
//! and perhaps `name` and `cost`. They may stand under `sets`, beside `costs` by name and a list of all `elements`.

use std::borrow::Cow;
use std::fmt;

use lp_core::Lists;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Instance, all_costs, checked_cost};
use crate::names::Interner;
use crate::{Error, Message, Result, excerpt, message};

const ELEMENTS: [&str; 5] = ["elements", "universe", "covers", "items", "members"];

/// An object's members in order. A map would drop those whose key is repeated.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> std::result::Result<Self, M::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

#[derive(Default)]
struct Reader<'a> {
    file: &'a str,
    text: &'a [u8],
    is_hitting_set: bool,
    sets: Interner,
    elements: Interner,
    members: Lists,
    /// The costs that were given, each with its column's name.
    costs: Vec<(String, &'a RawValue)>,
    notices: Vec<Message>,
}

pub(super) fn read(file: &str, text: &[u8], is_hitting_set: bool) -> Result<Instance> {
    let whole: &RawValue = serde_json::from_slice(text).map_err(|error| Error::not_json(file, &error))?;
    let mut reader = Reader { file, text, is_hitting_set, ..Reader::default() };
    let members = if whole.get().starts_with('{') { reader.members(whole)? } else { Vec::new() };
    // A set that is itself called "sets" lists plain elements.
    let holds_sets = |value: &RawValue| {
        value.get().starts_with('{') || value.get()[1..].trim_start().starts_with(['[', '{', ']'])
    };
    if members.iter().any(|(key, value)| key.eq_ignore_ascii_case("sets") && holds_sets(value)) {
        members.into_iter().try_for_each(|(key, value)| reader.read_section(&key.to_lowercase(), value))?;
    } else {
        reader.read_sets(whole)?;
    }
    reader.finish()
}

impl<'a> Reader<'a> {
    fn error(&self, value: &RawValue, cause: impl fmt::Display) -> Error {
        Error::new(self.file, cause)
            .at_offset(self.text, value.get().as_ptr().addr() - self.text.as_ptr().addr())
    }

    fn parse<T: Deserialize<'a>>(&self, value: &'a RawValue, what: &str) -> Result<T> {
        serde_json::from_str(value.get())
            .map_err(|_| self.error(value, format!("expected {what}, and found {}", excerpt(value.get()))))
    }

    /// An object's members, or a list's items under their numbers from 1.
    fn members(&self, value: &'a RawValue) -> Result<Vec<(String, &'a RawValue)>> {
        if value.get().starts_with('{') {
            return Ok(self.parse::<Members<'a>>(value, "an object")?.0);
        }
        let items: Vec<&RawValue> = self.parse(value, "an object or a list")?;
        Ok((1..).map(|number: usize| number.to_string()).zip(items).collect())
    }

    /// A string, or a number as it is written.
    fn name(&self, value: &'a RawValue) -> Result<Cow<'a, str>> {
        match value.get().as_bytes() {
            [b'0'..=b'9' | b'-', ..] => Ok(value.get().into()),
            [b'"', inner @ .., b'"'] if !inner.contains(&b'\\') => Ok(value.get()[1..=inner.len()].into()),
            _ => self.parse::<String>(value, "a name or a number").map(Cow::Owned),
        }
    }

    fn read_section(&mut self, key: &str, value: &'a RawValue) -> Result<()> {
        match key {
            "sets" => self.read_sets(value)?,
            "costs" | "weights" => self.costs.extend(self.members(value)?),
            _ if ELEMENTS.contains(&key) => drop(self.read_elements(value)?),
            _ => self.pass_over(key),
        }
        Ok(())
    }

    fn pass_over(&mut self, key: &str) {
        let notice = message!("the field {} is not read", excerpt(key));
        if self.notices.len() < 5 && !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }

    fn read_elements(&mut self, list: &'a RawValue) -> Result<Vec<u32>> {
        let items: Vec<&RawValue> = self.parse(list, "a list of elements")?;
        items
            .into_iter()
            .map(|item| self.name(item).map(|name| self.elements.number(name.as_bytes())))
            .collect()
    }

    fn read_sets(&mut self, sets: &'a RawValue) -> Result<()> {
        for (mut name, set) in self.members(sets)? {
            let (mut list, mut cost) = (set, None);
            for (key, value) in if set.get().starts_with('{') { self.members(set)? } else { Vec::new() } {
                match key.to_lowercase().as_str() {
                    "name" | "id" => name = self.name(value)?.into_owned(),
                    "cost" | "weight" if self.is_hitting_set => {
                        return Err(self.error(
                            value,
                            "in hitting set the elements have the costs; list them under \"costs\"",
                        ));
                    }
                    "cost" | "weight" => cost = Some(value),
                    key if ELEMENTS.contains(&key) => list = value,
                    key => self.pass_over(key),
                }
            }
            if (self.sets.number(name.as_bytes()) as usize) < self.members.len() {
                return Err(self.error(set, format!("two sets are called {}", excerpt(name))));
            }
            let elements = self.read_elements(list)?;
            self.members.push(elements);
            self.costs.extend(cost.map(|cost| (name, cost)));
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Instance> {
        let [sets, elements] = [&mut self.sets, &mut self.elements].map(|names| std::mem::take(names).into());
        let mut instance =
            Instance::of_sets(std::mem::take(&mut self.members), sets, elements, self.is_hitting_set);
        if !self.costs.is_empty() {
            let (find, mut costs) = (instance.columns.finder(), vec![None; instance.columns.count()]);
            for &(ref name, value) in &self.costs {
                let fault = |cause| self.error(value, format!("{} {cause}", excerpt(name)));
                let column = find(name).ok_or_else(|| fault("has a cost, and is not in the instance"))?;
                let cost = checked_cost(self.parse(value, "a finite cost")?)
                    .map_err(|cause| self.error(value, cause))?;
                costs[column].replace(cost).map_or(Ok(()), |_| Err(fault("has two costs")))?;
            }
            instance.costs = Some(all_costs(self.file, costs, &instance.columns)?);
        }
        Ok(Instance { notices: self.notices, ..instance })
    }
}

//! Help for declaring an option once. A struct of options derives `clap::Args` for the command line, whose help is
//! its doc comments, and `Deserialize` for Python and for saved reports.
//!
//! The names of an enum's variants are those that serde gives them, so the solvers' enums need no clap.

use std::ffi::OsStr;
use std::fmt::Display;
use std::marker::PhantomData;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, Command};
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, IntoDeserializer};

/// Less memory would not hold one block of a file.
const MIN_MEMORY: usize = 1 << 16;

/// The refusal of a name, with the names that would have done. Only here does serde show an enum's variants.
#[derive(Debug, thiserror::Error)]
#[error("expected one of {0:?}")]
struct Expected(&'static [&'static str]);

impl de::Error for Expected {
    fn custom<T: Display>(_: T) -> Self {
        Self(&[])
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        Self(expected)
    }
}

fn variant<T: DeserializeOwned>(name: &str) -> Result<T, Expected> {
    T::deserialize(name.into_deserializer())
}

fn names<T: DeserializeOwned>() -> &'static [&'static str] {
    variant::<T>("").err().map_or(&[], |expected| expected.0)
}

/// The name of an enum's default variant, for clap's `default_value`.
pub fn default<T: DeserializeOwned + Default + PartialEq>() -> &'static str {
    let is_default = |name: &&&str| variant(name).ok() == Some(T::default());
    names::<T>().iter().find(is_default).expect("the default is a variant without fields")
}

/// The parser of an enum's variants, in any letter case, for clap's `value_parser`.
pub fn choice<T: DeserializeOwned + Clone + Send + Sync + 'static>() -> impl TypedValueParser<Value = T> {
    Choice(PhantomData)
}

#[derive(Clone)]
struct Choice<T>(PhantomData<T>);

impl<T: DeserializeOwned + Clone + Send + Sync + 'static> TypedValueParser for Choice<T> {
    type Value = T;

    fn parse_ref(&self, command: &Command, arg: Option<&Arg>, value: &OsStr) -> Result<T, clap::Error> {
        let parser = PossibleValuesParser::new(names::<T>()).try_map(|name| variant(&name));
        parser.parse_ref(command, arg, &value.to_ascii_lowercase())
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(names::<T>().iter().map(PossibleValue::new)))
    }
}

/// Makes the field `header: Option<bool>` of a command two switches, the second of which has this help.
pub(crate) trait HeaderSwitches {
    fn no_header(self, help: &'static str) -> Self;
}

impl HeaderSwitches for Command {
    fn no_header(self, help: &'static str) -> Self {
        // Both go last under their heading, and so stand together.
        const ORDER: usize = 100;
        let off = Arg::new("no_header").long("no-header").action(ArgAction::SetTrue).conflicts_with("header");
        self.arg(off.help(help).display_order(ORDER)).mut_arg("header", |on| {
            let on = on.num_args(0).default_missing_value("true").hide_possible_values(true);
            on.default_value_if("no_header", "true", "false").display_order(ORDER)
        })
    }
}

/// Parses a whole number of at least 1.
pub fn positive(text: &str) -> Result<usize, &'static str> {
    text.trim().parse().ok().filter(|&number| number > 0).ok_or("expected a whole number of at least 1")
}

/// Parses an amount of memory, with a unit in powers of 1024.
///
/// ```
/// use formats::options::size;
///
/// assert_eq!(["2G", "1.5 gb", "500MiB", "65536"].map(size), [2 << 30, 3 << 29, 500 << 20, 65536].map(Ok));
/// assert!(["500", "-1G", "G", "", "é", "NaNM"].into_iter().all(|text| size(text).is_err()));
/// ```
pub fn size(text: &str) -> Result<usize, &'static str> {
    let text = text.to_ascii_uppercase();
    let text = text.trim_end_matches('B').trim_end_matches('I');
    let power = text.chars().last().and_then(|unit| "KMGT".find(unit)).map_or(0, |place| place + 1);
    let number: Option<f64> = text[..text.len() - power.min(1)].trim().parse().ok();
    let bytes = number.map(|number| (number * 1024_f64.powi(power as i32)) as usize);
    bytes
        .filter(|&bytes| bytes >= MIN_MEMORY)
        .ok_or("expected a size of at least 64K with its unit, such as 500M or 2G")
}

/// Deserialises an amount of memory in bytes, with the limit of [`size`].
pub fn bytes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<usize>, D::Error> {
    match Option::deserialize(deserializer)? {
        Some(..MIN_MEMORY) => {
            Err(de::Error::custom(format!("memory is a number of bytes, and must be at least {MIN_MEMORY}")))
        }
        bytes => Ok(bytes),
    }
}

/// Deserialises an option that may be repeated, from a list or from its one value.
pub fn one_or_more<'de, D: Deserializer<'de>, T: From<String>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    #[derive(serde::Deserialize)]
    #[serde(untagged, expecting = "expected a string or a list of strings")]
    enum Given {
        One(String),
        More(Vec<String>),
    }
    Ok(match Given::deserialize(deserializer)? {
        Given::One(value) => vec![value.into()],
        Given::More(values) => values.into_iter().map(T::from).collect(),
    })
}

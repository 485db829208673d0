//! The description of a function, as serde reads it from JSON. The manual's page on cuts specifies it.
//!
//! Each function is an object with one key, its name, so that the file is read in one pass and a fault has its line.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use foldhash::HashMap;
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};

/// A function as it is written, from which [`Function::new`](super::Function::new) makes one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with items and a function")]
pub struct Description<'a> {
    #[serde(borrow)]
    pub(super) items: Items<'a>,
    #[serde(borrow)]
    pub(super) function: Term<'a>,
    #[serde(borrow)]
    pub(super) point: Option<PerItem<'a, f64>>,
    /// A note for the reader of the file.
    #[serde(default, rename = "about")]
    _about: de::IgnoredAny,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "items must be a list of names, or a count")]
pub(super) enum Items<'a> {
    Count(usize),
    Names(#[serde(borrow)] Vec<Name<'a>>),
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, bound(deserialize = "'de: 'a"))]
pub(super) enum Term<'a> {
    Modular {
        weights: PerItem<'a, f64>,
        #[serde(default)]
        constant: f64,
    },
    Cut {
        edges: Edges<'a>,
    },
    DirectedCut {
        arcs: Edges<'a>,
    },
    Coverage {
        sets: PerItem<'a, Vec<Name<'a>>>,
        weights: Option<PerItem<'a, f64>>,
    },
    BudgetAdditive {
        values: PerItem<'a, f64>,
        cap: f64,
    },
    Features {
        rows: Rows<'a>,
    },
    FacilityLocation {
        similarities: Rows<'a>,
    },
    SaturatedCoverage {
        similarities: Rows<'a>,
        saturation: f64,
    },
    GraphCut {
        similarities: Rows<'a>,
        redundancy: f64,
    },
    LogDet {
        similarities: Rows<'a>,
    },
    Table(Vec<(Vec<Name<'a>>, f64)>),
    Sum(Vec<Term<'a>>),
    Scale {
        by: f64,
        of: Box<Term<'a>>,
    },
    Union {
        with: Vec<Name<'a>>,
        of: Box<Term<'a>>,
    },
    Intersection {
        with: Vec<Name<'a>>,
        of: Box<Term<'a>>,
    },
    Complement(Box<Term<'a>>),
}

pub(super) type Rows<'a> = PerItem<'a, Vec<f64>>;

/// Edges are most of a large file, so each is kept in 16 bytes as it is read: a small number as itself, and any
/// other name as [`FIRST_NAMED`] plus its place in `names`.
#[derive(Default)]
pub(super) struct Edges<'a> {
    pub coded: Vec<(u32, u32, f64)>,
    pub names: Vec<Name<'a>>,
}

pub(super) const FIRST_NAMED: u32 = 1 << 24;

impl<'de: 'a, 'a> Deserialize<'de> for Edges<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Expected;
        impl<'de> Visitor<'de> for Expected {
            type Value = Edges<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a list of edges")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Edges<'de>, A::Error> {
                let (Edges { mut coded, mut names }, mut codes) = (Edges::default(), HashMap::default());
                let mut code = |name| match name {
                    Name::Number(small) if small < FIRST_NAMED.into() => small as u32,
                    name => *codes.entry(name).or_insert_with_key(|name| {
                        names.push(name.clone());
                        FIRST_NAMED + names.len() as u32 - 1
                    }),
                };
                coded.reserve(list.size_hint().unwrap_or(0));
                while let Some(Edge(u, v, weight)) = list.next_element()? {
                    coded.push((code(u), code(v), weight));
                }
                Ok(Edges { coded, names })
            }
        }
        deserializer.deserialize_seq(Expected)
    }
}

/// Two items and a weight, which is 1 if it is left out.
#[derive(Deserialize)]
#[serde(expecting = "an edge: two items and perhaps a weight", bound(deserialize = "'de: 'a"))]
struct Edge<'a>(Name<'a>, Name<'a>, #[serde(default = "one")] f64);

fn one() -> f64 {
    1.0
}

/// A string, or a whole number that stands for its digits.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Name<'a> {
    Text(Cow<'a, str>),
    Number(u64),
}

impl Name<'_> {
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => Cow::Borrowed(text),
            Self::Number(number) => number.to_string().into(),
        }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Name<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Expected;
        impl<'de> Visitor<'de> for Expected {
            type Value = Name<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a name: a string or a whole number")
            }

            fn visit_u64<E>(self, number: u64) -> Result<Name<'de>, E> {
                Ok(Name::Number(number))
            }

            fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Name<'de>, E> {
                Ok(Name::Text(text.into()))
            }

            fn visit_str<E>(self, text: &str) -> Result<Name<'de>, E> {
                Ok(Name::Text(text.to_owned().into()))
            }
        }
        deserializer.deserialize_any(Expected)
    }
}

/// A list with an entry for each item in turn, or an object with entries for some of them by name.
pub(super) enum PerItem<'a, T> {
    List(Vec<T>),
    Named(Vec<(Name<'a>, T)>),
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Deserialize<'de> for PerItem<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Expected<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Expected<T> {
            type Value = PerItem<'de, T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a list with an entry for each item, or an object with entries by name")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| list.next_element().transpose())
                    .collect::<Result<_, _>>()
                    .map(PerItem::List)
            }

            fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| object.next_entry().transpose())
                    .collect::<Result<_, _>>()
                    .map(PerItem::Named)
            }
        }
        deserializer.deserialize_any(Expected(PhantomData))
    }
}

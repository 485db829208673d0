//! The names of rows and columns, and the numbers that stand for them.

use std::borrow::Cow;

use foldhash::HashMap;

use crate::scanner::Scanner;
use crate::spelling::{composed, look_alikes};

/// Decimal names of up to this many digits are looked up in an array, several times faster than by hashing.
const DIRECT_DIGITS: usize = 7;
const UNSEEN: u32 = u32::MAX;

/// What the rows or the columns are called.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Names {
    /// There are this many, and each is called by its number from 1.
    Numbered(usize),
    /// All different, and all whole numbers, which take a tenth of the memory of strings.
    Decimal(Vec<u32>),
    /// All different.
    Given(Vec<String>),
}

impl Names {
    /// How many there are.
    pub fn count(&self) -> usize {
        match self {
            Self::Numbered(count) => *count,
            Self::Decimal(values) => values.len(),
            Self::Given(names) => names.len(),
        }
    }

    /// The name of the one at `place`, from 0.
    pub fn get(&self, place: usize) -> Cow<'_, str> {
        match self {
            Self::Numbered(_) => (place + 1).to_string().into(),
            Self::Decimal(values) => values[place].to_string().into(),
            Self::Given(names) => names[place].as_str().into(),
        }
    }

    /// A function from a name to its place. Making it takes a pass over the names.
    pub fn finder(&self) -> impl Fn(&str) -> Option<usize> {
        let (mut by_value, mut by_name) = (HashMap::default(), HashMap::default());
        match self {
            Self::Numbered(_) => {}
            Self::Decimal(values) => by_value.extend(values.iter().copied().zip(0..)),
            Self::Given(names) => {
                by_name.extend(names.iter().map(|name| composed(name)).zip(0..));
                // A caller's own list may hold both forms of a name, and each must then find itself.
                if by_name.len() < names.len() || by_name.keys().any(|name| matches!(name, Cow::Owned(_))) {
                    by_name.extend(names.iter().map(Cow::from).zip(0..));
                }
            }
        }
        move |name| match self {
            Self::Numbered(count) => name.parse::<usize>().ok()?.checked_sub(1).filter(|place| place < count),
            Self::Decimal(_) => by_value.get(&decimal(name.as_bytes())?).copied(),
            Self::Given(_) => by_name.get(name).or_else(|| by_name.get(&*composed(name))).copied(),
        }
    }

    /// A notice if two of them may be one name, typed in two ways.
    pub(crate) fn look_alikes(&self) -> Option<String> {
        let Self::Given(names) = self else { return None };
        look_alikes(names)
    }
}

/// The value of a short name that is a number as it is usually written. `007` and `7` are different names.
fn decimal(name: &[u8]) -> Option<u32> {
    let is_usual = matches!(name, [b'0'] | [b'1'..=b'9', ..]) && name.len() <= DIRECT_DIGITS;
    let digit = |value: u32, byte: &u8| byte.is_ascii_digit().then(|| 10 * value + u32::from(byte - b'0'));
    is_usual.then(|| name.iter().try_fold(0, digit))?
}

/// Numbers names from 0, in the order in which they first appear. A name keeps the normal form that it first had.
#[derive(Default)]
pub(crate) struct Interner {
    /// For each number the value of its name, if that is a short decimal.
    values: Vec<u32>,
    direct: Vec<u32>,
    /// By the name in normal form C.
    hashed: HashMap<Box<[u8]>, u32>,
    /// The names that first came in another form.
    respelled: Vec<(Box<[u8]>, u32)>,
}

impl Interner {
    pub fn count(&self) -> usize {
        self.values.len()
    }

    /// The name's number.
    pub fn number(&mut self, name: &[u8]) -> u32 {
        if let Some(value) = decimal(name) {
            return self.direct_number(value);
        }
        self.hashed.get(name).copied().unwrap_or_else(|| self.add_hashed(name))
    }

    fn add_hashed(&mut self, name: &[u8]) -> u32 {
        let normal = (!name.is_ascii()).then(|| str::from_utf8(name).ok().map(composed)).flatten();
        let (key, next) = (normal.as_deref().map_or(name, str::as_bytes), self.values.len() as u32);
        let number = *self.hashed.entry(key.into()).or_insert(next);
        if number == next {
            self.values.push(UNSEEN);
            self.respelled.extend((key != name).then(|| (name.into(), number)));
        }
        number
    }

    /// Reads the word at the scanner as a name if it is a short decimal.
    #[inline(always)]
    pub fn decimal_word(&mut self, scanner: &mut Scanner<'_>) -> Option<u32> {
        let value = (scanner.peek() != b'0').then(|| scanner.short_integer())??;
        Some(self.direct_number(value))
    }

    #[inline(always)]
    fn direct_number(&mut self, value: u32) -> u32 {
        match self.direct.get(value as usize) {
            Some(&number) if number != UNSEEN => number,
            _ => self.add_direct(value),
        }
    }

    #[cold]
    fn add_direct(&mut self, value: u32) -> u32 {
        self.direct.resize(self.direct.len().max(value as usize + 1), UNSEEN);
        self.direct[value as usize] = self.values.len() as u32;
        self.values.push(value);
        self.direct[value as usize]
    }
}

impl From<Interner> for Names {
    fn from(Interner { values, hashed, respelled, .. }: Interner) -> Self {
        if hashed.is_empty() {
            return Self::Decimal(values);
        }
        let decimal = |&value: &u32| if value == UNSEEN { String::new() } else { value.to_string() };
        let mut names: Vec<String> = values.iter().map(decimal).collect();
        for (name, number) in hashed.into_iter().chain(respelled) {
            names[number as usize] = String::from_utf8_lossy(&name).into_owned();
        }
        Self::Given(names)
    }
}

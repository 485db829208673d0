//! A proof in a report: Base64 of numbers in LEB128.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serializer, de};

use super::{Clique, Move, Multipliers, Step};

pub(super) fn serialize<S: Serializer>(steps: &[Step], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&BASE64_STANDARD.encode(encode(steps)))
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Step>, D::Error> {
    let bytes = BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(de::Error::custom)?;
    decode(&bytes).ok_or_else(|| de::Error::custom("the proof is cut short or damaged"))
}

pub(crate) fn encode(steps: &[Step]) -> Vec<u8> {
    let mut writer = Writer(Vec::new());
    steps.iter().for_each(|step| _ = writer.step(step));
    writer.0
}

pub(crate) fn decode(bytes: &[u8]) -> Option<Vec<Step>> {
    let mut reader = Reader(bytes.iter());
    std::iter::from_fn(|| (reader.0.len() > 0).then(|| reader.step())).collect()
}

struct Writer(Vec<u8>);

impl Writer {
    fn step(&mut self, step: &Step) -> &mut Self {
        match step {
            Step::Close(multipliers) => self.number(0).multipliers(multipliers),
            Step::Branch(column) => self.number(1).number(*column),
            Step::Fix { multipliers, dropped, taken } => {
                self.number(2).multipliers(multipliers).list(dropped).list(taken)
            }
            Step::Part { rows, columns } => self.number(3).list(rows).list(columns),
            Step::Take(columns) => self.number(4).list(columns),
            Step::Waive(rows) => self.number(5).list(rows),
            Step::Drop { column, rivals } => self.number(6).number(*column).list(rivals),
            Step::Fold([v, u, w]) => self.number(7).number(*v).number(*u).number(*w),
            Step::Round(grain) => self.number(8).real(*grain),
            Step::Enumerate(count) => self.number(9).number(*count),
            Step::Tabulate { moves, bound } => {
                self.number(10).real(*bound).number(moves.len() as u32);
                moves.iter().fold(self, |writer, step| match *step {
                    Move::Join(a, b) => writer.number(0).number(a).number(b),
                    Move::Relax { row, percent } => writer.number(1).number(row).number(percent),
                })
            }
        }
    }

    fn multipliers(&mut self, Multipliers { exponent, rows, cliques, price }: &Multipliers) -> &mut Self {
        self.signed(*exponent).list(&Vec::from_iter(rows.iter().map(|&(row, _)| row)));
        rows.iter().for_each(|&(_, multiple)| _ = self.signed(multiple));
        self.number(cliques.len() as u32);
        cliques.iter().for_each(|clique| _ = self.list(&clique.columns).real(clique.multiplier));
        self.real(*price)
    }

    fn list(&mut self, items: &[u32]) -> &mut Self {
        self.number(items.len() as u32);
        let before = std::iter::once(&0).chain(items);
        items.iter().zip(before).for_each(|(item, &last)| _ = self.signed(item.wrapping_sub(last) as i32));
        self
    }

    /// With the bytes reversed, a round number is short.
    fn real(&mut self, real: f64) -> &mut Self {
        self.wide(real.to_bits().swap_bytes())
    }

    fn signed(&mut self, signed: i32) -> &mut Self {
        self.number((signed << 1 ^ signed >> 31) as u32)
    }

    fn number(&mut self, number: u32) -> &mut Self {
        self.wide(number.into())
    }

    fn wide(&mut self, mut number: u64) -> &mut Self {
        while number >= 128 {
            self.0.push(number as u8 | 128);
            number >>= 7;
        }
        self.0.push(number as u8);
        self
    }
}

struct Reader<'a>(std::slice::Iter<'a, u8>);

impl Reader<'_> {
    fn step(&mut self) -> Option<Step> {
        Some(match self.number()? {
            0 => Step::Close(self.multipliers()?),
            1 => Step::Branch(self.number()?),
            2 => Step::Fix { multipliers: self.multipliers()?, dropped: self.list()?, taken: self.list()? },
            3 => Step::Part { rows: self.list()?, columns: self.list()? },
            4 => Step::Take(self.list()?),
            5 => Step::Waive(self.list()?),
            6 => Step::Drop { column: self.number()?, rivals: self.list()? },
            7 => Step::Fold([self.number()?, self.number()?, self.number()?]),
            8 => Step::Round(self.real()?),
            9 => Step::Enumerate(self.number()?),
            10 => Step::Tabulate { bound: self.real()?, moves: self.counted(Self::table_move)? },
            _ => return None,
        })
    }

    fn table_move(&mut self) -> Option<Move> {
        match [self.number()?, self.number()?, self.number()?] {
            [0, a, b] => Some(Move::Join(a, b)),
            [1, row, percent] => Some(Move::Relax { row, percent }),
            _ => None,
        }
    }

    fn multipliers(&mut self) -> Option<Box<Multipliers>> {
        let exponent = self.signed()?;
        let rows = self.list()?.into_iter().map(|row| Some((row, self.signed()?))).collect::<Option<_>>()?;
        let cliques =
            self.counted(|reader| Some(Clique { columns: reader.list()?, multiplier: reader.real()? }))?;
        Some(Box::new(Multipliers { exponent, rows, cliques, price: self.real()? }))
    }

    fn list(&mut self) -> Option<Vec<u32>> {
        let mut last = 0u32;
        self.counted(|reader| {
            last = last.wrapping_add_signed(reader.signed()?);
            Some(last)
        })
    }

    fn counted<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| item(self)).collect()
    }

    fn real(&mut self) -> Option<f64> {
        Some(f64::from_bits(self.wide()?.swap_bytes()))
    }

    fn signed(&mut self) -> Option<i32> {
        self.number().map(|number| (number >> 1) as i32 ^ -((number & 1) as i32))
    }

    fn number(&mut self) -> Option<u32> {
        self.wide()?.try_into().ok()
    }

    fn wide(&mut self) -> Option<u64> {
        let mut number = 0;
        for (shift, &byte) in (0..64).step_by(7).zip(&mut self.0) {
            number |= u64::from(byte & 127) << shift;
            if byte < 128 {
                return Some(number);
            }
        }
        None
    }
}

#[test]
fn the_bytes_are_those_that_the_manual_states() {
    let multipliers = Multipliers { exponent: -2, rows: vec![(3, 100), (1, -1)], ..Default::default() };
    let steps = [Step::Round(2.0), Step::Branch(300), Step::Close(Box::new(multipliers))];
    let bytes = [8, 0x40, 1, 0xac, 2, 0, 3, 2, 6, 3, 0xc8, 1, 1, 0, 0];
    assert_eq!(encode(&steps), bytes);
    assert_eq!(decode(&bytes).unwrap(), steps);
    assert_eq!(decode(&bytes[..14]), None);
}

//! Seeded inputs of any size, as text.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

pub struct Inputs(ChaCha8Rng);

impl Inputs {
    pub fn new() -> Self {
        Self(ChaCha8Rng::seed_from_u64(1))
    }

    fn numbers(&mut self, count: usize, most: usize) -> Vec<usize> {
        (0..count).map(|_| self.0.random_range(1..=most)).collect()
    }

    /// Lines of numbers from 1 to `most`: sets, or with a width of 2 or 3 a list of edges.
    pub fn lines(&mut self, count: usize, width: usize, most: usize) -> String {
        (0..count).map(|_| joined(self.numbers(width, most), " ") + "\n").collect()
    }

    /// Sets of three of the `elements`, and a set for each alone.
    pub fn partitionable(&mut self, sets: usize, elements: usize) -> String {
        self.lines(sets, 3, elements) + &joined(1..=elements, "\n")
    }

    /// Records of positive numbers, in which each run of eight columns shares a factor.
    pub fn table(&mut self, rows: usize, columns: usize) -> String {
        let mut row = || {
            let (factors, noise) = (self.numbers(columns.div_ceil(8), 90), self.numbers(columns, 100));
            let entry = |column: usize| (factors[column / 8] + noise[column]) as f64 / 10.0;
            joined((0..columns).map(entry), ",") + "\n"
        };
        (0..rows).map(|_| row()).collect()
    }

    /// A sparse matrix of counts.
    pub fn counts(&mut self, rows: usize, columns: usize, per_row: usize) -> String {
        let mut text = format!(
            "%%MatrixMarket matrix coordinate integer general\n{rows} {columns} {}\n",
            rows * per_row
        );
        for row in 1..=rows {
            for (band, offset) in self.numbers(per_row, columns / per_row).into_iter().enumerate() {
                text +=
                    &format!("{row} {} {}\n", band * (columns / per_row) + offset, 1 + (row + offset) % 3);
            }
        }
        text
    }

    /// Documents on five subjects, of which every seventh is an earlier one with a few more words.
    pub fn documents(&mut self, name: &str, count: usize) -> String {
        let mut texts: Vec<String> = Vec::new();
        for number in 0..count {
            let (copied, length) = if number % 7 == 6 { (&*texts[number / 2], 4) } else { ("", 60) };
            let words =
                self.numbers(length, 900).into_iter().map(|word| format!("w{}x", word + number % 5 * 400));
            texts.push(format!("{copied} {}", joined(words, " ")));
        }
        let record =
            |(number, text)| json!({"id": format!("{name}{number}"), "text": text}).to_string() + "\n";
        texts.iter().enumerate().map(record).collect()
    }

    /// A price for each item, plus a cut or a coverage function.
    pub fn function(&mut self, items: usize, is_network: bool) -> String {
        let weights = Vec::from_iter(self.numbers(items, 80).iter().map(|&price| 2.0 - price as f64 / 10.0));
        let mut lists = |count: usize, width: usize, most: usize| -> Vec<Vec<usize>> {
            (0..count).map(|_| self.numbers(width, most).iter().map(|number| number - 1).collect()).collect()
        };
        let term = match is_network {
            true => json!({"cut": {"edges": lists(4 * items, 2, items)}}),
            false => json!({"coverage": {"sets": lists(items, 6, 2 * items)}}),
        };
        json!({"items": items, "function": {"sum": [{"modular": {"weights": weights}}, term]}}).to_string()
    }
}

pub fn joined(items: impl IntoIterator<Item: ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

//! How often each word is in each text.

use foldhash::HashMap;
use rayon::prelude::*;

use crate::Words;

/// A sparse matrix of counts in compressed rows, with a row for each text and a column for each word.
#[derive(Clone, Debug, PartialEq)]
pub struct Counts {
    /// The normalised words, sorted.
    pub words: Vec<String>,
    /// Where each row starts in `columns` and `values`, and where the last one ends.
    pub starts: Vec<usize>,
    /// The words of each row, in increasing order.
    pub columns: Vec<u32>,
    /// Their counts.
    pub values: Vec<f64>,
}

impl Counts {
    /// Counts on all threads. Each text has at most [`LONGEST_TEXT`](crate::LONGEST_TEXT) bytes.
    pub fn of(texts: &[&str]) -> Self {
        // Each part has its own vocabulary, so there are just enough of them to share the work evenly.
        let length = texts.len().div_ceil(4 * rayon::current_num_threads()).max(1);
        let parts: Vec<Part> = texts.par_chunks(length).map(Part::of).collect();
        let distinct: HashMap<u64, &str> =
            parts.iter().flat_map(|part| &part.words).map(|(hash, word)| (*hash, word.as_str())).collect();
        let mut sorted = Vec::from_iter(distinct);
        sorted.par_sort_unstable_by_key(|&(_, word)| word);
        let column_of: HashMap<u64, u32> = sorted.iter().map(|&(hash, _)| hash).zip(0..).collect();
        let words = sorted.into_iter().map(|(_, word)| word.to_owned()).collect();
        let renumbered: Vec<_> = parts.into_par_iter().map(|part| part.renumbered(&column_of)).collect();
        let mut counts = Self { words, starts: vec![0], columns: Vec::new(), values: Vec::new() };
        for row in renumbered.into_iter().flatten() {
            counts.columns.extend(row.iter().map(|&(column, _)| column));
            counts.values.extend(row.iter().map(|&(_, count)| f64::from(count)));
            counts.starts.push(counts.columns.len());
        }
        counts
    }
}

/// Some texts, with words numbered in the order in which they came. A word is known by its 64-bit hash.
#[derive(Default)]
struct Part {
    words: Vec<(u64, String)>,
    rows: Vec<Vec<(u32, u32)>>,
}

impl Part {
    fn of(texts: &[&str]) -> Self {
        let (mut part, mut splitter, mut numbers) = (Self::default(), Words::default(), HashMap::default());
        let (mut counts, mut met) = (Vec::<u32>::new(), Vec::new());
        for text in texts {
            let words = splitter.read(text);
            for (place, &hash) in words.hashes().iter().enumerate() {
                let number = *numbers.entry(hash).or_insert_with(|| {
                    part.words.push((hash, words.word(place).to_owned()));
                    counts.push(0);
                    counts.len() as u32 - 1
                });
                met.extend((counts[number as usize] == 0).then_some(number));
                counts[number as usize] += 1;
            }
            part.rows.push(
                met.drain(..).map(|number| (number, std::mem::take(&mut counts[number as usize]))).collect(),
            );
        }
        part
    }

    fn renumbered(mut self, column_of: &HashMap<u64, u32>) -> Vec<Vec<(u32, u32)>> {
        let columns: Vec<u32> = self.words.iter().map(|(hash, _)| column_of[hash]).collect();
        for row in &mut self.rows {
            row.iter_mut().for_each(|(number, _)| *number = columns[*number as usize]);
            row.sort_unstable_by_key(|&(column, _)| column);
        }
        self.rows
    }
}

#[test]
fn counts_are_those_of_a_plain_tally() {
    let text =
        |number: usize| (0..number % 17).map(|word| format!("W{} ", word * word * number % 23)).collect();
    let texts: Vec<String> = (0..200).map(text).collect();
    let counts = Counts::of(&Vec::from_iter(texts.iter().map(String::as_str)));
    assert!(counts.words.is_sorted_by(|a, b| a < b));
    for (text, span) in texts.iter().zip(counts.starts.windows(2)) {
        let mut tally = std::collections::BTreeMap::new();
        text.split_whitespace().for_each(|word| *tally.entry(word.to_lowercase()).or_insert(0.0) += 1.0);
        let row = (span[0]..span[1])
            .map(|at| (counts.words[counts.columns[at] as usize].clone(), counts.values[at]));
        assert_eq!(Vec::from_iter(row), Vec::from_iter(tally));
    }
}

//! From a library to the weights of the words that tell its subjects apart.

use foldhash::HashSet;
use formats::{Source, message};
use lp_core::Sparse;
use rayon::prelude::*;
use text::vocabulary::{Boilerplate, Counts, FunctionWords, Uninformative, uninformative};

use super::{Library, Options, Vocabulary};
use crate::pca::{names_or_numbers, weighting};
use crate::{Error, Result};

/// The words that are worth keeping, and their tf-idf weights.
pub(super) fn weigh(
    library: &Library<'_>,
    boilerplate: &Boilerplate,
    options: &Options,
) -> Result<(Vec<String>, Sparse<'static>, Vocabulary)> {
    let (mut counts, spellings) = match library {
        Library::Counts(table) => (weighting::counts(&table.matrix)?, table.column_names.clone()),
        Library::Documents(collection) => {
            let stripped: Vec<_> =
                collection.documents.par_iter().map(|one| boilerplate.strip(&one.text)).collect();
            let texts = stripped
                .iter()
                .zip(&collection.documents)
                .map(|(rest, one)| rest.as_deref().unwrap_or(&one.text));
            let texts = Vec::from_iter(texts);
            let Counts { words, starts, columns, values } = Counts::of(&texts);
            (Sparse::new(words.len(), starts, columns, values).map_err(Error::invalid)?, Some(words))
        }
    };
    let (all_words, listed) = (options.all_words, listed_words(options)?);
    let mut is_foreign = vec![false; counts.columns()];
    if let Some(function_words) = spellings.as_deref().filter(|_| !all_words).map(FunctionWords::among) {
        for row in 0..counts.rows() {
            let (columns, values) = counts.row_mut(row);
            let Some(is_function_word) = function_words.of_text(columns) else { continue };
            for (&column, value) in columns.iter().zip(values).filter(|entry| is_function_word(*entry.0)) {
                (is_foreign[column as usize], *value) = (true, 0.0);
            }
        }
    }
    let (mut vocabulary, mut kept) = (Vocabulary::default(), Vec::new());
    for (word, frequency) in weighting::document_frequencies(&counts).into_iter().enumerate() {
        let spelling = spellings.as_ref().map(|spellings| spellings[word].as_str());
        match uninformative(spelling, frequency, counts.rows()).filter(|_| !all_words) {
            _ if spelling.is_some_and(|word| listed.contains(&word.to_lowercase())) => {
                vocabulary.stop_words += 1
            }
            Some(Uninformative::Rare) if is_foreign[word] => vocabulary.stop_words += 1,
            Some(Uninformative::StopWord) => vocabulary.stop_words += 1,
            Some(Uninformative::Common) => vocabulary.common += 1,
            Some(Uninformative::Rare) => vocabulary.rare += 1,
            None => kept.push(word),
        }
    }
    if kept.is_empty() {
        return Err(Error::invalid(match counts.columns() {
            0 => "the documents have no words".into(),
            _ => message!(
                "no word is left without stop words and those in one or nearly all documents; <all_words=true> keeps them"
            ),
        }));
    }
    let mut names = names_or_numbers(spellings.as_deref(), counts.columns());
    let words = kept.iter().map(|&word| std::mem::take(&mut names[word])).collect();
    let counts = counts.select_columns(&kept);
    let inverse_frequencies = weighting::inverse_frequencies(&counts);
    Ok((
        words,
        weighting::weighed(counts, &inverse_frequencies),
        Vocabulary { used: kept.len(), ..vocabulary },
    ))
}

/// The user's stop words, both as they are written and as a document's words are.
fn listed_words(options: &Options) -> Result<HashSet<String>> {
    let Some(path) = &options.stop_words else { return Ok(HashSet::default()) };
    let content = Source::new(path).read()?;
    let text = content.text()?;
    let written = text.split_whitespace().map(str::to_lowercase);
    Ok(Counts::of(&Vec::from_iter(text.lines())).words.into_iter().chain(written).collect())
}

//! Parquet, as a matrix or as documents.

#![no_main]

use formats::documents;
use formats::matrix::{self, Format};
use fuzz::{Choices, check_matrix, column_options, saved};

libfuzzer_sys::fuzz_target!(init: fuzz::initialise(), |input: &[u8]| run(input));

fn run(input: &[u8]) {
    let (mut choices, input) = Choices::split(input);
    if choices.of(&[true, false]) {
        check_matrix(
            input,
            &matrix::Options { format: Some(Format::Parquet), ..column_options(&mut choices) },
        );
    } else {
        let _ = documents::read(&[saved("documents.parquet", input)], &Default::default());
    }
}

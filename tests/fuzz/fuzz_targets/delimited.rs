//! Matrices in delimited text, and then `select`'s side files and places.

#![no_main]

use formats::delimited::DecimalMark::{Comma, Point};
use formats::matrix::{self, Format};
use fuzz::{Choices, check_matrix, column_options, content, saved, split_files};
use jobs::select::{Files, Metric};

libfuzzer_sys::fuzz_target!(init: fuzz::initialise(), |input: &[u8]| run(input));

fn run(input: &[u8]) {
    let (mut choices, input) = Choices::split(input);
    let (header, decimal) = (choices.header(), choices.of(&[None, Some(Point), Some(Comma)]));
    let layout =
        matrix::Options { format: Some(Format::Csv), header, decimal, ..column_options(&mut choices) };
    let (main, side) = split_files(input);
    check_matrix(main, &layout);

    let Some((main, side)) = content(main).zip(side) else { return };
    let (mut files, side) = (Files { layout, ..Files::default() }, saved("side", side));
    let (role, metric) = (choices.of(&[0, 1, 2, 3, 4]), choices.of(&[None, Some(Metric::Haversine)]));
    let Ok(contents) = files.add(std::array::from_fn(|place| (place == role).then_some(&*side))) else {
        return;
    };
    if let Ok(data) = files.data(&main, &contents, metric) {
        let rows = data.table.matrix.rows();
        assert!(
            [&data.costs, &data.weights, &data.penalties].into_iter().flatten().all(|all| all.len() == rows)
        );
        assert!(data.groups.iter().all(|groups| groups.len() == rows));
    }
}

//! A report and then its input, as `verify` and `pca --project` take them.

#![no_main]

use formats::matrix;
use fuzz::{claims_much, content, split_files};
use jobs::pca::Model;

libfuzzer_sys::fuzz_target!(init: fuzz::initialise(), |input: &[u8]| run(input));

fn run(input: &[u8]) {
    let (report, input) = split_files(input);
    let Some((report, input)) = content(report).zip(input.and_then(content)) else { return };
    // A report names its further inputs with their hashes, and a mutated path must not be opened.
    let names_file = report.text().is_ok_and(|text| text.contains("hash") || text.contains("\\u"));
    if names_file || claims_much(input.bytes()) {
        return;
    }
    let _ = jobs::verify::run(&report, &input).map(|verdict| verdict.to_string());
    if let Ok(model) = Model::read(&report)
        && let Ok(table) = matrix::read(&input, &model.reading(Default::default()))
    {
        let _ = model.scores(&table);
    }
}

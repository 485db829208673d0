//! Every format of a matrix but CSV. An npz or a workbook is given whole, or as its members; a 10x folder as its files.

#![no_main]

use formats::matrix::{self, Format};
use fuzz::{Choices, check_matrix, checked_shape, claims_much, column_options, folder, zipped};

const COMPRESSED: &[&str] = &["format.npy", "shape.npy", "data.npy", "indices.npy", "indptr.npy"];
const COORDINATES: &[&str] = &["format.npy", "shape.npy", "data.npy", "row.npy", "col.npy"];
const JOINT_COORDINATES: &[&str] = &["format.npy", "shape.npy", "data.npy", "coords.npy"];
const WORKBOOK: &[&str] =
    &["xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/s.xml", "xl/sharedStrings.xml", "xl/styles.xml"];
const TEN_X: &[&str] = &["matrix.mtx", "features.tsv", "barcodes.tsv"];

libfuzzer_sys::fuzz_target!(init: fuzz::initialise(), |input: &[u8]| run(input));

fn run(input: &[u8]) {
    let (mut choices, input) = Choices::split(input);
    let names = choices.of(&[&[], COMPRESSED, COORDINATES, JOINT_COORDINATES, WORKBOOK, TEN_X]);
    let options = column_options(&mut choices);
    match names {
        _ if claims_much(input) => {}
        [] if Format::of(input) == Format::Csv => {}
        [] => check_matrix(input, &options),
        TEN_X => {
            _ = folder(TEN_X, input).map(|all| matrix::read(&all, &options).as_ref().map(checked_shape).ok())
        }
        _ => check_matrix(&zipped(names, input), &options),
    }
}

//! Every format of a matrix but CSV. An npz or a workbook is given whole, or as its members.

#![no_main]

use formats::matrix::Format;
use fuzz::{Choices, check_matrix, claims_much, column_options, zipped};

const COMPRESSED: &[&str] = &["format.npy", "shape.npy", "data.npy", "indices.npy", "indptr.npy"];
const COORDINATES: &[&str] = &["format.npy", "shape.npy", "data.npy", "row.npy", "col.npy"];
const JOINT_COORDINATES: &[&str] = &["format.npy", "shape.npy", "data.npy", "coords.npy"];
const WORKBOOK: &[&str] =
    &["xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/s.xml", "xl/sharedStrings.xml", "xl/styles.xml"];

libfuzzer_sys::fuzz_target!(init: fuzz::initialise(), |input: &[u8]| run(input));

fn run(input: &[u8]) {
    let (mut choices, input) = Choices::split(input);
    let members =
        choices.of(&[None, Some(COMPRESSED), Some(COORDINATES), Some(JOINT_COORDINATES), Some(WORKBOOK)]);
    let bytes = members.map_or_else(|| input.to_vec(), |names| zipped(names, input));
    if Format::of(&bytes) != Format::Csv && !claims_much(input) {
        check_matrix(&bytes, &column_options(&mut choices));
    }
}

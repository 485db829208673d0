//! The text of PDF, DOCX, ODT and HTML files, and of zip archives of them. Each is given whole, or as its parts.

#![no_main]

use fuzz::{Choices, content, saved, split_files, zipped};

const DOCX: &[&str] = &["word/document.xml", "word/_rels/document.xml.rels", "word/other"];
const ODT: &[&str] = &["mimetype", "content.xml", "styles.xml"];
const CLASS: &[&str] = &["all/a/essay.txt", "all/a/more.zip", "all/b/page.html", "all/c.pdf"];
const FONT: &[u8] = b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>";

libfuzzer_sys::fuzz_target!(init: fuzz::initialise(), |input: &[u8]| run(input));

fn run(input: &[u8]) {
    let (mut choices, input) = Choices::split(input);
    let makers: [fn(&[u8]) -> Vec<u8>; 6] = [
        <[u8]>::to_vec,
        |parts| zipped(DOCX, parts),
        pdf,
        |parts| zipped(ODT, parts),
        |page| [b"<html>", page].concat(),
        |files| zipped(CLASS, files),
    ];
    let bytes = choices.of(&makers)(input);
    if choices.of(&[false, true]) {
        let per_folder = choices.of(&[false, true]);
        let _ = formats::submissions::read(&[saved("class.zip", &bytes)], &Default::default(), per_folder);
    } else {
        let _ = content(&bytes).map(|content| formats::extract::prose(&content));
    }
}

/// A PDF with a page's operators, those of the form `/X` and the font `/F`. Mutations of a finished one seldom
/// leave its offsets right.
fn pdf(input: &[u8]) -> Vec<u8> {
    let (page, rest) = split_files(input);
    let (form, font) = split_files(rest.unwrap_or_default());
    let stream = |kind: &str, bytes: &[u8]| {
        [format!("<<{kind}/Length {}>>stream\n", bytes.len()).as_bytes(), bytes, b"\nendstream"].concat()
    };
    let objects = [
        &b"<</Type/Catalog/Pages 2 0 R>>"[..],
        b"<</Type/Pages/Kids[3 0 R]/Count 1/Resources<</Font<</F 6 0 R>>/XObject<</X 5 0 R>>>>>>",
        b"<</Type/Page/Parent 2 0 R/Contents 4 0 R>>",
        &stream("", page),
        &stream("/Subtype/Form", form),
        font.unwrap_or(FONT),
    ];
    let (mut file, mut table) = (b"%PDF-1.4\n".to_vec(), "xref\n0 7\n0000000000 65535 f \n".to_owned());
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file.extend([format!("{number} 0 obj\n").as_bytes(), object, b"\nendobj\n"].concat());
    }
    table += &format!("trailer\n<</Size 7/Root 1 0 R>>\nstartxref\n{}\n%%EOF", file.len());
    [file, table.into_bytes()].concat()
}

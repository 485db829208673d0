use std::io::{Cursor, Write};

use pdf_extract::{Document, Object, Stream, dictionary};

use super::*;

fn text_of(bytes: Vec<u8>) -> std::result::Result<String, String> {
    let content = Content::from_bytes("file", bytes).unwrap();
    let text = text(&content).map_err(|error| error.cause.with_flags())?;
    Ok(text.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn zip(name: &str, pieces: &[&[u8]]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file(name, zip::write::SimpleFileOptions::default().compression_level(Some(1))).unwrap();
    pieces.iter().for_each(|piece| archive.write_all(piece).unwrap());
    archive.finish().unwrap().into_inner()
}

/// Each page may use the fonts `/F` and `/Composite`, the picture `/Picture` and the form `/Form`.
fn pdf(pages: &[Stream], form: &str) -> Vec<u8> {
    let letters = "1 begincodespacerange <0000> <FFFF> endcodespacerange 1 beginbfrange <0001> <0003> <0061> endbfrange";
    pdf_with_letters(pages, form, letters)
}

fn pdf_with_letters(pages: &[Stream], form: &str, letters: &str) -> Vec<u8> {
    let mut document = Document::with_version("1.5");
    let font = document
        .add_object(dictionary! { "Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Helvetica" });
    let composite = dictionary! {
        "Type" => "Font", "Subtype" => "Type0", "BaseFont" => "Wide", "Encoding" => "Identity-H",
        "ToUnicode" => document.add_object(Stream::new(dictionary! {}, letters.into())),
        "DescendantFonts" => vec![dictionary! {
            "FontDescriptor" => dictionary! {}, "DW" => 100, "W" => vec![1.into(), 3.into(), 500.into()],
        }.into()],
    };
    let picture = document.add_object(Stream::new(dictionary! { "Subtype" => "Image" }, vec![b'('; 9]));
    let form = document.add_object(Stream::new(dictionary! { "Subtype" => "Form" }, form.into()));
    let tree = document.new_object_id();
    let add_page = |content: &Stream| {
        let content = document.add_object(content.clone());
        document.add_object(dictionary! { "Type" => "Page", "Parent" => tree, "Contents" => content }).into()
    };
    let kids: Vec<Object> = pages.iter().map(add_page).collect();
    let resources = dictionary! {
        "Font" => dictionary! { "F" => font, "Composite" => composite },
        "XObject" => dictionary! { "Picture" => picture, "Form" => form },
    };
    document.set_object(tree, dictionary! { "Type" => "Pages", "Kids" => kids, "Resources" => resources });
    let catalogue = document.add_object(dictionary! { "Type" => "Catalog", "Pages" => tree });
    document.trailer.set("Root", catalogue);
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).unwrap();
    bytes
}

fn page(operators: &str) -> Stream {
    Stream::new(dictionary! {}, operators.into())
}

fn showing(operators: &str) -> String {
    format!("BT /F 12 Tf 14 TL 50 700 Td {operators} ET\n")
}

#[test]
fn a_docx_gives_what_a_reader_sees() {
    let body = r#"<w:document><w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr>
        <w:r><w:t>Sal</w:t></w:r><w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r>
        <w:del><w:r><w:delText>deleted</w:delText></w:r></w:del>
        <w:r><w:rPr><w:vanish w:val="0"/></w:rPr><w:t>t &amp; caf&#233;</w:t><w:br/><w:t>next</w:t></w:r></w:p>
        <w:p><w:r><w:instrText>PAGE</w:instrText><mc:Choice><w:t>box</w:t></mc:Choice>
        <mc:Fallback><w:t>box</w:t></mc:Fallback></w:r></w:p></w:document>"#;
    assert_eq!(text_of(zip("word/document.xml", &[body.as_bytes()])).unwrap(), "Salt & café next box");
}

#[test]
fn a_pdf_gives_the_text_of_every_operator_page_and_form() {
    let first = showing(r#"[(o) 20 (ne) -400 (two)] TJ (three) ' 0 0 (four) ""#) + "% remark\n\n /Odd cs q";
    let pages = [page(&first), page(&showing("(five) Tj")), page("/Form Do")];
    assert_eq!(text_of(pdf(&pages, &showing("(six) Tj"))).unwrap(), "one two three four five six");
}

#[test]
fn glyphs_that_are_placed_one_by_one_make_whole_words() {
    let placed = showing("/Composite 10 Tf <0001> Tj 5 0 Td <0003> Tj 5 0 Td <0002> Tj 8 0 Td <0001> Tj");
    assert_eq!(text_of(pdf(&[page(&placed)], "")).unwrap(), "acb a");
}

#[test]
fn a_scan_is_refused_even_with_a_cover_sheet_and_a_stamp() {
    let scan = page(&(showing("(Scanned) Tj") + "/Picture Do"));
    let cause = text_of(pdf(&[page(&showing("(Cover) Tj")), scan.clone(), scan], "")).unwrap_err();
    assert!(cause.contains("no text on 2 of 3 pages"), "{cause}");
    assert!(text_of(pdf(&[page("")], "")).unwrap_err().contains("no text"));
}

#[test]
fn damaged_files_are_errors() {
    let whole = pdf(&[page(&showing("(text) Tj"))], "");
    let cut_stream = Stream::new(dictionary! { "Filter" => "FlateDecode" }, vec![0x78, 0x9c, 0xff, 0xff]);
    let with_letters =
        |letters: &str| pdf_with_letters(&[page(&showing("/Composite 10 Tf <0001> Tj"))], "", letters);
    for (bytes, expected) in [
        (with_letters("1 beginbfrange <00000000> <FFFFFFFF> <0061> endbfrange"), "a font claims more than"),
        (with_letters(&"[".repeat(100_000)), "a font is nested"),
        (zip("word/document.xml", &[b"<w:p><w:t>cut"]), "cut short"),
        (whole[..whole.len() / 2].to_vec(), "damaged"),
        (pdf(&[page(&showing("(text) Tj")), cut_stream], ""), "damaged"),
        (pdf(&[page("BT (no font) Tj ET")], ""), "damaged"),
        (pdf(&[page("/Form Do")], "/Form Do"), "nested"),
        (zip("word/document.xml", &[b"<w:p><w:t>open</w:p>"]), "damaged"),
        (zip("notes.txt", &[b"text"]), "no Word document"),
        (b"t\0e\0x\0t\0".to_vec(), "null bytes"),
        (br"{\rtf1 text}".to_vec(), "RTF"),
    ] {
        let cause = text_of(bytes).unwrap_err();
        assert!(cause.contains(expected), "{cause}");
    }
}

#[test]
fn a_file_must_be_what_its_name_says() {
    let read = |name: &str, bytes: &[u8]| text(&Content::from_bytes(name, bytes).unwrap());
    assert!(["a.PDF", "a.docx"].iter().all(|name| read(name, b"Download failed").is_err()));
    let late_start = [b"\xef\xbb\xbf", &pdf(&[page(&showing("(text) Tj"))], "")[..]].concat();
    assert_eq!(read("a.pdf", &late_start).unwrap().trim(), "text");
}

#[test]
fn files_that_expand_past_the_limit_are_refused() {
    let megabyte = vec![b' '; 1 << 20];
    let pieces = vec![&megabyte[..]; (MAX_EXPANDED_BYTES >> 20) as usize + 1];
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    pieces.iter().for_each(|piece| encoder.write_all(piece).unwrap());
    let stream = Stream::new(dictionary! { "Filter" => "FlateDecode" }, encoder.finish().unwrap());
    let objects = [b"%PDF-1.5\n1 0 obj <</Type/ObjStm>> stream\n", &stream.content[..]].concat();
    for bytes in [zip("word/document.xml", &pieces), pdf(&[stream], ""), objects] {
        assert!(text_of(bytes).unwrap_err().contains("expands past the limit of 256 MiB"));
    }
}

//! Each PDF is written out here by hand. Those of real programs are in `fixtures/plagiarism/writers`.

use std::io::Write;

use crate::extract::tests::{read, text_of};
use crate::extract::{MAX_EXPANDED_BYTES, Omission};

const LETTERS: &str = "1 beginbfrange <0001> <0003> <0061> endbfrange \
    3 beginbfchar <0004> <05D0> <0005> <05D1> <0006> <06440627> endbfchar";

fn stream(entries: &str, bytes: &[u8]) -> Vec<u8> {
    [format!("<<{entries}/Length {}>>stream\n", bytes.len()).as_bytes(), bytes, b"\nendstream"].concat()
}

fn page(operators: &str) -> Vec<u8> {
    stream("", operators.as_bytes())
}

fn showing(operators: &str) -> String {
    format!("BT /F 12 Tf 14 TL 50 700 Td {operators} ET\n")
}

/// Each page may use the picture `/Picture`, the form `/Form`, and these fonts: `/F` is Helvetica, `/Wide` has
/// `letters`, `/Mute` says nothing of its letters, `/Japanese` is in Shift-JIS, and `/Bitmap` is as pdfTeX's.
fn pdf_with_letters(pages: &[Vec<u8>], form: &str, letters: &str) -> Vec<u8> {
    let kids: String =
        (0..pages.len()).map(|page| format!("<</Type/Page/Contents {} 0 R>>", 6 + page)).collect();
    let composite = |encoding: &str, glyphs: &str| {
        format!("/Subtype/Type0/Encoding/{encoding}/DescendantFonts[<<{glyphs}>>]")
    };
    let tree = format!(
        "<</Type/Pages/Count {}/Kids[{kids}]/Resources<</XObject<</Picture 3 0 R/Form 4 0 R>>/Font<<\
         /F<</Subtype/Type1/BaseFont/Helvetica>>/Wide<</ToUnicode 5 0 R{}>>/Mute<<{}>>/Japanese<<{}>>\
         /Bitmap<</Subtype/Type3/CharProcs<<>>/FontMatrix[1 0 0 1 0 0]/FirstChar 28/Widths[40]\
         /Encoding<</Differences[28/a28 110/a110 233/a233]>>>>>>>>>>",
        pages.len(),
        composite("Identity-H", "/DW 100/W[1 6 500]"),
        composite("Identity-H", ""),
        composite("90ms-RKSJ-H", "/CIDSystemInfo<</Registry(Adobe)/Ordering(Japan1)>>"),
    );
    let first = [
        b"<</Type/Catalog/Pages 2 0 R>>".into(),
        tree.into_bytes(),
        stream("/Subtype/Image", b"((("),
        stream("/Subtype/Form", form.as_bytes()),
        page(letters),
    ];
    let (mut file, mut table) = (b"%PDF-1.4\n".to_vec(), "0000000000 65535 f \n".to_owned());
    for (number, object) in (1..).zip(first.iter().chain(pages)) {
        table += &format!("{:010} 00000 n \n", file.len());
        file.extend([format!("{number} 0 obj\n").as_bytes(), object, b"\nendobj\n"].concat());
    }
    let (size, start) = (6 + pages.len(), file.len());
    write!(file, "xref\n0 {size}\n{table}trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{start}\n%%EOF")
        .unwrap();
    file
}

fn pdf(pages: &[Vec<u8>], form: &str) -> Vec<u8> {
    pdf_with_letters(pages, form, LETTERS)
}

fn shown(operators: &str) -> String {
    text_of(pdf(&[page(&showing(operators))], "")).unwrap()
}

#[test]
fn every_operator_page_and_form_gives_its_text() {
    let first = showing(r#"[(o) 20 (ne) -400 (two)] TJ (three) ' 0 0 (four) ""#) + "% remark\n\n /Odd cs q";
    let encoded = stream("/Filter/ASCII85Decode", br#"6<#'\7Na]6<+[7$AncF".3MT)+@T6~>"#);
    let in_hex = stream("/Filter/ASCIIHexDecode", b"2F466F726D20446F>");
    assert_eq!(
        text_of(pdf(&[page(&first), encoded, in_hex], &showing("(six) Tj"))).unwrap(),
        "one two three four five six"
    );
    let late_start = [b"\xef\xbb\xbf", &pdf(&[page(&showing("(text) Tj"))], "")[..]].concat();
    assert_eq!(read("a.pdf", &late_start).unwrap().text, "text\n");
}

#[test]
fn glyphs_that_are_placed_one_by_one_make_whole_words_in_any_direction() {
    for turn in ["1 0 0 1", "0 1 -1 0", "-1 0 0 -1", "0.6 0.8 -0.8 0.6", "1 0 0 -1"] {
        let glyphs =
            "/Wide 10 Tf <0001> Tj 5 0 Td <0003> Tj 5 0 Td <0002> Tj 8 0 Td <0001> Tj 5 -12 Td <0002> Tj";
        assert_eq!(shown(&format!("{turn} 300 300 Tm {glyphs}")), "acb a b", "{turn}");
    }
    // Helvetica's W is 0.944 wide, and its i 0.222.
    assert_eq!(shown("(W) Tj 11.3 0 Td (i) Tj 6 0 Td (x) Tj"), "Wi x");
}

#[test]
fn right_to_left_text_is_in_reading_order_however_it_was_drawn() {
    assert_eq!(shown("/Wide 10 Tf [<00060005> -300 <00010002> -300 <00050004>] TJ"), "אב ab בلا");
    assert_eq!(shown("/Wide 10 Tf <0004> Tj -5 0 Td <0005> Tj -8 0 Td <0005> Tj"), "אב ב");
}

#[test]
fn accents_join_the_letters_that_they_lie_on() {
    // In the standard encoding, 310 is the diaeresis, 302 the acute, 365 the dotless i and 313 the cedilla.
    assert_eq!(shown(r"[(f) -110 (\310) 445 (ur d\302) 305 (\365a c) 416 (\313) -83 (a)] TJ"), "für día ça");
}

#[test]
fn fonts_without_a_map_to_unicode_are_decoded() {
    assert_eq!(shown("/Japanese 10 Tf <938c8b9e> Tj"), "東京");
    assert_eq!(shown(r"/Bitmap 0.12 Tf (\034n\351) Tj"), "finé");
    assert_eq!(shown("(o) Tj /Span <</ActualText <FEFF00660066>>> BDC /Mute 12 Tf <00070008> Tj EMC"), "off");
}

#[test]
fn a_bad_page_is_named_and_the_others_are_read() {
    let cut = stream("/Filter/FlateDecode", &[0x78, 0x9c, 0xff, 0xff]);
    for (bad, cause) in [
        (page(&showing("/Mute 10 Tf <000100020003> Tj")), "which letters"),
        (page(&showing("/Absent 10 Tf (text) Tj")), "which letters"),
        (page("BT (no font) Tj ET"), "which letters"),
        (page(&showing("(never closed Tj")), "breaks off"),
        (page("/Form Do"), "nested more than 24"),
        (cut, "cannot be expanded"),
        (b"null".into(), "missing"),
    ] {
        let file = pdf(&[page(&showing("(first) Tj")), bad.clone(), page(&showing("(last) Tj"))], "/Form Do");
        let extracted = read("file", &file).unwrap();
        assert!(extracted.text.starts_with("first\n") && extracted.text.ends_with("\nlast\n"));
        let [Omission::Unread(unread)] = &extracted.omissions[..] else { panic!("{extracted:?}") };
        assert!(unread.starts_with("page 2 of 3: ") && unread.contains(cause), "{unread}");
        assert!(text_of(file).unwrap_err().contains("page 2 of 3"));
        assert!(read("file", &pdf(&[bad], "/Form Do")).unwrap_err().contains(cause));
    }
}

#[test]
fn text_that_cannot_be_seen_is_set_apart() {
    let hidden = "(a) Tj 1 g (white) Tj 0 g (b) Tj /F 1 Tf (\") Tj /F 12 Tf (c) Tj 3 Tr (unpainted) Tj 0 Tr";
    let on_a_bar = "0.2 g 0 90 200 30 re f 1 1 1 rg BT /F 12 Tf 10 100 Td (heading) Tj ET";
    let over_a_scan = "BT 3 Tr 310 310 Td (recognised) Tj ET 99 0 0 99 300 300 cm /Picture Do";
    let filler = showing(&format!("0 g 0 -50 Td ({}) Tj", "x".repeat(64)));
    let extracted =
        read("file", &pdf(&[page(&[&showing(hidden), on_a_bar, " ", &filler, over_a_scan].concat())], ""));
    let extracted = extracted.unwrap();
    assert_eq!(extracted.text.replace('x', ""), "a bc\nheading\n\nrecognised\n");
    assert_eq!(extracted.omissions, [Omission::Hidden("white \" unpainted".into())]);
}

#[test]
fn a_scan_is_refused_even_with_a_cover_sheet_and_a_stamp() {
    let (cover, scan) = (page(&showing("(Cover) Tj")), page(&(showing("(Scanned) Tj") + "/Picture Do")));
    let cause = text_of(pdf(&[cover.clone(), scan.clone(), scan.clone()], "")).unwrap_err();
    assert!(cause.contains("no text on 2 of 3 pages"), "{cause}");
    assert!(text_of(pdf(&[page("")], "")).unwrap_err().contains("no text"));
    let with_figure = read("file", &pdf(&[cover, scan], "")).unwrap();
    assert_eq!(with_figure.omissions, [Omission::Pictures(vec![2])]);
}

#[test]
fn damaged_and_endless_files_are_errors() {
    let whole = pdf(&[page(&showing("(text) Tj"))], "");
    let with_letters =
        |letters: &str| pdf_with_letters(&[page(&showing("/Wide 10 Tf <0001> Tj"))], "", letters);
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    let megabyte = vec![b' '; 1 << 20];
    (0..=MAX_EXPANDED_BYTES >> 20).for_each(|_| encoder.write_all(&megabyte).unwrap());
    let bomb = encoder.finish().unwrap();
    for (bytes, expected) in [
        (with_letters("1 beginbfrange <00000000> <FFFFFFFF> <0000> endbfrange"), "which letters"),
        (with_letters(&"[".repeat(100_000)), "which letters"),
        (whole[..whole.len() / 3].to_vec(), "damaged"),
        (String::from_utf8(whole).unwrap().replace("Count 1", "Count 2").into(), "pages are missing"),
        (pdf(&[stream("/Filter/LZWDecode", &megabyte)], ""), "old compression"),
        (pdf(&[stream("/Filter/FlateDecode", &bomb)], ""), "expands past the limit of 256 MiB"),
        ([b"%PDF-1.5\n1 0 obj <</Type/ObjStm>> stream\n", &bomb[..]].concat(), "expands past the limit"),
    ] {
        let cause = text_of(bytes).unwrap_err();
        assert!(cause.contains(expected), "{cause}");
    }
}

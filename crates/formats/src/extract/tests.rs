use std::io::{Cursor, Write};

use super::*;

/// The words of [`text`].
pub(super) fn text_of(bytes: Vec<u8>) -> Fallible<String> {
    let text =
        text(&Content::from_bytes("file", bytes).unwrap()).map_err(|error| error.cause.with_flags())?;
    Ok(text.split_whitespace().collect::<Vec<_>>().join(" "))
}

pub(super) fn read(name: &str, bytes: &[u8]) -> Fallible<Extracted> {
    prose(&Content::from_bytes(name, bytes).unwrap()).map_err(|error| error.cause.with_flags())
}

pub(crate) fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive
            .start_file(name, zip::write::SimpleFileOptions::default().compression_level(Some(1)))
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A DOCX whose main part has an unusual name, and one more part that it refers to as `other`.
fn docx(body: &str, kind: &str, other: &[u8]) -> Vec<u8> {
    let link = |kind: &str, target: &str| {
        format!(
            r#"<Relationships><Relationship Id="other" Type="x/{kind}" Target="{target}"/></Relationships>"#
        )
    };
    zip(&[
        ("_rels/.rels", link("officeDocument", "/text/main.xml").as_bytes()),
        ("text/main.xml", format!("<w:document>{body}</w:document>").as_bytes()),
        ("text/_rels/main.xml.rels", link(kind, "../other").as_bytes()),
        ("other", other),
    ])
}

fn run(properties: &str, text: &str) -> String {
    format!("<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>")
}

fn assert_reads(name: &str, bytes: &[u8], text: &str, hidden: &str) {
    let omissions = vec![Omission::Hidden(hidden.into())];
    assert_eq!(read(name, bytes).unwrap(), Extracted { text: text.into(), omissions });
}

#[test]
fn a_docx_gives_what_a_reader_sees() {
    let body = r#"<w:p><w:pPr><w:tabs><w:tab/></w:tabs><w:rPr><w:vanish/></w:rPr></w:pPr>
        <w:r><w:t>Sal</w:t></w:r><w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r>
        <w:del><w:r><w:delText>deleted</w:delText></w:r></w:del>
        <w:r><w:rPr><w:vanish w:val="0"/></w:rPr><w:t>t &amp; caf&#233;</w:t><w:br/><w:t>next</w:t></w:r></w:p>
        <w:p><w:r><w:instrText>PAGE</w:instrText><mc:Choice><w:t>box</w:t></mc:Choice>
        <mc:Fallback><w:t>box</w:t></mc:Fallback></w:r></w:p>"#;
    let file = docx(body, "footnotes", run("", "note").as_bytes());
    assert_reads("file", &file, "Salt & café\nnext\nbox\nnote", "hidden");
}

#[test]
fn words_styles_mark_quotations_and_hide_text() {
    let styles = r#"<w:styles><w:style w:styleId="Zitat"><w:name w:val="Quote"/></w:style>
        <w:style w:styleId="Mine"><w:basedOn w:val="Zitat"/></w:style>
        <w:style w:styleId="Pale"><w:rPr><w:color w:val="FEFEFE"/></w:rPr></w:style></w:styles>"#;
    let white = r#"<w:color w:val="FFFFFF"/>"#;
    let body = [
        r#"<w:p><w:pPr><w:pStyle w:val="Mine"/></w:pPr>"#,
        &run("", "said"),
        "</w:p><w:p>",
        &run(r#"<w:sz w:val="2"/>"#, "“"),
        &run("", "one"),
        &run(white, "x"),
        &run("", "two"),
        &run(r#"<w:rStyle w:val="Pale"/>"#, "”"),
        r#"</w:p><w:tc><w:tcPr><w:shd w:fill="003366"/></w:tcPr>"#,
        &run(white, "heading"),
        "</w:tc>",
    ];
    assert_reads(
        "file",
        &docx(&body.concat(), "styles", styles.as_bytes()),
        "> said\none two \nheading",
        "“ x ”",
    );
}

#[test]
fn parts_in_other_formats_are_read_in_their_place() {
    let body = format!(r#"<w:p>{}</w:p><w:altChunk r:id="other"/>{}"#, run("", "before"), run("", "after"));
    let archive = "MIME-Version: 1.0\r\nContent-Type: multipart/related; type=\"text/html\"\r\n\r\n--part\r\n\
        Content-Type: text/html\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n\
        <p id=3D\"a\">ca=\r\nf=C3=A9</p>\r\n--part--";
    let inner = docx(&run("", "café"), "none", b"");
    for chunk in [b"<p>caf&eacute;</p>", "café".as_bytes(), archive.as_bytes(), &inner] {
        assert_eq!(text_of(docx(&body, "aFChunk", chunk)).unwrap(), "before café after");
    }
    assert!(text_of(docx(&body, "aFChunk", br"{\rtf1 x}")).unwrap_err().contains("RTF"));
    let nested = (0..6).fold(inner, |inner, _| docx(&body, "aFChunk", &inner));
    assert!(text_of(nested).unwrap_err().contains("nested more than 4"));
}

#[test]
fn an_odt_gives_what_a_reader_sees() {
    let content = r##"<office:document-content><office:automatic-styles>
        <style:style style:name="P1" style:parent-style-name="Quotations"/>
        <style:style style:name="T1"><style:text-properties fo:color="#ffffff"/></style:style>
        </office:automatic-styles><office:body><text:tracked-changes><text:p>gone</text:p></text:tracked-changes>
        <text:p>One<text:note><text:note-citation>1</text:note-citation><text:note-body><text:p>note</text:p>
        </text:note-body></text:note><text:s/>two<office:annotation><text:p>remark</text:p></office:annotation></text:p>
        <text:p text:style-name="P1">said<text:span text:style-name="T1">x</text:span>so</text:p>
        </office:body></office:document-content>"##;
    let styles = br#"<style:style style:name="Quotations" style:family="paragraph"/>"#;
    let file =
        zip(&[("mimetype", odt::MEDIA_TYPE), ("content.xml", content.as_bytes()), ("styles.xml", styles)]);
    let extracted = read("file", &file).unwrap();
    assert_eq!(extracted.text.split_whitespace().collect::<Vec<_>>().join(" "), "One two > said so note");
    assert_eq!(extracted.omissions, [Omission::Hidden("x".into())]);
}

#[test]
fn a_web_page_gives_what_a_reader_sees() {
    let page = b"<!DOCTYPE html><meta charset=windows-1252><title>Title</title><script>a<b</script>\
        <style>.pale { color: #FFF } @media print { a { color: red } p { display: none } }</style>\
        <p>Caf\xe9 &amp;\n  t<b>e</b>a<p style='font-size: 1px'>tiny<p>one<br>two<!-- remark -->\
        <blockquote><p>said</blockquote><span class='x pale'>white</span>\
        <div style='background: navy'><font color=white>shown</font></div><li>a<li>b";
    assert_reads("file", page, "Café & tea\none\ntwo\n> said\n \nshown\na\nb\n", "tiny white");
    assert_eq!(read("a.HTM", b"<i>bare</i>").unwrap().text, "bare\n");
    assert_eq!(text_of(b"<html>kept".into()).unwrap(), "<html>kept");
    assert_eq!(read("a.html", "<p><font>a".repeat(5000).as_bytes()).unwrap().text.len(), 10_000);
    assert!(read("a.html", "<div>".repeat(5000).as_bytes()).unwrap_err().contains("nested"));
}

#[test]
fn damaged_files_and_other_kinds_are_errors() {
    let body = |xml: &[u8]| zip(&[("word/document.xml", xml)]);
    for (bytes, expected) in [
        (body(b"<w:p><w:t>cut"), "cut short"),
        (body(b"<w:p><w:t>open</w:p>"), "damaged"),
        (body(br#"<w:altChunk r:id="absent"/>"#), "missing"),
        (body(b"<workbook/>"), "spreadsheet"),
        (body(run("<w:vanish/>", "all").as_bytes()), "all its text is hidden"),
        (body(&vec![b' '; MAX_EXPANDED_BYTES as usize + 1]), "expands past the limit of 256 MiB"),
        (zip(&[("notes.txt", b"text")]), "no text document"),
        (b"t\0e\0x\0t\0".to_vec(), "null bytes"),
        (br"{\rtf1 text}".to_vec(), "RTF"),
    ] {
        let cause = text_of(bytes).unwrap_err();
        assert!(cause.contains(expected), "{cause}");
    }
    assert!(["a.PDF", "a.docx", "a.odt"].iter().all(|name| read(name, b"Download failed").is_err()));
}

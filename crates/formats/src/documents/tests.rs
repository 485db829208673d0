use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Output, parquet_file};

fn folder_with(files: &[(&str, &[u8])]) -> (tempfile::TempDir, Vec<PathBuf>) {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = files.iter().map(|(name, _)| folder.path().join(name)).collect();
    for (path, (_, content)) in paths.iter().zip(files) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    (folder, paths)
}

fn read_one(name: &str, content: impl AsRef<[u8]>) -> crate::Result<Vec<(String, String)>> {
    let (_folder, paths) = folder_with(&[(name, content.as_ref())]);
    let documents = read(&paths, &Options::default())?.complete()?.documents;
    Ok(documents.into_iter().map(|document| (document.id, document.text)).collect())
}

fn pairs<const N: usize>(pairs: [(&str, &str); N]) -> Vec<(String, String)> {
    pairs.map(|(id, text)| (id.into(), text.into())).into()
}

/// Copies every other entry, starting with the first.
fn copy_alternate(paths: &[PathBuf], target: &Path) -> crate::Result<()> {
    let mut corpus = Corpus::open(paths, &Options::default())?;
    let destination = corpus.destination(target, || Output::create(target))?;
    let mut answers = [true, false].into_iter().cycle();
    corpus.copy_kept(destination, 1 << 20, || Ok(answers.next().unwrap()))
}

#[test]
fn json_lines_are_read_as_people_write_them() {
    let content = "\u{feff}{\"meta\": {\"text\": [1, \"}\"]}, \"Text\": \"a\\ud83d\\ude00\\ud83d\", \"ID\": 1.50}\r\n\n \
                   {\"text\": \"b\", \"TEXT\": 3, \"id\": \"x\\ty\"}";
    let expected = pairs([("1.50", "a😀\u{fffd}"), ("x\ty", "b")]);
    assert_eq!(read_one("documents", content).unwrap(), expected);
    let utf16: Vec<u8> = content.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read_one("documents", utf16).unwrap(), expected);
    assert!(read_one("a.jsonl", "\n{\"text\": \"\", \"id\": null}").unwrap()[0].0.ends_with("a.jsonl:2"));
}

#[test]
fn a_bad_record_is_named_with_its_line_and_cause() {
    for (name, content, cause) in [
        ("a.jsonl", &b"{\"text\": \"a\"}\n{\"text\": \"b\n\"}"[..], "line 2: this is not a JSON object"),
        ("a.jsonl", b"{\"text\": \"a\"} x", "line 1: this is not a JSON object on one line: trailing"),
        ("a.jsonl", b"{\"text\": \"\\x\"}", "invalid escape"),
        ("a.jsonl", b"\n{\"body\": \"a\"}", "line 2: there is no field \"text\" among [\"body\"]"),
        ("a.jsonl", b"{\"text\": null}", "holds \"null\", not a string"),
        ("a.jsonl", b"{\"text\": \"\xe9\"}", "not UTF-8"),
        ("a.json", b"[{\"text\": \"a\"}]", "JSON array"),
        ("a.csv", b"id,body\n1,a\n", "line 1: there is no field \"text\""),
        ("a.csv", b"id,text\n1,\"a\nb\"\n2,c, d\n3,e\n", "line 4: it has 3 cells and the header 2"),
        ("a.csv", b"id,text\n1,a\n2,\"b\n3,c\n", "line 3: a quotation mark is opened and never closed"),
        ("a.parquet", b"PAR1 and no more", "cannot read it as Parquet"),
    ] {
        let message = read_one(name, content).unwrap_err().to_string();
        assert!(message.contains(name) && message.contains(cause), "{message}");
    }
}

#[test]
fn blocks_of_any_size_on_any_threads_give_the_records_in_order() {
    let texts: Vec<_> =
        (0..4000).map(|row| format!("{row}; say \"hi\"\n{}.", "x".repeat(row % 70))).collect();
    let json: String =
        texts.iter().map(|text| format!("{}\n", serde_json::json!({ "text": text }))).collect();
    let rows: String =
        texts.iter().map(|text| format!("3\",5\",\"{}\"\r\n", text.replace('"', "\"\""))).collect();
    for (name, content, last_line) in
        [("a", json, 4000), ("a.csv", format!("high,wide,text\r\n{rows}"), 8000)]
    {
        let (_folder, paths) = folder_with(&[(name, content.as_bytes())]);
        for (threads, block_size) in [(1, 1 << 20), (3, 1), (8, 1000)] {
            let mut found = Vec::new();
            let own = |entry: Entry<'_>, batch: &mut Vec<_>| {
                batch.push(entry.map(|record| (record.id.to_owned(), record.text.to_owned())).unwrap())
            };
            let gather = |batch: &mut Vec<_>, _| {
                found.append(batch);
                Ok::<_, Error>(())
            };
            let corpus = Corpus::open(&paths, &Options::default()).unwrap();
            corpus.scan(Pace { threads, block_size }, || own, gather).unwrap();
            assert!(found.iter().map(|(_, text)| text).eq(&texts));
            assert!(found[3999].0.ends_with(&format!(":{last_line}")));
        }
    }
}

#[test]
fn a_folder_is_read_in_order_and_tells_of_all_that_it_passes_over() {
    let files: [(_, &[u8]); _] =
        [("b/c.md", b"{ c }"), ("a.txt", b"Text\nhere"), (".d", b""), ("e.png", b"\x89PNG")];
    let (folder, paths) = folder_with(&files);
    let found = read(&[folder.path().into()], &Options::default()).unwrap();
    assert_eq!(
        found.documents.iter().map(|document| &document.text).collect::<Vec<_>>(),
        ["Text\nhere", "{ c }"]
    );
    assert_eq!(Path::new(&found.documents[1].id), paths[0]);
    assert_eq!(Path::new(&found.unreadable[0].id), paths[3]);
    assert!(found.notices[0].with_flags().ends_with(".d"));
    assert!(found.require_unique_ids().is_ok());
    let twice = read(&[paths[0].clone(), paths[0].clone()], &Options::default()).unwrap();
    assert!(twice.require_unique_ids().unwrap_err().cause.contains("repeated"));
}

#[test]
fn kept_rows_keep_their_bytes_under_one_header() {
    let (folder, paths) = folder_with(&[
        ("a.csv", b"id;text\r\n1;\"a\nb\" \r\n2;c\r\n"),
        ("b.csv", b"id;text\n3; d"),
        ("c.csv", b"text\ne"),
    ]);
    let target = folder.path().join("kept.csv");
    copy_alternate(&paths[..2], &target).unwrap();
    assert_eq!(fs::read_to_string(&target).unwrap(), "id;text\r\n1;\"a\nb\" \r\n3; d\r\n");
    assert!(copy_alternate(&paths, &target).unwrap_err().cause.contains("cannot share one output"));
}

#[test]
fn kept_files_go_into_a_new_folder_or_become_records() {
    let (folder, _) = folder_with(&[("in/a.txt", b"a"), ("in/b.txt", b"b"), ("in/c/d.txt", b"d")]);
    let (input, target) = ([folder.path().join("in")], folder.path().join("out"));
    copy_alternate(&input, &target).unwrap();
    assert_eq!(fs::read(target.join("c/d.txt")).unwrap(), b"d");
    assert!(target.join("a.txt").exists() && !target.join("b.txt").exists());
    assert!(copy_alternate(&input, &target).unwrap_err().cause.contains("exists already"));
    copy_alternate(&input, &target.with_extension("jsonl")).unwrap();
    assert_eq!(read(&[target.with_extension("jsonl")], &Options::default()).unwrap().documents[1].text, "d");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
}

#[test]
fn parquet_keeps_every_column_also_when_it_is_compressed() {
    let table = |ids: Vec<i64>, texts: Vec<&str>| {
        let squares = Int64Array::from_iter_values(ids.iter().map(|id| id * id));
        let columns: [ArrayRef; _] =
            [Arc::new(Int64Array::from(ids)), Arc::new(StringArray::from(texts)), Arc::new(squares)];
        RecordBatch::try_from_iter(["id", "text", "square"].into_iter().zip(columns)).unwrap()
    };
    let (folder, rows) = (tempfile::tempdir().unwrap(), table(vec![1, 2, 3], vec!["a", "b", "c"]));
    for name in ["in.parquet", "in.parquet.gz"] {
        let (input, target) = ([folder.path().join(name)], folder.path().join("kept.parquet"));
        let mut writer = parquet_file::writer(Output::create(&input[0]).unwrap(), rows.schema()).unwrap();
        writer.write(&rows).unwrap();
        writer.into_inner().unwrap().finish().unwrap();
        copy_alternate(&input, &target).unwrap();
        assert_eq!(read_one("kept", fs::read(&target).unwrap()).unwrap(), pairs([("1", "a"), ("3", "c")]));
        let kept = fs::File::open(&target).unwrap();
        let mut kept = ::parquet::arrow::arrow_reader::ParquetRecordBatchReader::try_new(kept, 10).unwrap();
        assert_eq!(kept.next().unwrap().unwrap(), table(vec![1, 3], vec!["a", "c"]));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    #[test]
    fn the_parser_accepts_and_decodes_what_serde_json_does(
        content in r#"([a é]{0,120}(\\[\\"/ntrbf]|\\u00e9|\\ud83d\\ude00){0,3}){0,80}"#,
        damage in proptest::option::of((any::<proptest::sample::Index>(), r#"["\\{}:,\t1]"#)),
    ) {
        let mut line = format!(r#"{{"n": [1, {{}}], "text": "{content}", "more": "\"text\""}}"#);
        if let Some((place, piece)) = damage {
            line.insert_str(line.floor_char_boundary(place.index(line.len())), &piece);
        }
        let (mut parser, followed) = (json::Parser::default(), format!("{line}\n\"}}"));
        let ours = parser.parse(followed.as_bytes(), 0..line.len(), &Options::default()).ok().map(|(_, text)| text);
        let theirs = serde_json::from_str::<serde_json::Value>(&line).ok();
        // Only this parser takes half a surrogate pair.
        prop_assume!(!ours.is_some_and(|text| text.contains('\u{fffd}')));
        prop_assert_eq!(ours, theirs.as_ref().and_then(|object| object["text"].as_str()));
    }
}

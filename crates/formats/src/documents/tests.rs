use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Output, Source};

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
    let scanned =
        corpus.scan(Pace::default(), || |_: Entry<'_>, (): &mut ()| {}, |(), _| Ok::<_, Error>(()))?;
    corpus.copy_kept(destination, &scanned, &lp_core::Control::new(), |entry| entry % 2 == 0).map(drop)
}

fn texts_by(fields: &[&str], name: &str, content: impl AsRef<[u8]>) -> crate::Result<Vec<String>> {
    let (_folder, paths) = folder_with(&[(name, content.as_ref())]);
    let options =
        Options { text_field: fields.iter().map(|&field| field.into()).collect(), ..Options::default() };
    Ok(read(&paths, &options)?.complete()?.documents.into_iter().map(|document| document.text).collect())
}

#[test]
fn nested_and_several_fields_are_joined_by_line_breaks() {
    let chat = r#"{"m": [{"c": "a", "w": [NaN, "NaN\""]}, {"c": null}, {"C": "b"}], "n": -Infinity, "x": {"y": "c"}, "p.q": "d"}"#;
    for (fields, text) in
        [(&["m[].c"][..], "a\nb"), (&["x.y", "m[2].c", "p.q"], "c\nb\nd"), (&["m[1].c", "x.y"], "c")]
    {
        assert_eq!(texts_by(fields, "a.jsonl", chat).unwrap(), [text]);
    }
    for (fields, cause) in
        [(&["m"][..], "a path such as"), (&["x.y", "m[].d"], "no field \"m[].d\""), (&["n"], "not a string")]
    {
        assert!(texts_by(fields, "a.jsonl", chat).unwrap_err().to_string().contains(cause));
    }
    assert_eq!(texts_by(&["b", "a"], "a.csv", "a,b\nx,y\n").unwrap(), ["y\nx"]);
}

#[test]
fn an_array_is_read_as_records_and_kept_as_its_name_says() {
    let array = "\u{feff}[\r\n {\r\n  \"id\": 1,\r\n  \"text\": \"a  ],\\\"\\\\\"\r\n },\n{\"id\": [2], \"text\": \"b\"}, {\"id\": 3, \"text\": \"c\"}\n]\n";
    assert_eq!(read_one("a", array).unwrap(), pairs([("1", "a  ],\"\\"), ("[2]", "b"), ("3", "c")]));
    assert!(read_one("a.json", &array[..array.len() - 3]).unwrap_err().cause.contains("cut short"));
    let (folder, paths) = folder_with(&[("a.json", array.as_bytes())]);
    let [whole, lines] = ["kept.json", "kept.jsonl"].map(|name| {
        copy_alternate(&paths, &folder.path().join(name)).unwrap();
        fs::read_to_string(folder.path().join(name)).unwrap()
    });
    let records: Vec<serde_json::Value> = serde_json::from_str(&array[3..]).unwrap();
    let lines: Vec<serde_json::Value> = lines.lines().map(|line| line.parse().unwrap()).collect();
    assert!(lines.iter().eq([&records[0], &records[2]]));
    assert_eq!(serde_json::from_str::<Vec<serde_json::Value>>(&whole).unwrap(), lines);
    assert!(
        copy_alternate(&paths, &folder.path().join("kept.parquet"))
            .unwrap_err()
            .cause
            .contains("would hold .jsonl")
    );
}

#[test]
fn a_named_encoding_holds_for_records_and_whole_files() {
    let files: [(_, &[u8]); _] = [
        ("a.csv", b"id;text\n1;Gr\xf6\xdfe\n"),
        ("b.txt", b"\xe9t\xe9"),
        ("c.jsonl", b"\xef\xbb\xbf{\"text\": \"\xc3\xa9\"}"),
    ];
    let (_folder, paths) = folder_with(&files);
    let read_in = |label: &str| {
        label.parse::<crate::Encoding>().unwrap().scope(|| read(&paths, &Options::default())?.complete())
    };
    assert!(
        read_in("cp1252").unwrap().documents.iter().map(|document| &document.text).eq(["Größe", "été", "é"])
    );
    assert!(read_in("euc-jp").unwrap_err().to_string().contains("not EUC-JP"));
}

#[test]
fn shards_keep_their_paths_and_compression_and_bookkeeping_is_not_data() {
    let (folder, _) = folder_with(&[("in/_SUCCESS", b""), ("in/README.md", b"About"), ("in/a/keep", b"")]);
    let (input, target) = (folder.path().join("in"), folder.path().join("out"));
    fs::remove_file(input.join("a/keep")).unwrap();
    let shards = [
        ("a/0.jsonl.gz", "{\"text\": \"0\"}\n"),
        ("a/1.jsonl.zst", "{\"text\": \"1\"}\n"),
        ("b.csv.xz", "text\n2\n3\n"),
    ];
    shards.iter().for_each(|(name, content)| crate::write_file(input.join(name), content).unwrap());
    fs::create_dir(&target).unwrap();
    #[cfg(unix)]
    fs::set_permissions(&target, std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
    let permissions = fs::metadata(&target).unwrap().permissions();
    copy_alternate(std::slice::from_ref(&input), &target).unwrap();
    for ((name, content), kept) in shards.into_iter().zip([14, 0, 7]) {
        assert_eq!(fs::read(target.join(name)).unwrap()[..2], fs::read(input.join(name)).unwrap()[..2]);
        assert_eq!(Source::new(target.join(name)).read().unwrap().bytes(), &content.as_bytes()[..kept]);
    }
    assert_eq!(
        (fs::read_dir(&target).unwrap().count(), fs::metadata(&target).unwrap().permissions()),
        (2, permissions)
    );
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
        ("a.json", b"[{\"text\": \"a\"}, 7]", "record 2: this is not a JSON object"),
        ("a.jsonl", b"\0\0\x01\x02\xff\x03", "binary"),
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
        [("a", json, 4000), ("a.csv.gz", format!("high,wide,text\r\n{rows}"), 8000)]
    {
        let folder = tempfile::tempdir().unwrap();
        let paths = [folder.path().join(name)];
        crate::write_file(&paths[0], content).unwrap();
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
            corpus.scan(Pace { threads, block_size, read_ahead: 4000 }, || own, gather).unwrap();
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
        let mut writer =
            ::parquet::arrow::ArrowWriter::try_new(Output::create(&input[0]).unwrap(), rows.schema(), None)
                .unwrap();
        writer.write(&rows).unwrap();
        writer.into_inner().unwrap().finish().unwrap();
        copy_alternate(&input, &target).unwrap();
        assert_eq!(read_one("kept", fs::read(&target).unwrap()).unwrap(), pairs([("1", "a"), ("3", "c")]));
        let kept = fs::File::open(&target).unwrap();
        let mut kept = ::parquet::arrow::arrow_reader::ParquetRecordBatchReader::try_new(kept, 10).unwrap();
        assert_eq!(kept.next().unwrap().unwrap(), table(vec![1, 3], vec!["a", "c"]));
    }
}

/// pyarrow wrote the parts, with INT96, UUID, JSON and decimal columns, nested texts, Brotli and a key in the footer.
#[test]
fn parquet_keeps_its_types_values_keys_and_partitions() {
    use ::parquet::file::reader::{FileReader, SerializedFileReader};
    let input = [Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/dedup/parquet-types/input")];
    let options = Options { text_field: vec!["chat[].content".into(), "text".into()], ..Options::default() };
    let found = read(&input, &options).unwrap().complete().unwrap().documents;
    assert_eq!((&*found[0].id, &*found[0].text), ("7.50", "hello\nthere\nthe tide came in"));
    let by_uuid = read(&input, &Options { id_field: Some("key".into()), ..options }).unwrap().documents;
    assert_eq!(by_uuid[1].id, "00000000-0000-0000-0000-000000000001");

    let folder = tempfile::tempdir().unwrap();
    copy_alternate(&input, &folder.path().join("kept.parquet")).unwrap();
    let [old, new] =
        [input[0].join("year=2020/lang=a%2Fb/part-0.parquet"), folder.path().join("kept.parquet")]
            .map(|path| SerializedFileReader::new(fs::File::open(path).unwrap()).unwrap());
    let [(old_fields, old_rows), (new_fields, new_rows)] = [&old, &new].map(|file| {
        let footer = file.metadata().file_metadata();
        assert!(footer.key_value_metadata().unwrap().iter().any(|entry| entry.key == "origin"));
        let rows: Vec<_> = file.get_row_iter(None).unwrap().map(|row| row.unwrap().into_columns()).collect();
        (footer.schema().get_fields(), rows)
    });
    assert_eq!(new_fields[..old_fields.len()], *old_fields);
    assert_eq!(new_rows.len(), 2);
    for (new, old) in new_rows.iter().zip(old_rows.iter().step_by(2)) {
        assert_eq!(new[..old.len()], *old);
        assert!(
            new[old.len()..]
                .iter()
                .map(|(name, value)| format!("{name}={value}"))
                .eq(["year=2020", "lang=\"a/b\""])
        );
    }
    assert_eq!(read(&[folder.path().into()], &Options::default()).unwrap().documents.len(), 2);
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
        let (mut parser, followed) = (json::Parser::new(&Options::default()), format!("{line}\n\"}}"));
        let ours = parser.parse(followed.as_bytes(), 0..line.len()).ok().map(|values| values.text);
        let theirs = serde_json::from_str::<serde_json::Value>(&line).ok();
        // Only this parser takes half a surrogate pair.
        prop_assume!(!ours.is_some_and(|text| text.contains('\u{fffd}')));
        prop_assert_eq!(ours, theirs.as_ref().and_then(|object| object["text"].as_str()));
    }
}

use crate::Content;
use crate::cover::{Entries, Instance, Names, Options, read, read_costs};

fn content(bytes: impl Into<Vec<u8>>) -> Content {
    Content::from_bytes("file", bytes).unwrap()
}

/// Each set as `name: elements`.
fn sets(instance: Instance) -> Vec<String> {
    let Entries::ByColumn(lists) = &instance.entries else { panic!("the sets are the columns") };
    let names =
        |list: &[u32]| Vec::from_iter(list.iter().map(|&row| instance.rows.get(row as usize))).join(" ");
    lists
        .iter()
        .enumerate()
        .map(|(set, list)| format!("{}: {}", instance.columns.get(set), names(list)))
        .collect()
}

/// The tables of coverage.py's schema 7 that matter here.
fn database(contexts: &str, rows: &str) -> crate::Result<Instance> {
    let mut database = rusqlite::Connection::open_in_memory().unwrap();
    let script = format!(
        "CREATE TABLE file (id, path); CREATE TABLE context (id, context);
         CREATE TABLE line_bits (file_id, context_id, numbits); CREATE TABLE arc (file_id, context_id, fromno, tono);
         INSERT INTO file VALUES (1, 'a.py'); INSERT INTO context VALUES {contexts}; INSERT INTO {rows};"
    );
    database.execute_batch(&script).unwrap();
    read(&content(&*database.serialize(rusqlite::MAIN_DB).unwrap()), &Options::default())
}

#[test]
fn a_test_has_the_lines_or_branches_of_all_its_phases() {
    let contexts =
        "(1, 'ci'), (2, 'ci|t.py::x[a|b, c: d]|setup'), (3, 'ci|t.py::x[a|b, c: d]|run'), (4, 't.py::y|run')";
    let lines = "line_bits VALUES (1, 1, x'ff'), (1, 2, x'02'), (1, 3, x'0081'), (1, 4, x'02')";
    assert_eq!(
        sets(database(contexts, lines).unwrap()),
        ["t.py::x[a|b, c: d]: a.py:1 a.py:8 a.py:15", "t.py::y: a.py:1"]
    );
    let arcs = "arc VALUES (1, 1, 1, 2), (1, 3, -1, 2), (1, 4, 2, 4)";
    assert_eq!(
        sets(database(contexts, arcs).unwrap()),
        ["t.py::x[a|b, c: d]: a.py:-1->2", "t.py::y: a.py:2->4"]
    );
    for contexts in ["(1, '')", "(1, 'ci')"] {
        assert!(database(contexts, lines).unwrap_err().cause.contains("--cov-context=test"));
    }
    let damaged = read(&content("SQLite format 3\0 and no more"), &Options::default());
    assert!(damaged.unwrap_err().cause.contains("no database of coverage.py"));
}

#[test]
fn lcov_gives_the_lines_and_branches_that_were_reached() {
    let text = "TN:a\nSF:x y.c\nFN:1,f\nDA:1,2,Zm9v\nDA:2,0\nBRDA:1,0,0,-\nBRDA:1,0,1,3\nend_of_record\n\
                SF:z.c\nDA:1,1\nend_of_record\nTN:b\nSF:z.c\nDA:1,5\nLH:1\nend_of_record\n";
    let lcov = |text: &str| read(&content(text), &Options::default());
    for text in [text, &text.replace('\n', "\r\n")] {
        assert_eq!(sets(lcov(text).unwrap()), ["a: x y.c:1 x y.c:1,0,1 z.c:1", "b: z.c:1"]);
    }
    assert!(lcov(&text[..text.len() - 14]).unwrap_err().cause.contains("cut short"));
    assert_eq!(lcov(&text.replace("DA:2,0", "DA:2")).unwrap_err().line, Some(5));
    assert!(lcov("TN:\nSF:z.c\nDA:1,1\nend_of_record\n").unwrap_err().cause.contains("--test-name"));
}

#[test]
fn each_file_of_a_folder_is_a_set() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let read_folder = || read(&crate::Source::new(folder.path()).read().unwrap(), &Options::default());
    write("b", "one two\n");
    assert!(read_folder().unwrap_err().cause.contains("its own line"));
    write("a", "000017:1\r\n\r\n000020:4\r\n");
    write("c.info", "TN:\nSF:z.c\nDA:1,1\nend_of_record\n");
    write(".hidden", "x");
    assert_eq!(sets(read_folder().unwrap()), ["a: 000017:1 000020:4", "b: one two", "c.info: z.c:1"]);
}

#[test]
fn times_are_matched_to_the_tests_however_they_are_named() {
    let xml = r#"<?xml version="1.0"?><testsuites><testsuite>
        <testcase classname="ci.tests.a.B" name="c[x::y.z, &lt;]" time="1,200.5"><failure>x</failure></testcase>
        <testcase classname="other.tests.a" name="d" time="9"/><testcase classname="tests.a" name="d" time="0.25"/>
        <testcase classname="Suite" name="plain" time="0.000"/><testcase name="unmeasured" time="4"/>
        </testsuite></testsuites>"#;
    let times = |xml: &str, ids: &[&str]| {
        read_costs(&content(xml), &Names::Given(ids.iter().map(|&id| id.into()).collect()), &mut Vec::new())
    };
    let ids = ["tests/a.py::B::c[x::y.z, <]", "tests/a.py::d", "plain"];
    assert_eq!(times(xml, &ids), Ok(vec![1200.5, 0.25, 0.0005]));
    assert!(times(xml, &["tests/a.py::e"]).unwrap_err().cause.contains("has no time"));
    assert_eq!(times(&xml.replace("0.25", "-1"), &ids).unwrap_err().line, Some(3));
    assert!(times(&xml[..xml.len() - 13], &ids).unwrap_err().cause.contains("cut short"));
}

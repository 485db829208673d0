use super::*;

fn read_with(name: &str, text: &str, options: Options) -> Result<Instance> {
    read(&Content::from_bytes(name, text)?, &options)
}

/// Each column as `name=cost:row row`, with the rows in alphabetical order.
fn outline(instance: &Instance) -> String {
    let (Entries::ByColumn(lists) | Entries::ByRow(lists)) = &instance.entries;
    let mut rows = vec![std::collections::BTreeSet::new(); instance.columns.count()];
    for (list, item) in lists.pairs() {
        let (column, row) =
            if matches!(instance.entries, Entries::ByColumn(_)) { (list, item) } else { (item, list) };
        rows[column as usize].insert(instance.rows.get(row as usize));
    }
    let describe = |(column, rows): (usize, _)| {
        let cost = instance.costs.as_ref().map_or(1.0, |costs| costs[column]);
        format!("{}={cost}:{}", instance.columns.get(column), Vec::from_iter(rows).join(" "))
    };
    rows.into_iter().enumerate().map(describe).collect::<Vec<_>>().join("|")
}

#[track_caller]
fn check(text: &str, format: Format, expected: &str) {
    for text in [text.to_owned(), format!("\u{feff}{}\r\n\r\n", text.replace('\n', "\r\n"))] {
        let instance = read_with("input", &text, Options::default()).unwrap();
        assert_eq!((instance.format, outline(&instance).as_str()), (Some(format), expected), "{text:?}");
    }
}

#[test]
fn each_numbered_layout_is_told_and_read() {
    let weighted = "1=2:1|2=3:1 2|3=4.5:2";
    check("2 3\n2 3 4.5\n2 1 2\n2 2 3\n", Format::Scp, weighted);
    check("2 3\n2 1 1\n3 2 2 1\n4.5 1 2", Format::Rail, weighted);
    check("2 3 2 3 4 2 1 2 2 2 3", Format::Scp, "1=2:1|2=3:1 2|3=4:2");
    check("1 1\n5\n1 1\n", Format::Scp, "1=5:1");
    check("0 0\n", Format::Scp, "");
    let path = "1=1:1|2=1:1 2|3=1:2";
    check("c remark\np hs 3 2\n1 2\nc another\n2 3 \n", Format::Hgr, path);
    check("p edge 3 2\ne 1 2\ne 3 2\n", Format::VertexCover, path);
    check("p edge 2 1\nn 2 7\ne 1 2\n", Format::VertexCover, "1=1:1|2=7:1");
    check("%%MatrixMarket matrix coordinate pattern general\n2 3 4\n1 1\n1 2\n2 2\n2 3\n", Format::Mtx, path);
    check("p ds 4 2\n1 2\n2 3\n", Format::DominatingSet, "1=1:1 2|2=1:1 2 3|3=1:2 3|4=1:4");
}

#[test]
fn a_name_ends_at_the_colon_that_a_blank_follows() {
    check("a::b: f.c:1 f.c:2\nc:f.c:1\nd::e:\n", Format::Sets, "a::b=1:f.c:1 f.c:2|c=1:f.c:1|d::e=1:");
    check(
        "# remark\na: x y x # more\n\n[slow] test: y, 007, 7\n",
        Format::Sets,
        "a=1:x y|[slow] test=1:007 7 y",
    );
    check("test_x[k: 1]: a b\n\"y: z\": b\n", Format::Sets, "test_x[k: 1]=1:a b|y: z=1:b");
    check("f[1,2]: a b\nf[1,3]: b\n", Format::Sets, "f[1,2]=1:a b|f[1,3]=1:b");
    check("0 1 2\n2 30\n", Format::Sets, "1=1:0 1 2|2=1:2 30");
}

#[test]
fn a_list_reads_alike_however_it_is_written() {
    for (format, text) in [
        (Format::Sets, "A: 1,2\nB: 2\n"),
        (Format::Sets, "A:\u{a0}1\u{a0}2\n,\nB: 2\n"),
        (Format::Sets, "A:1;2\nB:2\n"),
        (Format::Sets, "A: {1, 2}\nB: {2}\n"),
        (Format::Sets, "A = {1,2}\nB={2}\n"),
        (Format::Sets, "A: ['1', '2']\nB -> 2\n"),
        (Format::Csv, "test,lines\nA,\"1,2\"\nB,2\n"),
        (Format::Csv, "test,lines\nA,\"['1', '2']\"\nB,['2']\n"),
        (Format::Csv, "test,lines\nA,1 2\nB,2\n"),
        (Format::Gmt, "A\t\t1\t2\t\nB\thttp://b\t2\n"),
    ] {
        check(text, format, "A=1:1 2|B=1:2");
    }
    check("A: whole milk, tea\nB: whole milk\n", Format::Sets, "A=1:tea whole milk|B=1:whole milk");
    check("A: (1,2) (3, 4)\nB: (1,2)\n", Format::Sets, "A=1:(1,2) (3, 4)|B=1:(1,2)");
    check("{1, 2}\n{2, 3}\n", Format::Sets, "1=1:1 2|2=1:2 3");
    check("a b,c\na b\nd,a b,e\n", Format::Baskets, "1=1:a b c|2=1:a b|3=1:a b d e");
    check("set,element\nA,\"Paris, Texas\"\nA,Rome\n", Format::Csv, "A=1:Paris, Texas Rome");
}

#[test]
fn what_could_be_two_problems_is_read_only_as_it_is_declared() {
    for (text, cause, format, expected) in [
        ("north 1 2\nsouth 2\n", "--format named", Format::Named, "north=1:1 2|south=1:2"),
        ("a,1,2,3\nb,2\nc,1,2,3,4\n", "--format named", Format::Named, "a=1:1 2 3|b=1:2|c=1:1 2 3 4"),
        ("1 1 0\n0 1 1\n", "--format grid", Format::Grid, "1=1:1 2|2=1:2 3"),
        ("test,x,y\na,1,0\nb,1,1\n", "--format grid", Format::Grid, "a=1:x|b=1:x y"),
        ("My sets\na: x\nb: x\n", "has no name", Format::Sets, "1=1:My sets|a=1:x|b=1:x"),
        ("a: 1,2 3,4\n", "one element or several", Format::Sets, "a=1:1,2 3,4"),
        ("a: b: x\n", "where the name ends", Format::Sets, "a=1:b: x"),
        ("f:1 g:2\n", "where the name ends", Format::Sets, "f=1:1 g:2"),
        ("test,lines\nA,x y\nB,y\n", "one element or a list", Format::Csv, "A=1:x y|B=1:y"),
        ("0.5 1.5 2.5\n1.5 2.5\n", "measurements", Format::Sets, "1=1:0.5 1.5 2.5|2=1:1.5 2.5"),
    ] {
        let error = read_with("input", text, Options::default()).expect_err(text);
        assert!(error.cause.contains(cause), "{text:?}: {error}");
        let instance = read_with("input", text, Options { format: Some(format), ..Options::default() });
        assert_eq!(outline(&instance.unwrap()), expected);
    }
}

#[test]
fn tables_read_alike_however_they_were_saved() {
    for text in [
        "set,element,cost\nA,x,1.5\nB,y,2\nA,y,\n",
        "A,x,1.5\nB,y,2\nA,y,1.5\n",
        "Crew plan\n\nSET;ELEMENT;COST\n;;\nA;x;1,5\nB;y;2\nA;y;1,5\n",
        "Element\tCost\tSet\nx\t1.5\tA\ny\t2\tB\ny\t1.5\tA\n",
        ",who,what,eur\n0,A,x,1.5\n1,\"B\",y,2\n2,A,y,1.5\n",
    ] {
        check(text, Format::Csv, "A=1.5:x y|B=2:y");
    }
    check("test,line,note\nA,x,slow\n", Format::Csv, "A=1:x");
    check("test,line,eur\nA,x,3\n", Format::Csv, "A=3:x");
    check("A,x\nB,x\nC,\n", Format::Csv, "A=1:x|B=1:x|C=1:");
}

#[test]
fn json_takes_the_usual_shapes() {
    for text in [
        r#"{"A": {"cost": 1.5, "elements": ["x", 7]}, "B": {"elements": ["7"], "cost": 2}}"#,
        r#"[{"name": "A", "cost": 1.5, "elements": ["\u0078", 7]}, {"name": "B", "cost": 2, "elements": [7]}]"#,
        r#"{"costs": {"B": 2, "A": 1.5}, "sets": {"A": ["x", 7], "B": [7]}, "elements": ["x", 7]}"#,
    ] {
        check(text, Format::Json, "A=1.5:7 x|B=2:7");
    }
    check(r#"{"sets": ["x"], "other": []}"#, Format::Json, "sets=1:x|other=1:");
    check("[[1, 2], [2]]", Format::Json, "1=1:1 2|2=1:2");
}

#[test]
fn in_hitting_set_the_elements_are_chosen_and_have_the_costs() {
    let options = Options { hitting_set: true, ..Options::default() };
    let instance = read_with("input", "set,element,cost\nA,x,3\nA,y,4\nB,y,4\n", options).unwrap();
    assert_eq!((instance.kind, outline(&instance).as_str()), (Kind::HittingSet, "x=3:A|y=4:A B"));
}

#[test]
fn an_edge_list_has_any_names() {
    let options = Options { format: Some(Format::VertexCover), ..Options::default() };
    let instance = read_with("input", "# roads\nann bob\nbob bob\n", options).unwrap();
    assert_eq!(outline(&instance), "ann=1:1|bob=1:1 2");
}

#[test]
fn a_fault_is_named_with_its_line() {
    for (text, line, cause) in [
        ("2 2\n1 -3\n1 1\n1 2\n", Some(2), "the cost -3 is negative"),
        ("2 2\n5 5\n1 1\n1 3\n", Some(4), "from 1 to 2, and found 3"),
        ("2 2\n5 5\n1 1\n2 1\n", Some(4), "cut short"),
        ("1 2\n2 3\n3 4\n4 1\n", Some(3), "--format sets or vertex-cover"),
        ("2 2\n1 1 1 2 1 1\n", Some(1), "both scp and rail"),
        ("1000000000 5\n1 1\n", Some(1), "far more than a file of this size holds"),
        ("p hs 1000000000 1\n1\n", Some(1), "far more than a file of this size holds"),
        ("p hs 3 2\n1 2\n", Some(2), "announces 2 edges, and the file has 1"),
        ("p hs 3 1\n1 0\n", Some(2), "from 1 to 3, and found 0"),
        ("p hs 3\n1 2\n", Some(1), "expected a header"),
        ("p tw 3 1\n1 2\n", None, "names the problem \"tw\""),
        ("<?xml version=\"1.0\"?>\n<testsuite>\n", None, "JUnit"),
        ("Sales\n\na,b\na\nd,a,e\n", None, "could be a title"),
        ("a: x\nb: y\na: z\n", Some(3), "two sets are called \"a\""),
        ("set,element,cost\nA,x,1\nA,y,nan\n", Some(3), "expected a finite cost"),
        ("set,element,cost\nA,x,1\nA,y,2\n", Some(3), "2 here, and 1 on an earlier row"),
        ("set,element,cost\nA,x,1\nB,y,\n", None, "\"B\" has no cost"),
        ("\"login: a b\"\n\"full: a b c\"\n", Some(1), "runs past the name"),
        ("who,what\nA,x\nB,x\n", Some(1), "--header or --no-header"),
        ("a\tb\nb\tc\nc\ta\n", None, "--format csv, sets or vertex-cover"),
        ("{\"A\": [1],\n\"A\": [2]}", Some(2), "two sets are called \"A\""),
        ("{\"A\": [1],\n\"B\": [null]}", Some(2), "expected a name or a number"),
        ("{\"A\":\n{\"cost\": 1e999, \"elements\": []}}", Some(2), "expected a finite cost"),
        ("{\"A\": [1,\n2", Some(2), "not JSON"),
        (" \n", None, "the file is empty"),
    ] {
        let error = read_with("input", text, Options::default()).unwrap_err();
        assert!(error.line == line && error.cause.contains(cause), "{text:?}: {error}");
    }
}

#[test]
fn no_truncated_numbered_file_is_taken_for_another_problem() {
    let columns: String =
        (0..30).map(|column| format!("{} 2 {} 9\n", column % 3 + 1, column % 8 + 1)).collect();
    for text in [format!("9 30\n{columns}"), "p hs 9 3\n1\n2\n3\n".into(), "p ds 9 2\n1 2\n3 4\n".into()] {
        for end in 4..text.len() - 1 {
            assert!(read_with("input", &text[..end], Options::default()).is_err(), "{:?}", &text[..end]);
        }
    }
}

#[test]
fn side_files_are_matched_by_name() {
    let names = Names::Given(vec!["a".into(), "b".into()]);
    let content = |text: &str| Content::from_bytes("side", text).unwrap();
    assert_eq!(
        read_costs(&content("test;seconds\nb;0,5\na;2\n"), &names, &mut Vec::new()),
        Ok(vec![2.0, 0.5])
    );
    assert_eq!(
        read_costs(&content(",Cost,test,note\n0,1,b,x\n1,2,a,\n"), &names, &mut Vec::new()),
        Ok(vec![2.0, 1.0])
    );
    assert_eq!(read_demands(&content("b 3\n"), &names), Ok(vec![None, Some(3)]));
    for (text, cause) in
        [("a,1\n", "\"b\" has no cost"), ("a,1\nc,1\n", "has no \"c\""), ("a,1\na,2\n", "twice")]
    {
        assert!(
            read_costs(&content(text), &names, &mut Vec::new()).unwrap_err().cause.contains(cause),
            "{text:?}"
        );
    }
    assert!(read_demands(&content("a,1.5\n"), &names).is_err());
}

#[test]
fn values_are_written_without_a_solvers_rounding() {
    let (names, mut out) = (Names::Given(vec!["a".into(), "b".into()]), Vec::new());
    write_values(&names, &[-2.999999999999999, 1234.5678901234], &mut out).unwrap();
    assert_eq!(out, b"name,value\na,-3\nb,1234.5678901234\n");
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..proptest::test_runner::Config::with_cases(3000)
    })]

    #[test]
    fn whatever_is_read_is_consistent(text in r#"(p (hs|ds|edge) )?([0-3][ \n]|[ab:,;"\[\]{}#\n\t-]){0,24}"#) {
        if let Ok(instance) = read_with("input", &text, Options::default()) {
            outline(&instance);
            proptest::prop_assert!(instance.costs.iter().flatten().all(|&cost| cost >= 0.0));
        }
    }
}

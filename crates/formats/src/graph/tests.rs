use super::*;

type Named = Vec<(String, String, f64)>;

fn graph(text: &str) -> Result<Graph> {
    read(&Content::from_bytes("graph", text)?, &Options::default(), false)
}

fn named(graph: &Graph) -> Named {
    let name = |vertex: u32| graph.vertices.get(vertex as usize).into_owned();
    graph.edges.iter().map(|&(u, v, weight)| (name(u), name(v), weight)).collect()
}

fn expected(edges: &[(&str, &str, f64)]) -> Named {
    edges.iter().map(|&(u, v, weight)| (u.into(), v.into(), weight)).collect()
}

#[test]
fn every_layout_gives_the_same_edges() {
    let edges = expected(&[("2", "1", 1.5), ("3", "2", -2.0), ("3", "3", 1.0), ("2", "1", 1.0)]);
    for (format, text) in [
        (Format::Gset, "3 4 \r\n2 1 1.5\r\n3 2 -2\r\n\r\n3 3 1\r\n2 1 1"),
        (Format::Dimacs, "c made by hand\np edge 3 4\ne 2 1 1.5\na 3 2 -2\nn 1 7\ne 3 3\n2 1\n"),
        (
            Format::Mtx,
            "%%MatrixMarket matrix coordinate real symmetric\n3 3 4\n2 1 1.5\n3 2 -2\n3 3 1\n2 1 1\n",
        ),
        (Format::Edges, "# u v w\n2 1 1.5\n3\t2  -2 # a note\n% more\n3 3\n2 1\n"),
        (Format::Edges, "\u{feff}Source,Target,Weight\n2,1,1.5\n3,2,-2\n,,\n3,3,\n\"2\",\"1\",1\n"),
        (Format::Edges, "My graph\n\nvon;nach;Gewicht\n2;1;1,5\n3;2;-2\n3;3;1\n2;1;1\n"),
        (Format::Edges, "2 1 1,5\n3 2 -2,0\n3 3 1,0\n2 1 1,0\n"),
        (Format::Edges, ",weight,to,from\n0,1.5,1,2\n1,-2,2,3\n2,1,3,3\n3,1,1,2\n"),
        (Format::Edges, "2 1 {'weight': 1.5}\n3 2 {'weight': -2}\n3 3 {}\n2 1 {}\n"),
    ] {
        let graph = graph(text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!((graph.format, named(&graph)), (Some(format), edges.clone()), "{text:?}");
    }
}

#[test]
fn names_are_kept_as_they_are_written() {
    for (text, edges) in [
        ("007 7\n7 0\n", &[("007", "7", 1.0), ("7", "0", 1.0)][..]),
        ("c p\np c 2\n", &[("c", "p", 1.0), ("p", "c", 2.0)]),
        (
            "New York\tSão Paulo\t2\nLima\tNew York\t3\n",
            &[("New York", "São Paulo", 2.0), ("Lima", "New York", 3.0)],
        ),
        ("1 2\n", &[("1", "2", 1.0)]),
        ("1 2\n2 3 5\n3 1\n", &[("1", "2", 1.0), ("2", "3", 5.0), ("3", "1", 1.0)]),
    ] {
        assert_eq!(named(&graph(text).unwrap()), expected(edges), "{text:?}");
    }
}

#[test]
fn what_may_be_misread_gets_a_notice() {
    for (text, notice) in [
        ("1 3\n2 3\n3 NaN\n", "\"NaN\" is read as a name"),
        ("go,c\n#rust,go\n", "needs quotes"),
        ("3 2\n1 2\n2 3\n", "if it counts the vertices and edges"),
        ("a b 2\nb c\n", "1 of the edges have no weight"),
        ("", "no edges"),
        ("start,end\nend,loop\n", "taken for a header"),
        ("start,end,5\na,b,2\n", "taken for a header"),
    ] {
        let notices = graph(text).unwrap().notices;
        assert!(notices.len() == 1 && notices[0].contains(notice), "{text:?}: {notices:?}");
    }
    assert_eq!(named(&graph("\"#rust\",go\n").unwrap()), expected(&[("#rust", "go", 1.0)]));
    for text in ["# from to\n1 2\n2 3\n", "source,target,weight\na,b,2\n"] {
        assert!(graph(text).unwrap().notices.is_empty(), "{text:?}");
    }
}

#[test]
fn a_banner_or_a_header_says_what_the_columns_are() {
    for (text, edges) in [
        ("% bip unweighted\n% 2 1 2\n1 1\n1 2\n", [("L1", "R1", 1.0), ("L1", "R2", 1.0)]),
        ("% sym positive\n1 2 3 1082040961\n2 3 1 1082155839\n", [("1", "2", 3.0), ("2", "3", 1.0)]),
        ("Source Destination Timestamp\n1 2 1082040961\n2 3 7\n", [("1", "2", 1.0), ("2", "3", 1.0)]),
        (
            "%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n",
            [("2", "1", 1.0), ("3", "2", 1.0)],
        ),
    ] {
        assert_eq!(named(&graph(text).unwrap()), expected(&edges), "{text:?}");
    }
}

#[test]
fn loops_and_edges_in_both_directions_are_pointed_out() {
    let notices = |text, is_directed| graph(text).unwrap().cut_notices(is_directed);
    assert!(notices("a a -5\na b 1\n", false)[0].contains("1 of the edges are loops"));
    assert!(notices("a b\nb c\nc b\nb a\n", false)[0].contains("counts twice"));
    assert!(notices("a b\nb a\n", true).is_empty() && notices("a b\nb c\nc a\nd a\n", false).is_empty());
}

#[test]
fn a_graph_may_have_no_edges() {
    for (text, vertices) in [("", 0), ("# nothing\n", 0), ("5 0\n", 5), ("p edge 2 0\n", 2), ("from,to\n", 0)]
    {
        let graph = graph(text).unwrap();
        assert_eq!((graph.vertices.count(), graph.edges.len()), (vertices, 0), "{text:?}");
    }
}

#[test]
fn a_symmetric_matrix_has_both_arcs_and_one_edge() {
    let content =
        Content::from_bytes("graph", "%%MatrixMarket matrix array real symmetric\n2 2\n0\n3\n0\n").unwrap();
    let edges = |is_directed| read(&content, &Options::default(), is_directed).unwrap().edges;
    assert_eq!((edges(false), edges(true)), (vec![(1, 0, 3.0)], vec![(1, 0, 3.0), (0, 1, 3.0)]));
}

#[test]
fn a_fault_is_named_with_its_line() {
    for (text, line, cause) in [
        ("3 3\n1 2 1\n2 3 1\n", 3, "announces 3 edges, and the file has 2"),
        ("3 3\n1 2 1\n2 3\n1 3 1\n", 3, "ends where a weight should be"),
        ("3 3\n1 2\n2 3 1\n1 3 1\n", 2, "ends where a weight should be"),
        ("3 1\n0 2 1\n", 2, "from 1 to 3, and found 0"),
        ("3 1\n1 2 nan\n", 2, "finite weight"),
        ("4000000000 1\n1 2 1\n", 1, "far more than"),
        ("3,2\n1,2,1\n2,3,1\n", 1, "Gset header"),
        ("p edge 3 1\ne 1 2\ne 2 3\n", 3, "announces 1 edges"),
        ("p edge 3 1\ne 1 2 3 4\n", 2, "follows the weight"),
        ("1 2 1082040961\n2 3 1082155839\n", 1, "times or weights"),
        ("from,to,time\na,b,3\n", 1, "weights or dates"),
        ("a b inf\nb c 1\n", 1, "finite weight"),
        ("a b 1\nb c 1e200\n", 2, "at most 1e100"),
        ("a b\nb c\nlonely\n", 3, "expected two vertices"),
        ("1 2 3\n2 3 4\n3 4 5 6\n", 3, "expected two vertices"),
        ("a\tb\t1,234\n", 1, "thousands"),
    ] {
        let error = graph(text).expect_err(text);
        assert!(error.line == Some(line) && error.cause.contains(cause), "{text:?}: {error}");
    }
}

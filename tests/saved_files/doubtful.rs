//! Files whose first row, first column or names could be taken for something else.

use serde_json::json;

use super::{fault, scratch};

const COSTS: &str = "select points.csv -k 1 --budget 5 --costs input";
const GROUPS: &str = "select points.csv --quota 1 --groups input";

#[test]
fn an_index_is_never_taken_for_data_nor_a_record_for_a_header() {
    let scratch = scratch();
    for (command, file, value) in [
        ("cover input", "id,set,element\n5,a,x\n6,b,y\n", 2.0),
        ("cut input", "a1 a2\nb1 b2\n", 2.0),
        ("select input -k 1", "0,unknown\n10,true\n11,false\n", 101.0),
        ("cover input", ",0,1\n0,a,5\n1,b,6\n", 2.0),
        ("cover sets.txt --costs input", ",0\n007,1.5\n7,4\nCafé,2.25\n", 3.75),
        ("cut input", ",0,1\n0,5,6\n1,6,7\n", 2.0),
        ("cut input", "\"V1\" \"V2\"\n\"1\" \"a\" \"b\"\n\"2\" \"b\" \"c\"\n", 2.0),
        (COSTS, ",cost\n0,1\n1,9\n2,2\n", 122.0),
        (COSTS, "name;cost\na;1,5\nb;9\nc;2,25\n", 122.0),
        (COSTS, "\"x\"\n\"1\" 1.5\n\"2\" 9\n\"3\" 2.25\n", 122.0),
        (COSTS, "cost\n1,5\n2,5\n3,5\n", 101.0),
        (GROUPS, ",0\n0,east\n1,east\n2,east\n", 101.0),
        (GROUPS, "0,east\n1,east\n2,east\n", 101.0),
        (GROUPS, "Paris, Texas\nParis, Texas\nParis, Texas\n", 101.0),
        ("select input --quota 1 --group-column side", "x,side\n0,é\n10,e\u{301}\n11,é\n", 101.0),
    ] {
        assert_eq!(fault(&scratch, command, file.as_bytes(), &json!({"value": value})), None, "{file:?}");
    }
}

#[test]
fn what_could_be_read_in_two_ways_is_refused_with_its_cause() {
    let (scratch, points) = (scratch(), format!("0,1\n{}", "1.5,2.5\n".repeat(10)));
    for (command, file, message) in [
        ("cover input", "V1,V2\na,x\nb,y\n", "line 1: \"V1\" and \"V2\" could be a header"),
        ("cover input", "0,1\na,5\nb,6\n", "line 1: \"0\" and \"1\" could be a header"),
        ("cover input", "set,element,cost\na,x,1\nTotal,,1\n", "line 3: this looks like a row of totals"),
        ("cover input", "p edge 2 1\nn 1 3\ne 1 2\nn 2 -4\n", "line 4: vertex 2: the cost -4 is negative"),
        ("cover sets.txt --demands input", "y\nx,1\nz,2\n", "line 1: expected a number after \"y\""),
        ("cut input", "person1,person2\nann,bob\nbob,cy\n", "line 1: this line could be a header or an edge"),
        ("cut input", "u v\nann bob\nbob cy\n", "line 1: this line could be a header or an edge"),
        ("cut input", "from\tto\n1\t5\t6\n2\t6\t7\n", "line 1: the header is one cell short"),
        ("select input -k 1", &points, "line 1: this line counts up"),
        ("select input -k 1", "x,y\r1,2\r3,4\r5,z\r", "line 4: column \"y\""),
        (COSTS, "0,1\n1,9\n2,2\n", "or a number with a decimal comma"),
        (GROUPS, "name,side\nc,east\na,east\nb,west\n", "line 1: it has several columns"),
        (GROUPS, "side\neast\n\nwest\n", "line 3: the line is empty"),
        (GROUPS, ",side\n0,east\n1,\n2,west\n", "line 3: the entry is missing"),
        ("dedup input", "id\ttext\na\t\"Hello\nb\tagain\nc\tbye\" he said\n", "line 2: a quotation mark"),
    ] {
        let said = scratch.write("input", file).failure(command, 2);
        assert!(said.contains(message), "{file:?}: {said}");
    }
}

#[test]
fn what_is_assumed_is_said() {
    let scratch = scratch();
    for (command, file, notice) in [
        ("cover input", "a,x,free\nb,y,2\n", "line 1 is taken for a header"),
        ("cover input", "set,element,eur\na,x,3\n", "\"eur\" is read as the cost"),
        ("cover input", "Login: x\nlogin: y\n", "\"Login\" and \"login\" are read as different names"),
        ("cut input", "who,whom\nann,bob\nbob,cy\n", "line 1 is an edge that meets no other"),
        ("cut input", "Inc. Ltd\nLtd Inc\n", "\"Inc.\" and \"Inc\" are read as different names"),
        (GROUPS, "east\nｅａｓｔ\nwest\n", "are read as different names"),
        ("select input -k 1", "x,flag\n1.5,TRUE\n2,FALSE\n", "column \"flag\" holds truth values"),
    ] {
        let run = scratch.write("input", file).run(command);
        assert!(run.code == Some(0) && run.stderr.contains(notice), "{file:?}: {}", run.stderr);
    }
}

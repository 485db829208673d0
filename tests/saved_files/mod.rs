//! Files as people save them. Each gives the clean file's result, or a message that names the cause.

mod doubtful;
mod ways;

use serde_json::{Value, json};

use crate::support::{Scratch, fixture};
use ways::{ENCODINGS, LAYOUTS};

const RECORDS: [[f64; 3]; 5] =
    [[1.5, 0.0, 3.0], [4.0, 2.25, 0.0], [0.0, 7.0, -1.0], [2.0, 0.0, 6.5], [9.0, 1.0, 0.0]];

/// A folder with the main inputs that side files go with.
fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("sets.txt", "007: x y\n7: y z\nCafé: z é\n")
        .write("points.csv", "name,x\na,0\nb,10\nc,11\n");
    scratch.write("counts.mtx", "%%MatrixMarket matrix coordinate integer general\n2 2 2\n1 1 3\n2 2 4\n");
    scratch
}

/// What is wrong with the report of `command` on `file`, if it lacks one of the `expected` fields.
fn fault(scratch: &Scratch, command: &str, file: &[u8], expected: &Value) -> Option<String> {
    let run = scratch.write("input", file).run(&format!("{command} --json"));
    let Ok(report) = serde_json::from_str::<Value>(&run.stdout) else { return Some(run.stderr) };
    let mut fields = expected.as_object().unwrap().iter();
    let (key, value) = fields.find(|(key, value)| {
        let found = report.pointer(&format!("/{key}")).unwrap_or(&Value::Null);
        value.as_f64().map_or(found != *value, |number| found.as_f64() != Some(number))
    })?;
    Some(format!("{key} is {:?}, not {value}", report.pointer(&format!("/{key}"))))
}

/// What `select -k 1` must report, by trying every row.
fn best_single_pick(rows: &[Vec<f64>]) -> Value {
    let distance = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>();
    let costs = rows.iter().map(|pick| rows.iter().map(|row| distance(pick, row)).sum::<f64>());
    json!({"value": costs.fold(f64::INFINITY, f64::min), "rows": rows.len(), "columns": rows[0].len()})
}

/// Each reader of tables, with a clean file and its result.
fn tables() -> Vec<(&'static str, &'static str, Value)> {
    let matrix = "x,y,z\n1.5,0,3\n4,2.25,0\n0,7,-1\n2,0,6.5\n9,1,0\n";
    let cover = json!({"value": 3.75, "rows": 4, "columns": 3, "selected": ["007", "Café"]});
    let cut = |value: f64| json!({"value": value, "vertices": 3, "edges": 3});
    vec![
        ("select input -k 1", matrix, best_single_pick(&RECORDS.map(Vec::from))),
        ("select input -k 1 --method stream", matrix, json!({"rows": 5, "columns": 3})),
        (
            "cover input",
            "set,element,cost\n007,x,1.5\n007,y,1.5\n7,y,4\n7,z,4\nCafé,z,2.25\nCafé,é,2.25\n",
            cover.clone(),
        ),
        ("cover input", "set,element\na,5\nb,5\nb,6\n", json!({"value": 1, "rows": 2, "selected": ["b"]})),
        ("cover sets.txt --costs input", "name,cost\n007,1.5\n7,4\nCafé,2.25\n", cover),
        ("cover sets.txt --demands input", "element,times\ny,2\né,1\n", json!({"value": 3})),
        ("cut input", "source,target,weight\n007,7,1.5\n7,Café,4\nCafé,007,2.25\n", cut(6.25)),
        ("cut input", "from,to\n5,6\n6,7\n7,5\n", cut(2.0)),
        ("cut input", "left,right,score\n5,6,1.5\n6,7,4\n7,5,2.25\n", cut(6.25)),
        (
            "dedup input",
            "id,text\n007,Crème brûlée\n7,Other words\n07,crème BRÛLÉE\n",
            json!({"documents": 3, "kept": 2}),
        ),
    ]
}

/// Each reader of other text, in the same way.
fn texts() -> Vec<(&'static str, &'static str, Value)> {
    let (path, triangle) = (json!({"value": 1, "rows": 2, "columns": 3}), json!({"value": 2, "edges": 3}));
    vec![
        ("cover input", "a: x\nb: x é\nc: é\n", path.clone()),
        ("cover input", "{\"a\": [1],\n\"b\": [1, 2],\n\"c\": [2]}\n", path.clone()),
        ("cover input", "2 3\n1 1 1\n2 1 2\n2 2 3\n", path.clone()),
        ("cover input", "2 3\n1 1 1\n1 2 2 1\n1 1 2\n", path.clone()),
        ("cover input", "p hs 3 2\n1 2\n2 3\n", path.clone()),
        ("cover input", "p edge 3 2\ne 1 2\ne 2 3\n", path.clone()),
        (
            "cover input",
            "%%MatrixMarket matrix coordinate pattern general\n2 3 4\n1 1\n1 2\n2 2\n2 3\n",
            path,
        ),
        ("cover sets.txt --require-from input", "7\nCafé\n", json!({"value": 3})),
        ("cut input", "3 3\n1 2 1\n2 3 1\n3 1 1\n", triangle.clone()),
        ("cut input", "a é\né c\nc a\n", triangle.clone()),
        ("cut input", "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 3\n2 1\n3 1\n3 2\n", triangle),
        ("select points.csv -k 1 --budget 5 --costs input", "1.5\n9\n2.25\n", json!({"value": 122})),
        ("select points.csv --quota 1 --groups input", "name,side\na,é\nb,é\nc,é\n", json!({"value": 101})),
        ("topics counts.mtx --groups 2 --names input", "goal\nvote\n", json!({"documents": 2})),
        ("dedup input", "{\"text\": \"é\"}\n{\"TEXT\": \"É\"}\n", json!({"documents": 2, "kept": 1})),
        ("dedup input --format lines", "é\nb\nÉ\n", json!({"documents": 3, "kept": 2})),
        (
            "submodular minimize input",
            "{\"items\": [\"é\", \"b\"],\n\"function\": {\"modular\": {\"weights\": [-2, 1]}}}\n",
            json!({"value": -2}),
        ),
    ]
}

/// The ways of saving that a reader refuses, with what it says.
fn refusal(command: &str, clean: &str, way: &str) -> Option<&'static str> {
    match way {
        "CR" if command.starts_with("dedup") && !clean.starts_with("id,") => Some("carriage return alone"),
        "Windows-1252" if !clean.is_ascii() => Some("name its encoding"),
        _ => None,
    }
}

#[test]
fn every_reader_takes_every_way_of_saving() {
    let (scratch, mut faults) = (scratch(), Vec::new());
    let mut check = |(command, clean, expected): &(&str, &str, Value), way: &str, file: Vec<u8>| match (
        fault(&scratch, command, &file, expected),
        refusal(command, clean, way),
    ) {
        (None, None) => {}
        (Some(message), Some(cause)) if message.contains(cause) => {}
        (fault, _) => faults.push(format!("{command} on {clean:?} as {way}: {fault:?}")),
    };
    for case in tables().iter().chain(&texts()) {
        ENCODINGS.iter().for_each(|(way, save)| check(case, way, save(case.1)));
    }
    for case in &tables() {
        LAYOUTS.iter().for_each(|(way, layout)| check(case, way, layout.save(case.1).into()));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn what_pandas_numpy_scipy_and_pyarrow_wrote_is_read() {
    let dot = |a: [f64; 3], b: [f64; 3]| (0..3).map(|place| a[place] * b[place]).sum();
    let symmetric = RECORDS.map(|a| RECORDS.map(|b| dot(a, b)).to_vec());
    let pattern = RECORDS.map(|row| row.map(|entry| f64::from(entry != 0.0)).to_vec());
    let scratch = Scratch::new();
    for (folder, command, expected) in [
        ("records", "select input -k 1", best_single_pick(&RECORDS.map(Vec::from))),
        ("records", "select input -k 1 --method stream", json!({"rows": 5, "columns": 3})),
        ("symmetric", "select input -k 1", best_single_pick(&symmetric)),
        ("pattern", "select input -k 1", best_single_pick(&pattern)),
        ("documents", "dedup input --removed removed.tsv", json!({"documents": 3, "kept": 2})),
    ] {
        for path in
            std::fs::read_dir(fixture("saved").join(folder)).unwrap().map(|entry| entry.unwrap().path())
        {
            assert_eq!(fault(&scratch, command, &std::fs::read(&path).unwrap(), &expected), None, "{path:?}");
            if folder == "documents" {
                assert!(scratch.read("removed.tsv").ends_with("\n07\t007\t1\n"), "{path:?}");
            }
        }
    }
}

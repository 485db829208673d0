//! `nearopt select`: what needs more than one run or a file that is made on the spot.

use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::Scratch;

const SITES: &str = "site,x,y,rent,region\na,0,0,4,west\nb,1,0,1,west\nc,2,0,9,west\nd,10,0,2,east\ne,11,0,9,east\nf,12,0,3,east\n";

fn random_csv(rows: usize, columns: usize) -> String {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    let mut line = |row| {
        let cells: String =
            (0..columns).map(|_| format!(",{:.3}", rng.random_range(-2.0..1.0_f64).max(0.0))).collect();
        format!("r{row}{cells}\n")
    };
    let header: String = (0..columns).map(|column| format!(",c{column}")).collect();
    format!("name{header}\n") + &(0..rows).map(&mut line).collect::<String>()
}

#[track_caller]
fn verified(scratch: &Scratch, input: &str, options: &str) -> Value {
    let report = scratch.report(&format!("select {input} {options}"));
    let run = scratch.verify(&report, input);
    assert_eq!(run.code, Some(0), "{options}: {}", run.stderr);
    report
}

fn selected(report: &Value) -> Vec<u64> {
    let mut rows: Vec<u64> =
        report["selected"].as_array().unwrap().iter().map(|row| row.as_u64().unwrap()).collect();
    rows.sort_unstable();
    rows
}

#[test]
fn every_objective_and_method_is_verified_and_a_tighter_bound_is_not() {
    let scratch = Scratch::new();
    scratch.write("rows.csv", random_csv(120, 30));
    for objective in [
        "facility-location --metric cosine",
        "coverage",
        "features",
        "budget-additive --cap 1",
        "saturated-coverage --metric euclidean",
        "graph-cut --redundancy 2",
        "log-det",
    ] {
        for method in ["auto", "greedy", "stochastic"] {
            let mut report =
                verified(&scratch, "rows.csv", &format!("-k 6 --method {method} --objective {objective}"));
            if report["gap"].as_f64().unwrap() > 1e-5 {
                (report["bound"], report["certified_bound"]) =
                    (report["value"].clone(), report["value"].clone());
                (report["gap"], report["status"]) = (json!(0), json!("optimal"));
                assert_eq!(scratch.verify(&report, "rows.csv").code, Some(1), "{objective} {method}");
            }
        }
    }
}

#[test]
fn picks_come_with_names_gains_and_the_rows_that_they_stand_for() {
    let scratch = Scratch::new();
    scratch.write("sites.csv", SITES);
    let report = verified(&scratch, "sites.csv", "-k 2 --columns x,y --keep b -o picks.csv --plot cost.svg");
    let expected = json!([
        {"row": 1, "name": "b", "gain": null, "value": 304.0, "represents": 3},
        {"row": 4, "name": "e", "gain": 300.0, "value": 4.0, "represents": 3},
    ]);
    assert_eq!(report["picks"], expected);
    assert_eq!(scratch.read("picks.csv"), "site,x,y,rent,region\nb,1,0,1,west\ne,11,0,9,east\n");
    assert_eq!(scratch.read("cost.svg").matches("<circle").count(), 2);
    let summary = scratch.run("select sites.csv -k 2 --columns x,y").stdout;
    assert!(
        summary.starts_with("6 rows of x, y\nPicked 2 of 6 rows, with a cost of 4.\n")
            && summary.contains("proved optimal"),
        "{summary}"
    );
}

#[test]
fn verify_refuses_each_altered_field() {
    let scratch = Scratch::new();
    scratch.write("sites.csv", SITES);
    let report =
        verified(&scratch, "sites.csv", "-k 2 --cost-column rent --budget 3 --group-column region --quota 1");
    assert_eq!(selected(&report), [1, 3]);
    for (field, value) in [
        ("/selected/0", json!(6)),
        ("/selected/1", report["selected"][0].clone()),
        ("/k", json!(3)),
        ("/budget", json!(2.5)),
        ("/quota", json!(0)),
        ("/metric", json!("euclidean")),
        ("/objective", json!("log-det")),
        ("/rows", json!(7)),
        ("/picks/0/represents", json!(4)),
        ("/picks/1/gain", json!(1)),
        ("/picks/1/name", json!("z")),
        ("/certificate/multipliers", json!([1])),
        ("/certificate/multipliers/0", json!(1e300)),
    ] {
        let mut altered = report.clone();
        *altered.pointer_mut(field).unwrap() = value;
        assert_eq!(scratch.verify(&altered, "sites.csv").code, Some(1), "{field}");
    }
}

#[test]
fn costs_and_groups_can_come_from_files_as_people_save_them() {
    let scratch = Scratch::new();
    scratch
        .write("sites.csv", SITES)
        .write("rent.txt", "\u{feff}Rent\r\n4\r\n1,5\r\n\r\n9\r\n2\r\n9\r\n3\r\n");
    scratch.write("region.txt", "w\nw\nw\n\"e\"\ne\ne");
    let report = verified(
        &scratch,
        "sites.csv",
        "--columns x --costs rent.txt --budget 3.5 --groups region.txt --quota e=1",
    );
    assert_eq!(selected(&report), [1, 3]);
    scratch.write("rent.txt", "1\n1\n");
    assert!(scratch.verify(&report, "sites.csv").stderr.contains("rent.txt is not the file"));
    assert!(
        scratch
            .failure("select sites.csv --columns x --costs rent.txt --budget 3", 2)
            .contains("each of the input's 6 rows, and has 2")
    );
}

#[test]
fn a_targets_columns_are_matched_by_name() {
    let scratch = Scratch::new();
    scratch
        .write("sites.csv", SITES)
        .write("near.csv", "y,x\n0,12\n1,13\n")
        .write("other.csv", "u,v\n0,12\n");
    assert_eq!(
        selected(&verified(&scratch, "sites.csv", "-k 1 --exclude rent,region --target near.csv")),
        [5]
    );
    assert!(
        scratch
            .failure("select sites.csv -k 1 --exclude rent,region --target other.csv", 2)
            .contains("other.csv")
    );
}

#[test]
fn a_stream_from_standard_input_is_verified_against_the_file() {
    let (scratch, rows) = (Scratch::new(), random_csv(9000, 6));
    scratch.write("rows.csv", &rows);
    for objective in ["facility-location", "features", "log-det"] {
        let arguments = format!("select - -k 5 --method stream --objective {objective} -o picks.csv --json");
        let report: Value =
            serde_json::from_str(&scratch.run_with_input(&arguments, rows.clone()).stdout).unwrap();
        assert_eq!(scratch.verify(&report, "rows.csv").code, Some(0), "{objective}");
        let first = format!("r{},", report["selected"][0]);
        assert!(scratch.read("picks.csv").lines().nth(1).unwrap().starts_with(&first));
    }
}

#[test]
fn a_time_limit_that_has_passed_still_gives_a_true_answer() {
    let scratch = Scratch::new();
    scratch.write("rows.csv", random_csv(500, 30));
    for objective in ["facility-location", "features", "graph-cut", "log-det"] {
        let report = verified(&scratch, "rows.csv", &format!("-k 20 --time-limit 0 --objective {objective}"));
        assert_eq!((selected(&report).len(), &report["stopped"]), (20, &json!("time-limit")));
    }
}

#[test]
fn what_cannot_be_done_is_refused_with_its_cause() {
    let scratch = Scratch::new();
    scratch.write("sites.csv", SITES).write("gap.csv", "x,y\n1,2\n3,NaN\n");
    assert!(scratch.failure("select gap.csv -k 1", 2).contains("gap.csv"));
    for (options, code, cause) in [
        ("-k 0", 2, "k must be at least 1"),
        ("-k 1 --keep a,b", 1, "already chosen number 2, and k is 1"),
        ("-k 1 --keep zebra", 2, "\"zebra\" is neither the name of a row"),
        (
            "-k 3 --cost-column rent --budget 5",
            1,
            "the cheapest 3 that may be picked cost 6, and the budget is 5",
        ),
        ("--cost-column rent --budget 0.5", 1, "allow no pick at all"),
        ("--budget 5", 2, "--budget needs the rows' costs"),
        ("--group-column region --quota north=1", 2, "no row is in the group \"north\""),
        ("--objective coverage --reach 2", 1, "all rows together reach 1"),
        ("--objective coverage -k 1 --metric cosine", 2, "--metric applies only to"),
        ("--objective budget-additive -k 1", 2, "needs --cap"),
        ("--objective log-det -k 1 --metric precomputed", 2, "must be square"),
        ("--objective graph-cut -k 1 --method stream", 2, "--method stream cannot do graph-cut"),
        ("-k 1 --memory 1M", 2, "needs at least"),
        ("-k 1 -o sites.csv", 2, "also an input"),
    ] {
        let message = scratch.failure(&format!("select sites.csv --columns x,y {options}"), code);
        assert!(message.contains(cause), "{options}: {message}");
    }
}

const TOWNS: &str =
    "town,Latitude,Longitude,people,rent\n=a,0,0,1,0\nb,0,1,1,900\n\"c, d\",0,2,1,0\ne,0,3,9,0\n";
/// The kilometres in a degree of the equator.
const DEGREE: f64 = 6371.0088 * std::f64::consts::PI / 180.0;

#[test]
fn places_need_a_metric_and_can_have_weights_and_penalties() {
    let scratch = Scratch::new();
    scratch.write("towns.csv", TOWNS);
    scratch.write("homes.csv", "lng,lat,people\n0.9,0,5\n3,0,1\n");
    scratch.write("weights.txt", "9\n1\n1\n1\n");
    let refusal = scratch.run("select towns.csv -k 1");
    assert!(refusal.code == Some(2) && refusal.stderr.contains("--metric haversine"), "{}", refusal.stderr);
    for (options, pick, degrees) in [
        ("--weight-column people --assignments served.csv", 3, 6.0),
        ("--weights weights.txt", 0, 6.0),
        ("--penalty-column rent", 2, 4.0),
        ("--target homes.csv --weight-column people", 1, 2.5),
        ("--target homes.csv --keep e", 3, 2.1),
    ] {
        let report = verified(&scratch, "towns.csv", &format!("-k 1 --metric haversine {options}"));
        assert_eq!((selected(&report), &report["status"]), (vec![pick], &json!("optimal")), "{options}");
        assert!((report["value"].as_f64().unwrap() / DEGREE - degrees).abs() < 1e-9, "{options}");
    }
    scratch.write("german.csv", "ort;lat;lon;people\na;54,3;9,5;12.000\nb;53,9;8,5;950\n");
    assert!(
        scratch
            .failure("select german.csv -k 1 --metric haversine --weight-column people", 2)
            .contains("12.000")
    );
    let served = scratch.read("served.csv");
    assert!(served.starts_with("row,pick,distance,row_name,pick_name\n0,3,333.585"), "{served}");
    assert!(served.contains(",'=a,e\n") && served.ends_with(",\"c, d\",e\n3,3,0.0,e,e\n"), "{served}");
    verified(&scratch, "towns.csv", "-k 2 --metric haversine --method stream");
    verified(&scratch, "towns.csv", "-k 2 --metric haversine --objective log-det");
}

#[test]
fn graph_cut_picks_no_copies_by_default() {
    let scratch = Scratch::new();
    scratch.write("copies.csv", format!("x,y\n{}", "0.5,0.5\n4.5,0.5\n2.5,1.5\n".repeat(20)));
    let report = verified(&scratch, "copies.csv", "-k 3 --objective graph-cut");
    let mut kinds: Vec<u64> = selected(&report).iter().map(|row| row % 3).collect();
    kinds.sort_unstable();
    assert_eq!((kinds, &report["redundancy"]), (vec![0, 1, 2], &json!(10.0)));
}

#[test]
fn the_fast_method_has_a_likely_bound_and_claims_no_other() {
    let scratch = Scratch::new();
    scratch.write("rows.csv", random_csv(5100, 3));
    let report = verified(&scratch, "rows.csv", "-k 10 --method fast");
    let figure = |name: &str| report[name].as_f64().unwrap();
    assert!((0.3 * figure("value")..figure("value")).contains(&figure("likely_bound")), "{report}");
    assert_eq!([figure("bound"), figure("gap"), figure("confidence")], [0.0, 1.0, 0.999]);
}

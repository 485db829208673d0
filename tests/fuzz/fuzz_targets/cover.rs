//! Every layout of a set cover instance, and then a side file of costs, demands or names.

#![no_main]

use formats::cover::{self, Entries, Format::*, Instance};
use fuzz::{Choices, claims_much, content, folder, split_files};

libfuzzer_sys::fuzz_target!(init: fuzz::initialise(), |input: &[u8]| run(input));

fn run(input: &[u8]) {
    let (mut choices, input) = Choices::split(input);
    let formats = [Scp, Rail, Hgr, DominatingSet, VertexCover, Sets, Csv, Json, Mtx, Coverage, Lcov, Mps, Lp];
    let formats = [&formats[..], &[Gmt, Baskets, Named, Grid, Folder]].concat();
    let format = choices.of(&Vec::from_iter([None].into_iter().chain(formats.into_iter().map(Some))));
    let options =
        cover::Options { format, hitting_set: choices.of(&[false, true]), header: choices.header() };
    let (main, side) = split_files(input);
    let main = if format == Some(Folder) { folder(&["a", "b"], input) } else { content(main) };
    let Some(main) = main.filter(|main| !claims_much(main.bytes())) else { return };
    let Ok(instance) = cover::read(&main, &options) else { return };
    check(&instance);

    // `verify` reads the file again in the format that the report names.
    let again = cover::read(&main, &cover::Options { format: instance.format, ..options }).unwrap();
    assert_eq!((&again.entries, &again.costs), (&instance.entries, &instance.costs));

    let Some(side) = side.and_then(content) else { return };
    if let Ok(costs) = cover::read_costs(&side, &instance.columns, &mut Vec::new()) {
        assert!(costs.len() == instance.columns.count() && costs.iter().all(is_cost));
    }
    let _ = (cover::read_demands(&side, &instance.rows), cover::read_names(&side));
    let _ = cover::read_weights(&side, &instance.rows);
}

fn is_cost(cost: &f64) -> bool {
    cost.is_finite() && *cost >= 0.0
}

fn check(Instance { entries, rows, columns, costs, .. }: &Instance) {
    let (lists, outer, inner) = match entries {
        Entries::ByColumn(lists) => (lists, columns, rows),
        Entries::ByRow(lists) => (lists, rows, columns),
    };
    assert_eq!(lists.len(), outer.count());
    assert!(lists.items().iter().all(|&item| (item as usize) < inner.count()));
    assert!(costs.iter().all(|costs| costs.len() == columns.count() && costs.iter().all(is_cost)));
    let find = columns.finder();
    assert!((0..columns.count().min(64)).all(|column| find(&columns.get(column)) == Some(column)));
}

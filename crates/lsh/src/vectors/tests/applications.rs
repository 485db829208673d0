//! Inner products, filters, rounding and changes, against a plain list of vectors.

use std::collections::HashSet;

use rand::seq::IndexedRandom;

use super::*;

const ALL_METRICS: [Metric; 4] = [Metric::Cosine, Metric::L1, Metric::L2, Metric::Dot];

/// The wanted neighbours among the `items`, by plain sums.
fn plain_search(metric: Metric, items: &[(u32, &[f64])], query: &[f64], wanted: &Wanted) -> Vec<Neighbour> {
    let measured =
        items.iter().map(|&(item, row)| Neighbour { item, distance: plain_distance(metric, row, query) });
    let mut found: Vec<_> = measured.filter(|near| near.distance <= wanted.radius).collect();
    found.sort_by(|a, b| a.distance.total_cmp(&b.distance));
    found.into_iter().take(wanted.count).collect()
}

fn items_in(found: &[Neighbour]) -> Vec<u32> {
    found.iter().map(|near| near.item).collect()
}

fn thinned(dense: &Dense<'_, f32>) -> Matrix<'static> {
    let columns = dense.columns() as u32;
    let entries =
        dense.values().iter().zip(0..).filter(|(value, place)| place % columns == 0 || **value > 0.0);
    let entries: Vec<_> =
        entries.map(|(&value, place)| (place / columns, place % columns, value.into())).collect();
    Sparse::from_entries(dense.rows(), dense.columns(), &entries).unwrap().into()
}

#[test]
fn the_filter_of_inner_products_rejects_nothing_that_is_wanted() {
    for (case, distort) in DISTORTIONS.into_iter().enumerate() {
        let columns = [37, 70, 3, 8][case % 4];
        let [items, mut queries] =
            [(500, 0), (12, 1)].map(|(rows, draw)| distorted(&clustered(rows, columns, 0, draw), distort));
        queries.row_mut(3).fill(0.0);
        let singles = |matrix: &Dense<'_, f64>| Matrix::from(matrix.map(|value| value as f32));
        for (items, queries) in
            [(singles(&items), singles(&queries)), (items.view().into(), queries.view().into())]
        {
            let index = build(&items, Metric::Dot, Method::Exact);
            let all = search(&index, &queries, &Wanted::nearest(500)).neighbours;
            let rows = plain_rows(&items);
            for (found, query) in all.iter().zip(plain_rows(&queries)) {
                assert!(found.len() == 500 && found.is_sorted_by(|a, b| a.distance <= b.distance));
                for near in found {
                    let row = &rows[near.item as usize];
                    let size: f64 = row.iter().zip(&query).map(|(a, b)| (a * b).abs()).sum();
                    assert!(
                        (near.distance - plain_distance(Metric::Dot, row, &query)).abs()
                            <= 1e-6 * (size + 1e-9)
                    );
                }
            }
            for wanted in [Wanted::nearest(1), Wanted::nearest(20), Wanted::within(all[0][30].distance)] {
                let mut expected = all.clone();
                expected.iter_mut().for_each(|found| wanted.select(found));
                assert_eq!(search(&index, &queries, &wanted).neighbours, expected, "{case} {wanted:?}");
            }
        }
    }
}

/// A recall of 1 makes every method exact, so the answers can be compared item by item.
#[test]
fn any_changes_and_filters_give_the_answers_of_a_plain_list() {
    let (control, mut random) = (Control::new(), stream(0, "changes", 0));
    let cases = ALL_METRICS.map(|metric| (metric, Method::Auto, false));
    for (metric, method, is_sparse) in
        cases.into_iter().chain([(Metric::L2, Method::Tables, false), (Metric::Cosine, Method::Auto, true)])
    {
        let draw = |rows, draw| match clustered(rows, 12, 0, draw) {
            dense if is_sparse => thinned(&dense),
            dense => dense.map(f64::from).into(),
        };
        let options = Options { method, ..Options::new(metric) };
        let mut index = reopened(&Index::build(Dense::<u8>::zeros(0, 0).into(), &options, &control).unwrap());
        let mut rows: Vec<Option<Vec<f64>>> = Vec::new();
        for (step, count) in (0..).zip([1, 700, 3, 1, 1500, 2, 70, 5, 1, 9]) {
            let added = draw(count, step);
            match step % 3 {
                0 => index.append(&index.batch(&added).unwrap()),
                _ => index.add(&added, &control),
            }
            .unwrap();
            rows.extend(plain_rows(&added).into_iter().map(Some));
            let numbers = Vec::from_iter(0..rows.len() as u32);
            for &item in numbers
                .sample(&mut random, [0, 0, 30][step as usize % 3])
                .chain(numbers.last().filter(|_| step == 3))
            {
                index.remove(item);
                rows[item as usize] = None;
            }
            if step == 6 {
                index = reopened(&index);
            } else if step == 7 {
                assert!(index.compact(&control).unwrap().into_iter().eq(rows.iter().map(Option::is_some)));
                rows.retain(Option::is_some);
            }
            let some = |share| {
                Some(Vec::from_iter(
                    (0..rows.len() / share + 2).map(|_| random.random_range(0..rows.len() as u32 + 2)),
                ))
            };
            for allow in [1, 9, 1000].map(some).into_iter().chain([None]) {
                let allowed = allow.as_ref().map(HashSet::<&u32>::from_iter);
                let is_allowed = |item: &u32| allowed.as_ref().is_none_or(|allowed| allowed.contains(item));
                let items = (0..).zip(&rows).filter(|(item, _)| is_allowed(item));
                let items: Vec<_> = items.filter_map(|(item, row)| Some((item, row.as_deref()?))).collect();
                let (scope, wanted) =
                    (Scope { recall: Some(1.0), allow: allow.as_deref() }, Wanted::nearest(5));
                for queries in [draw(1, 99), draw(5, 98)] {
                    let found = index.search_in(&queries, &wanted, &scope, &control).unwrap().neighbours;
                    for (found, query) in found.iter().zip(plain_rows(&queries)) {
                        let expected = plain_search(metric, &items, &query, &wanted);
                        assert_eq!(
                            items_in(found),
                            items_in(&expected),
                            "{metric:?} {method:?} at step {step}"
                        );
                    }
                }
            }
        }
    }
}

/// With 3,000 neighbours the standard error is about 0.007, and the methods aim higher than they promise.
#[test]
fn the_recall_holds_among_allowed_items_and_for_the_items_own_neighbours() {
    let (items, queries): (Matrix<'_>, Matrix<'_>) =
        (clustered(2400, 16, 0, 0).into(), clustered(600, 16, 0, 1).into());
    let (rows, control, wanted) = (plain_rows(&items), Control::new(), Wanted::nearest(5));
    for method in [Method::Auto, Method::Tables] {
        let mut index = build(&items, Metric::L2, method);
        index.remove(0);
        let recall = |found: &[Vec<Neighbour>],
                      queries: &[Vec<f64>],
                      is_findable: &dyn Fn(usize, u32) -> bool| {
            let hits = |(number, (found, query)): (usize, (&Vec<Neighbour>, &Vec<f64>))| {
                assert!(found.len() == 5 && found.iter().all(|near| is_findable(number, near.item)));
                let items =
                    (0..).zip(rows.iter().map(Vec::as_slice)).filter(|&(item, _)| is_findable(number, item));
                let truth = items_in(&plain_search(Metric::L2, &Vec::from_iter(items), query, &wanted));
                found.iter().filter(|near| truth.contains(&near.item)).count()
            };
            found.iter().zip(queries).enumerate().map(hits).sum::<usize>() as f64 / (5 * queries.len()) as f64
        };
        let allow = Vec::from_iter((0..2400).step_by(3));
        let scope = Scope { recall: None, allow: Some(&allow) };
        let parts = (0..12).map(|part| queries.select_rows(&Vec::from_iter(50 * part..50 * part + 50)));
        let found =
            parts.flat_map(|part| index.search_in(&part, &wanted, &scope, &control).unwrap().neighbours);
        assert!(
            recall(&Vec::from_iter(found), &plain_rows(&queries), &|_, item| item > 0 && item % 3 == 0)
                >= 0.88
        );
        let found = index.search_items(&wanted, &Scope::default(), &control).unwrap().neighbours;
        assert_eq!(found.len(), 2399);
        assert!(
            recall(&found, &rows[1..601], &|number, item| item > 0 && item as usize != number + 1) >= 0.88
        );
    }
}

/// With 300 queries the standard error is at most 0.017.
#[test]
fn the_recall_holds_where_no_allowed_item_is_near() {
    let mut random = stream(0, "topics", 0);
    let centres = Dense::from_fn(12, 24, |_, _| 2.0 * random.sample::<f32, _>(StandardNormal));
    let mut draw = |rows: usize, topics: usize| {
        Matrix::from(Dense::from_fn(rows, 24, |row, column| {
            centres.row(row % topics)[column] + random.sample::<f32, _>(StandardNormal)
        }))
    };
    let (items, queries) = (draw(3000, 12), draw(300, 4));
    let (index, control) = (build(&items, Metric::L2, Method::Auto), Control::new());
    let allow = Vec::from_iter((0..3000_u32).filter(|item| item % 12 >= 4));
    let scope = Scope { recall: None, allow: Some(&allow) };
    let found = index.search_in(&queries, &Wanted::nearest(1), &scope, &control).unwrap().neighbours;
    let rows = plain_rows(&items);
    let allowed = Vec::from_iter(allow.iter().map(|&item| (item, rows[item as usize].as_slice())));
    let mut hits = 0;
    for (found, query) in found.iter().zip(plain_rows(&queries)) {
        let nearest = plain_search(Metric::L2, &allowed, &query, &Wanted::nearest(1));
        hits += usize::from(items_in(found) == items_in(&nearest));
    }
    assert!(hits >= 255, "{hits}");
}

/// With 200 queries of ten neighbours the standard error is under 0.02.
#[test]
fn the_items_of_added_topics_are_found() {
    let mut random = stream(0, "topics", 1);
    let centres = Dense::from_fn(44, 48, |_, _| 1.5 * random.sample::<f32, _>(StandardNormal));
    let mut draw = |rows: usize, first: usize, topics: usize| {
        Matrix::from(Dense::from_fn(rows, 48, |row, column| {
            centres.row(first + row % topics)[column] + random.sample::<f32, _>(StandardNormal)
        }))
    };
    let (items, added, queries) = (draw(4000, 0, 40), draw(400, 40, 4), draw(200, 40, 4));
    for metric in [Metric::Dot, Metric::Cosine, Metric::L2] {
        let (mut index, control) = (build(&items, metric, Method::Auto), Control::new());
        index.add(&added, &control).unwrap();
        let (index, wanted) = (reopened(&index), Wanted::nearest(10));
        let exact = Scope { recall: Some(1.0), allow: None };
        let truth = index.search_in(&queries, &wanted, &exact, &control).unwrap().neighbours;
        let mut hits = 0;
        for (found, truth) in search(&index, &queries, &wanted).neighbours.iter().zip(&truth) {
            hits += found.iter().filter(|near| items_in(truth).contains(&near.item)).count();
        }
        assert!(hits >= 1760, "{metric:?}: {hits}");
    }
}

#[test]
fn rounded_vectors_are_near_the_given_ones_and_are_measured_exactly() {
    let (control, wanted) = (Control::new(), Wanted::nearest(7));
    for (values, error) in [(Values::F16, 0.5_f64.powi(11)), (Values::I8, 0.5 / 127.0)] {
        for (metric, size) in ALL_METRICS.into_iter().zip([1e30, 1e-20, 1e20, 1.0]) {
            let draw = |rows, draw| Matrix::from(clustered(rows, 45, 0, draw).map(|value| value * size));
            let (first, later, queries) = (draw(200, 0), draw(9, 1), draw(6, 2));
            let options = Options { values: Some(values), ..Options::new(metric) };
            let mut index = reopened(&Index::build(first.view(), &options, &control).unwrap());
            index.add(&later, &control).unwrap();
            assert_eq!((index.shape().kind, index.options()), (values.kind(), &options));
            let mut stored = vec![vec![0.0; 45]; 209];
            for (item, given) in [plain_rows(&first), plain_rows(&later)].concat().iter().enumerate() {
                index.items.points.rows.get(item).unwrap().write(&mut stored[item], |_, value| value);
                let largest = |row: &[f64]| row.iter().fold(0.0, |most, value| value.abs().max(most));
                // Cosine keeps only the direction.
                let (factor, slack) = if metric == Metric::Cosine {
                    (largest(given) / largest(&stored[item]), 2.0)
                } else {
                    (1.0, 1.001)
                };
                assert!(
                    given
                        .iter()
                        .zip(&stored[item])
                        .all(|(a, b)| (a - b * factor).abs() <= slack * error * largest(given))
                );
            }
            let items = Vec::from_iter((0..).zip(stored.iter().map(Vec::as_slice)));
            for (found, query) in
                search(&index, &queries, &wanted).neighbours.iter().zip(plain_rows(&queries))
            {
                let expected = plain_search(metric, &items, &query, &wanted);
                assert_eq!(items_in(found), items_in(&expected), "{values:?} {metric:?}");
                approx::assert_relative_eq!(
                    found[0].distance,
                    expected[0].distance,
                    max_relative = 1e-5,
                    epsilon = 0.0
                );
            }
        }
    }
    let (huge, options) = (
        Dense::new(2, 1, vec![0.0, 1e60]).unwrap(),
        Options { values: Some(Values::I8), ..Options::new(Metric::L2) },
    );
    assert_eq!(
        Index::build(huge.into(), &options, &control).err(),
        Some(Error::Vector { row: 1, flaw: Flaw::Unroundable })
    );
}

#[test]
fn an_addition_that_is_interrupted_changes_nothing() {
    let (items, stopped) = (clustered(100, 8, 0, 0).into(), Control::new().with_cancellation(|| true));
    let mut index = build(&items, Metric::L2, Method::Auto);
    let before = saved(&index);
    assert_eq!(index.add(&clustered(3000, 8, 0, 1).into(), &stopped), Err(Error::Interrupted));
    assert_eq!(saved(&index), before);
}

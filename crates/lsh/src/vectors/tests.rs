//! Every method against distances that are computed plainly.

use lp_core::random::stream;
use lp_core::{Dense, Sparse};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::*;
use crate::{Neighbour, Wanted};

mod applications;

const METRICS: [Metric; 3] = [Metric::Cosine, Metric::L1, Metric::L2];

/// Points around twenty centres, with a spread that falls from one dimension to the next. Each `world` has its
/// own centres, and its own order of dimensions.
fn clustered(rows: usize, columns: usize, world: u64, draw: u64) -> Dense<'static, f32> {
    let (mut centres, mut noise) = (stream(world, "centres", 0), stream(world, "noise", draw));
    let centres = Dense::from_fn(20, columns, |_, _| centres.sample::<f32, _>(StandardNormal));
    Dense::from_fn(rows, columns, |row, column| {
        let spread = 0.9_f32.powi(((column + 17 * world as usize) % columns) as i32);
        spread * (centres.row(row % 20)[column] + noise.sample::<f32, _>(StandardNormal))
    })
}

fn plain_rows(matrix: &Matrix<'_>) -> Vec<Vec<f64>> {
    let mut rows = vec![vec![0.0; matrix.columns()]; matrix.rows()];
    rows.iter_mut().enumerate().for_each(|(number, row)| matrix.copy_row(number, row));
    rows
}

fn plain_distance(metric: Metric, a: &[f64], b: &[f64]) -> f64 {
    let sum = |term: fn(f64, f64) -> f64| a.iter().zip(b).map(|(&a, &b)| term(a, b)).sum::<f64>();
    match metric {
        Metric::Cosine => 1.0 - sum(|a, b| a * b) / sum(|a, _| a * a).sqrt() / sum(|_, b| b * b).sqrt(),
        Metric::Dot => 1.0 - sum(|a, b| a * b),
        Metric::L1 => sum(|a, b| (a - b).abs()),
        Metric::L2 => sum(|a, b| (a - b) * (a - b)).sqrt(),
    }
}

/// The distance from each query to each item, and the same in increasing order.
struct Truth(Vec<(Vec<f64>, Vec<f64>)>, Metric);

impl Truth {
    fn new(metric: Metric, items: &Matrix<'_>, queries: &Matrix<'_>) -> Self {
        let items = plain_rows(items);
        let of_query = |query: &Vec<f64>| {
            let distances: Vec<f64> = items.iter().map(|item| plain_distance(metric, item, query)).collect();
            let mut sorted = distances.clone();
            sorted.sort_unstable_by(f64::total_cmp);
            (distances, sorted)
        };
        Self(plain_rows(queries).iter().map(of_query).collect(), metric)
    }

    /// The typical distance to the neighbour of this rank.
    fn radius(&self, rank: usize) -> f64 {
        self.0.iter().map(|(_, sorted)| sorted[rank]).sum::<f64>() / self.0.len() as f64
    }

    /// The share of the wanted neighbours that were found, after checking every distance and the order.
    fn recall(&self, answers: &Answers, wanted: &Wanted) -> f64 {
        let (mut hits, mut all) = (0, 0);
        assert_eq!(answers.neighbours.len(), self.0.len());
        for (found, (distances, sorted)) in answers.neighbours.iter().zip(&self.0) {
            let rounding = |distance: f64| match self.1 {
                Metric::Cosine if distance < 9e-5 => 1e-14,
                Metric::Cosine => 1e-6,
                Metric::Dot => 1e-4,
                _ => 1e-6 * distance,
            };
            assert!(
                found.len() <= wanted.count
                    && found.is_sorted_by(|a, b| (a.distance, a.item) < (b.distance, b.item))
            );
            for &Neighbour { item, distance } in found {
                assert!(
                    (distance - distances[item as usize]).abs() <= rounding(distance)
                        && distance <= wanted.radius
                );
            }
            let due = sorted
                .iter()
                .take(wanted.count)
                .filter(|&&distance| distance + rounding(distance) <= wanted.radius)
                .count();
            let last = sorted[due.max(1) - 1];
            hits +=
                found.iter().filter(|neighbour| neighbour.distance <= last + rounding(last)).count().min(due);
            all += due;
        }
        if all == 0 { 1.0 } else { hits as f64 / all as f64 }
    }
}

fn build<'a>(items: &'a Matrix<'_>, metric: Metric, method: Method) -> Index<'a> {
    Index::build(items.view(), &Options { method, ..Options::new(metric) }, &Control::new()).unwrap()
}

fn search(index: &Index<'_>, queries: &Matrix<'_>, wanted: &Wanted) -> Answers {
    index.search(queries, wanted, &Control::new()).unwrap()
}

/// Searches in batches that are too small for tables to pass them on to a full scan.
fn search_in_parts(index: &Index<'_>, queries: &Matrix<'_>, wanted: &Wanted) -> Answers {
    let rows = Vec::from_iter(0..queries.rows());
    let parts: Vec<_> =
        rows.chunks(50).map(|rows| search(index, &queries.select_rows(rows), wanted)).collect();
    let exact = parts.iter().map(|part| part.exact).sum();
    Answers { neighbours: parts.into_iter().flat_map(|part| part.neighbours).collect(), exact }
}

fn saved(index: &Index<'_>) -> Vec<u8> {
    let mut builder = Builder::default();
    index.store(&mut builder).unwrap();
    builder.into_bytes()
}

fn reopened(index: &Index<'_>) -> Index<'static> {
    Index::open(&Store::open(saved(index)).unwrap()).unwrap()
}

/// Ways to distort data that test the filter's bound and the training: row, column and value to a new value.
const DISTORTIONS: [fn(usize, usize, f32) -> f64; 8] = [
    |_, _, value| value.into(),
    |_, _, value| f64::from((40.0 * value + 128.0) as u8),
    |_, _, value| 1e9 + f64::from(value),
    |_, _, value| 1e-30 * f64::from(value),
    |row, _, value| f64::from(value) * if row % 97 == 0 { 1e20 } else { 1.0 },
    |_, column, value| f64::from(value) * if column == 1 { 1e5 } else { 1.0 },
    |_, _, value| f64::from(value).powi(5),
    |row, column, _| (1 + row % 3 * column) as f64,
];

fn distorted(matrix: &Dense<'_, f32>, distort: fn(usize, usize, f32) -> f64) -> Dense<'static, f64> {
    Dense::from_fn(matrix.rows(), matrix.columns(), |row, column| {
        distort(row, column, matrix.row(row)[column])
    })
}

#[test]
fn the_exact_scan_misses_nothing_on_awkward_data_of_every_kind() {
    for (case, distort) in DISTORTIONS.into_iter().enumerate() {
        let columns = [37, 70, 3, 8][case % 4];
        let (items, queries) = (
            distorted(&clustered(700, columns, 0, 0), distort),
            distorted(&clustered(31, columns, 0, 1), distort),
        );
        let singles = |matrix: &Dense<'_, f64>| Matrix::from(matrix.map(|value| value as f32));
        let pairs = [
            (singles(&items), singles(&queries)),
            (singles(&items), queries.view().into()),
            (items.view().into(), queries.view().into()),
        ];
        for ((items, queries), metric) in pairs.iter().flat_map(|pair| METRICS.map(|metric| (pair, metric))) {
            let (index, truth) =
                (reopened(&build(items, metric, Method::Exact)), Truth::new(metric, items, queries));
            let alone = queries.select_rows(&[5]);
            let truth_alone = Truth::new(metric, items, &alone);
            for wanted in [
                Wanted::nearest(1),
                Wanted::nearest(20),
                Wanted::nearest(900),
                Wanted::within(truth.radius(30) + 1e-5),
            ] {
                let recall = truth.recall(&search(&index, queries, &wanted), &wanted);
                assert_eq!(recall, 1.0, "{case} {metric:?} {wanted:?}");
                // The first query that comes alone skips the filter, and the later ones find the tiles kept.
                assert_eq!(truth_alone.recall(&search(&index, &alone, &wanted), &wanted), 1.0);
            }
        }
    }
}

#[test]
fn sparse_cosine_agrees_with_dense_and_tables_keep_their_recall() {
    let mut random = stream(0, "sparse", 0);
    let mut draw = |rows| {
        let entry = |row: usize, column| {
            // The last columns are common and light, as frequent words are.
            let (chance, weight) = if column >= 86 { (0.8, 0.15) } else { (0.02, 1.0) };
            let is_there = column == row % 50 || random.random_bool(chance);
            if is_there { weight * random.random_range(-1.0..2.0) } else { 0.0 }
        };
        let dense = Dense::<f64>::from_fn(rows, 90, entry);
        let entries = dense.values().iter().zip(0..).filter(|(value, _)| **value != 0.0);
        let entries: Vec<_> = entries.map(|(&value, place)| (place / 90, place % 90, value)).collect();
        Matrix::from(Sparse::from_entries(rows, 90, &entries).unwrap())
    };
    let (items, queries) = (draw(2000), draw(100));
    let truth = Truth::new(Metric::Cosine, &items, &queries);
    for (method, least) in [(Method::Auto, 1.0), (Method::Tables, 0.9)] {
        let index = reopened(&build(&items, Metric::Cosine, method));
        assert_eq!(index.shape().kind, Kind::Sparse);
        for wanted in [Wanted::nearest(5), Wanted::nearest(1500), Wanted::within(0.5), Wanted::within(1.2)] {
            assert!(
                truth.recall(&search_in_parts(&index, &queries, &wanted), &wanted) >= least,
                "{method:?} {wanted:?}"
            );
        }
    }
    let (wanted, index) = (Wanted::nearest(5), build(&items, Metric::L1, Method::Exact));
    assert_eq!(
        Truth::new(Metric::L1, &items, &queries).recall(&search(&index, &queries, &wanted), &wanted),
        1.0
    );
}

/// The margin is 2.5 standard errors of a sample of 600, and these checks have as many queries. So a calibration
/// with no other slack would fail each of them for about one seed in 25.
#[test]
fn codes_reach_the_recall_for_any_count_and_radius() {
    let (items, queries) = (clustered(6000, 60, 0, 0).into(), clustered(600, 60, 0, 1).into());
    for (metric, recall) in METRICS.into_iter().zip([0.9, 0.8, 0.98]) {
        let index =
            Index::build(Matrix::view(&items), &Options { recall, ..Options::new(metric) }, &Control::new())
                .unwrap();
        let (index, truth) = (reopened(&index), Truth::new(metric, &items, &queries));
        let within = [3, 40].map(|rank| Wanted::within(truth.radius(rank)));
        for wanted in [1, 7, 10, 100, 150].map(Wanted::nearest).into_iter().chain(within) {
            let answers = search(&index, &queries, &wanted);
            let measured = truth.recall(&answers, &wanted);
            assert!(measured >= recall, "{metric:?} {wanted:?}: {measured}");
            assert!(
                wanted.count > 100 || (answers.exact == 0 && measured < 1.0),
                "{metric:?} {wanted:?} did too much"
            );
        }
    }
}

/// Queries from another world, from between the clusters and from far outside. Each kind has 300, whose recall has a
/// standard error under 0.01 and a mean that is more than three of those above the promise.
#[test]
fn queries_that_are_unlike_the_items_get_the_recall() {
    let (items, like, other) =
        (clustered(8000, 120, 0, 0).into(), clustered(300, 120, 0, 1), clustered(300, 120, 1, 0));
    let between =
        Dense::from_fn(300, 120, |row, column| like.row(row)[column] - like.row((row + 7) % 300)[column]);
    let kinds: [Matrix<'_>; 3] = [other.into(), between.into(), like.map(|value| 4.0 * value + 0.1).into()];
    let mut recalls = Vec::new();
    for metric in [Metric::Cosine, Metric::L1, Metric::L2, Metric::Dot] {
        let index = build(&items, metric, Method::Auto);
        for (kind, queries) in kinds.iter().enumerate() {
            let truth = Truth::new(metric, &items, queries);
            for wanted in [1, 10].map(Wanted::nearest) {
                let measured = truth.recall(&search(&index, queries, &wanted), &wanted);
                recalls.push((measured, metric, kind, wanted.count));
            }
        }
    }
    assert!(recalls.iter().all(|recall| recall.0 >= 0.9), "{recalls:.3?}");
}

#[test]
fn codes_keep_the_recall_among_items_that_are_spread_or_lie_together() {
    let (items, queries): (Matrix<'_>, Matrix<'_>) =
        (clustered(30_000, 60, 0, 0).into(), clustered(300, 60, 0, 1).into());
    let (index, wanted) = (build(&items, Metric::L2, Method::Auto), Wanted::nearest(10));
    // A third of each cluster, and then all of seven clusters, so that many queries have nothing allowed nearby.
    let filters: [fn(&usize) -> bool; 2] = [|row| row % 3 == 0, |row| row % 20 < 7];
    for (case, is_allowed) in filters.into_iter().enumerate() {
        let rows = Vec::from_iter((0..items.rows()).filter(is_allowed));
        let allowed = Vec::from_iter(rows.iter().map(|&row| row as u32));
        let scope = Scope { recall: None, allow: Some(&allowed) };
        let mut answers = index.search_in(&queries, &wanted, &scope, &Control::new()).unwrap();
        for found in answers.neighbours.iter_mut().flatten() {
            found.item = allowed.binary_search(&found.item).expect("it is allowed") as u32;
        }
        let measured = Truth::new(Metric::L2, &items.select_rows(&rows), &queries).recall(&answers, &wanted);
        assert!(
            measured >= 0.9 && answers.exact < [30, 250][case],
            "{case}: {measured}, {} exact",
            answers.exact
        );
    }
}

#[test]
fn copies_among_the_items_do_not_lower_the_recall_of_new_queries() {
    let queries = clustered(600, 60, 0, 1).into();
    // Each item three times, each twelve times, and one item as often as all the others together.
    let originals: [fn(usize) -> usize; 3] = [|row| row / 3, |row| row % 1500, |row| row.min(3000)];
    for ((rows, original), metric) in [4500, 18_000, 6000].into_iter().zip(originals).zip(METRICS) {
        let items = clustered(3001, 60, 0, 0).select_rows(&Vec::from_iter((0..rows).map(original))).into();
        let (index, truth) = (build(&items, metric, Method::Auto), Truth::new(metric, &items, &queries));
        for wanted in [1, 10].map(Wanted::nearest) {
            let measured = truth.recall(&search(&index, &queries, &wanted), &wanted);
            assert!(measured >= 0.9, "{rows} rows, {wanted:?}: {measured}");
        }
    }
}

#[test]
fn tables_keep_a_batch_only_if_they_leave_few_candidates() {
    let (items, control): (Matrix<'_>, _) = (clustered(20_000, 30, 0, 0).into(), Control::new());
    let queries = items.select_rows(&Vec::from_iter(0..100));
    for (radius, scanned) in [(0.01, 0), (3.0, 100)] {
        let options = Options { method: Method::Tables, radius: Some(radius), ..Options::new(Metric::L2) };
        let index = Index::build(items.view(), &options, &control).unwrap();
        let answers = search(&index, &queries, &Wanted { count: 1, radius });
        assert_eq!(answers.exact, scanned);
        assert!(answers.neighbours.iter().zip(0..).all(|(found, query)| found[0].item == query));
    }
}

#[test]
fn codes_and_tables_reach_the_recall_on_awkward_data() {
    let wanted = Wanted::nearest(10);
    for (case, distort) in DISTORTIONS.into_iter().enumerate().skip(1) {
        let (columns, metric) = ([20, 2, 33][case % 3], [Metric::L2, Metric::L1][case % 2]);
        let items = distorted(&clustered(2500, columns, 0, 0), distort).into();
        let queries = distorted(&clustered(400, columns, 0, 1), distort).into();
        let truth = Truth::new(metric, &items, &queries);
        for method in [Method::Auto, Method::Tables] {
            let measured =
                truth.recall(&search_in_parts(&build(&items, metric, method), &queries, &wanted), &wanted);
            assert!(measured >= 0.9, "{case} {method:?}: {measured}");
        }
    }
}

#[test]
fn the_recall_holds_while_unlike_vectors_are_added_and_the_first_removed() {
    let (control, wanted) = (Control::new(), Wanted::nearest(10));
    for method in [Method::Auto, Method::Tables] {
        let first = clustered(3000, 40, 0, 0);
        let mut index = reopened(&build(&first.view().into(), Metric::L2, method));
        let mut rows: Vec<Vec<f32>> = first.iter_rows().map(<[f32]>::to_vec).collect();
        let check = |index: &Index<'_>, rows: &[Vec<f32>], shares: [usize; 2]| {
            let queries =
                [0, 1].map(|world| clustered(shares[world], 40, world as u64, 99).into_values()).concat();
            let queries = Dense::new(shares[0] + shares[1], 40, queries).unwrap().into();
            let truth =
                Truth::new(Metric::L2, &Dense::new(rows.len(), 40, rows.concat()).unwrap().into(), &queries);
            let measured = truth.recall(&search_in_parts(index, &queries, &wanted), &wanted);
            assert!(measured >= 0.9, "{method:?} with {}: {measured}", rows.len());
        };
        // Few enough to be only encoded, then to be calibrated again, then to be learnt again.
        for (draw, count) in (0..).zip([5, 700, 4000]) {
            let added = clustered(count, 40, 1, draw);
            index.add(&added.view().into(), &control).unwrap();
            index = reopened(&index);
            rows.extend(added.iter_rows().map(<[f32]>::to_vec));
            check(&index, &rows, [300, (rows.len() - 3000) / 10]);
        }
        for count in [500, 2500] {
            (0..count as u32).for_each(|item| index.remove(item));
            index.compact(&control).unwrap();
            index = reopened(&index);
            rows.drain(..count);
            check(&index, &rows, [(rows.len() - 4705) / 10, 470]);
        }
        (0..rows.len() as u32).for_each(|item| index.remove(item));
        index.compact(&control).unwrap();
        let empty = reopened(&index);
        assert_eq!(search(&empty, &first.slice_rows(0..1).into(), &wanted).neighbours, [[]]);
    }
}

#[test]
fn tables_find_neighbours_at_their_radius_as_often_as_they_promise() {
    const SEEDS: u64 = 400;
    let items: Matrix<'_> = clustered(50, 6, 0, 0).into();
    for metric in METRICS {
        let rows = plain_rows(&items);
        let query = rows[0].iter().enumerate().map(|(column, value)| value + 0.3 * f64::from(column == 2));
        let query = Dense::new(1, 6, query.collect::<Vec<_>>()).unwrap();
        let radius = plain_distance(metric, &rows[0], query.row(0)) * 1.001;
        let misses = (0..SEEDS).filter(|&seed| {
            let options = Options { metric, method: Method::Tables, recall: 0.7, radius: Some(radius), seed, values: None };
            let index = Index::build(items.view(), &options, &Control::new()).unwrap();
            assert!(matches!(index.structure(), Structure::Tables { guarantee, .. } if guarantee.miss_probability <= 0.3));
            search(&index, &query.view().into(), &Wanted::within(radius)).neighbours[0].iter().all(|found| found.item != 0)
        });
        // Four standard deviations above 30% of the seeds, which chance exceeds once in 20,000.
        assert!((1..=156).contains(&misses.count()), "{metric:?}");
    }
}

#[test]
fn the_file_and_the_answers_do_not_depend_on_the_threads() {
    let (items, queries) = (clustered(4000, 50, 0, 0).into(), clustered(500, 50, 0, 1).into());
    for method in [Method::Auto, Method::Tables, Method::Exact] {
        let on = |threads| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let index = build(&items, Metric::Cosine, method);
                (
                    saved(&index),
                    [search, search_in_parts].map(|search| search(&index, &queries, &Wanted::nearest(10))),
                )
            })
        };
        assert!(on(1) == on(5), "{method:?}");
    }
}

#[test]
fn adding_wider_values_rounds_nothing() {
    let bytes = Dense::new(1, 2, vec![3_u8, 4]).unwrap().into();
    let mut whole = build(&bytes, Metric::L1, Method::Auto);
    whole.add(&Dense::new(1, 2, vec![5.0_f64, 6.0]).unwrap().into(), &Control::new()).unwrap();
    assert_eq!(whole.shape().kind, Kind::U8);
    let fraction = Dense::new(1, 2, vec![0.1_f64, -1.0]).unwrap().into();
    whole.add(&fraction, &Control::new()).unwrap();
    let found = search(&whole, &fraction, &Wanted::nearest(2));
    assert_eq!(
        found.neighbours[0],
        [Neighbour { item: 2, distance: 0.0 }, Neighbour { item: 0, distance: 7.9 }]
    );
}

#[test]
fn vectors_without_a_distance_are_refused_by_row() {
    for (value, flaw) in
        [(0.0, Flaw::Zero), (f64::NAN, Flaw::NotFinite), (1e200, Flaw::Extreme), (1e-200, Flaw::Extreme)]
    {
        let items = Dense::new(2, 1, vec![0.5, value]).unwrap().into();
        let refusal = Index::build(items, &Options::new(Metric::Cosine), &Control::new()).err();
        assert_eq!(refusal, Some(Error::Vector { row: 1, flaw }));
    }
}

#[test]
fn a_forged_file_gives_an_error_or_an_answer_but_no_panic() {
    let dense: Matrix<'_> = clustered(2000, 3, 0, 0).into();
    let entries: Vec<_> = (0..60).map(|entry| (entry / 3, entry % 3, f64::from(entry + 1))).collect();
    let (few, sparse) =
        (dense.select_rows(&Vec::from_iter(0..20)), Sparse::from_entries(20, 3, &entries).unwrap().into());
    let mut files = vec![
        saved(&build(&dense, Metric::L1, Method::Auto)),
        saved(&build(&sparse, Metric::Cosine, Method::Auto)),
    ];
    files.extend(METRICS.map(|metric| saved(&build(&few, metric, Method::Tables))));
    files.push(saved(&build(&sparse, Metric::Cosine, Method::Tables)));
    let options = Options { values: Some(Values::I8), ..Options::new(Metric::Dot) };
    let mut changed = Index::build(few.view(), &options, &Control::new()).unwrap();
    changed.append(&changed.batch(&few).unwrap()).unwrap();
    changed.remove(3);
    files.push(saved(&changed));
    let (control, many) = (Control::new(), dense.select_rows(&Vec::from_iter(0..64)));
    for store in files.iter().flat_map(|file| store::forgeries(file, 400)) {
        let Ok(mut index) = Index::open(&store) else { continue };
        let count = index.shape().count;
        for (queries, wanted) in
            [(&few, Wanted::nearest(3)), (&many, Wanted::within(0.01)), (&few, Wanted::nearest(150))]
        {
            let found = index.search(queries, &wanted, &control).map_or(Vec::new(), |found| found.neighbours);
            assert!(found.iter().flatten().all(|found| (found.item as usize) < count));
        }
        if index.add(&few.select_rows(&[0]), &control).is_ok() {
            index.remove(1);
            drop(index.compact(&control));
        }
    }
}

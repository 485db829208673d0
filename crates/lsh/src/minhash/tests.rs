use std::collections::BTreeSet;

use lp_core::random::stream;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;

use super::*;
use crate::store::{Builder, Store, forgeries};
use crate::{Bands, Neighbour, Wanted};

fn naive_overlap(a: &[u64], b: &[u64]) -> Overlap {
    let (a, b): (BTreeSet<_>, BTreeSet<_>) = (a.iter().collect(), b.iter().collect());
    Overlap { shared: a.intersection(&b).count(), union: a.union(&b).count() }
}

fn saved(index: &SetIndex) -> Vec<u8> {
    let mut builder = Builder::default();
    index.store(&mut builder).unwrap();
    builder.into_bytes()
}

/// Consecutive numbers, the least random of elements.
fn sets_sharing(shared: u64, union: u64) -> [Vec<u64>; 2] {
    let middle = shared + (union - shared) / 2;
    [(0..middle).collect(), (0..shared).chain(middle..union).collect()]
}

/// Five standard deviations: a correct family fails one comparison in about a million seeds.
#[track_caller]
fn assert_rate(hits: usize, trials: usize, stated: f64) {
    let (measured, deviation) =
        (hits as f64 / trials as f64, (stated * (1.0 - stated) / trials as f64).sqrt());
    assert!((measured - stated).abs() <= 5.0 * deviation, "measured {measured}, stated {stated}");
}

#[test]
fn hashes_collide_as_the_similarity_says_and_bands_as_if_they_were_independent() {
    const SEEDS: usize = 4000;
    let bands = Bands { bands: 8, rows: 5 };
    for (shared, union) in
        [(0, 10), (1, 3), (4, 5), (30, 100), (160, 200), (1500, 2500), (7000, 9000), (7, 7)]
    {
        let ([a, b], similarity) = (sets_sharing(shared, union), shared as f64 / union as f64);
        let (mut collisions, mut misses, mut hashes) = (0, 0, [0; 80]);
        for seed in 0..SEEDS {
            MinHash::hash(&MinHash.draw(bands.functions(), seed as u64), &[&a, &b], &mut hashes);
            let (a, b) = hashes.split_at(bands.functions());
            collisions += a.iter().zip(b).filter(|(a, b)| a == b).count();
            misses += usize::from(a.chunks(bands.rows).zip(b.chunks(bands.rows)).all(|(a, b)| a != b));
        }
        assert_rate(collisions, SEEDS * bands.functions(), MinHash.collision_probability(1.0 - similarity));
        assert_rate(misses, SEEDS, (1.0 - similarity.powi(5)).powi(8));
    }
}

#[test]
fn every_instruction_set_gives_the_same_hashes() {
    let elements: Vec<u64> = (0..1100).map(|element| element * element).collect();
    for (count, length) in [(1, 0), (1, 9), (63, 1), (125, 321), (200, 1100)] {
        let sketch = |arch| {
            let mut permutations = Permutations::new(count, 7);
            permutations.arch = arch;
            permutations.sketch(&elements[..length])
        };
        assert!(
            lp_core::simd::available()
                .into_iter()
                .all(|arch| sketch(arch) == sketch(lp_core::simd::Arch::Scalar))
        );
    }
}

/// Stored sketches hold these. The sums come from a plain transcription of the definition into Python.
#[test]
fn hashes_never_change() {
    for (length, sum) in [(100, 265_892_498_328), (5000, 58_629_443_259)] {
        let sketch = Permutations::new(128, 7).sketch(&(0..length).collect::<Vec<_>>());
        assert_eq!(sketch.hashes().iter().map(|&hash| u64::from(hash)).sum::<u64>(), sum);
    }
}

#[test]
fn a_long_set_has_the_sketch_of_its_short_parts() {
    let (permutations, elements) = (Permutations::new(200, 1), (0..9000).collect::<Vec<_>>());
    for length in [321, 384, 700, 4097, 8193, 9000] {
        let mut parts = permutations.sketch(&[]);
        elements[..length].chunks(99).for_each(|part| parts.extend(&permutations, part).unwrap());
        assert_eq!(parts, permutations.sketch(&elements[..length]));
    }
}

#[test]
fn a_union_has_one_sketch_however_it_is_made() {
    let permutations = Permutations::new(100, 3);
    let (mut merged, mut extended) = (permutations.sketch(&[1, 2, 3]), permutations.sketch(&[]));
    merged.merge(&permutations.sketch(&[3, 4])).unwrap();
    extended
        .extend(&permutations, &[4, 4, 3])
        .and_then(|()| extended.extend(&permutations, &[2, 1]))
        .unwrap();
    assert_eq!([&merged, &extended], [&permutations.sketch(&[1, 2, 3, 4]); 2]);
}

#[test]
fn sketches_of_other_seeds_or_sizes_are_refused() {
    let mut sketch = Permutations::new(8, 0).sketch(&[1]);
    for (other, error) in [
        (Permutations::new(8, 1), SketchError::Seeds(0, 1)),
        (Permutations::new(9, 0), SketchError::Sizes(8, 9)),
    ] {
        assert_eq!(sketch.similarity(&other.sketch(&[1])), Err(error));
        assert_eq!(sketch.merge(&other.sketch(&[1])), Err(error));
        assert_eq!(sketch.extend(&other, &[1]), Err(error));
    }
}

#[test]
fn a_stored_sketch_comes_back_unless_any_byte_is_changed() {
    let sketch = Permutations::new(5, u64::MAX).sketch(&[1, 2]);
    let bytes = sketch.to_bytes();
    assert_eq!(Sketch::from_bytes(&bytes), Ok(sketch));
    for place in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[place] ^= 1;
        assert!(Sketch::from_bytes(&changed).is_err() && Sketch::from_bytes(&bytes[..place]).is_err());
    }
}

#[test]
fn intervals_match_the_closed_form_at_the_ends() {
    let none = Estimate { agreeing: 0, hashes: 100 }.interval(0.95);
    let all = Estimate { agreeing: 100, hashes: 100 }.interval(0.95);
    assert_eq!((*none.start(), *all.end()), (0.0, 1.0));
    approx::assert_relative_eq!(*all.start(), 0.025_f64.powf(0.01), epsilon = 1e-6);
    approx::assert_relative_eq!(*none.end(), 1.0 - 0.025_f64.powf(0.01), epsilon = 1e-6);
}

#[test]
fn every_search_finds_what_a_plain_comparison_does_after_changes_and_storing() {
    let mut random = stream(0, "sets", 0);
    // Most sets have the first few elements, so their lists are long.
    let mut draw =
        || (0..random.random_range(0..40)).map(|_| random.random_range(0..12_u64).pow(2) / 9).collect();
    let mut all: Vec<Vec<u64>> = (0..900).map(|_| draw()).collect();
    all.extend([vec![99], vec![100, 101]]);
    let all: Vec<&[u64]> = all.iter().map(Vec::as_slice).collect();
    let (sets, queries) = all.split_at(850);
    let keep: Vec<bool> = (0..sets.len()).map(|item| item % 5 != 1).collect();
    // These miss a pair at distance 0.3 once in 10¹¹.
    let tables = Search::Tables { bands: Bands { bands: 40, rows: 2 }, seed: 0 };
    for search in [Search::Inverted, Search::Scan, tables] {
        let mut index = SetIndex::new(search);
        index.insert(&sets[..300]).and_then(|()| index.insert(&sets[300..])).unwrap();
        index.retain(&keep).unwrap();
        let index = SetIndex::open(&Store::open(saved(&index)).unwrap()).unwrap();
        let asked =
            [Wanted::within(0.3), Wanted { count: 3, radius: 0.1 }, Wanted::nearest(7), Wanted::within(1.0)];
        for wanted in &asked[..if search == tables { 2 } else { 4 }] {
            for (query, found) in queries.iter().zip(index.query(queries, wanted).unwrap()) {
                let kept = sets.iter().zip(&keep).filter(|(_, is_kept)| **is_kept).zip(0..);
                let mut expected = kept
                    .map(|((set, _), item)| Neighbour {
                        item,
                        distance: naive_overlap(query, set).distance(),
                    })
                    .collect();
                wanted.select(&mut expected);
                assert_eq!(found, expected, "{search:?} {wanted:?}");
            }
        }
    }
}

#[test]
fn the_lists_that_are_left_out_hide_no_set_within_the_radius() {
    let mut random = stream(0, "revisions", 0);
    // Revisions of forty texts, which all have the same first thirty elements.
    let mut revision = |number: u64| {
        let (own, chance) = (1000 * (1 + number % 40), random.random_range(0.0..0.3));
        (0..30)
            .chain(own..own + 270)
            .map(|element| if random.random_bool(chance) { random.random() } else { element })
            .collect()
    };
    let all: Vec<Vec<u64>> = (0..1620).map(&mut revision).collect();
    let all: Vec<&[u64]> = all.iter().map(Vec::as_slice).collect();
    let [inverted, scan] = [Search::Inverted, Search::Scan].map(|search| {
        let mut index = SetIndex::new(search);
        index.insert(&all[20..]).unwrap();
        [0.1, 0.25, 0.4, 0.96].map(|radius| index.query(&all[..20], &Wanted::within(radius)).unwrap())
    });
    assert!(inverted == scan && scan[1].iter().any(|found| !found.is_empty()));
}

#[test]
fn a_forged_file_gives_an_error_or_an_answer_but_no_panic() {
    let sets: Vec<Vec<u64>> = (0..30).map(|set| (set..2 * set).collect()).collect();
    let sets: Vec<&[u64]> = sets.iter().map(Vec::as_slice).collect();
    for search in
        [Search::Inverted, Search::Scan, Search::Tables { bands: Bands { bands: 4, rows: 2 }, seed: 0 }]
    {
        let mut index = SetIndex::new(search);
        index.insert(&sets).unwrap();
        for store in forgeries(&saved(&index), 1000) {
            let Ok(mut index) = SetIndex::open(&store) else { continue };
            let count = index.sets().len();
            for wanted in [Wanted::nearest(3), Wanted::within(0.5)] {
                let found = index.query(&sets[5..9], &wanted).unwrap_or_default();
                assert!(found.iter().flatten().all(|found| (found.item as usize) < count));
            }
            let keep = Vec::from_iter((0..=count).map(|item| item != 1));
            drop(index.insert(&sets[9..10]).and_then(|()| index.retain(&keep)));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn overlaps_are_exact_with_runs_and_repeats(
        runs in proptest::collection::vec((0..40_u64, 0..15_u64, 0..3_usize), 0..20),
    ) {
        let set = |left_out| -> Vec<u64> {
            runs.iter().filter(|run| run.2 != left_out).flat_map(|&(start, length, _)| start..start + length).collect()
        };
        let (a, b, mut comparer) = (set(0), set(1), Comparer::default());
        prop_assert_eq!(comparer.of(&a).overlap(&b), naive_overlap(&a, &b));
        prop_assert_eq!(comparer.of(&b).overlap(&a), naive_overlap(&a, &b));
    }
}

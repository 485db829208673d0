use std::collections::BTreeSet;
use std::io::{self, Cursor};

use lp_core::random::stream;
use rand::RngExt;

use super::*;

fn capped(memory: usize) -> Space {
    Space::capped(memory, || Ok(Cursor::new(Vec::new())))
}

/// Edited copies of a few templates, some of which have hundreds of copies, and of each other.
fn corpus(seed: u64) -> Vec<Vec<u64>> {
    let mut random = stream(seed, "corpus", 0);
    let mut sets: Vec<Vec<u64>> = Vec::new();
    for _ in 0..600 {
        let mut set: Vec<u64> = match random.random_range(0..8) {
            0 if !sets.is_empty() => sets[random.random_range(0..sets.len())].clone(),
            0 | 1 => (0..random.random_range(0..4)).map(|_| random.random_range(0..5)).collect(),
            2 => (0..30).map(|_| random.random()).collect(),
            template => (0..8 * template).map(|shingle| 100 * (template % 2) + shingle).collect(),
        };
        for _ in 0..random.random_range(0..9).min(set.len()) {
            match random.random_range(0..3) {
                0 => drop(set.remove(random.random_range(0..set.len()))),
                1 => set.push(random.random_range(0..400)),
                _ => set.push(random.random()),
            }
        }
        sets.push(set);
    }
    sets
}

/// The definition, on all pairs. The first sets are earlier ones.
fn brute_force(sets: &[Vec<u64>], earlier: usize, threshold: f64) -> Vec<Match> {
    let sets: Vec<BTreeSet<_>> = sets.iter().map(|set| set.iter().collect()).collect();
    let number = |place: usize| ((place + sets.len() - earlier) % sets.len()) as u32;
    let (mut matches, mut removed) = (Vec::new(), vec![false; sets.len()]);
    for (second, first) in
        (earlier..sets.len()).flat_map(|second| (0..second).map(move |first| (second, first)))
    {
        let shared = sets[first].intersection(&sets[second]).count();
        let similarity = shared as f64 / (sets[first].len() + sets[second].len() - shared) as f64;
        if similarity >= threshold {
            let removes = !removed[first] && !removed[second];
            removed[second] |= removes;
            matches.push(Match { first: number(first), second: number(second), similarity, removes });
        }
    }
    matches
}

fn filled(sets: &[Vec<u64>], options: &Options, space: Space) -> Result<Deduplicator> {
    let (mut deduplicator, mut batch) = (Deduplicator::new(options, space)?, Batch::default());
    for sets in sets.chunks(50) {
        sets.iter().for_each(|set| deduplicator.plan().add(set, &mut batch));
        deduplicator.append(&mut batch)?;
    }
    Ok(deduplicator)
}

fn run(sets: &[Vec<u64>], options: &Options, space: Space) -> Result<Vec<Match>> {
    finish(filled(sets, options, space)?)
}

fn finish(deduplicator: Deduplicator) -> Result<Vec<Match>> {
    let mut matches = Vec::new();
    let removed = deduplicator.solve(&Control::new(), |found| {
        matches.push(found);
        Ok::<_, Error>(())
    })?;
    let mut removals = matches.iter().filter(|found| found.removes);
    assert!(
        removals.clone().count() == removed.count() && removals.all(|found| removed.contains(found.second))
    );
    Ok(matches)
}

/// With under a million pairs, a correct run misses one with a chance under 10⁻⁶.
const SURE: Options = Options { threshold: 0.8, miss: 1e-12, seed: 0, all_pairs: true };

#[test]
fn matches_and_removals_are_those_of_brute_force_in_any_memory() {
    for (seed, threshold) in (0..).zip([0.3, 0.5, 0.7, 0.8, 0.9, 1.0]) {
        let sets = corpus(seed);
        let all = brute_force(&sets, 0, threshold);
        let removals: Vec<_> = all.iter().copied().filter(|found| found.removes).collect();
        assert!(removals.len() > 20 && all.len() > removals.len());
        for memory in [30_000, 1 << 20, usize::MAX] {
            let options = Options { threshold, seed, ..SURE };
            assert!(run(&sets, &options, capped(memory)).unwrap() == all, "{threshold} in {memory}");
            let options = Options { all_pairs: false, ..options };
            assert!(run(&sets, &options, capped(memory)).unwrap() == removals, "{threshold} in {memory}");
        }
    }
}

#[test]
fn even_the_misses_do_not_depend_on_memory_or_threads() {
    let (sets, options) = (corpus(7), Options { miss: 0.5, ..SURE });
    let usual = run(&sets, &options, Space::unlimited()).unwrap();
    assert!(usual.len() < brute_force(&sets, 0, options.threshold).len());
    for (threads, memory) in [(1, 50_000), (8, 300_000)] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert!(pool.install(|| run(&sets, &options, capped(memory))).unwrap() == usual);
    }
}

#[test]
fn earlier_documents_remove_later_ones_and_are_never_removed() {
    let sets = corpus(8);
    let (mut deduplicator, mut batch) =
        (Deduplicator::new(&SURE, capped(1 << 20)).unwrap(), Batch::default());
    sets[400..].iter().for_each(|set| deduplicator.plan().add(set, &mut batch));
    deduplicator.append(&mut batch).unwrap();
    let sieve = deduplicator.sieve(&Control::new()).unwrap();
    let passed: Vec<u32> = (0..400).filter(|&place| sieve.add(&sets[place as usize], &mut batch)).collect();
    deduplicator.append_earlier(&mut batch).unwrap();
    let mut matches = finish(deduplicator).unwrap();
    for found in matches.iter_mut().filter(|found| found.first >= 200) {
        found.first = 200 + passed[found.first as usize - 200];
    }
    assert!(matches == brute_force(&sets, 400, SURE.threshold));
}

/// Five standard deviations: a correct plan fails about once in a million seeds.
#[test]
fn pairs_at_the_threshold_are_missed_no_more_often_than_stated() {
    const PAIRS: u64 = 20_000;
    let options = Options { miss: 0.05, ..Options::default() };
    let sets: Vec<Vec<u64>> = (0..2 * PAIRS)
        .map(|set| (0..45).map(|shingle| set / 2 * 100 + set % 2 * 5 + shingle).collect())
        .collect();
    let missed = (PAIRS as usize - run(&sets, &options, Space::unlimited()).unwrap().len()) as f64;
    let stated = Plan::new(&options).unwrap().miss_probability() * PAIRS as f64;
    assert!(stated <= 0.05 * PAIRS as f64 && (stated / 3.0..stated + 5.0 * stated.sqrt()).contains(&missed));
}

#[test]
fn bad_options_a_full_disk_and_cancelling_are_errors() {
    for threshold in [0.0, 1.01, f64::NAN] {
        assert!(matches!(Plan::new(&Options { threshold, ..SURE }), Err(Error::Threshold(_))));
    }
    assert!(matches!(Plan::new(&Options { miss: 0.0, ..SURE }), Err(Error::Miss(_))));
    let full = Space::capped(0, || Ok(Cursor::new(Box::<[u8]>::from([0; 100]))));
    assert!(
        matches!(run(&corpus(0), &SURE, full), Err(Error::Space(error)) if error.kind() == io::ErrorKind::WriteZero)
    );

    let (mut deduplicator, mut batch) =
        (Deduplicator::new(&SURE, Space::unlimited()).unwrap(), Batch::default());
    deduplicator.plan().add(&[1], &mut batch);
    deduplicator.append(&mut batch).unwrap();
    let control = Control::new();
    control.cancel();
    assert!(matches!(deduplicator.solve(&control, |_| Ok(())), Err(Error::Interrupted)));
}

#[test]
fn repeated_names_are_counted() {
    let mut names = Names::new(&capped(0));
    (0..20_000).for_each(|number| names.extend([&*format!("name {number}")]).unwrap());
    assert_eq!(names.repeats().unwrap(), None);
    names.extend(["name 9", "", "name 3", "name 9"]).unwrap();
    assert_eq!(names.repeats().unwrap(), Some(Repeats { count: 3, first: "name 9".into() }));
}

#[test]
fn no_match_crosses_from_one_group_to_another_in_any_memory() {
    for (seed, threshold) in (0..).zip([0.3, 0.5, 0.7, 0.8, 0.9, 1.0]) {
        let (sets, options) = (corpus(seed), Options { threshold, seed, ..SURE });
        let matches = brute_force(&sets, 0, threshold);
        for memory in [30_000, usize::MAX] {
            let groups = filled(&sets, &options, capped(memory)).unwrap().groups(&Control::new()).unwrap();
            assert!(
                matches.iter().all(|found| groups[found.first as usize] == groups[found.second as usize])
            );
            assert!(BTreeSet::from_iter(groups).len() > 50, "{threshold} in {memory}");
        }
    }
}

#[test]
fn a_shared_template_joins_the_buckets_but_not_the_groups() {
    // Twins on one template, at a similarity of 100/130 to all others.
    let sets: Vec<Vec<u64>> = (0..2000)
        .map(|set| (0..100).chain((0..15).map(|own| 1000 + set / 2 * 100 + own)).collect())
        .collect();
    let deduplicator = filled(&sets, &Options::default(), Space::unlimited()).unwrap();
    let groups = deduplicator.groups(&Control::new()).unwrap();
    assert!((0..).zip(groups).all(|(set, first)| first == set / 2 * 2));
    assert!(components(&sets, deduplicator.plan(), 1).iter().all(|link| link[1] == 0));
}

/// The components of the buckets, with each set's number as its name.
fn components(sets: &[Vec<u64>], plan: &Plan, shards: usize) -> Vec<distributed::Link> {
    let (mut postings, mut room) = (Vec::new(), Batch::default());
    (0..).zip(sets).for_each(|(name, set)| distributed::post(plan, name, set, &mut room, &mut postings));
    let mut components = distributed::Components::default();
    for shard in (0..shards).rev() {
        let own = postings.iter().copied().filter(|&posting| distributed::shard_of(posting, shards) == shard);
        components.extend(distributed::links(own.collect()));
    }
    components.into_links()
}

#[test]
fn deciding_on_each_component_of_the_buckets_alone_changes_nothing() {
    let (sets, options) = (corpus(9), Options { all_pairs: false, ..Options::default() });
    let plan = Plan::new(&options).unwrap();
    let mut links = components(&sets, &plan, 7);
    assert_eq!(links, components(&sets, &plan, 1));
    links.sort_by_key(|link| link[1]);
    let mut removals = Vec::new();
    for group in links.chunk_by(|a, b| a[1] == b[1]) {
        let own: Vec<_> = group.iter().map(|link| sets[link[0] as usize].clone()).collect();
        let name = |number: u32| group[number as usize][0] as u32;
        let matches = run(&own, &options, Space::unlimited()).unwrap().into_iter();
        removals.extend(matches.map(|found| Match {
            first: name(found.first),
            second: name(found.second),
            ..found
        }));
    }
    removals.sort_by_key(|found| found.second);
    assert!(links.len() < sets.len() && removals == run(&sets, &options, Space::unlimited()).unwrap());
}

//! The entry points of `lsh`, but for its index of vectors.

use std::hint::black_box;

use lp_core::Matrix;
use lsh::Family;
use lsh::dedup::{Batch, Deduplicator, Space};
use lsh::minhash::MinHash;
use lsh::ngrams::{Ngrams, Scanner};
use lsh::passages::Sources;
use lsh::vectors::duplicates;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::{Clock, Result};

/// The documents or sets that a thread takes at a time: few enough to share out, and enough to repay a task.
const PIECE: usize = 64;

pub fn dedup(texts: &[String], clock: &mut Clock) -> Result<()> {
    let mut pairs = Vec::new();
    clock.time(|control| {
        let mut deduplicator = Deduplicator::new(&Default::default(), Space::unlimited())?;
        let worker = || (text::Shingler::new(Default::default()), Batch::default());
        let mut workers: Vec<_> = std::iter::repeat_with(worker).take(rayon::current_num_threads()).collect();
        for round in texts.chunks(PIECE * workers.len()) {
            let plan = deduplicator.plan();
            round.par_chunks(PIECE).zip(&mut workers).for_each(|(piece, (shingler, batch))| {
                piece.iter().for_each(|text| plan.add(shingler.shingles(text), batch));
            });
            workers.iter_mut().try_for_each(|(_, batch)| deduplicator.append(batch))?;
        }
        Ok(deduplicator.solve(control, |found| {
            pairs.push((found.second, found.first));
            Ok::<_, lsh::dedup::Error>(())
        })?)
    })?;
    clock.print(json!({"pairs": pairs}))
}

/// Each row is a set of hashed tokens.
pub fn sketch(rows: Matrix<'_>, hashes: usize, clock: &mut Clock) -> Result<()> {
    let Matrix::F64(rows) = rows else { return Err("the tokens must be doubles".into()) };
    let tokens: Vec<u64> = rows.values().iter().map(|&token| token as u64).collect();
    let sets: Vec<&[u64]> = tokens.chunks(rows.columns()).collect();
    clock.time(|_| {
        let (permutations, mut minima) = (MinHash.draw(hashes, 0), vec![0; sets.len() * hashes]);
        let pieces = sets.par_chunks(PIECE).zip(minima.par_chunks_mut(PIECE * hashes));
        pieces.for_each(|(sets, minima)| MinHash::hash(&permutations, sets, minima));
        Ok(black_box(minima))
    })?;
    clock.print(json!({}))
}

pub fn near_copies(rows: Matrix<'_>, threshold: f64, clock: &mut Clock) -> Result<()> {
    let order = Vec::from_iter(0..rows.rows() as u32);
    let options = lsh::dedup::Options { threshold, ..Default::default() };
    let found = clock.time(|control| Ok(duplicates::find(&rows, &order, &options, control)?))?;
    let removals = found.matches.iter().filter(|found| found.removes);
    clock.print(json!({"pairs": Vec::from_iter(removals.map(|found| (found.second, found.first)))}))
}

pub fn leaks(texts: &[String], tests: &[String], length: usize, clock: &mut Clock) -> Result<()> {
    let removed = clock.time(|_| {
        let ngrams = Ngrams::new(tests, length);
        let firsts =
            texts.par_iter().map_init(|| Scanner::new(&ngrams), |scanner, text| scanner.first_item(text));
        Ok(firsts.flatten().count())
    })?;
    clock.print(json!({"removed": removed}))
}

pub fn passages(texts: &[String], clock: &mut Clock) -> Result<()> {
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    let findings = clock.time(|control| {
        Ok(lsh::passages::check(&texts, &Sources::EachOther, &Default::default(), control)?)
    })?;
    let matches =
        findings.matches.iter().map(|found| json!({"document": found.document, "source": found.source}));
    clock.print(json!({"matches": matches.collect::<Value>()}))
}

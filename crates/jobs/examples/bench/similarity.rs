//! The entry points of `lsh`.

use std::hint::black_box;

use lp_core::Matrix;
use lsh::dedup::{Batch, Deduplicator, Space};
use lsh::minhash::MinHash;
use lsh::passages::Sources;
use lsh::vectors::{Index, Metric, Options};
use lsh::{Family, Wanted};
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

pub fn build(vectors: Matrix<'static>, metric: &str, clock: &mut Clock) -> Result<Index<'static>> {
    let metric = match metric {
        "cosine" => Metric::Cosine,
        "l1" => Metric::L1,
        "l2" => Metric::L2,
        other => return Err(format!("unknown metric {other}").into()),
    };
    clock.time(|control| Ok(Index::build(vectors, &Options::new(metric), control)?))
}

pub fn query(index: &Index<'_>, queries: &Matrix<'_>, k: usize, clock: &mut Clock) -> Result<()> {
    let answers = clock.time(|control| Ok(index.search(queries, &Wanted::nearest(k), control)?))?;
    let ids = answers.neighbours.iter().map(|found| found.iter().map(|one| one.item).collect::<Value>());
    clock.print(json!({"ids": ids.collect::<Value>()}))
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

//! A report and then its input, as `verify` and `pca --project` take them.

#![no_main]

#[path = "../../promises/forger.rs"]
mod forger;

use base64::prelude::{BASE64_STANDARD, Engine};
use formats::matrix;
use fuzz::{claims_much, content, joined, split_files};
use jobs::pca::Model;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(init: fuzz::initialise(), |input: &[u8]| run(input));

// Most changes of bytes leave no JSON, so two in three change the report's values, or the bytes of its proof.
libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, limit: usize, seed: u32| {
    match forged(&bytes[..size], seed).filter(|forged| forged.len() <= limit) {
        Some(forged) => {
            bytes[..forged.len()].copy_from_slice(&forged);
            forged.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(bytes, size, limit),
    }
});

fn forged(input: &[u8], seed: u32) -> Option<Vec<u8>> {
    let (report, input) = split_files(input);
    let is_plain = !seed.is_multiple_of(3) && report.is_ascii() && !report.contains(&b'\\');
    let mut report = serde_json::from_slice(is_plain.then_some(report)?).ok().filter(Value::is_object)?;
    if seed % 3 == 1 || !mutate_base64(&mut report) {
        let (rng, honest) = (&mut ChaCha8Rng::seed_from_u64(seed.into()), std::slice::from_ref(&report));
        report = forger::Forger { rng, honest }.forge(&report, |_| None);
    }
    Some(joined(&[report.to_string().as_bytes(), input?]))
}

/// Mutates the first proof that is written in Base64, if there is one.
fn mutate_base64(value: &mut Value) -> bool {
    const GROWTH: usize = 32;
    let mutate = |proof: &mut Value| {
        let mut bytes = BASE64_STANDARD.decode(proof.as_str()?).ok()?;
        let size = bytes.len();
        bytes.resize(size + GROWTH, 0);
        let size = libfuzzer_sys::fuzzer_mutate(&mut bytes, size, size + GROWTH);
        *proof = BASE64_STANDARD.encode(&bytes[..size]).into();
        Some(())
    };
    match value {
        Value::Array(items) => items.iter_mut().rev().any(mutate_base64),
        Value::Object(fields) => fields.iter_mut().any(|(name, field)| {
            matches!(&**name, "proof" | "tree") && mutate(field).is_some() || mutate_base64(field)
        }),
        _ => false,
    }
}

fn run(input: &[u8]) {
    let (report, input) = split_files(input);
    let Some((report, input)) = content(report).zip(input.and_then(content)) else { return };
    // A report names its further inputs with their hashes, and a mutated path must not be opened.
    let names_file = report.text().is_ok_and(|text| text.contains("hash") || text.contains("\\u"));
    if names_file || claims_much(input.bytes()) {
        return;
    }
    let _ = jobs::verify::run(&report, &input).map(|verdict| verdict.to_string());
    if let Ok(model) = Model::read(&report)
        && let Ok(table) = matrix::read(&input, &model.reading(Default::default()))
    {
        let _ = model.scores(&table);
    }
}

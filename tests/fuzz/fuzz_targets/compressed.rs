//! gzip, zstd, xz and bzip2. A file gives the same bytes whole and as a stream, or fails both ways.

#![no_main]

use std::io::Read;

use formats::Source;

/// Bombs are tested elsewhere, and would starve the search here.
const LARGEST: u64 = 1 << 20;

libfuzzer_sys::fuzz_target!(init: fuzz::initialise(), |input: &[u8]| run(input));

fn run(input: &[u8]) {
    let (source, mut bytes) = (Source::new(fuzz::saved("compressed", input)), Vec::new());
    let is_read = source.stream().is_ok_and(|stream| stream.take(LARGEST).read_to_end(&mut bytes).is_ok());
    if (bytes.len() as u64) < LARGEST {
        assert_eq!(source.read().as_ref().map(|whole| whole.bytes()).ok(), is_read.then_some(&bytes[..]));
    }
}

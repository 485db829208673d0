//! The JSON that describes a set function. What is read is then evaluated.

#![no_main]

use fuzz::{claims_much, content};
use jobs::function::{self, Point};

libfuzzer_sys::fuzz_target!(init: fuzz::initialise(), |input: &[u8]| run(input));

fn run(input: &[u8]) {
    let Some(content) = content(input).filter(|content| !claims_much(content.bytes())) else { return };
    let Ok(function) = function::read(&content) else { return };
    let _ = function::lovasz(&function, None)
        .or_else(|_| function::lovasz(&function, Some(Point::Named(Vec::new()))));
}

//! How to maximise.

use super::Method;
use crate::function::Function;

/// The arithmetic operations that each stage may do on a [`Function`] without a deadline: about half a second.
const WORK_PER_STAGE: usize = 1 << 29;

/// How to maximise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// The method.
    pub method: Method,
    /// The most items that the set may have. Only [`Method::Auto`] takes such a limit.
    pub most: Option<usize>,
    /// The draws of a classical method, of which the best is kept.
    pub repeats: usize,
    /// The oracle calls that each stage may make without a deadline. Lower it for a costly oracle.
    pub calls: usize,
    /// Seeds every random choice.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { method: Method::Auto, most: None, repeats: 1, calls: 10_000_000, seed: 0 }
    }
}

impl Options {
    /// The defaults, with as many calls as the function's cost allows.
    pub fn for_function(function: &Function) -> Self {
        Self { calls: WORK_PER_STAGE / function.cost(), ..Self::default() }
    }
}

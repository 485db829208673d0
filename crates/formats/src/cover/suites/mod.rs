//! What test tools write: coverage.py's database, lcov, a folder of traces, and JUnit's times.

pub(super) mod coverage_py;
pub(super) mod folder;
pub(super) mod junit;
pub(super) mod lcov;
#[cfg(test)]
mod tests;

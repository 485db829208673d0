//! `dedup` and `select` in steps that tasks on many machines can run. The caller moves the data between them.
//!
//! Every step gives the same result whenever it gets the same input, so a lost task can be run again.

pub mod dedup;
pub mod select;

//! The pages of the manual that describe a crate, so that their Rust examples run as doc tests.

#![doc = include_str!("../../../README.md")]
#![doc = include_str!("../../../docs/cuts.md")]
#![doc = include_str!("../../../docs/dedup.md")]
#![doc = include_str!("../../../docs/lsh.md")]
#![doc = include_str!("../../../docs/plagiarism.md")]
#![doc = include_str!("../../../docs/set-cover.md")]
#![doc = include_str!("../../../docs/sparse-pca.md")]
#![doc = include_str!("../../../docs/submodular.md")]

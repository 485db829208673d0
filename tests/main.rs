//! End-to-end tests of the `nearopt` binary. Cases that need no code are under `fixtures/`.

mod common_behaviour;
mod cover;
mod cut;
mod dedup;
mod index;
mod pca;
mod plagiarism;
mod promises;
mod select;
mod submodular;
mod support;
mod topics;

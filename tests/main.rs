//! End-to-end tests of the `nearopt` binary. Cases that need no code are under `fixtures/`.

mod common_behaviour;
mod cover;
mod cut;
mod decontaminate;
mod dedup;
#[cfg(target_os = "linux")]
mod faults;
mod index;
#[cfg(target_os = "linux")]
mod limits;
mod pages;
mod pca;
mod plagiarism;
mod promises;
mod saved_files;
mod select;
mod submodular;
mod support;
mod topics;
mod verify;

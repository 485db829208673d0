//! One module for each command: its arguments, and the steps read, run, write and print.

mod completions;
mod cover;
mod cut;
mod decontaminate;
mod dedup;
mod index;
mod pca;
mod plagiarism;
mod select;
mod submodular;
mod topics;
mod verify;

use crate::session::Session;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Choose the cheapest sets that cover every element
    Cover(Box<cover::Args>),
    /// Find principal components, with at most k non-zeros each if asked
    Pca(Box<pca::Args>),
    /// Group documents and name each group by a few words
    Topics(Box<topics::Args>),
    /// Remove near-duplicate documents or vectors
    Dedup(Box<dedup::Args>),
    /// Remove the documents that repeat items of test sets
    Decontaminate(Box<decontaminate::Args>),
    /// Find passages that documents share with sources or with each other
    Plagiarism(Box<plagiarism::Args>),
    /// Build, extend and query a saved index for similarity search
    Index(Box<index::Args>),
    /// Choose k rows that stand for all the rest
    Select(Box<select::Args>),
    /// Split a graph so that the most weight crosses
    Cut(Box<cut::Args>),
    /// Maximise, minimise or examine a submodular function described in JSON
    Submodular(Box<submodular::Args>),
    /// Check a report's answer and bound against its input
    Verify(verify::Args),
    /// Print a script that completes nearopt's arguments in a shell
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, session: &mut Session) -> jobs::Result<()> {
        match self {
            Self::Cover(args) => cover::run(*args, session),
            Self::Pca(args) => pca::run(*args, session),
            Self::Topics(args) => topics::run(*args, session),
            Self::Dedup(args) => dedup::run(*args, session),
            Self::Decontaminate(args) => decontaminate::run(*args, session),
            Self::Plagiarism(args) => plagiarism::run(*args, session),
            Self::Index(args) => index::run(*args, session),
            Self::Select(args) => select::run(*args, session),
            Self::Cut(args) => cut::run(*args, session),
            Self::Submodular(args) => submodular::run(*args, session),
            Self::Verify(args) => verify::run(args, session),
            Self::Completions(args) => completions::run(&args),
        }
    }
}

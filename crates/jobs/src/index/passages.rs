//! The archive that `plagiarism` checks against, as a saved index.

use formats::message;
use lp_core::{Control, Progress};
use lsh::passages::{Archive, GRAM, SURE_RUN, WINDOW};
use serde_json::{Map, Value};

use super::{Fault, Options};
use crate::Error;

pub fn build<'t>(texts: &[&'t str], options: &Options, control: &Control) -> Result<Archive<'t>, Fault> {
    if *options != (Options { seed: options.seed, ..Options::new(options.metric) }) {
        Err(Error::invalid(message!(
            "<metric=passages> takes no <method>, <recall>, <threshold> or shingle options"
        )))?;
    }
    control.report(Progress::stage("fingerprinting"));
    Ok(Archive::of(texts)?)
}

pub fn details(archive: &Archive<'_>) -> Map<String, Value> {
    let sizes = [
        ("text_bytes", archive.text_bytes() as usize),
        ("fingerprints", archive.fingerprints()),
        ("ngram", GRAM),
        ("window", WINDOW),
        ("sure_run", SURE_RUN),
    ];
    sizes.into_iter().map(|(name, size)| (name.into(), size.into())).collect()
}

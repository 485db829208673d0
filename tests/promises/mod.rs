//! What the reports promise: `verify` vouches for nothing false, stopping is safe, and threads change no answer.

mod brute_force;
mod forger;
mod forgeries;
mod inputs;
mod stopping;
mod threads;

use formats::Content;
use jobs::verify::Verdict;

/// `verify`, without the cost of a process.
fn verify(report: &impl serde::Serialize, input: &Content) -> jobs::Result<Verdict> {
    jobs::verify::run(&Content::from_bytes("report.json", serde_json::to_vec(report).unwrap())?, input)
}

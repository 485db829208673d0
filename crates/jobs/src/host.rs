//! What a command needs from the front end that runs it.

use std::path::Path;

use formats::{Message, Output};
use lp_core::Control;

use crate::{Body, Report, Result, Seconds};

/// A front end, for the time of one command.
pub trait Host {
    /// The deadline, cancellation and progress.
    fn control(&self) -> Control;

    /// Runs `read`, and counts its time as reading.
    fn read<T>(&mut self, read: impl FnOnce() -> T) -> T;

    /// The time so far.
    fn seconds(&self) -> Seconds;

    /// Runs `work` that has nothing to show until it is done, so that an interruption need not wait for it.
    fn without_partial_answer<T>(&self, work: impl FnOnce() -> T) -> T {
        work()
    }

    /// Tells the user now what would come too late with the report.
    fn warn(&self, _message: Message) {}

    /// Opens an output, if one was asked for.
    fn output(&mut self, path: Option<&Path>) -> Result<Option<Output>> {
        Ok(path.map(Output::create).transpose()?)
    }

    /// The report of an answer that is ready now. Make it before writing any file, which is not solving.
    fn report<B: Body>(&self, body: B, notices: impl IntoIterator<Item = Message>) -> Report<B> {
        Report::new(body, self.seconds()).with_notices(notices)
    }
}

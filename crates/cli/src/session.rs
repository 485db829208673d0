//! One run of the program: its threads, its clock, Ctrl-C, and the printing of its report.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use formats::Output;
use jobs::{Body, Error, Host, Report, Result, Seconds, Stopwatch};
use lp_core::{Control, Progress};

use crate::arguments::{Common, TimeLimit};
use crate::progress::Bar;
use crate::terminal;

/// The exit code after Ctrl-C or SIGTERM.
pub const INTERRUPTED: u8 = 130;
/// The exit code of `verify` when nothing is refuted, and not everything is shown.
const UNPROVED: u8 = 3;

/// What a command needs from the process around it.
pub struct Session {
    common: Common,
    start: Instant,
    stopwatch: Stopwatch,
    control: Control,
    bar: Option<Bar>,
    /// While this is set there is no answer to save, so an interruption ends the process at once.
    has_no_answer: Arc<AtomicBool>,
    data_takes_stdout: bool,
    /// Whether `verify` left a claim open.
    pub is_unproved: bool,
}

impl Session {
    /// Starts the threads and catches Ctrl-C. Time limits count from `start`.
    pub fn open(common: Common, start: Instant) -> Result<Self> {
        rayon::ThreadPoolBuilder::new()
            .num_threads(common.threads.map_or(0, usize::from))
            .use_current_thread()
            .build_global()
            .map_err(|error| Error::invalid(format!("cannot start the threads: {error}")))?;
        let bar = if common.quiet { None } else { Bar::on_terminal() };
        let control = match bar.clone() {
            Some(bar) => Control::new().with_progress(move |progress| bar.show(progress)),
            None => Control::new(),
        };
        let has_no_answer = Arc::default();
        let stopwatch = Stopwatch::start();
        let session = Self {
            common,
            start,
            stopwatch,
            control,
            bar,
            has_no_answer,
            data_takes_stdout: false,
            is_unproved: false,
        };
        session.catch_interruptions()?;
        Ok(session)
    }

    /// The first interruption asks for the best answer so far; a second one ends the process.
    fn catch_interruptions(&self) -> Result<()> {
        let (control, has_no_answer, bar) =
            (self.control.clone(), self.has_no_answer.clone(), self.bar.clone());
        // `nohup` starts a program with the hang-up signal ignored, and the handler would catch it too.
        let is_under_nohup = ignore_hang_up();
        ctrlc::set_handler(move || {
            if control.is_cancelled() || has_no_answer.load(Ordering::Relaxed) {
                bar.iter().for_each(Bar::clear);
                formats::discard_unfinished();
                std::process::exit(INTERRUPTED.into());
            }
            control.cancel();
        })
        .map_err(|error| Error::invalid(format!("cannot catch Ctrl-C: {error}")))?;
        if is_under_nohup {
            ignore_hang_up();
        }
        Ok(())
    }

    pub fn seed(&self) -> u64 {
        self.common.seed
    }

    /// Sets the deadline that the user asked for.
    pub fn limit(&mut self, limit: &TimeLimit) {
        if let Some(deadline) = limit.time_limit.and_then(|limit| self.start.checked_add(limit)) {
            self.control = self.control().with_deadline(deadline);
        }
    }

    /// The exit code of a command that has answered.
    pub fn exit_code(&self) -> u8 {
        match (self.control.is_cancelled(), self.is_unproved) {
            (true, _) => INTERRUPTED,
            (false, true) => UNPROVED,
            (false, false) => 0,
        }
    }

    /// Opens an output that will hold the format with this extension, unless its name says another.
    pub fn output_as(&mut self, format: &str, path: Option<&std::path::Path>) -> Result<Option<Output>> {
        path.map(|path| formats::require_name(path, format)).transpose()?;
        self.output(path)
    }

    /// Prints the notices, then the summary or the JSON.
    pub fn print<B: Body>(&self, report: &Report<B>) -> Result<()> {
        self.bar.iter().for_each(Bar::clear);
        report.notices.iter().for_each(|notice| self.warn(notice.clone()));
        let write = |out: &mut dyn Write| {
            if self.common.json {
                serde_json::to_writer(&mut *out, report)?;
                writeln!(out)
            } else {
                writeln!(out, "{}", terminal::inert(report.body.to_string().trim_end()))
            }
        };
        if !self.data_takes_stdout {
            Output::create("-")?.fill(|out| write(out))?;
        } else if self.common.json || !self.common.quiet {
            // There is nowhere left to report a failure of standard error.
            let _ = write(&mut std::io::BufWriter::new(std::io::stderr()));
        }
        Ok(())
    }
}

/// Returns whether the signal was ignored before.
fn ignore_hang_up() -> bool {
    // SAFETY: ignoring a signal runs no code.
    #[cfg(unix)]
    return unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) } == libc::SIG_IGN;
    #[cfg(not(unix))]
    false
}

impl Host for Session {
    fn warn(&self, message: formats::Message) {
        if !self.common.quiet {
            self.bar.iter().for_each(Bar::clear);
            terminal::tell(format_args!("note: {}", message.with_flags()));
        }
    }

    fn control(&self) -> Control {
        self.control.clone()
    }

    /// Ctrl-C ends it at once.
    fn read<T>(&mut self, read: impl FnOnce() -> T) -> T {
        self.control.report(Progress::stage("reading"));
        let mut stopwatch = self.stopwatch;
        let result = self.without_partial_answer(|| stopwatch.reading(read));
        self.stopwatch = stopwatch;
        result
    }

    fn seconds(&self) -> Seconds {
        self.stopwatch.seconds()
    }

    /// Ctrl-C ends it at once, and leaves no output.
    fn without_partial_answer<T>(&self, work: impl FnOnce() -> T) -> T {
        self.has_no_answer.store(true, Ordering::Relaxed);
        let result = work();
        self.has_no_answer.store(false, Ordering::Relaxed);
        result
    }

    /// With `-`, the report moves to standard error.
    fn output(&mut self, path: Option<&std::path::Path>) -> Result<Option<Output>> {
        self.data_takes_stdout |= path.is_some_and(formats::is_standard_output);
        Ok(path.map(Output::create).transpose()?)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.bar.iter().for_each(Bar::clear);
    }
}

//! One call from Python: its threads, its clock, the interpreter's lock and Ctrl-C.
//!
//! Work never runs in rayon's global pool, whose threads a forked child would wait for in vain. Each call borrows
//! a pool of its own, so calls from several Python threads do not queue behind each other.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use formats::Encoding;
use jobs::{Body, MAX_THREADS, Seconds};
use lp_core::Control;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::arrays::any_is_borrowed;
use crate::error::{Interrupted, invalid, of_panic, raise};
use crate::report::Report;

/// How often the waiting thread takes the interpreter's lock to look for signals.
const POLL: Duration = Duration::from_millis(50);
/// Pools that are kept between calls. Starting one costs as much as a small call.
const MAX_IDLE_POOLS: usize = 8;
/// Callers' threads that may become pools of one. rayon never frees the few kilobytes that each takes.
const MAX_OWN_POOLS: usize = 1024;
/// As much as the main thread of the command line has.
const STACK_SIZE: usize = 8 << 20;

/// The threads and the time that one call may use. Its clock starts when it is made.
#[pyclass(frozen, module = "nearopt._native")]
pub struct Call {
    /// 0 for all.
    threads: usize,
    start: Instant,
    deadline: Option<Instant>,
    /// That of text files.
    pub encoding: Encoding,
}

/// Work that another thread can do.
pub trait Work<T>: FnOnce(&mut Context) -> jobs::Result<T> + Send + 'static {}

impl<T, F: FnOnce(&mut Context) -> jobs::Result<T> + Send + 'static> Work<T> for F {}

/// What work gets to know of its call.
pub struct Context {
    /// The deadline, and cancellation by Ctrl-C.
    pub control: Control,
    start: Instant,
    solving_since: Instant,
    encoding: Encoding,
    /// To the waiting thread, which raises each as a warning while the work goes on.
    pub warnings: Option<mpsc::Sender<String>>,
}

#[pymethods]
impl Call {
    #[new]
    #[pyo3(signature = (threads=None, time_limit=None, encoding=None))]
    fn new(threads: Option<i64>, time_limit: Option<f64>, encoding: Option<&str>) -> PyResult<Self> {
        if let Some(threads) = threads.filter(|threads| !(1..=MAX_THREADS).contains(threads)) {
            return Err(invalid(format!("threads must be from 1 to {MAX_THREADS}, not {threads}")));
        }
        let limit = time_limit.map(Duration::try_from_secs_f64).transpose();
        let limit =
            limit.map_err(|_| invalid("time_limit must be a number of seconds that is not negative"))?;
        let start = Instant::now();
        let deadline = limit.and_then(|limit| start.checked_add(limit));
        let encoding = encoding.map(str::parse).transpose().map_err(invalid)?.unwrap_or_default();
        Ok(Self { threads: threads.unwrap_or(0) as usize, start, deadline, encoding })
    }
}

impl Default for Call {
    /// All threads, and no deadline.
    fn default() -> Self {
        Self { threads: 0, start: Instant::now(), deadline: None, encoding: Encoding::UTF_8 }
    }
}

impl Call {
    /// Runs `work` on the call's threads, without the interpreter's lock. Ctrl-C cancels it, and returns
    /// as soon as no array is borrowed; work that owns its data runs out on its own.
    pub fn run<T: Send + 'static>(&self, py: Python<'_>, work: impl Work<T>) -> PyResult<T> {
        let mut running = self.start(py, work)?;
        let outcome = running.wait(py).map_err(|signal| {
            running.wait_for_arrays(py);
            interruption(py, signal, None)
        })?;
        running.pool.give_back(py);
        outcome
    }

    /// As [`run`](Self::run), for an optimiser: Ctrl-C waits for its best answer so far, which the exception
    /// carries. After a second one it is as [`run`](Self::run).
    pub fn optimise<T: for<'py> IntoPyObject<'py> + Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl Work<T>,
    ) -> PyResult<T> {
        let mut running = self.start(py, work)?;
        let outcome = running.wait(py).map_err(|signal| {
            let is_ctrl_c = signal.is_instance_of::<PyKeyboardInterrupt>(py);
            let best = is_ctrl_c.then(|| running.wait(py).ok()?.ok()).flatten();
            running.wait_for_arrays(py);
            interruption(py, signal, best.and_then(|best| best.into_py_any(py).ok()))
        })?;
        running.pool.give_back(py);
        outcome
    }

    /// As [`run`](Self::run), for work of microseconds, which handing it to another thread would take longer than.
    /// It runs on this thread alone if that can be, and Ctrl-C waits for it.
    pub fn run_briefly<T: Send + 'static>(&self, py: Python<'_>, work: impl Work<T>) -> PyResult<T> {
        if is_own_pool() { py.detach(|| contained(work, &mut self.context())) } else { self.run(py, work) }
    }

    /// Runs `work` that uses no threads on this one, with the lock held. It may end by unwinding with a `PyErr`.
    pub fn run_here<T>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Context) -> jobs::Result<T>,
    ) -> PyResult<T> {
        match catch_unwind(AssertUnwindSafe(|| work(&mut self.context()))) {
            Ok(outcome) => outcome.map_err(raise),
            Err(payload) => {
                Err(payload.downcast().map_or_else(of_panic, |error| interruption(py, *error, None)))
            }
        }
    }

    fn context(&self) -> Context {
        let control =
            self.deadline.map_or_else(Control::new, |deadline| Control::new().with_deadline(deadline));
        Context {
            control,
            start: self.start,
            solving_since: Instant::now(),
            encoding: self.encoding,
            warnings: None,
        }
    }

    fn start<T: Send + 'static>(&self, py: Python<'_>, work: impl Work<T>) -> PyResult<Running<T>> {
        let (pool, mut context) = (Pool::borrow(py, self.threads)?, self.context());
        let (control, (sender, receiver)) = (context.control.clone(), mpsc::channel());
        let (warner, warnings) = mpsc::channel();
        context.warnings = Some(warner);
        pool.threads.spawn(move || {
            // The send fails only if the caller has left.
            let _ = sender.send(contained(work, &mut context));
        });
        Ok(Running { pool, control, receiver, warnings })
    }
}

impl Context {
    /// Counts all the time so far as reading.
    pub fn has_read(&mut self) {
        self.solving_since = Instant::now();
    }

    /// The time so far. Converting Python's objects counts as reading.
    pub fn seconds(&self) -> Seconds {
        let read = (self.solving_since - self.start).as_secs_f64();
        Seconds { read, solve: self.solving_since.elapsed().as_secs_f64() }
    }

    /// The report of an answer that is ready now.
    pub fn report<B: Body + Send + Sync + 'static>(
        &self,
        body: B,
        notices: impl IntoIterator<Item = formats::Message>,
    ) -> Report {
        jobs::Report::new(body, self.seconds()).with_notices(notices).into()
    }
}

/// The outcome of `work`, with a panic as an exception.
fn contained<T>(work: impl FnOnce(&mut Context) -> jobs::Result<T>, context: &mut Context) -> PyResult<T> {
    catch_unwind(AssertUnwindSafe(|| context.encoding.scope(|| work(context))))
        .map_err(of_panic)?
        .map_err(raise)
}

/// Makes this thread a pool of one, in which parallel work runs in turn. False if too many have become one.
fn is_own_pool() -> bool {
    static MADE: AtomicUsize = AtomicUsize::new(0);
    thread_local! {
        static IS_POOL: bool = MADE.fetch_add(1, Ordering::Relaxed) < MAX_OWN_POOLS
            && ThreadPoolBuilder::new().num_threads(1).use_current_thread().build().map(std::mem::forget).is_ok();
    }
    IS_POOL.with(|&is_pool| is_pool)
}

/// Ctrl-C as `nearopt.Interrupted`. What another signal's handler raised stays as it is.
fn interruption(py: Python<'_>, signal: PyErr, best: Option<Py<PyAny>>) -> PyErr {
    if signal.get_type(py).is(py.get_type::<PyKeyboardInterrupt>()) {
        Interrupted::new_err((best,))
    } else {
        signal
    }
}

struct Running<T> {
    pool: Pool,
    control: Control,
    receiver: Receiver<PyResult<T>>,
    warnings: Receiver<String>,
}

impl<T: Send> Running<T> {
    /// Waits, deaf to signals, while the cancelled work may read an array: the caller is about to get it back, and
    /// may write to it.
    fn wait_for_arrays(&mut self, py: Python<'_>) {
        let receiver = &mut self.receiver;
        py.detach(move || {
            while any_is_borrowed() && matches!(receiver.recv_timeout(POLL), Err(RecvTimeoutError::Timeout)) {
            }
        });
    }

    fn announce(&self, py: Python<'_>) -> PyResult<()> {
        let announce =
            |warning| py.import("nearopt._result")?.call_method1("announce", ([warning],)).map(drop);
        self.warnings.try_iter().try_for_each(announce)
    }

    /// The outcome, or the exception of a signal or a warning that came first and has cancelled the work.
    fn wait(&mut self, py: Python<'_>) -> PyResult<PyResult<T>> {
        loop {
            let receiver = &mut self.receiver;
            match py.detach(move || receiver.recv_timeout(POLL)) {
                Ok(outcome) => return Ok(outcome),
                Err(RecvTimeoutError::Timeout) => py
                    .check_signals()
                    .and_then(|()| self.announce(py))
                    .inspect_err(|_| self.control.cancel())?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Ok(Err(of_panic(Box::new("its thread ended"))));
                }
            }
        }
    }
}

struct Pool {
    threads: ThreadPool,
    wanted: usize,
    process: u32,
}

impl Pool {
    /// Locked only under the interpreter's lock, which `os.fork` holds too, so no child finds it locked.
    fn idle(_: Python<'_>) -> MutexGuard<'static, Vec<Self>> {
        static IDLE: Mutex<Vec<Pool>> = Mutex::new(Vec::new());
        IDLE.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn borrow(py: Python<'_>, wanted: usize) -> PyResult<Self> {
        let (mut idle, process) = (Self::idle(py), std::process::id());
        // The threads of a parent's pools do not exist here, and dropping one would take their locks.
        idle.extract_if(.., |pool| pool.process != process).for_each(std::mem::forget);
        if let Some(place) = idle.iter().rposition(|pool| pool.wanted == wanted) {
            return Ok(idle.remove(place));
        }
        let builder = ThreadPoolBuilder::new().num_threads(wanted).stack_size(STACK_SIZE);
        let threads = builder.thread_name(|_| "nearopt".into()).build();
        let threads =
            threads.map_err(|error| PyOSError::new_err(format!("cannot start threads: {error}")))?;
        Ok(Self { threads, wanted, process })
    }

    fn give_back(self, py: Python<'_>) {
        let mut idle = Self::idle(py);
        if idle.len() == MAX_IDLE_POOLS {
            idle.remove(0);
        }
        idle.push(self);
    }
}

//! Streams a corpus through all threads and hands on the results in order.
//!
//! Each thread in turn reads a block, and parses it while it is still in its own cache. Whichever thread finishes
//! the oldest block passes on all results that are then due. Unpacking takes longer than parsing, so the
//! next compressed files are read ahead, each by a thread of its own.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::Scope;
use std::time::{Duration, Instant};

use super::block::Block;
use super::corpus::Input;
use super::reader::{Layout, Reader};
use super::{Corpus, Entry, Format, json};
use crate::{Error, Message, Result, message};

/// Results that may wait for an older one, for each thread. More keep the threads busy past a slow block, and take memory.
const WAITING_PER_THREAD: usize = 2;
/// Roughly how much text shrinks, for the progress through a compressed file.
const USUAL_COMPRESSION: f64 = 3.5;

/// How much of a corpus is in memory at once.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// The threads that parse.
    pub threads: usize,
    /// The bytes that one takes at a time. A longer record is taken whole.
    pub block_size: usize,
    /// The bytes of compressed files that may wait unpacked.
    pub read_ahead: usize,
}

impl Default for Pace {
    /// All threads, and blocks that stay in the second-level cache together with what is made from them.
    fn default() -> Self {
        Self { threads: rayon::current_num_threads(), block_size: 1 << 18, read_ahead: 64 << 20 }
    }
}

/// What a scan learnt about the files.
#[derive(Clone, Debug, Default)]
pub struct Scanned {
    /// Each format that was met.
    pub formats: Vec<Format>,
    /// What was passed over.
    pub notices: Vec<Message>,
    /// The number of entries before each file, and in all.
    pub(super) starts: Vec<usize>,
}

impl Corpus {
    /// Each thread gets a function from `worker`, which adds the entries of a block to a batch. `consume` gets the
    /// batches in order, with the share of the corpus that is done, and must leave each one empty.
    ///
    /// The error returned is the first in the order of the corpus.
    pub fn scan<B, W, E>(
        &self,
        pace: Pace,
        worker: impl Fn() -> W + Sync,
        consume: impl FnMut(&mut B, f64) -> std::result::Result<(), E> + Send,
    ) -> std::result::Result<Scanned, E>
    where
        B: Default + Send,
        W: FnMut(Entry<'_>, &mut B),
        E: From<Error> + Send,
    {
        let order = Order::new(consume, WAITING_PER_THREAD * pace.threads);
        let entries: Vec<_> = self.inputs.iter().map(|_| AtomicUsize::new(0)).collect();
        let work = |blocks: &Mutex<Blocks<'_, '_>>| {
            let _guard = StopOnPanic(&order);
            let (mut add, mut parser) = (worker(), json::Parser::new(&self.options));
            let (mut buffer, mut batch) = (Vec::new(), B::default());
            loop {
                let Some(Turn { number, file, done, block }) = spin_then_lock(blocks).next(&mut buffer)
                else {
                    return;
                };
                let mut count = 0;
                let outcome = block.and_then(|block| {
                    let outcome = block.parse(&mut parser, |entry| {
                        count += 1;
                        add(entry, &mut batch);
                    });
                    buffer = block.bytes;
                    outcome
                });
                entries[file].fetch_add(count, Ordering::Relaxed);
                let Some(empty) = order.hand_in(number, Finished { batch, done, outcome }) else { return };
                batch = empty;
            }
        };
        // Not rayon's threads: these wait for each other, which could starve a parser that uses rayon.
        let mut scanned = std::thread::scope(|readers| {
            let blocks = Mutex::new(Blocks::new(self, pace, readers));
            std::thread::scope(|parsers| {
                for _ in 1..pace.threads {
                    parsers.spawn(|| work(&blocks));
                }
                work(&blocks);
            });
            std::mem::take(&mut locked(&blocks).scanned)
        });
        for count in entries {
            scanned.starts.push(scanned.starts[scanned.starts.len() - 1] + count.into_inner());
        }
        locked(&order.state).error.take().map_or(Ok(scanned), Err)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Spins before it blocks: another thread reads a block in less time than this one would take to sleep and wake.
fn spin_then_lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    const MAX_SPIN: Duration = Duration::from_micros(100);
    let start = Instant::now();
    while start.elapsed() < MAX_SPIN {
        match mutex.try_lock() {
            Ok(guard) => return guard,
            Err(_) => std::hint::spin_loop(),
        }
    }
    locked(mutex)
}

/// The blocks of all files.
struct Blocks<'scope, 'a> {
    corpus: &'a Corpus,
    pace: Pace,
    readers: &'scope Scope<'scope, 'a>,
    current: usize,
    /// The current file, and those after it that are read ahead.
    open: VecDeque<Feed<'a>>,
    turn: usize,
    scanned: Scanned,
    /// The bytes of all files, and of those before the current one.
    sizes: (f64, f64),
}

enum Feed<'a> {
    Own(Box<Reader<'a>>),
    /// Each block comes with the offset after it.
    Ahead(Receiver<(Result<Block<'a>>, u64)>),
    Unreadable(Option<Error>),
}

struct Turn<'a> {
    number: usize,
    file: usize,
    /// The share of the corpus up to the block.
    done: f64,
    block: Result<Block<'a>>,
}

impl<'scope, 'a> Blocks<'scope, 'a> {
    fn new(corpus: &'a Corpus, pace: Pace, readers: &'scope Scope<'scope, 'a>) -> Self {
        let scanned = Scanned { formats: Vec::new(), notices: corpus.notices.clone(), starts: vec![0] };
        let sizes = (corpus.inputs.iter().map(size).sum(), 0.0);
        Self { corpus, pace, readers, current: 0, open: VecDeque::new(), turn: 0, scanned, sizes }
    }

    fn next(&mut self, buffer: &mut Vec<u8>) -> Option<Turn<'a>> {
        loop {
            while let Some(input) = self.corpus.inputs.get(self.current + self.open.len())
                && (self.open.is_empty() || (self.open.len() < self.pace.threads && self.reads_ahead(input)))
            {
                let feed = self.feed(input).unwrap_or_else(|error| Feed::Unreadable(Some(error)));
                self.open.push_back(feed);
            }
            let (file, input) = (self.current, self.corpus.inputs.get(self.current)?);
            let next = match &mut self.open[0] {
                Feed::Own(reader) => {
                    reader.next_block(buffer).transpose().map(|block| (block, reader.offset))
                }
                Feed::Ahead(blocks) => blocks.recv().ok(),
                Feed::Unreadable(error) => error.take().map(|error| (Ok(Block::unreadable(input, error)), 0)),
            };
            if !matches!(next, Some((Ok(_), _))) {
                self.open.pop_front();
                (self.current, self.sizes.1) = (file + 1, self.sizes.1 + size(input));
            }
            if let Some((block, offset)) = next {
                self.turn += 1;
                let done = ((self.sizes.1 + offset as f64) / self.sizes.0).min(1.0);
                return Some(Turn { number: self.turn - 1, file, done, block });
            }
        }
    }

    fn reads_ahead(&self, input: &Input) -> bool {
        let (ending, is_compressed) = input.extension();
        self.pace.threads > 1 && input.stamp.is_some() && (is_compressed || ending == "parquet")
    }

    fn feed(&mut self, input: &'a Input) -> Result<Feed<'a>> {
        let Corpus { options, temporary_folder, .. } = self.corpus;
        let mut reader = Reader::open(input, options, self.pace.block_size, temporary_folder)?;
        if !self.scanned.formats.contains(&reader.format) {
            self.scanned.formats.push(reader.format);
        }
        if let Layout::Csv(table) = &reader.layout {
            let notice = table.dialect.notice.as_ref();
            self.scanned.notices.extend(notice.map(|notice| message!("{}: {}", &input.source, notice)));
        }
        if !self.reads_ahead(input) || matches!(reader.layout, Layout::Whole) {
            return Ok(Feed::Own(Box::new(reader)));
        }
        let (sender, blocks) = sync_channel(self.pace.read_ahead / self.pace.threads / self.pace.block_size);
        self.readers.spawn(move || {
            while let Some(block) = reader.next_block(&mut Vec::new()).transpose() {
                let has_failed = block.is_err();
                if sender.send((block, reader.offset)).is_err() || has_failed {
                    break;
                }
            }
        });
        Ok(Feed::Ahead(blocks))
    }
}

fn size(input: &Input) -> f64 {
    let stored = input.stamp.map_or(f64::INFINITY, |(size, _)| size as f64);
    if input.extension().1 { stored * USUAL_COMPRESSION } else { stored }
}

struct Finished<B> {
    batch: B,
    done: f64,
    outcome: Result<()>,
}

/// Puts batches back into order.
struct Order<B, C, E> {
    state: Mutex<Waiting<B, E>>,
    consume: Mutex<C>,
    moved_on: Condvar,
    max_waiting: usize,
}

struct Waiting<B, E> {
    due: usize,
    finished: BTreeMap<usize, Finished<B>>,
    spare: Vec<B>,
    has_stopped: bool,
    error: Option<E>,
}

impl<B: Default, C: FnMut(&mut B, f64) -> std::result::Result<(), E>, E: From<Error>> Order<B, C, E> {
    fn new(consume: C, max_waiting: usize) -> Self {
        let state =
            Waiting { due: 0, finished: BTreeMap::new(), spare: Vec::new(), has_stopped: false, error: None };
        Self { state: Mutex::new(state), consume: Mutex::new(consume), moved_on: Condvar::new(), max_waiting }
    }

    /// Takes a batch and gives back an empty one, unless the scan is over.
    fn hand_in(&self, turn: usize, finished: Finished<B>) -> Option<B> {
        let mut state = locked(&self.state);
        state.finished.insert(turn, finished);
        // `due` moves on only after `consume`, so no other thread finds anything due meanwhile.
        while let due = state.due
            && let Some(Finished { mut batch, done, outcome }) = state.finished.remove(&due)
        {
            drop(state);
            let outcome = locked(&self.consume)(&mut batch, done).and_then(|()| Ok(outcome?));
            state = locked(&self.state);
            match outcome {
                Ok(()) => state.due += 1,
                Err(error) => (state.has_stopped, state.error) = (true, Some(error)),
            }
            state.spare.push(batch);
            self.moved_on.notify_all();
        }
        while state.finished.len() >= self.max_waiting && !state.has_stopped {
            state = self.moved_on.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        (!state.has_stopped).then(|| state.spare.pop().unwrap_or_default())
    }
}

/// Keeps the other threads from waiting for ever for the block of one that has panicked.
struct StopOnPanic<'a, B, C, E>(&'a Order<B, C, E>);

impl<B, C, E> Drop for StopOnPanic<'_, B, C, E> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            locked(&self.0.state).has_stopped = true;
            self.0.moved_on.notify_all();
        }
    }
}

//! While cores are free, reads a stream ahead in slices and has a guess made at each.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};

use super::guess::{Guess, Workspace};
use crate::scan::pipe::read_buffered;
use facts::base::limits::MIB;

/// How many streams the process is inflating.
static STREAMS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy)]
pub struct Plan {
    pub slice_bytes: usize,
    /// How many guesses the process may hold at once.
    pub guesses: usize,
    /// With this many streams, each has a core of its own at best, and a guess would only add work.
    pub cores: usize,
}

impl Plan {
    /// More would wait for the threads that hash and index, and only take memory.
    const MOST_GUESSES: usize = 12;
    /// Of what expands further, the reader inflates the rest itself, which is quick for such data.
    const EXPANSION: usize = 6;

    pub fn for_this_machine() -> Self {
        let cores = rayon::current_num_threads();
        Self { slice_bytes: 2 * MIB as usize, guesses: (cores + 1).min(Self::MOST_GUESSES), cores }
    }
}

struct Slice {
    bytes: Arc<Vec<u8>>,
    guessing: Option<JoinHandle<Option<Guess>>>,
}

/// Counts as one of `STREAMS` while it lives.
struct Stream;

impl Stream {
    fn new() -> Self {
        STREAMS.fetch_add(1, Ordering::Relaxed);
        Self
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        STREAMS.fetch_sub(1, Ordering::Relaxed);
    }
}

pub struct Slices<R> {
    input: R,
    plan: Plan,
    ahead: VecDeque<Slice>,
    has_ended: bool,
    /// `None` while the input is read directly.
    current: Option<Arc<Vec<u8>>>,
    at: usize,
    /// For the current slice.
    guess: Option<Guess>,
    _stream: Stream,
}

impl<R: BufRead> Slices<R> {
    pub fn new(input: R, plan: Plan) -> Self {
        let (ahead, _stream) = (VecDeque::new(), Stream::new());
        Self { input, plan, ahead, has_ended: false, current: None, at: 0, guess: None, _stream }
    }

    pub fn get_ref(&self) -> &R {
        &self.input
    }

    /// How much is left of the current slice.
    pub fn rest(&self) -> usize {
        self.current.as_ref().map_or(0, |bytes| bytes.len() - self.at)
    }

    pub fn skip_to(&mut self, at: usize) {
        self.at = at;
    }

    pub fn has_guess(&self) -> bool {
        self.guess.as_ref().is_some_and(|guess| guess.start.bytes_read() >= self.at)
    }

    pub fn take_guess_here(&mut self) -> Option<Guess> {
        self.guess.take_if(|guess| guess.start.bytes_read() == self.at)
    }

    fn read_slice(&mut self) -> io::Result<Arc<Vec<u8>>> {
        let size = self.plan.slice_bytes;
        let mut bytes = Vec::with_capacity(size);
        while bytes.len() < size && !self.has_ended {
            let piece = self.input.fill_buf()?;
            let len = piece.len().min(size - bytes.len());
            bytes.extend_from_slice(&piece[..len]);
            self.input.consume(len);
            self.has_ended = len == 0;
        }
        Ok(Arc::new(bytes))
    }

    fn next_slice(&mut self) -> io::Result<()> {
        (self.current, self.guess, self.at) = (None, None, 0);
        // A guess that fails frees its workspace at once, so those alone do not bound the slices.
        while !self.has_ended
            && self.ahead.len() <= self.plan.guesses
            && STREAMS.load(Ordering::Relaxed) < self.plan.cores
            && let Some(workspace) = Workspace::lend(self.plan.guesses)
        {
            let (bytes, most) = (self.read_slice()?, Plan::EXPANSION * self.plan.slice_bytes);
            let shared = Arc::clone(&bytes);
            let guess = move || Guess::make(&shared, most, workspace);
            // The reader need not wait for a guess at the slice that it is about to start on. Rayon's
            // threads will not do for the others: all can be waiting for memory that an indexer holds.
            let thread = (!self.ahead.is_empty()).then(|| thread::Builder::new().spawn(guess));
            self.ahead.push_back(Slice { bytes, guessing: thread.and_then(Result::ok) });
        }
        if let Some(next) = self.ahead.pop_front() {
            self.current = Some(next.bytes);
            self.guess = next.guessing.and_then(|thread| thread.join().ok()?);
        }
        Ok(())
    }
}

impl<R: BufRead> BufRead for Slices<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.rest() == 0 {
            self.next_slice()?;
        }
        match &self.current {
            Some(bytes) => Ok(&bytes[self.at..]),
            None => self.input.fill_buf(),
        }
    }

    fn consume(&mut self, len: usize) {
        match self.current {
            Some(_) => self.at += len,
            None => self.input.consume(len),
        }
    }
}

impl<R: BufRead> Read for Slices<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        read_buffered(self, buffer)
    }
}

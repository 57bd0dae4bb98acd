//! Reads a stream ahead in slices, and has a guess made at each.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use super::guess::{Guess, Workspace};
use crate::scan::pipe::read_buffered;
use facts::base::limits::MIB;

#[derive(Clone, Copy)]
pub struct Plan {
    pub slice_bytes: usize,
    /// How many guesses the process may hold at once.
    pub guesses: usize,
    /// How many of a stream's guesses are mended at once.
    pub menders: usize,
}

impl Plan {
    /// Guessing takes half as much CPU time again, and reading, hashing and indexing need cores too.
    const LEAST_CORES: usize = 4;
    const MOST_CORES: usize = 16;
    /// Of what expands further, the reader inflates the rest itself, which is quick for such data.
    const EXPANSION: usize = 6;

    /// `None` if one core does as well.
    pub fn for_this_machine() -> Option<Self> {
        let cores = rayon::current_num_threads().min(Self::MOST_CORES);
        let menders = cores / Self::LEAST_CORES;
        let plan = Self { slice_bytes: 2 * MIB as usize, guesses: cores + menders, menders };
        (cores >= Self::LEAST_CORES).then_some(plan)
    }
}

struct Slice {
    bytes: Arc<Vec<u8>>,
    guessing: Option<JoinHandle<Option<Guess>>>,
}

pub struct Slices<R> {
    input: R,
    plan: Plan,
    ahead: VecDeque<Slice>,
    has_ended: bool,
    current: Arc<Vec<u8>>,
    at: usize,
    /// For the current slice.
    guess: Option<Guess>,
}

impl<R: BufRead> Slices<R> {
    pub fn new(input: R, plan: Plan) -> Self {
        let (ahead, current) = Default::default();
        Self { input, plan, ahead, has_ended: false, current, at: 0, guess: None }
    }

    pub fn get_ref(&self) -> &R {
        &self.input
    }

    /// Of the current slice.
    pub fn rest(&self) -> &[u8] {
        &self.current[self.at..]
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
        self.guess = None;
        let next = match self.ahead.pop_front() {
            Some(slice) => slice,
            None => Slice { bytes: self.read_slice()?, guessing: None },
        };
        while !self.has_ended
            && let Some(workspace) = Workspace::lend(self.plan.guesses)
        {
            let (bytes, most) = (self.read_slice()?, Plan::EXPANSION * self.plan.slice_bytes);
            let shared = Arc::clone(&bytes);
            // Rayon's threads can all be waiting for memory that this layer's indexer holds.
            let guessing =
                thread::Builder::new().spawn(move || Guess::make(&shared, most, workspace));
            self.ahead.push_back(Slice { bytes, guessing: guessing.ok() });
        }
        (self.current, self.at) = (next.bytes, 0);
        self.guess = next.guessing.and_then(|thread| thread.join().ok()?);
        Ok(())
    }
}

impl<R: BufRead> BufRead for Slices<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.rest().is_empty() {
            self.next_slice()?;
        }
        Ok(self.rest())
    }

    fn consume(&mut self, len: usize) {
        self.at += len;
    }
}

impl<R: BufRead> Read for Slices<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        read_buffered(self, buffer)
    }
}

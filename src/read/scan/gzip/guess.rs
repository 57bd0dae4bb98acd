//! Inflates a slice from the first block that it seems to hold, without what came before.
//!
//! The start becomes symbols (see `symbols.rs`). Once a whole window of those is known, zlib-rs
//! takes over, which is faster and needs half the memory.

use std::io::{self, Read};
use std::sync::{Mutex, MutexGuard, PoisonError};

use zlib_rs::{Inflate, InflateFlush, Status};

use super::block::{self, Bit, WINDOW_BYTES};
use super::symbols::{Meanings, Symbols};

/// How much further the buffer for bytes is made ready at a time.
const STEP_BYTES: usize = 512 * 1024;

#[derive(Default)]
struct Buffers {
    symbols: Symbols,
    bytes: Vec<u8>,
}

/// The buffers for one guess. The whole process has a fixed number, whatever it reads at once.
pub struct Workspace(Buffers);

struct Pool {
    lent: usize,
    idle: Vec<Buffers>,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { lent: 0, idle: Vec::new() });

fn pool() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Workspace {
    /// `None` if `most` are in use.
    pub fn lend(most: usize) -> Option<Self> {
        let mut pool = pool();
        (pool.lent < most).then(|| {
            pool.lent += 1;
            Self(pool.idle.pop().unwrap_or_default())
        })
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let mut pool = pool();
        pool.lent -= 1;
        pool.idle.push(std::mem::take(&mut self.0));
        if pool.lent == 0 {
            pool.idle.clear();
        }
    }
}

pub struct Guess {
    pub start: Bit,
    /// How much of the slice the inflater has read.
    pub end: usize,
    inflater: Inflate,
    workspace: Workspace,
    /// How many bytes follow the symbols.
    len: usize,
    /// Whether the symbols ended in a known window, which the inflater was then given.
    has_window: bool,
}

impl Guess {
    /// Its output takes about `most` bytes of memory at most. `None` if no block is found, or what
    /// follows is no DEFLATE.
    pub fn make(slice: &[u8], most: usize, mut workspace: Workspace) -> Option<Self> {
        let start = block::find(slice)?;
        let Buffers { symbols, bytes } = &mut workspace.0;
        symbols.restart();
        let (mut next, mut window) = (start, None);
        while window.is_none()
            && let Some(after) = symbols.inflate_block(slice, next, most / 2)
        {
            (next, window) = (after, symbols.known_window());
        }
        let mut inflater = block::raw_inflater();
        block::prime(&mut inflater, slice, next)?;
        let (mut end, mut len) = (next.bytes_read(), 0);
        if let Some(window) = &window {
            inflater.set_dictionary(window).ok()?;
            let mut has_more = true;
            while has_more && len + size_of_val(symbols.output()) < most {
                bytes.resize(bytes.len().max(len + STEP_BYTES), 0);
                let room = &mut bytes[len..len + STEP_BYTES];
                let before = (inflater.total_in(), inflater.total_out());
                let status =
                    inflater.decompress(&slice[end..], room, InflateFlush::NoFlush).ok()?;
                let written = (inflater.total_out() - before.1) as usize;
                end += (inflater.total_in() - before.0) as usize;
                len += written;
                has_more = status != Status::StreamEnd && written == STEP_BYTES;
            }
        }
        Some(Self { start, end, inflater, workspace, len, has_window: window.is_some() })
    }

    /// Given the real window: an inflater that can go on from here, and the output.
    pub fn resolve(self, window: &[u8; WINDOW_BYTES]) -> io::Result<(Inflate, Output)> {
        let Self { mut inflater, workspace, len, has_window, .. } = self;
        let meanings = Meanings::new(window);
        if !has_window {
            let mut next_window = vec![0; WINDOW_BYTES];
            meanings.resolve(workspace.0.symbols.window(), &mut next_window);
            inflater.set_dictionary(&next_window).map_err(|it| io::Error::other(it.as_str()))?;
        }
        Ok((inflater, Output { meanings, workspace, symbols_read: 0, unread: 0..len }))
    }
}

/// The real content of a guess.
pub struct Output {
    meanings: Meanings,
    workspace: Workspace,
    symbols_read: usize,
    /// Of the bytes that follow the symbols.
    unread: std::ops::Range<usize>,
}

impl Read for Output {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Buffers { symbols, bytes } = &self.workspace.0;
        let symbols = &symbols.output()[self.symbols_read..];
        if symbols.is_empty() {
            let len = (&bytes[self.unread.clone()]).read(buffer)?;
            self.unread.start += len;
            return Ok(len);
        }
        let len = symbols.len().min(buffer.len());
        self.meanings.resolve(&symbols[..len], &mut buffer[..len]);
        self.symbols_read += len;
        Ok(len)
    }
}

//! Inflates a slice without the 32 KiB of output before it, to which it may refer.
//!
//! The slice is inflated twice, after two made-up windows that differ in every byte. Where both give
//! the same byte, it is exact. Where they differ, the pair tells which byte of the window was copied.

use std::io::{self, Read};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use flate2::Crc;
use zlib_rs::{Inflate, InflateFlush, Status};

use super::block::{self, Bit, WINDOW_BYTES};

/// The two inflaters take turns, so that the second can stop soon after they agree.
const TURN_BYTES: usize = 2 * WINDOW_BYTES;

/// The buffers for one guess. The whole process has a fixed number, whatever it reads at once.
pub struct Workspace([Vec<u8>; 2]);

struct Pool {
    lent: usize,
    idle: Vec<[Vec<u8>; 2]>,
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
    len: usize,
    /// How much was inflated twice.
    unsure: usize,
    /// Of the output after that, which is exact.
    exact_crc: Crc,
}

/// The two bytes that stand for a position in the window.
fn marks(position: usize) -> [u8; 2] {
    let [low, high] = (position as u16).to_le_bytes();
    [low, low.wrapping_add(high + 1)]
}

fn position([first, second]: [u8; 2]) -> usize {
    usize::from(u16::from_le_bytes([first, second.wrapping_sub(first).wrapping_sub(1)]))
}

impl Guess {
    /// It gives `most` bytes at most, and `None` if no block is found or what follows is no DEFLATE.
    pub fn make(slice: &[u8], most: usize, mut workspace: Workspace) -> Option<Self> {
        let start = block::find(slice)?;
        let [mut first, mut second] = [0, 1].map(|which| Run::new(slice, start, which));
        let (first_run, second_run) = (first.as_mut()?, second.as_mut()?);
        let [output, other] = &mut workspace.0;
        let (mut len, mut unsure, mut has_agreed) = (0, 0, false);
        while len < most {
            let turn = if has_agreed { 8 * TURN_BYTES } else { TURN_BYTES };
            let (end, is_last) = first_run.inflate(slice, output, len, turn)?;
            if !has_agreed {
                unsure = second_run.inflate(slice, other, len, turn)?.0;
                has_agreed = end
                    .checked_sub(WINDOW_BYTES)
                    .is_some_and(|from| output[from..end] == other[from..end]);
            }
            len = end;
            if is_last {
                break;
            }
        }
        let Run { inflater, at } = first?;
        let mut exact_crc = Crc::new();
        exact_crc.update(output.get(unsure..len)?);
        Some(Self { start, end: at, inflater, workspace, len, unsure, exact_crc })
    }

    /// Given the real window: an inflater that can go on from here, the window after the guess, and
    /// the output. Only that new window is mended here, since the next guess waits for it.
    pub fn resolve(
        self,
        window: &[u8; WINDOW_BYTES],
    ) -> io::Result<(Inflate, Vec<u8>, JoinHandle<Output>)> {
        let Self { mut inflater, mut workspace, len, unsure, exact_crc, .. } = self;
        let [output, other] = &workspace.0;
        let from = len.saturating_sub(WINDOW_BYTES);
        let mut recent = output[from..len].to_vec();
        mend(&mut recent[..unsure.saturating_sub(from)], &other[from.min(unsure)..unsure], window);
        let next_window = [&window[recent.len()..], &recent].concat();
        inflater.set_dictionary(&next_window).map_err(|error| io::Error::other(error.as_str()))?;

        let window = Box::new(*window);
        let mending = thread::Builder::new().spawn(move || {
            let [output, other] = &mut workspace.0;
            mend(&mut output[..unsure], &other[..unsure], &window);
            let mut crc = Crc::new();
            crc.update(&output[..unsure]);
            crc.combine(&exact_crc);
            Output { crc, workspace, unread: 0..len }
        })?;
        Ok((inflater, next_window, mending))
    }
}

/// Puts the real bytes in `output` wherever it differs from `other`.
fn mend(output: &mut [u8], other: &[u8], window: &[u8; WINDOW_BYTES]) {
    const STRIDE: usize = 32;
    for (own, theirs) in output.chunks_mut(STRIDE).zip(other.chunks(STRIDE)) {
        if own == theirs {
            continue;
        }
        for (own, &theirs) in own.iter_mut().zip(theirs) {
            let copied = window[position([*own, theirs]) % WINDOW_BYTES];
            *own = if *own == theirs { theirs } else { copied };
        }
    }
}

/// One of the two inflations.
struct Run {
    inflater: Inflate,
    at: usize,
}

impl Run {
    fn new(slice: &[u8], start: Bit, which: usize) -> Option<Self> {
        let mut inflater = block::raw_inflater();
        block::prime(&mut inflater, slice, start)?;
        let window: Vec<_> = (0..WINDOW_BYTES).map(|position| marks(position)[which]).collect();
        inflater.set_dictionary(&window).ok()?;
        Some(Self { inflater, at: start.bytes_read() })
    }

    /// Writes from `from` on. It says where the output ends, and whether the slice or the member does.
    fn inflate(
        &mut self,
        slice: &[u8],
        output: &mut Vec<u8>,
        from: usize,
        most: usize,
    ) -> Option<(usize, bool)> {
        output.resize(output.len().max(from + most), 0);
        let (inflater, room) = (&mut self.inflater, &mut output[from..from + most]);
        let before = (inflater.total_in(), inflater.total_out());
        let status = inflater.decompress(&slice[self.at..], room, InflateFlush::NoFlush).ok()?;
        self.at += (inflater.total_in() - before.0) as usize;
        let len = (inflater.total_out() - before.1) as usize;
        Some((from + len, status == Status::StreamEnd || len < most))
    }
}

/// The real content of a guess.
pub struct Output {
    pub crc: Crc,
    workspace: Workspace,
    unread: std::ops::Range<usize>,
}

impl Read for Output {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = (&self.workspace.0[0][self.unread.clone()]).read(buffer)?;
        self.unread.start += len;
        Ok(len)
    }
}

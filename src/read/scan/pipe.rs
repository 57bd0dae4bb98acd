//! Runs a reader on a thread of its own, so that hashing, inflating and indexing overlap.

use std::io::{self, BufRead, Read};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::Scope;

use crossbeam_channel::{Receiver, Sender, unbounded};

const CHUNK_BYTES: usize = 512 * 1024;
/// How many chunks a pipe can always have, and how many with spare ones.
const OWN_CHUNKS: usize = 6;
const MOST_CHUNKS: usize = 96;

static SPARES_LENT: AtomicUsize = AtomicUsize::new(0);

/// The right to one of the chunks that all pipes share. With a core for each stage, that room keeps
/// one's slow stretch from stopping the others.
struct Spare;

impl Spare {
    fn lend() -> Option<Self> {
        let most = 10 * rayon::current_num_threads().min(16).saturating_sub(2);
        let one_more = |lent| (lent < most).then_some(lent + 1);
        SPARES_LENT.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more).ok().map(|_| Self)
    }
}

impl Drop for Spare {
    fn drop(&mut self) {
        SPARES_LENT.fetch_sub(1, Ordering::Relaxed);
    }
}

#[derive(Default)]
struct Chunk {
    bytes: Vec<u8>,
    _spare: Option<Spare>,
}

pub struct Pipe {
    filled: Receiver<io::Result<(Chunk, usize)>>,
    spent: Sender<Chunk>,
    chunk: Chunk,
    unread: std::ops::Range<usize>,
}

/// The thread ends with the data, or when the pipe is dropped.
pub fn pipe<'scope>(
    scope: &'scope Scope<'scope, '_>,
    mut source: impl Read + Send + 'scope,
) -> Pipe {
    let (send_filled, filled) = unbounded();
    let (spent, take_spent) = unbounded();
    scope.spawn(move || {
        // The reader starts with one chunk.
        let mut made = 1;
        while let Some(mut chunk) = next_chunk(&take_spent, &mut made) {
            chunk.bytes.resize(CHUNK_BYTES, 0);
            let result = fill(&mut source, &mut chunk.bytes);
            let is_last = !matches!(result, Ok(CHUNK_BYTES));
            if send_filled.send(result.map(|len| (chunk, len))).is_err() || is_last {
                break;
            }
        }
    });
    Pipe { filled, spent, chunk: Chunk::default(), unread: 0..0 }
}

impl Pipe {
    /// Shows all bytes to `watch` as they pass, on a further thread and without a copy.
    pub fn watched<'scope>(
        mut self,
        scope: &'scope Scope<'scope, '_>,
        mut watch: impl FnMut(&[u8]) + Send + 'scope,
    ) -> Self {
        let (pass_on, watched) = unbounded();
        let filled = std::mem::replace(&mut self.filled, watched);
        scope.spawn(move || {
            for next in filled {
                if let Ok((chunk, len)) = &next {
                    watch(&chunk.bytes[..*len]);
                }
                if pass_on.send(next).is_err() {
                    break;
                }
            }
        });
        self
    }
}

/// A spent chunk, or else a new one if the pipe may grow, or else the next that is spent.
fn next_chunk(spent: &Receiver<Chunk>, made: &mut usize) -> Option<Chunk> {
    if spent.is_empty() {
        let spare = if (OWN_CHUNKS..MOST_CHUNKS).contains(made) { Spare::lend() } else { None };
        if *made < OWN_CHUNKS || spare.is_some() {
            *made += 1;
            return Some(Chunk { bytes: Vec::new(), _spare: spare });
        }
    }
    spent.recv().ok()
}

/// Reads until the buffer is full or the data ends.
pub fn fill(source: &mut (impl Read + ?Sized), buffer: &mut [u8]) -> io::Result<usize> {
    let mut len = 0;
    while len < buffer.len() {
        match source.read(&mut buffer[len..]) {
            Ok(0) => break,
            Ok(more) => len += more,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(len)
}

/// Discards up to `most` bytes without copying them, and says how many there were.
pub fn discard(source: &mut (impl BufRead + ?Sized), most: u64) -> io::Result<u64> {
    let mut left = most;
    while left > 0 {
        let len = left.min(source.fill_buf()?.len() as u64);
        if len == 0 {
            break;
        }
        source.consume(len as usize);
        left -= len;
    }
    Ok(most - left)
}

/// Discards zeros, and says whether anything follows them.
pub fn skip_zeros(source: &mut impl BufRead) -> io::Result<bool> {
    while let zeros @ 1.. = source.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
        source.consume(zeros);
    }
    Ok(!source.fill_buf()?.is_empty())
}

/// `Read::read` for a type that is a `BufRead` at heart.
pub fn read_buffered(source: &mut impl BufRead, buffer: &mut [u8]) -> io::Result<usize> {
    let len = source.fill_buf()?.read(buffer)?;
    source.consume(len);
    Ok(len)
}

impl BufRead for Pipe {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.unread.is_empty()
            && let Ok(next) = self.filled.recv()
        {
            let (chunk, len) = next?;
            drop(self.spent.send(std::mem::replace(&mut self.chunk, chunk)));
            self.unread = 0..len;
        }
        Ok(&self.chunk.bytes[self.unread.clone()])
    }

    fn consume(&mut self, len: usize) {
        self.unread.start += len;
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        read_buffered(self, buffer)
    }
}

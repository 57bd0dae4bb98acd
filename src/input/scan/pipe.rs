//! Runs a reader on a thread of its own, so that hashing, inflating and indexing overlap.

use std::io::{self, BufRead, Read};
use std::thread::Scope;

use crossbeam_channel::{Receiver, Sender, bounded};

const CHUNK_BYTES: usize = 512 * 1024;

pub struct Pipe {
    filled: Receiver<io::Result<(Vec<u8>, usize)>>,
    spent: Sender<Vec<u8>>,
    chunk: Vec<u8>,
    unread: std::ops::Range<usize>,
}

/// The thread ends with the data, or when the pipe is dropped.
pub fn pipe<'scope>(
    scope: &'scope Scope<'scope, '_>,
    mut source: impl Read + Send + 'scope,
) -> Pipe {
    // With a core for each stage, more room keeps one's slow stretch from stopping the others.
    let chunks = (2 * rayon::current_num_threads()).clamp(4, 24);
    let (send_filled, filled) = bounded(chunks);
    let (spent, take_spent) = bounded::<Vec<u8>>(chunks + 2);
    scope.spawn(move || {
        loop {
            let mut chunk = take_spent.try_recv().unwrap_or_default();
            chunk.resize(CHUNK_BYTES, 0);
            let result = fill(&mut source, &mut chunk);
            let is_last = !matches!(result, Ok(CHUNK_BYTES));
            if send_filled.send(result.map(|len| (chunk, len))).is_err() || is_last {
                break;
            }
        }
    });
    Pipe { filled, spent, chunk: Vec::new(), unread: 0..0 }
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
            drop(self.spent.try_send(std::mem::replace(&mut self.chunk, chunk)));
            self.unread = 0..len;
        }
        Ok(&self.chunk[self.unread.clone()])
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

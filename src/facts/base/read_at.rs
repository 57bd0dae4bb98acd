//! Bytes that can be read at any offset, from many threads at once.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

pub trait ReadAt {
    /// Fills `buffer`, or fails with `UnexpectedEof`.
    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;

    fn vec_at(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        self.fill_at(&mut bytes, offset)?;
        Ok(bytes)
    }
}

pub fn cut_short() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "the data is cut short")
}

impl ReadAt for File {
    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.read_exact_at(buffer, offset).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => cut_short(),
            _ => error,
        })
    }
}

impl ReadAt for Vec<u8> {
    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let rest = usize::try_from(offset).ok().and_then(|start| self.get(start..));
        buffer
            .copy_from_slice(rest.and_then(|rest| rest.get(..buffer.len())).ok_or_else(cut_short)?);
        Ok(())
    }
}

/// A stretch of a file: an archive member, a partition, or the whole.
#[derive(Clone)]
pub struct Span {
    whole: Arc<dyn ReadAt + Send + Sync>,
    start: u64,
    len: u64,
}

impl Span {
    pub fn new(whole: impl ReadAt + Send + Sync + 'static, len: u64) -> Self {
        Self { whole: Arc::new(whole), start: 0, len }
    }

    #[expect(clippy::len_without_is_empty, reason = "it is the length of a file")]
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn part(&self, offset: u64, len: u64) -> io::Result<Self> {
        let start = self.locate(offset, len)?;
        Ok(Self { whole: Arc::clone(&self.whole), start, len })
    }

    /// The first `most` bytes, or all if there are fewer.
    pub fn head(&self, most: u64) -> io::Result<Vec<u8>> {
        self.vec_at(0, self.len.min(most) as usize)
    }

    fn locate(&self, offset: u64, len: u64) -> io::Result<u64> {
        let fits = offset.checked_add(len).is_some_and(|end| end <= self.len);
        if fits { Ok(self.start + offset) } else { Err(cut_short()) }
    }
}

impl ReadAt for Span {
    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.whole.fill_at(buffer, self.locate(offset, buffer.len() as u64)?)
    }
}

/// Reading consumes the span from its front.
impl Read for Span {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.len.min(buffer.len() as u64);
        self.fill_at(&mut buffer[..len as usize], 0)?;
        self.start += len;
        self.len -= len;
        Ok(len as usize)
    }
}

/// The unsigned little-endian field of `N` bytes at `offset`; bytes past the end read as zero.
pub fn le<const N: usize>(record: &[u8], offset: usize) -> u64 {
    let field = record.get(offset..).unwrap_or_default();
    field.iter().take(N).rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

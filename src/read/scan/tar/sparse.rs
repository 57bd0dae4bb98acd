//! Sparse files, in GNU tar's own format and in its three PAX formats.

use std::io::{self, BufRead, Read};
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use tar::{GnuExtSparseHeader, GnuSparseHeader, Header};

use super::block::BLOCK;
use super::pax::Pax;
use crate::scan::pipe::read_buffered;
use facts::base::limits;
use facts::base::read_at::cut_short;

const MALFORMED: &str = "a sparse file's map is malformed";
const MOST_NUMBERS: usize = limits::TAR_EXTENSION_BYTES as usize / 8;

pub struct Sparse {
    pub size: u64,
    /// The stored parts, in order.
    parts: Vec<Range<u64>>,
}

impl Sparse {
    /// `numbers` alternates offsets and lengths.
    fn new(size: u64, numbers: &[u64]) -> Result<Self> {
        let parts: Vec<_> =
            numbers.chunks_exact(2).map(|n| n[0]..n[0].saturating_add(n[1])).collect();
        let in_order = parts.windows(2).all(|pair| pair[0].end <= pair[1].start);
        ensure!(in_order && parts.last().is_none_or(|last| last.end <= size), MALFORMED);
        Ok(Self { size, parts })
    }

    pub fn from_gnu(
        header: &Header,
        mut next_block: impl FnMut() -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let gnu = header.as_gnu().context(MALFORMED)?;
        let mut numbers = Vec::new();
        let mut add = |parts: &[GnuSparseHeader]| {
            for part in parts.iter().take_while(|part| !part.is_empty()) {
                numbers.extend([part.offset()?, part.length()?]);
            }
            ensure!(numbers.len() <= MOST_NUMBERS, "a sparse file has more parts than the limit");
            Ok(())
        };
        add(&gnu.sparse)?;
        let mut is_extended = gnu.is_extended();
        while is_extended {
            let mut extension = GnuExtSparseHeader::new();
            extension.as_mut_bytes().copy_from_slice(&next_block()?);
            add(extension.sparse())?;
            is_extended = extension.is_extended();
        }
        Self::new(gnu.real_size()?, &numbers)
    }

    /// Format 1.0 has its map at the start of `data`.
    pub fn from_pax(pax: &Pax, data: &mut impl Read) -> Result<Option<Self>> {
        let size = pax.number("GNU.sparse.realsize")?.or(pax.number("GNU.sparse.size")?);
        let Some(size) = size else { return Ok(None) };
        let numbers: Vec<u64> = if pax.number("GNU.sparse.major")? == Some(1) {
            read_map(data)?
        } else {
            let keys = ["GNU.sparse.map", "GNU.sparse.offset", "GNU.sparse.numbytes"];
            let values = pax.records.iter().filter(|(key, _)| keys.contains(&key.as_str()));
            let numbers = values.flat_map(|(_, value)| value.split_terminator(','));
            numbers.map(str::parse).collect::<Result<_, _>>().context(MALFORMED)?
        };
        Self::new(size, &numbers).map(Some)
    }
}

/// A count, then that many pairs, a number a line, padded to whole blocks.
fn read_map(data: &mut impl Read) -> Result<Vec<u64>> {
    let (mut numbers, mut number) = (Vec::new(), 0u64);
    for _ in 0..limits::TAR_EXTENSION_BYTES as usize / BLOCK {
        let mut block = [0; BLOCK];
        data.read_exact(&mut block).context(MALFORMED)?;
        for byte in block {
            if byte != b'\n' {
                let digit = char::from(byte).to_digit(10).context(MALFORMED)?;
                number = number.saturating_mul(10).saturating_add(digit.into());
                continue;
            }
            numbers.push(std::mem::take(&mut number));
            if numbers.len() as u64 - 1 == numbers[0].saturating_mul(2) {
                return Ok(numbers.split_off(1));
            }
        }
    }
    anyhow::bail!("a sparse file has more parts than the limit")
}

/// The file with its holes filled in.
pub struct SparseReader<'a, R> {
    stored: R,
    size: u64,
    parts: &'a [Range<u64>],
    position: u64,
}

impl<'a, R> SparseReader<'a, R> {
    pub fn new(stored: R, sparse: &'a Sparse) -> Self {
        Self { stored, size: sparse.size, parts: &sparse.parts, position: 0 }
    }
}

impl<R: BufRead> BufRead for SparseReader<'_, R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        static ZEROS: [u8; 64 * 1024] = [0; 64 * 1024];
        while self.parts.first().is_some_and(|part| part.end <= self.position) {
            self.parts = &self.parts[1..];
        }
        let (bytes, end) = match self.parts.first() {
            Some(part) if part.start <= self.position => (self.stored.fill_buf()?, part.end),
            next => (&ZEROS[..], next.map_or(self.size, |part| part.start)),
        };
        if bytes.is_empty() {
            return Err(cut_short());
        }
        Ok(&bytes[..(end - self.position).min(bytes.len() as u64) as usize])
    }

    fn consume(&mut self, len: usize) {
        if self.parts.first().is_some_and(|part| part.start <= self.position) {
            self.stored.consume(len);
        }
        self.position += len as u64;
    }
}

impl<R: BufRead> Read for SparseReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        read_buffered(self, buffer)
    }
}

//! Walks a tar as Go's `archive/tar`, and so every container engine, reads it.
//!
//! The `tar` crate decodes the header fields. Its iterator is not used: it loses PAX values that
//! hold a newline, gives hard links data, and returns PAX sparse maps as file content.

mod block;
mod pax;
mod sparse;

use std::io::BufRead;

use anyhow::{Context, Result, bail, ensure};
use tar::{EntryType, Header};

use super::pipe::{discard, fill};
use block::BLOCK;
use facts::base::{limits, text};
use facts::image::Access;
use pax::Pax;
use sparse::{Sparse, SparseReader};

const EXTENSIONS_IN_A_ROW: usize = 64;

pub struct Member {
    pub path: String,
    pub kind: MemberKind,
    pub access: Access,
    /// Of the file, with its holes.
    pub size: u64,
    /// Where its data starts in the archive.
    pub offset: u64,
    sparse: Option<Sparse>,
}

impl Member {
    pub fn is_sparse(&self) -> bool {
        self.sparse.is_some()
    }
}

pub enum MemberKind {
    File,
    Directory,
    Symlink(String),
    HardLink(String),
    /// The character device 0:0, with which overlayfs marks a deletion.
    OverlayWhiteout,
    Special,
}

/// Whether the bytes start with a tar header whose checksum holds.
pub fn is_tar(head: &[u8]) -> bool {
    let Some(block) = head.get(..BLOCK) else { return false };
    let summed = || block[..148].iter().chain(&[b' '; 8]).chain(&block[156..]);
    let unsigned: i64 = summed().map(|&byte| i64::from(byte)).sum();
    let signed: i64 = summed().map(|&byte| i64::from(byte as i8)).sum();
    Header::from_byte_slice(block).cksum().is_ok_and(|sum| [unsigned, signed].contains(&sum.into()))
}

pub struct TarReader<R> {
    /// Limited to what is left of the current member.
    input: std::io::Take<R>,
    /// Where the current member's data ends.
    data_end: u64,
}

impl<R: BufRead> TarReader<R> {
    pub fn new(input: R) -> Self {
        Self { input: input.take(0), data_end: 0 }
    }

    pub fn into_inner(self) -> R {
        self.input.into_inner()
    }

    /// The content of the member that `next` last returned.
    pub fn content<'a>(&'a mut self, member: &'a Member) -> Box<dyn BufRead + 'a> {
        match &member.sparse {
            Some(sparse) => Box::new(SparseReader::new(&mut self.input, sparse)),
            None => Box::new(&mut self.input),
        }
    }

    /// The stored bytes of the current member.
    pub fn data(&mut self) -> &mut std::io::Take<R> {
        &mut self.input
    }

    /// The input, for the caller to move past the current member's data without reading it.
    pub fn skipping_data(&mut self) -> &mut R {
        self.input.set_limit(0);
        self.input.get_mut()
    }

    pub fn next_member(&mut self) -> Result<Option<Member>> {
        let (mut pax, mut long_name, mut long_link) = (Pax::default(), None, None);
        for extensions in 0..EXTENSIONS_IN_A_ROW {
            let Some(block) = self.header_block()? else {
                ensure!(extensions == 0, "the tar is cut short after an extended header");
                return Ok(None);
            };
            let header = Header::from_byte_slice(&block);
            match header.entry_type() {
                EntryType::XHeader => pax = Pax::parse(&self.extension(header)?)?,
                EntryType::GNULongName => {
                    long_name = Some(text::decode_c(&self.extension(header)?))
                }
                EntryType::GNULongLink => {
                    long_link = Some(text::decode_c(&self.extension(header)?))
                }
                EntryType::XGlobalHeader => {
                    self.extension(header)?;
                    if self.is_at_end()? {
                        return Ok(None);
                    }
                }
                _ => return self.member(header, &pax, long_name, long_link).map(Some),
            }
        }
        bail!("the tar has more than the limit of {EXTENSIONS_IN_A_ROW} extended headers in a row")
    }

    fn member(
        &mut self,
        header: &Header,
        pax: &Pax,
        long_name: Option<String>,
        long_link: Option<String>,
    ) -> Result<Member> {
        let path = (pax.text("GNU.sparse.name").or(long_name).or_else(|| pax.text("path")))
            .unwrap_or_else(|| text::decode(&header.path_bytes()));
        let link = (long_link.or_else(|| pax.text("linkpath")))
            .unwrap_or_else(|| text::decode(&header.link_name_bytes().unwrap_or_default()));
        let limit = limits::PATH_BYTES;
        let longest = path.chars().count().max(link.chars().count());
        ensure!(longest <= limit, "a name in the tar is longer than the limit of {limit} bytes");
        let is_zero = |number: std::io::Result<Option<u32>>| matches!(number, Ok(Some(0)));
        let kind = match header.entry_type() {
            EntryType::Directory => MemberKind::Directory,
            EntryType::Regular if path.ends_with('/') => MemberKind::Directory,
            EntryType::Symlink => MemberKind::Symlink(link),
            EntryType::Link => MemberKind::HardLink(link),
            EntryType::Char if is_zero(header.device_major()) && is_zero(header.device_minor()) => {
                MemberKind::OverlayWhiteout
            }
            EntryType::Char | EntryType::Block | EntryType::Fifo => MemberKind::Special,
            _ => MemberKind::File,
        };
        // Only files have data, whatever size the header states.
        let stored = match kind {
            MemberKind::File => pax.number("size")?.map_or_else(|| stored_size(header), Ok)?,
            _ => 0,
        };
        let owner = |key, field: std::io::Result<u64>| -> Result<u32> {
            Ok(pax.number(key)?.or(field.ok()).unwrap_or(0) as u32)
        };
        let access = Access {
            mode: (header.mode().unwrap_or(0) & 0o7777) as u16,
            uid: owner("uid", header.uid())?,
            gid: owner("gid", header.gid())?,
            capabilities: pax
                .text("SCHILY.xattr.security.capability")
                .map_or(0, |value| Access::capabilities_in(&text::encode(&value))),
        };
        let mut sparse = None;
        if header.entry_type() == EntryType::GNUSparse {
            sparse = Some(Sparse::from_gnu(header, || self.exactly(BLOCK as u64))?);
        }
        let offset = self.data_end;
        self.begin(stored)?;
        if sparse.is_none() && matches!(kind, MemberKind::File) {
            sparse = Sparse::from_pax(pax, &mut self.input).with_context(|| path.clone())?;
        }
        let size = sparse.as_ref().map_or(stored, |sparse| sparse.size);
        Ok(Member { path, kind, access, size, offset, sparse })
    }

    fn begin(&mut self, len: u64) -> Result<()> {
        let end = self.data_end.checked_add(len).filter(|&end| end < 1 << 62);
        self.data_end = end.context("a size in the tar is impossibly large")?;
        self.input.set_limit(len);
        Ok(())
    }

    fn exactly(&mut self, len: u64) -> Result<Vec<u8>> {
        self.begin(len)?;
        let mut bytes = vec![0; len as usize];
        ensure!(fill(&mut self.input, &mut bytes)? == bytes.len(), "the tar is cut short");
        Ok(bytes)
    }

    fn extension(&mut self, header: &Header) -> Result<Vec<u8>> {
        let (len, limit) = (stored_size(header)?, limits::TAR_EXTENSION_BYTES);
        ensure!(
            len <= limit,
            "an extended tar header has {len} bytes, more than the limit of {limit}"
        );
        self.exactly(len)
    }

    /// Moves to the next header's place. The last file need not be padded.
    fn finish_member(&mut self) -> Result<()> {
        let left = self.input.limit();
        ensure!(discard(&mut self.input, left)? == left, "the tar is cut short inside a file");
        let padded = self.data_end.next_multiple_of(BLOCK as u64);
        discard(self.input.get_mut(), padded - self.data_end)?;
        self.data_end = padded;
        Ok(())
    }

    fn is_at_end(&mut self) -> Result<bool> {
        self.finish_member()?;
        Ok(self.input.get_mut().fill_buf()?.first().is_none_or(|&byte| byte == 0))
    }

    fn header_block(&mut self) -> Result<Option<[u8; BLOCK]>> {
        self.finish_member()?;
        let mut block = [0; BLOCK];
        let len = fill(self.input.get_mut(), &mut block)?;
        if block == [0; BLOCK] {
            // Two zero blocks end a tar. After just one, stopping would hide the rest.
            fill(self.input.get_mut(), &mut block)?;
            ensure!(block == [0; BLOCK], "the tar has an empty header at byte {}", self.data_end);
            return Ok(None);
        }
        match (self.data_end, len) {
            (_, BLOCK) if is_tar(&block) => {}
            (0, _) => bail!("it is not a tar archive"),
            (at, BLOCK) => bail!("the tar header at byte {at} is damaged"),
            _ => bail!("the tar is cut short inside a header"),
        }
        self.data_end += BLOCK as u64;
        Ok(Some(block))
    }
}

fn stored_size(header: &Header) -> Result<u64> {
    let is_blank = header.as_old().size.iter().all(|byte| b"\0 ".contains(byte));
    if is_blank { Ok(0) } else { header.entry_size().context("a size in the tar is not a number") }
}

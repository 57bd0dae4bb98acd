//! Inodes, directory listings and extended attributes.

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;

use super::file::{Block, FileData};
use super::volume::Volume;
use facts::base::read_at::le;
use facts::base::{limits, text};
use facts::image::Access;

const NONE: u64 = u32::MAX as u64;
const CACHED_BLOCKS: usize = 1024;
/// 512 GiB in blocks of the usual size.
const MOST_BLOCKS: u64 = 4 << 20;

pub struct Inode {
    pub access: Access,
    pub kind: InodeKind,
}

pub enum InodeKind {
    Directory { listing: Listing, is_opaque: bool },
    File { data: FileData, has_other_names: bool },
    Symlink(String),
    OverlayWhiteout,
    Special,
}

pub struct Listing {
    start: Cursor,
    len: u64,
}

/// A place in a run of metadata blocks.
#[derive(Clone, Copy)]
struct Cursor {
    block: u64,
    offset: usize,
}

impl Cursor {
    /// A reference holds the block's distance from the table's start above a 16-bit offset.
    fn at(table: u64, reference: u64) -> Self {
        Self { block: table.saturating_add(reference >> 16), offset: (reference & 0xffff) as usize }
    }
}

pub struct Metadata<'a> {
    volume: &'a Volume,
    blocks: FxHashMap<u64, (Vec<u8>, u64)>,
}

impl<'a> Metadata<'a> {
    pub fn new(volume: &'a Volume) -> Self {
        Self { volume, blocks: FxHashMap::default() }
    }

    fn take(&mut self, cursor: &mut Cursor, len: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while (bytes.len() as u64) < len {
            if !self.blocks.contains_key(&cursor.block) {
                if self.blocks.len() == CACHED_BLOCKS {
                    self.blocks.clear();
                }
                self.blocks.insert(cursor.block, self.volume.metadata_block(cursor.block)?);
            }
            let (block, next) = &self.blocks[&cursor.block];
            let rest = block.get(cursor.offset..).filter(|_| !block.is_empty());
            let rest = rest.context("a reference points outside its block")?;
            let part = &rest[..rest.len().min(len as usize - bytes.len())];
            bytes.extend_from_slice(part);
            cursor.offset += part.len();
            if cursor.offset == block.len() {
                *cursor = Cursor { block: *next, offset: 0 };
            }
        }
        Ok(bytes)
    }

    pub fn inode(&mut self, reference: u64) -> Result<Inode> {
        let cursor = &mut Cursor::at(self.volume.inode_table, reference);
        let head = self.take(cursor, 16)?;
        let id = |at| le::<4>(&self.volume.ids, le::<2>(&head, at) as usize * 4) as u32;
        let mode = le::<2>(&head, 2) as u16 & 0o7777;
        // Apptainer mounts an image with `nosuid`, under which file capabilities count for nothing.
        let access = Access { mode, uid: id(4), gid: id(6), capabilities: 0 };
        let kind = match le::<2>(&head, 0) {
            1 => {
                let r = self.take(cursor, 16)?;
                self.directory(le::<4>(&r, 0), le::<2>(&r, 10), le::<2>(&r, 8), NONE)?
            }
            8 => {
                let r = self.take(cursor, 24)?;
                self.directory(le::<4>(&r, 8), le::<2>(&r, 18), le::<4>(&r, 4), le::<4>(&r, 20))?
            }
            2 => {
                let r = self.take(cursor, 16)?;
                let data = self.file(cursor, le::<4>(&r, 0), le::<4>(&r, 12), &r[4..12])?;
                InodeKind::File { data, has_other_names: false }
            }
            9 => {
                let r = self.take(cursor, 40)?;
                let data = self.file(cursor, le::<8>(&r, 0), le::<8>(&r, 8), &r[28..36])?;
                InodeKind::File { data, has_other_names: le::<4>(&r, 24) > 1 }
            }
            3 | 10 => {
                let len = le::<4>(&self.take(cursor, 8)?, 4);
                ensure!(len <= limits::PATH_BYTES as u64, "its target is longer than the limit");
                InodeKind::Symlink(text::decode(&self.take(cursor, len)?))
            }
            5 | 12 if le::<4>(&self.take(cursor, 8)?, 4) == 0 => InodeKind::OverlayWhiteout,
            4..=7 | 11..=14 => InodeKind::Special,
            other => bail!("its inode has the unknown type {other}"),
        };
        Ok(Inode { access, kind })
    }

    fn directory(&mut self, block: u64, offset: u64, size: u64, xattrs: u64) -> Result<InodeKind> {
        // The size counts three bytes for `.` and `..`, which are not stored.
        let start = Cursor::at(self.volume.directory_table, block << 16 | offset);
        let listing = Listing { start, len: size.saturating_sub(3) };
        Ok(InodeKind::Directory { listing, is_opaque: xattrs != NONE && self.is_opaque(xattrs)? })
    }

    /// `tail` holds the number of the fragment block, and the offset in it.
    fn file(
        &mut self,
        cursor: &mut Cursor,
        start: u64,
        size: u64,
        tail: &[u8],
    ) -> Result<FileData> {
        let (fragment, block_size) = (le::<4>(tail, 0), self.volume.block_size);
        let count = if fragment == NONE { size.div_ceil(block_size) } else { size / block_size };
        ensure!(count <= MOST_BLOCKS, "it has more blocks than the limit");
        let mut at = start;
        let next_block = |word: &[u8]| {
            let block = Block::new(at, le::<4>(word, 0));
            at = block.end();
            block
        };
        let blocks = self.take(cursor, count * 4)?.chunks_exact(4).map(next_block).collect();
        let tail = if fragment == NONE {
            None
        } else {
            let entry = self.volume.fragments.chunks_exact(16).nth(fragment as usize);
            let entry = entry.context("its fragment does not exist")?;
            Some((Block::new(le::<8>(entry, 0), le::<4>(entry, 8)), le::<4>(tail, 4) as usize))
        };
        Ok(FileData { size, block_size, blocks, tail })
    }

    /// Whether the set of attributes holds overlayfs's `trusted.` or `user.overlay.opaque=y`.
    fn is_opaque(&mut self, set: u64) -> Result<bool> {
        let (table, sets) = &self.volume.xattrs;
        let Some(entry) = sets.chunks_exact(16).nth(set as usize) else { return Ok(false) };
        let cursor = &mut Cursor::at(*table, le::<8>(entry, 0));
        for _ in 0..le::<4>(entry, 8).min(256) {
            let key = self.take(cursor, 4)?;
            let name = self.take(cursor, le::<2>(&key, 2))?;
            let len = le::<4>(&self.take(cursor, 4)?, 0);
            ensure!(len <= 0x1_0000, "an extended attribute is larger than the limit");
            let value = self.take(cursor, len)?;
            if name == b"overlay.opaque" {
                return Ok(value == b"y");
            }
        }
        Ok(false)
    }

    /// Each child's name and inode reference.
    pub fn children(
        &mut self,
        Listing { start: mut cursor, len }: Listing,
    ) -> Result<Vec<(String, u64)>> {
        let (mut children, mut used) = (Vec::new(), 0);
        while used < len {
            let header = self.take(&mut cursor, 12)?;
            let count = le::<4>(&header, 0) + 1;
            ensure!(count <= 256 && children.len() <= limits::ENTRIES, "its listing is damaged");
            used += 12;
            for _ in 0..count {
                let entry = self.take(&mut cursor, 8)?;
                let name = self.take(&mut cursor, le::<2>(&entry, 6) + 1)?;
                let is_name =
                    name.len() <= 256 && !name.contains(&b'/') && name != b"." && name != b"..";
                ensure!(is_name, "its listing holds an invalid name");
                used += 8 + name.len() as u64;
                children
                    .push((text::decode(&name), le::<4>(&header, 4) << 16 | le::<2>(&entry, 0)));
            }
        }
        Ok(children)
    }
}

//! Reads a file at any offset, decompressing only the blocks that are touched.

use std::cell::RefCell;
use std::io;

use rayon::prelude::*;

use super::volume::Volume;
use facts::base::read_at::{ReadAt, cut_short};

const STORED_PLAIN: u32 = 1 << 24;
const CACHED_BLOCKS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Block {
    at: u64,
    /// The stored length, which is zero for a hole, and the `STORED_PLAIN` bit.
    word: u32,
}

impl Block {
    pub fn new(at: u64, word: u64) -> Self {
        Self { at, word: word as u32 }
    }

    fn len(self) -> u64 {
        u64::from(self.word & !STORED_PLAIN)
    }

    fn read(self, volume: &Volume) -> io::Result<Vec<u8>> {
        let is_compressed = self.word & STORED_PLAIN == 0;
        volume.block(self.at, self.len(), is_compressed, volume.block_size as usize)
    }

    pub fn end(self) -> u64 {
        self.at.saturating_add(self.len())
    }
}

pub struct FileData {
    pub size: u64,
    pub block_size: u64,
    pub blocks: Vec<Block>,
    /// The shared block that holds what follows the last whole block, and the offset in it.
    pub tail: Option<(Block, usize)>,
}

impl FileData {
    fn first_block(&self) -> Option<Block> {
        self.blocks.first().copied().or(self.tail.map(|(block, _)| block))
    }

    pub fn order_on_disk(&self) -> u64 {
        self.first_block().map_or(0, |block| block.at)
    }

    pub fn shares_fragment_with(&self, other: &Self) -> bool {
        self.blocks.is_empty() && self.first_block() == other.first_block()
    }

    pub fn stored_block_bytes(&self) -> u64 {
        self.blocks.iter().filter(|block| block.len() > 0).count() as u64 * self.block_size
    }
}

/// The blocks decompressed last, the newest at the end.
#[derive(Default)]
pub struct BlockCache(RefCell<Vec<(Block, Vec<u8>)>>);

pub struct FileReader<'a> {
    volume: &'a Volume,
    file: &'a FileData,
    cache: &'a BlockCache,
    /// For each of the file's own blocks, whether it has been decompressed.
    is_read: RefCell<Vec<bool>>,
}

impl<'a> FileReader<'a> {
    pub fn new(volume: &'a Volume, file: &'a FileData, cache: &'a BlockCache) -> Self {
        Self { volume, file, cache, is_read: vec![false; file.blocks.len()].into() }
    }

    /// Decompresses the blocks that have not been read, on all cores, since one file may be most of an image.
    pub fn verify_the_rest(&self) -> io::Result<()> {
        let (volume, FileData { size, block_size, blocks, tail }) = (self.volume, self.file);
        let is_read = self.is_read.borrow().clone();
        let verify = |number: usize| {
            let expected = size.saturating_sub(number as u64 * block_size).min(*block_size);
            let is_short = (blocks[number].read(volume)?.len() as u64) < expected;
            if is_short { Err(cut_short()) } else { Ok(()) }
        };
        let unread: Vec<_> = (0..blocks.len())
            .filter(|&number| !is_read[number] && blocks[number].len() > 0)
            .collect();
        // The first failure in the file is the same on every run.
        if let Some(error) = unread.into_par_iter().find_map_first(|number| verify(number).err()) {
            return Err(error);
        }
        if tail.is_some() && *size > 0 {
            self.fill_at(&mut [0], size - 1)?;
        }
        Ok(())
    }

    fn copy(&self, block: Block, offset: usize, buffer: &mut [u8]) -> io::Result<()> {
        if block.len() == 0 {
            buffer.fill(0);
            return Ok(());
        }
        let mut cache = self.cache.0.borrow_mut();
        let bytes = match cache.iter().position(|(cached, _)| *cached == block) {
            Some(position) => cache.remove(position).1,
            None => block.read(self.volume)?,
        };
        bytes.fill_at(buffer, offset as u64)?;
        if cache.len() == CACHED_BLOCKS {
            cache.remove(0);
        }
        cache.push((block, bytes));
        Ok(())
    }
}

impl ReadAt for FileReader<'_> {
    fn fill_at(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        let FileData { size, block_size, blocks, tail } = self.file;
        if offset.saturating_add(buffer.len() as u64) > *size {
            return Err(cut_short());
        }
        while !buffer.is_empty() {
            let number = (offset / block_size) as usize;
            if let Some(is_read) = self.is_read.borrow_mut().get_mut(number) {
                *is_read = true;
            }
            let whole = blocks.get(number).map(|&block| (block, 0));
            let (block, start) = whole.or(*tail).ok_or_else(cut_short)?;
            let inside = (offset % block_size) as usize;
            let (part, rest) = buffer.split_at_mut(buffer.len().min(*block_size as usize - inside));
            self.copy(block, start + inside, part)?;
            offset += part.len() as u64;
            buffer = rest;
        }
        Ok(())
    }
}

//! The superblock, the compressor and the lookup tables.

use std::io::{self, Read};

use anyhow::{Context, Result, bail, ensure};

use facts::base::limits::{self, MIB};
use facts::base::read_at::{ReadAt, Span, le};

pub const MAGIC: &[u8] = b"hsqs";
pub const METADATA_BYTES: usize = 8192;
const STORED_PLAIN: u64 = 0x8000;
const NO_TABLE: u64 = u64::MAX;

#[derive(Clone, Copy)]
enum Compressor {
    Gzip,
    Lzo,
    Xz,
    Lz4,
    Zstd,
}

pub struct Volume {
    data: Span,
    compressor: Compressor,
    pub block_size: u64,
    pub root: u64,
    pub inode_table: u64,
    pub directory_table: u64,
    /// Where the attributes start, and a 16-byte entry for each set of them.
    pub xattrs: (u64, Vec<u8>),
    /// Four bytes an owner.
    pub ids: Vec<u8>,
    /// Sixteen bytes a block.
    pub fragments: Vec<u8>,
}

impl Volume {
    pub fn open(data: &Span) -> Result<Self> {
        let block = data.vec_at(0, 96)?;
        ensure!(block.starts_with(MAGIC), "it does not start with the squashfs magic number");
        let (version, used, block_size) =
            (le::<2>(&block, 28), le::<8>(&block, 40), le::<4>(&block, 12));
        ensure!(version == 4, "it is squashfs {version}, and only 4 is supported");
        ensure!(used <= data.len(), "it is cut short: {} of {used} bytes are there", data.len());
        ensure!(
            block_size.is_power_of_two() && (4096..=MIB).contains(&block_size),
            "its block size is invalid"
        );
        let advice = "rebuild it with gzip, zstd, xz, lzo or lz4";
        let compressor = match le::<2>(&block, 20) {
            1 => Compressor::Gzip,
            2 => bail!("it is compressed with lzma, which is not supported: {advice}"),
            3 => Compressor::Lzo,
            4 => Compressor::Xz,
            5 => Compressor::Lz4,
            6 => Compressor::Zstd,
            other => bail!("it uses the unknown compressor {other}: {advice}"),
        };
        let mut volume = Self {
            data: data.part(0, used)?,
            compressor,
            block_size,
            root: le::<8>(&block, 32),
            inode_table: le::<8>(&block, 64),
            directory_table: le::<8>(&block, 72),
            xattrs: (0, Vec::new()),
            ids: Vec::new(),
            fragments: Vec::new(),
        };
        volume.ids =
            volume.table(le::<8>(&block, 48), le::<2>(&block, 26), 4).context("owner table")?;
        volume.fragments =
            volume.table(le::<8>(&block, 80), le::<4>(&block, 16), 16).context("fragment table")?;
        let xattr_table = le::<8>(&block, 56);
        if xattr_table != NO_TABLE {
            let header = volume.data.vec_at(xattr_table, 16)?;
            let sets = volume
                .table(xattr_table + 16, le::<4>(&header, 8), 16)
                .context("attribute table")?;
            volume.xattrs = (le::<8>(&header, 0), sets);
        }
        Ok(volume)
    }

    pub fn expansion_limit(&self) -> u64 {
        limits::FREE_EXPANSION_BYTES
            .saturating_add(self.data.len().saturating_mul(limits::EXPANSION_RATIO))
    }

    /// A table in metadata blocks, whose places are listed at `start`.
    fn table(&self, start: u64, count: u64, entry_size: u64) -> Result<Vec<u8>> {
        ensure!(count <= limits::ENTRIES as u64, "it has more entries than the limit");
        let mut table = Vec::new();
        for n in 0..(count * entry_size).div_ceil(METADATA_BYTES as u64) {
            let place = self.data.vec_at(start.saturating_add(8 * n), 8)?;
            table.extend(self.metadata_block(le::<8>(&place, 0))?.0);
        }
        ensure!(table.len() as u64 >= count * entry_size, "it is cut short");
        Ok(table)
    }

    /// The block's content, and where the next block starts.
    pub fn metadata_block(&self, at: u64) -> io::Result<(Vec<u8>, u64)> {
        let header = le::<2>(&self.data.vec_at(at, 2)?, 0);
        let len = header & !STORED_PLAIN;
        Ok((self.block(at + 2, len, header & STORED_PLAIN == 0, METADATA_BYTES)?, at + 2 + len))
    }

    pub fn block(
        &self,
        at: u64,
        len: u64,
        is_compressed: bool,
        most: usize,
    ) -> io::Result<Vec<u8>> {
        let damaged = |why: &dyn std::fmt::Display| {
            io::Error::other(format!("the block at byte {at} is damaged ({why})"))
        };
        if len > most as u64 {
            return Err(damaged(&"it is too large"));
        }
        let stored = self.data.vec_at(at, len as usize)?;
        if is_compressed {
            self.decompress(&stored, most).map_err(|error| damaged(&error))
        } else {
            Ok(stored)
        }
    }

    fn decompress(&self, stored: &[u8], most: usize) -> io::Result<Vec<u8>> {
        let mut block = Vec::with_capacity(most);
        match self.compressor {
            Compressor::Gzip => {
                let finish = flate2::FlushDecompress::Finish;
                let status =
                    flate2::Decompress::new(true).decompress_vec(stored, &mut block, finish)?;
                if status != flate2::Status::StreamEnd {
                    return Err(io::Error::other("its deflate stream does not end"));
                }
            }
            Compressor::Lzo => {
                block.resize(most, 0);
                let len = lzokay::decompress::decompress(stored, &mut block);
                block.truncate(len.map_err(|error| io::Error::other(format!("{error:?}")))?);
            }
            Compressor::Xz => {
                let stream = liblzma::stream::Stream::new_stream_decoder(16 * MIB, 0)?;
                let decoder = liblzma::bufread::XzDecoder::new_stream(stored, stream);
                decoder.take(most as u64 + 1).read_to_end(&mut block)?;
            }
            Compressor::Lz4 => {
                block = lz4_flex::block::decompress(stored, most).map_err(io::Error::other)?
            }
            Compressor::Zstd => block = zstd::bulk::decompress(stored, most)?,
        }
        Ok(block)
    }
}

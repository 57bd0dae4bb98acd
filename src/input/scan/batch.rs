//! Small files of a tar, which are set aside so that they can be parsed side by side.

use anyhow::Result;
use rayon::prelude::*;

use super::entries::Entries;
use super::keep::Keep;
use crate::base::limits::MIB;

/// No larger file is set aside, and a batch is parsed once it holds as much.
pub const BATCH_BYTES: u64 = 2 * MIB;

#[derive(Default)]
pub struct Batch {
    /// Each with its position among the entries.
    files: Vec<(usize, Keep, Vec<u8>)>,
    bytes: u64,
}

impl Batch {
    pub fn add(
        &mut self,
        entries: &mut Entries,
        position: usize,
        keep: Keep,
        bytes: Vec<u8>,
    ) -> Result<()> {
        self.bytes += bytes.len() as u64;
        self.files.push((position, keep, bytes));
        if self.bytes >= BATCH_BYTES { self.parse(entries) } else { Ok(()) }
    }

    pub fn parse(&mut self, entries: &mut Entries) -> Result<()> {
        let files = std::mem::take(self).files.into_par_iter();
        let parsed: Vec<_> = files
            .map(|(position, keep, bytes)| (position, keep.content(entries.path(position), &bytes)))
            .collect();
        for (position, content) in parsed {
            entries.set_content(position, content)?;
        }
        Ok(())
    }
}

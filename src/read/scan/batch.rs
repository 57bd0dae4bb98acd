//! Small files of a tar, which are set aside so that they can be parsed side by side.

use anyhow::Result;
use rayon::prelude::*;

use super::entries::Entries;
use super::keep::Keep;
use facts::base::limits::MIB;

/// No larger file is set aside.
pub const BATCHED_FILE_BYTES: u64 = 2 * MIB;

/// What a batch holds before it is parsed. All wait for its slowest file, so more cores need more.
fn full_bytes() -> u64 {
    rayon::current_num_threads().clamp(2, 8) as u64 * MIB
}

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
        if self.bytes >= full_bytes() { self.parse(entries) } else { Ok(()) }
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

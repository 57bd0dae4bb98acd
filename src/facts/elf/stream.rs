//! Indexing an ELF file that passes by once.
//!
//! The dynamic segment comes after most of the tables that it points to, so what to keep is planned
//! from the program headers. A table outside the plan is an error that names the ranges to keep on
//! another pass; it never reads as zeros.

use std::borrow::Cow;
use std::io::{BufRead, Read};
use std::ops::Range;

use goblin::elf::header::EM_AARCH64;
use goblin::elf::program_header::{PT_DYNAMIC, PT_INTERP, PT_LOAD, PT_NOTE};

use super::layout::{Layout, file_range, merged};
use super::sweep::Sweep;
use super::view::{ElfError, Result, View, damaged};
use super::{Abi, Object, index, rocm};
use crate::base::limits::{self, MIB};
use crate::base::read_at::cut_short;

/// Enough for the ELF header and the program headers.
const PLANNING_BYTES: u64 = 16 * 1024;
/// Linkers put the tables first; TensorFlow's fill 80 MB.
const HEAD_BYTES: u64 = 96 * MIB;
/// So much is kept whatever the headers say, which is all of most files.
const LEAST_HEAD_BYTES: u64 = 8 * MIB;
/// For the segments that patchelf appends and those in which Go's linker puts the tables.
const LATE_BYTES: u64 = 64 * MIB;

/// The kept parts of one file. Its memory is meant to be reused for the next.
#[derive(Default)]
pub struct KeptRanges {
    size: u64,
    /// Sorted and apart; their bytes follow one another in `bytes`.
    ranges: Vec<Range<u64>>,
    bytes: Vec<u8>,
}

impl KeptRanges {
    /// A file up to this size can be kept whole, so that one pass is sure to do.
    pub const WHOLE_BYTES: u64 = HEAD_BYTES;

    /// What to ask for in the first pass over a file, where there is no second or one would be due.
    pub fn first_wanted(name: &str, is_only_pass: bool) -> Vec<Range<u64>> {
        Vec::from_iter((is_only_pass || rocm::is_read_whole(name)).then_some(0..HEAD_BYTES))
    }

    fn plan(&mut self, ranges: Vec<Range<u64>>) {
        self.ranges = merged(ranges, self.size);
        self.bytes.clear();
        self.bytes.reserve_exact(self.planned_bytes().min(2 * limits::ELF_TABLE_BYTES) as usize);
    }

    fn planned_bytes(&self) -> u64 {
        self.ranges.iter().map(|range| range.end - range.start).sum()
    }

    fn keep(&mut self, offset: u64, piece: &[u8]) {
        for range in &self.ranges {
            let start = range.start.saturating_sub(offset).min(piece.len() as u64);
            let end = range.end.saturating_sub(offset).min(piece.len() as u64);
            self.bytes.extend_from_slice(&piece[start as usize..end as usize]);
        }
    }
}

impl View for KeptRanges {
    fn size(&self) -> u64 {
        self.size
    }

    fn fetch(&self, wanted: Range<u64>) -> Result<Cow<'_, [u8]>> {
        let mut before = 0;
        for range in &self.ranges {
            if range.start <= wanted.start && wanted.end <= range.end {
                let start = (before + wanted.start - range.start) as usize;
                return Ok(Cow::Borrowed(
                    &self.bytes[start..][..(wanted.end - wanted.start) as usize],
                ));
            }
            before += range.end - range.start;
        }
        Err(ElfError::NotKept(vec![wanted]))
    }
}

/// Reads all `size` bytes of `file`. `also` is `first_wanted`, and what passes asked for in `NotKept`.
pub fn index_stream(
    file: &mut dyn BufRead,
    size: u64,
    also: &[Range<u64>],
    kept: &mut KeptRanges,
) -> Result<Object> {
    let mut start = vec![0; size.min(PLANNING_BYTES) as usize];
    file.read_exact(&mut start).map_err(|_| cut_short())?;
    kept.size = size;
    kept.plan(std::iter::once(0..start.len() as u64).collect());
    kept.keep(0, &start);
    let mut ranges = also.to_vec();
    match Layout::read(kept) {
        Ok(layout) if !layout.is_loadable() => return index::tables(kept, &layout, &mut |_| {}),
        Ok(layout) => ranges.extend(plan(&layout)),
        // The program headers are at the end, where patchelf also puts the tables it rewrites.
        Err(ElfError::NotKept(_)) => {
            ranges.extend([0..HEAD_BYTES, size.saturating_sub(LATE_BYTES)..size])
        }
        Err(error) => return Err(error),
    }
    kept.plan(ranges);
    if kept.planned_bytes() > 2 * limits::ELF_TABLE_BYTES {
        return Err(damaged("its tables are larger than the limit"));
    }

    let mut sweep = Sweep::new(Abi::of(&start).unwrap_or_default());
    let mut rest = start.as_slice().chain(file);
    let mut offset = 0;
    while offset < size {
        let piece = rest.fill_buf()?;
        let piece = &piece[..(size - offset).min(piece.len() as u64) as usize];
        if piece.is_empty() {
            return Err(cut_short().into());
        }
        kept.keep(offset, piece);
        sweep.feed(offset, piece);
        let len = piece.len();
        rest.consume(len);
        offset += len as u64;
    }

    let layout = Layout::read(kept)?;
    let mut object = index::tables(kept, &layout, &mut |_| {})?;
    sweep.finish(kept, &layout, &layout.sections(kept)?, &mut object)?;
    Ok(object)
}

fn plan(layout: &Layout) -> Vec<Range<u64>> {
    let loads: Vec<_> = layout.of_type(PT_LOAD).collect();
    // A linker that gives code a segment of its own puts the tables before it, and constants after it.
    let code = loads.iter().position(|segment| segment.is_executable());
    let code = code.filter(|&at| at > 0 && !loads[at - 1].is_write());
    let constants =
        code.map(|at| at + 1).filter(|&at| loads.get(at).is_some_and(|it| !it.is_write()));
    let entry = layout.locate(layout.header.e_entry).filter(|_| layout.header.e_entry != 0);
    let head = match (code, entry) {
        // The page size of a jemalloc is read from its code.
        _ if layout.abi.machine == EM_AARCH64 => HEAD_BYTES,
        (Some(at), _) => loads[at].p_offset,
        // In a shared segment too, all code comes after the tables.
        (None, Some(entry)) => entry.start,
        (None, None) => HEAD_BYTES,
    };
    let mut ranges = vec![0..head.clamp(LEAST_HEAD_BYTES, HEAD_BYTES), layout.section_table()];
    let small = [PT_DYNAMIC, PT_INTERP, PT_NOTE].into_iter().flat_map(|kind| layout.of_type(kind));
    ranges.extend(small.filter(|segment| segment.p_filesz <= MIB).take(32).map(file_range));
    let mut room = LATE_BYTES;
    for (at, segment) in loads.into_iter().enumerate().rev() {
        // A segment that ends in zeroed memory holds the file's variables, which fill 60 MB in cuBLAS.
        let may_hold_tables = !segment.is_executable()
            && segment.p_memsz == segment.p_filesz
            && Some(at) != constants;
        if may_hold_tables && let Some(left) = room.checked_sub(segment.p_filesz) {
            room = left;
            ranges.push(file_range(segment));
        }
    }
    ranges
}

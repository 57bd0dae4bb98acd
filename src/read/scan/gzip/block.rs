//! Finds a DEFLATE block in the middle of a stream, and starts an inflater there (RFC 1951).

use std::ops::Range;

use zlib_rs::{Inflate, InflateFlush};

pub const WINDOW_BYTES: usize = 32 * 1024;
/// The bytes that hold a dynamic block's counts and the lengths of its first code, from any bit on.
const COUNTS_BYTES: usize = 16;
/// More than the longest header of a block.
const HEADER_BYTES: usize = 1024;
const DYNAMIC: u128 = 0b10;

/// A place in a slice, in bits from its start.
#[derive(Clone, Copy)]
pub struct Bit(pub usize);

impl Bit {
    /// How many bytes an inflater has read when it stops here.
    pub fn bytes_read(self) -> usize {
        self.0.div_ceil(8)
    }
}

pub fn raw_inflater() -> Inflate {
    Inflate::new(false, WINDOW_BYTES.ilog2() as u8)
}

/// The first place where a dynamic block seems to start, and where no other could in the same byte.
pub fn find(slice: &[u8]) -> Option<Bit> {
    let mut inflater = raw_inflater();
    let mut has_header = |bit: usize| {
        let start = Bit(bit).bytes_read();
        prime(&mut inflater, slice, Bit(bit)).is_some()
            && inflater
                .decompress(&slice[start..start + HEADER_BYTES], &mut [], InflateFlush::Trees)
                .is_ok()
    };
    let (end, mut byte) = (slice.len().saturating_sub(HEADER_BYTES + COUNTS_BYTES), 0);
    while byte < end {
        let word = u128::from_le_bytes(*slice[byte..].first_chunk()?);
        let (mut shifts, mut starts) = (dynamic_shifts(word as u32), (None, 0));
        while shifts != 0 {
            let shift = shifts.trailing_zeros() as usize;
            shifts &= shifts - 1;
            if has_complete_code(word >> shift) && has_header(8 * byte + shift) {
                starts = (Some(Bit(8 * byte + shift)), starts.1 + 1);
            }
        }
        if let (start, 1) = starts {
            return start;
        }
        // CUDA's libraries hold megabytes that do not compress, in which there is nothing to find.
        byte = end_of_stored(slice, byte).map_or(byte + 1, |after| after - 1);
    }
    None
}

/// Of the shifts from 1 to 8, those at which the type is dynamic and the counts are in range.
fn dynamic_shifts(bits: u32) -> u32 {
    // A count of five bits is past 29 if its upper four are set.
    let four_ones = bits & (bits >> 1) & (bits >> 2) & (bits >> 3);
    !(bits >> 1) & (bits >> 2) & !(four_ones >> 4) & !(four_ones >> 9) & 0x1fe
}

/// Whether the code in which a dynamic block's other codes are written is complete.
fn has_complete_code(bits: u128) -> bool {
    let count = 4 + ((bits >> 13) & 15);
    let lengths = (bits >> 17) as u64 & ((1 << (3 * count)) - 1);
    let room = |group: u32| ROOM_OF_FOUR[(lengths >> (12 * group)) as usize & 0xfff];
    (0..5).map(room).sum::<u16>() == 128
}

/// For four lengths of three bits, how much of the code they take, in 128ths.
static ROOM_OF_FOUR: [u16; 4096] = {
    let (mut table, mut lengths) = ([0; 4096], 1);
    while lengths < table.len() {
        table[lengths] = table[lengths >> 3] + ((128 >> (lengths & 7)) & 127);
        lengths += 1;
    }
    table
};

/// Where the content of a stored block lies, if its length stands at this byte.
pub fn stored(slice: &[u8], byte: usize) -> Option<Range<usize>> {
    let &[low, high, not_low, not_high] = slice.get(byte..)?.first_chunk()?;
    let len = u16::from_le_bytes([low, high]);
    (len == !u16::from_le_bytes([not_low, not_high])).then(|| byte + 4..byte + 4 + usize::from(len))
}

/// The end of a stored block whose length stands at this byte, if a block seems to follow it.
fn end_of_stored(slice: &[u8], byte: usize) -> Option<usize> {
    let end = stored(slice, byte)?.end;
    let next = u128::from_le_bytes(*slice.get(end..)?.first_chunk()?);
    let is_dynamic = (next >> 1) & 3 == DYNAMIC && has_complete_code(next);
    (is_dynamic || stored(slice, end + 1).is_some()).then_some(end)
}

/// Makes an inflater ready for the bytes from `start.bytes_read()` on. It can only be fed whole
/// bytes, so empty blocks take the place of the bits before `start`.
pub fn prime(inflater: &mut Inflate, slice: &[u8], start: Bit) -> Option<()> {
    let (mut bits, mut len) = (0u128, 0);
    let mut put = |fields: &[(u128, usize)]| {
        for (value, width) in fields {
            bits |= value << len;
            len += width;
        }
        len
    };
    if start.0 % 2 == 1 {
        put(&EMPTY_DYNAMIC_BLOCK);
    }
    while put(&[]) % 8 != start.0 % 8 {
        put(&EMPTY_FIXED_BLOCK);
    }
    let mut prefix = bits.to_le_bytes()[..len.div_ceil(8)].to_vec();
    if let Some(last) = prefix.last_mut() {
        *last |= slice.get(start.0 / 8)? & (0xff << (start.0 % 8));
    }
    inflater.reset(false);
    inflater.decompress(&prefix, &mut [], InflateFlush::NoFlush).ok().map(drop)
}

/// Values and their widths, 10 bits in all: not the last block, fixed codes, the end.
const EMPTY_FIXED_BLOCK: [(u128, usize); 3] = [(0, 1), (1, 2), (0, 7)];

/// 93 bits, an odd number, which no run of fixed blocks has. Its one symbol is the end.
const EMPTY_DYNAMIC_BLOCK: [(u128, usize); 12] = [
    (DYNAMIC << 1, 3),
    // There are 257 codes for literals, 1 for distances, and 19 for their lengths.
    (0, 10),
    (15, 4),
    // Of those 19, "a run of zeros" (the 3rd) and "1" (the 18th) have one bit each.
    (1 << 6, 17 * 3),
    (1, 2 * 3),
    // Runs of 138 and 118 zeros say that no literal has a code.
    (1, 1),
    (138 - 11, 7),
    (1, 1),
    (118 - 11, 7),
    // The end and the distance have one bit each.
    (0, 1),
    (0, 1),
    // The end.
    (0, 1),
];

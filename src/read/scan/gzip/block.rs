//! Finds a DEFLATE block in the middle of a stream, and starts an inflater there (RFC 1951).

use zlib_rs::{Inflate, InflateFlush};

pub const WINDOW_BYTES: usize = 32 * 1024;
/// The bytes that hold a dynamic block's counts and the lengths of its first code, from any bit on.
const COUNTS_BYTES: usize = 16;
/// More than the longest header of a block.
const HEADER_BYTES: usize = 1024;
const DYNAMIC: u128 = 0b10;

/// A place in a slice, in bits from its start.
#[derive(Clone, Copy)]
pub struct Bit(usize);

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
    for byte in 0..slice.len().saturating_sub(HEADER_BYTES + COUNTS_BYTES) {
        let word = u128::from_le_bytes(*slice[byte..].first_chunk()?);
        let is_start = |shift: &usize| has_sound_counts(word >> shift);
        let mut starts = (1..=8).filter(is_start).filter(|shift| has_header(8 * byte + shift));
        if let Some(shift) = starts.next()
            && starts.next().is_none()
        {
            return Some(Bit(8 * byte + shift));
        }
    }
    None
}

/// A quick test that every valid dynamic block passes: its counts are in range, and the code in
/// which its other codes are written is complete.
fn has_sound_counts(bits: u128) -> bool {
    if (bits >> 1) & 3 != DYNAMIC || (bits >> 3) & 31 > 29 || (bits >> 8) & 31 > 29 {
        return false;
    }
    let (count, mut lengths, mut room) = (4 + ((bits >> 13) & 15), (bits >> 17) as u64, 0);
    for _ in 0..count as u8 {
        room += (128 >> (lengths & 7)) & 127;
        lengths >>= 3;
    }
    room == 128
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

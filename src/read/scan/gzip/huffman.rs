//! The bits and the Huffman codes of DEFLATE (RFC 1951, section 3.2).

use super::block::Bit;

const LONGEST_CODE: usize = 15;
const MOST_SYMBOLS: usize = 288;

/// Reads a slice from any bit on.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    slice: &'a [u8],
    /// The first byte that is not wholly in `ahead`.
    at: usize,
    ahead: u64,
    /// How many bits of `ahead` have been counted as read from the slice.
    count: u32,
}

impl<'a> Bits<'a> {
    pub fn new(slice: &'a [u8], start: Bit) -> Option<Self> {
        let mut bits = Self { slice, at: start.0 / 8, ahead: 0, count: 0 };
        bits.take(start.0 as u32 % 8)?;
        Some(bits)
    }

    pub fn position(&self) -> Bit {
        Bit(8 * self.at - self.count as usize)
    }

    /// Makes 56 bits ready, or gives `None` in the last bytes of the slice.
    #[inline(always)]
    pub fn refill(&mut self) -> Option<()> {
        let word = self.slice.get(self.at..self.at + 8)?.first_chunk()?;
        self.ahead |= u64::from_le_bytes(*word) << self.count;
        self.at += (63 - self.count as usize) / 8;
        self.count |= 56;
        Some(())
    }

    #[inline(always)]
    fn skip(&mut self, count: u32) {
        self.ahead >>= count;
        self.count -= count;
    }

    pub fn take(&mut self, count: u32) -> Option<usize> {
        self.refill()?;
        let value = self.ahead as usize & ((1 << count) - 1);
        self.skip(count);
        Some(value)
    }

    /// Moves past a code that stands for itself.
    #[inline(always)]
    pub fn take_plain(&mut self, entry: Entry) -> u16 {
        self.skip(entry.all_bits());
        entry.base()
    }

    /// Moves past a code and the extra bits that are added to its base.
    #[inline(always)]
    pub fn take_ranged(&mut self, entry: Entry) -> usize {
        let extra = (self.ahead & ((1 << entry.all_bits()) - 1)) >> entry.code_bits();
        self.skip(entry.all_bits());
        usize::from(entry.base()) + extra as usize
    }
}

/// What a code stands for, packed so that the inner loop needs one load for each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Entry(u32);

impl Entry {
    const PLAIN: u32 = 1 << 6;
    const RANGED: u32 = 1 << 7;
    /// No code, or one that is longer than the table's index.
    const ABSENT: Self = Self(0);
    pub const FORBIDDEN: Self = Self(0);
    pub const END_OF_BLOCK: Self = Self(1 << 16);

    pub const fn plain(value: usize) -> Self {
        Self((value as u32) << 16 | Self::PLAIN)
    }

    pub const fn ranged(base: usize, extra_bits: usize) -> Self {
        Self((base as u32) << 16 | Self::RANGED | extra_bits as u32)
    }

    fn with_code_bits(self, bits: usize) -> Self {
        Self(self.0 + (bits << 8 | bits) as u32)
    }

    pub fn is_plain(self) -> bool {
        self.0 & Self::PLAIN != 0
    }

    pub fn is_ranged(self) -> bool {
        self.0 & Self::RANGED != 0
    }

    pub fn is_end_of_block(self) -> bool {
        !self.is_plain() && !self.is_ranged() && self.base() == Self::END_OF_BLOCK.base()
    }

    fn base(self) -> u16 {
        (self.0 >> 16) as u16
    }

    fn code_bits(self) -> u32 {
        (self.0 >> 8) & 63
    }

    fn all_bits(self) -> u32 {
        self.0 & 63
    }
}

/// A code, whose shorter words are looked up in a table of `SIZE` entries.
pub struct Code<const SIZE: usize> {
    table: [Entry; SIZE],
    /// In the order of their codes.
    sorted: [Entry; MOST_SYMBOLS],
    /// For each length: the code after its last, and how many codes are no longer.
    ends: [(usize, usize); LONGEST_CODE + 1],
}

impl<const SIZE: usize> Code<SIZE> {
    const TABLE_BITS: usize = SIZE.ilog2() as usize;

    /// `None` unless the code is complete, or is a lone code of one bit, or empty.
    pub fn new(lengths: &[u8], meaning: impl Fn(usize) -> Entry) -> Option<Self> {
        let mut counts = [0; LONGEST_CODE + 1];
        for &length in lengths {
            counts[usize::from(length)] += 1;
        }
        let mut ends = [(0, 0); LONGEST_CODE + 1];
        for length in 1..=LONGEST_CODE {
            let (code, total) = ends[length - 1];
            ends[length] = (2 * code + counts[length], total + counts[length]);
        }
        let (room, total) = ends[LONGEST_CODE];
        if room != 1 << LONGEST_CODE && (total > 1 || total != counts[1]) {
            return None;
        }

        let (mut sorted, mut next) = ([Entry::ABSENT; MOST_SYMBOLS], ends.map(|(_, total)| total));
        for (symbol, &length) in lengths.iter().enumerate() {
            if let Some(shorter) = usize::from(length).checked_sub(1) {
                sorted[next[shorter]] = meaning(symbol).with_code_bits(length.into());
                next[shorter] += 1;
            }
        }
        // An entry holds whatever bits follow its code, so each further bit doubles the table.
        let mut table = [Entry::ABSENT; SIZE];
        for length in 1..=Self::TABLE_BITS {
            table.copy_within(..1 << (length - 1), 1 << (length - 1));
            let (code, first) = ends[length - 1];
            for (code, &entry) in (2 * code..).zip(&sorted[first..ends[length].1]) {
                table[usize::from((code as u16).reverse_bits() >> (16 - length))] = entry;
            }
        }
        Some(Self { table, sorted, ends })
    }

    /// The next entry, if its code is short. It is of no kind otherwise.
    #[inline(always)]
    pub fn peek_short(&self, bits: &Bits) -> Entry {
        self.table[bits.ahead as usize % SIZE]
    }

    #[inline(always)]
    pub fn peek(&self, bits: &Bits) -> Entry {
        let entry = self.peek_short(bits);
        if entry == Entry::ABSENT { self.find_long(bits.ahead as u16) } else { entry }
    }

    #[cold]
    fn find_long(&self, ahead: u16) -> Entry {
        for length in Self::TABLE_BITS + 1..=LONGEST_CODE {
            let (code, (end, total)) = (ahead.reverse_bits() >> (16 - length), self.ends[length]);
            if let Some(from_end @ 1..) = end.checked_sub(code.into()) {
                return self.sorted[total - from_end];
            }
        }
        Entry::ABSENT
    }
}

//! Inflates blocks without the 32 KiB of output before them, into symbols of 16 bits.
//!
//! A symbol is a byte, or stands for a place in that unknown window. This only ever gives up: what
//! is damaged or unusual is left to zlib-rs, which alone reports errors.

use super::block::{Bit, WINDOW_BYTES};
use super::huffman::{Bits, Code, Entry};

/// The symbol for the window's first byte. Those for the rest follow it.
const FIRST_UNKNOWN: u16 = 256;
/// Matches are copied in whole strides, and may write past their end.
const STRIDE: usize = 16;
/// The most that one round of the inner loop writes.
const SLACK: usize = 2 + 258 + STRIDE;
const GROWTH: usize = 256 * 1024;
const END_OF_BLOCK: usize = 256;
/// The order in which a header gives the code that its other codes are written in.
const LENGTH_ORDER: [usize; 19] =
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// The byte that each symbol stands for.
pub struct Meanings(Box<[u8; 1 << 16]>);

impl Meanings {
    pub fn new(window: &[u8; WINDOW_BYTES]) -> Self {
        let mut bytes = Box::new([0; 1 << 16]);
        for byte in 0..=u8::MAX {
            bytes[usize::from(byte)] = byte;
        }
        bytes[FIRST_UNKNOWN.into()..][..WINDOW_BYTES].copy_from_slice(window);
        Self(bytes)
    }

    pub fn resolve(&self, symbols: &[u16], bytes: &mut [u8]) {
        let (strides, rest) = symbols.as_chunks::<32>();
        let (outputs, last) = bytes.as_chunks_mut::<32>();
        for (symbols, bytes) in strides.iter().zip(outputs) {
            if are_known(symbols) {
                *bytes = symbols.map(|symbol| symbol as u8);
            } else {
                self.look_up(symbols, bytes);
            }
        }
        self.look_up(rest, last);
    }

    #[inline(always)]
    fn look_up(&self, symbols: &[u16], bytes: &mut [u8]) {
        for (&symbol, byte) in symbols.iter().zip(bytes) {
            *byte = self.0[usize::from(symbol)];
        }
    }
}

/// Written without a branch, so that it is compiled to vector instructions.
fn are_known(symbols: &[u16]) -> bool {
    symbols.iter().fold(0, |all, symbol| all | symbol) < FIRST_UNKNOWN
}

/// The unknown window, and then the output. Its memory is meant to be reused.
#[derive(Default)]
pub struct Symbols {
    buffer: Vec<u16>,
    len: usize,
}

impl Symbols {
    pub fn output(&self) -> &[u16] {
        &self.buffer[WINDOW_BYTES..self.len]
    }

    pub fn window(&self) -> &[u16] {
        &self.buffer[self.len - WINDOW_BYTES..self.len]
    }

    /// The window after the output, if none of it is unknown.
    pub fn known_window(&self) -> Option<Vec<u8>> {
        let is_known = self.window().chunks(256).all(are_known);
        is_known.then(|| self.window().iter().map(|&symbol| symbol as u8).collect())
    }

    pub fn restart(&mut self) {
        if self.buffer.is_empty() {
            self.buffer.extend((FIRST_UNKNOWN..).take(WINDOW_BYTES));
        }
        self.len = WINDOW_BYTES;
    }

    /// Adds one whole block, and says where the next starts. It adds nothing if the block is a
    /// member's last, runs past the slice, or takes the output far past `most` symbols.
    pub fn inflate_block(&mut self, slice: &[u8], start: Bit, most: usize) -> Option<Bit> {
        let mut bits = Bits::new(slice, start)?;
        let codes = match (bits.take(1)?, bits.take(2)?) {
            (0, 0) => return self.copy_stored(slice, bits.position().bytes_read()),
            (0, 1) => Codes::fixed()?,
            (0, 2) => Codes::read(&mut bits)?,
            _ => return None,
        };
        let mut len = self.len;
        while codes.inflate(&mut bits, &mut self.buffer, &mut len)? == Stop::Full {
            if len - WINDOW_BYTES >= most {
                return None;
            }
            self.grow(len + GROWTH);
        }
        self.len = len;
        Some(bits.position())
    }

    fn copy_stored(&mut self, slice: &[u8], at: usize) -> Option<Bit> {
        let stored = super::block::stored(slice, at)?;
        let bytes = slice.get(stored.clone())?;
        self.grow(self.len + bytes.len());
        for (symbol, &byte) in self.buffer[self.len..].iter_mut().zip(bytes) {
            *symbol = byte.into();
        }
        self.len += bytes.len();
        Some(Bit(8 * stored.end))
    }

    fn grow(&mut self, len: usize) {
        self.buffer.resize(self.buffer.len().max(len), 0);
    }
}

#[derive(PartialEq, Eq)]
enum Stop {
    EndOfBlock,
    Full,
}

/// Those of one block.
struct Codes {
    literals: Code<2048>,
    distances: Code<512>,
}

impl Codes {
    fn new(literals: &[u8], distances: &[u8]) -> Option<Self> {
        Some(Self {
            literals: Code::new(literals, literal_or_length)?,
            distances: Code::new(distances, distance)?,
        })
    }

    fn fixed() -> Option<Self> {
        let mut literals = [8; 288];
        literals[144..256].fill(9);
        literals[256..280].fill(7);
        Self::new(&literals, &[5; 32])
    }

    fn read(bits: &mut Bits) -> Option<Self> {
        let (literals, distances) = (257 + bits.take(5)?, 1 + bits.take(5)?);
        let mut first_code = [0; LENGTH_ORDER.len()];
        for &symbol in &LENGTH_ORDER[..4 + bits.take(4)?] {
            first_code[symbol] = bits.take(3)? as u8;
        }
        let is_lone = first_code.iter().filter(|&&length| length > 0).count() < 2;
        if literals > 286 || distances > 30 || is_lone {
            return None;
        }
        let first_code = Code::<128>::new(&first_code, Entry::plain)?;
        let mut lengths = Vec::with_capacity(literals + distances);
        while lengths.len() < literals + distances {
            bits.refill()?;
            let (length, times) = match bits.take_plain(first_code.peek(bits)) {
                16 => (*lengths.last()?, 3 + bits.take(2)?),
                17 => (0, 3 + bits.take(3)?),
                18 => (0, 11 + bits.take(7)?),
                length => (length as u8, 1),
            };
            lengths.resize(lengths.len() + times, length);
        }
        if lengths.len() > literals + distances {
            return None;
        }
        Self::new(&lengths[..literals], &lengths[literals..])
    }

    /// Writes from `end` on, and moves that. Nearly all the time of a guess is spent here.
    fn inflate(&self, reader: &mut Bits, output: &mut [u16], end: &mut usize) -> Option<Stop> {
        // As copies, these stay in registers.
        let (mut bits, mut len) = (*reader, *end);
        bits.refill()?;
        let mut entry = self.literals.peek_short(&bits);
        let stop = loop {
            if len + SLACK > output.len() {
                break Stop::Full;
            }
            // Three short literals fit in the bits that are ready, and so does one whole match.
            if entry.is_plain() {
                output[len] = bits.take_plain(entry);
                len += 1;
                entry = self.literals.peek_short(&bits);
                if entry.is_plain() {
                    output[len] = bits.take_plain(entry);
                    len += 1;
                    entry = self.literals.peek_short(&bits);
                    if entry.is_plain() {
                        output[len] = bits.take_plain(entry);
                        len += 1;
                        entry = self.literals.peek_short(&bits);
                        bits.refill()?;
                        continue;
                    }
                }
                bits.refill()?;
            }
            if !entry.is_ranged() {
                entry = self.literals.peek(&bits);
                if entry.is_plain() {
                    continue;
                } else if entry.is_end_of_block() {
                    bits.take_plain(entry);
                    break Stop::EndOfBlock;
                } else if !entry.is_ranged() {
                    return None;
                }
            }
            let length = bits.take_ranged(entry);
            let code = self.distances.peek(&bits);
            if !code.is_ranged() {
                return None;
            }
            let distance = bits.take_ranged(code);
            bits.refill()?;
            // The next lookup goes first, so that the copy hides its wait.
            entry = self.literals.peek_short(&bits);
            copy_match(output, len, distance, length);
            len += length;
        };
        (*reader, *end) = (bits, len);
        Some(stop)
    }
}

#[inline(always)]
fn copy_match(output: &mut [u16], mut to: usize, distance: usize, length: usize) {
    let (mut from, end) = (to - distance, to + length);
    // Where a stride overlaps its copy, only `distance` symbols are right, and that doubles each time.
    loop {
        output.copy_within(from..from + STRIDE, to);
        if to - from >= STRIDE {
            (from, to) = (from + STRIDE, to + STRIDE);
        } else {
            to += to - from;
        }
        if to >= end {
            break;
        }
    }
}

fn literal_or_length(symbol: usize) -> Entry {
    match symbol.checked_sub(END_OF_BLOCK + 1) {
        None if symbol == END_OF_BLOCK => Entry::END_OF_BLOCK,
        None => Entry::plain(symbol),
        Some(code @ 0..4) => Entry::ranged(3 + code, 0),
        Some(code @ 4..28) => Entry::ranged(3 + ((4 + code % 4) << (code / 4 - 1)), code / 4 - 1),
        Some(28) => Entry::ranged(258, 0),
        Some(_) => Entry::FORBIDDEN,
    }
}

fn distance(code: usize) -> Entry {
    match code {
        0..2 => Entry::ranged(1 + code, 0),
        2..30 => Entry::ranged(1 + ((2 + code % 2) << (code / 2 - 1)), code / 2 - 1),
        _ => Entry::FORBIDDEN,
    }
}

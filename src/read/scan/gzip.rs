//! Inflates a gzip stream, on as many cores as are free.
//!
//! The input is cut into slices, and a thread guesses at the content of each (see `guess.rs`). The
//! reader inflates a slice itself up to the block where its guess starts. Only if that proves to be
//! a real block does it take over the guess's output and inflater; otherwise it carries on alone.

mod block;
mod guess;
mod huffman;
mod slices;
mod symbols;
#[cfg(test)]
mod tests;

use std::io::{self, BufRead, Read};

use flate2::Crc;
use flate2::bufread::GzDecoder;
use zlib_rs::{Inflate, InflateFlush, Status};

use super::pipe::skip_zeros;
use block::{WINDOW_BYTES, raw_inflater};
use guess::{Guess, Output};
use slices::Slices;

pub use slices::Plan;

/// No header of a stored or a fixed block reaches this far.
const LONG_HEADER_BYTES: u64 = 6;

pub struct ParallelGzip<R> {
    input: Slices<R>,
    /// `None` between members.
    inflater: Option<Inflate>,
    /// Ends with the last 32 KiB of the member so far.
    window: Vec<u8>,
    /// Of the member so far.
    crc: Crc,
    /// What is left of the guess that was taken last.
    guessed: Option<Output>,
    has_started: bool,
    #[cfg(test)]
    guesses_taken: usize,
}

impl<R: BufRead> ParallelGzip<R> {
    pub fn new(input: R, plan: Plan) -> Self {
        Self {
            input: Slices::new(input, plan),
            inflater: None,
            window: Vec::new(),
            crc: Crc::new(),
            guessed: None,
            has_started: false,
            #[cfg(test)]
            guesses_taken: 0,
        }
    }

    pub fn get_ref(&self) -> &R {
        self.input.get_ref()
    }

    /// Says whether there is another member. Zeros may follow one, as they do after a padded write.
    fn start_member(&mut self) -> io::Result<bool> {
        if self.has_started && !skip_zeros(&mut self.input)? {
            return Ok(false);
        }
        // Making the decoder reads the header and no more. A read then tells what is wrong with it.
        let mut decoder = GzDecoder::new(&mut self.input);
        if decoder.header().is_none() {
            return Err(decoder.read(&mut [0]).err().unwrap_or_else(|| damage("no header")));
        }
        (self.inflater, self.has_started) = (Some(raw_inflater()), true);
        self.window.clear();
        self.crc.reset();
        Ok(true)
    }

    fn end_member(&mut self) -> io::Result<()> {
        let mut trailer = [[0; 4]; 2];
        self.input.read_exact(trailer.as_flattened_mut())?;
        if trailer.map(u32::from_le_bytes) != [self.crc.sum(), self.crc.amount()] {
            return Err(damage("the checksum does not match"));
        }
        self.inflater = None;
        Ok(())
    }

    fn record(&mut self, output: &[u8]) {
        self.crc.update(output);
        self.window.extend_from_slice(&output[output.len().saturating_sub(WINDOW_BYTES)..]);
        if self.window.len() > 2 * WINDOW_BYTES {
            self.window.drain(..self.window.len() - WINDOW_BYTES);
        }
    }

    /// One step, which may give no output.
    fn advance(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(output) = &mut self.guessed {
            let len = output.read(buffer)?;
            self.record(&buffer[..len]);
            if len == 0 {
                self.guessed = None;
            }
            return Ok(len);
        }
        self.input.fill_buf()?;
        let flush =
            if self.input.has_guess() { InflateFlush::Block } else { InflateFlush::NoFlush };
        let (status, len) = self.step(buffer, flush)?;
        self.record(&buffer[..len]);
        // With room left on both sides, only the end of a block stops the inflater.
        let is_between_blocks = len < buffer.len() && self.input.rest() > 0;
        if status == Status::StreamEnd {
            self.end_member()?;
        } else if is_between_blocks && let Some(guess) = self.input.take_guess_here() {
            self.try_to_take_over(guess)?;
        }
        Ok(len)
    }

    fn step(&mut self, buffer: &mut [u8], flush: InflateFlush) -> io::Result<(Status, usize)> {
        let inflater = self.inflater.as_mut().ok_or_else(|| damage("no member"))?;
        let (input, before) = (self.input.fill_buf()?, (inflater.total_in(), inflater.total_out()));
        let status = inflater.decompress(input, buffer, flush);
        let status =
            status.map_err(|it| damage(inflater.error_message().unwrap_or(it.as_str())))?;
        let (used, len) = (inflater.total_in() - before.0, inflater.total_out() - before.1);
        if input.is_empty() && len == 0 && status == Status::BufError {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.input.consume(used as usize);
        Ok((status, len as usize))
    }

    /// The inflater only tells the byte in which the next block starts, not the bit. But the guess's
    /// is the one dynamic block that can start in that byte, so a long header settles it.
    fn try_to_take_over(&mut self, guess: Guess) -> io::Result<()> {
        let before = self.input.rest();
        let (status, _) = self.step(&mut [], InflateFlush::Trees)?;
        if status == Status::StreamEnd {
            return self.end_member();
        }
        let is_dynamic = (before - self.input.rest()) as u64 > LONG_HEADER_BYTES;
        // Early in a member, a guess could reach back further than there is anything.
        if is_dynamic && let Some(window) = self.window.last_chunk() {
            self.input.skip_to(guess.end);
            let (inflater, output) = guess.resolve(window)?;
            (self.inflater, self.guessed) = (Some(inflater), Some(output));
            #[cfg(test)]
            (self.guesses_taken += 1);
        }
        Ok(())
    }
}

impl<R: BufRead> Read for ParallelGzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() && (self.inflater.is_some() || self.start_member()?) {
            if let len @ 1.. = self.advance(buffer)? {
                return Ok(len);
            }
        }
        Ok(0)
    }
}

fn damage(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why)
}

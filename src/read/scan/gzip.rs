//! Inflates one gzip stream on many cores.
//!
//! The input is cut into slices, and a thread guesses at the content of each (see `guess.rs`). The
//! reader inflates a slice itself up to the block where its guess starts. Only if that proves to be
//! a real block does it take over the guess's output and inflater; otherwise it carries on alone.

mod block;
mod guess;
mod pieces;
mod slices;
#[cfg(test)]
mod tests;

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;
use zlib_rs::{Inflate, InflateFlush, Status};

use super::pipe::skip_zeros;
use block::{WINDOW_BYTES, raw_inflater};
use guess::Guess;
use pieces::{Piece, Pieces, damage};
use slices::Slices;

pub use slices::Plan;

/// No header of a stored or a fixed block reaches this far.
const LONG_HEADER_BYTES: u64 = 6;
/// The most that the reader inflates in one step.
const STEP_BYTES: usize = 256 * 1024;

pub struct ParallelGzip<R> {
    input: Slices<R>,
    /// `None` between members.
    inflater: Option<Inflate>,
    /// Ends with the last 32 KiB of the member so far.
    window: Vec<u8>,
    scratch: Vec<u8>,
    pieces: Pieces,
    has_started: bool,
    has_ended: bool,
    #[cfg(test)]
    guesses_taken: usize,
}

impl<R: BufRead> ParallelGzip<R> {
    pub fn new(input: R, plan: Plan) -> Self {
        Self {
            input: Slices::new(input, plan),
            inflater: None,
            window: Vec::new(),
            scratch: vec![0; STEP_BYTES],
            pieces: Pieces::new(plan.menders),
            has_started: false,
            has_ended: false,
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
        Ok(true)
    }

    fn end_member(&mut self) -> io::Result<()> {
        let mut trailer = [[0; 4]; 2];
        self.input.read_exact(trailer.as_flattened_mut())?;
        let [crc, len] = trailer.map(u32::from_le_bytes);
        self.pieces.push(Piece::Trailer { crc, len });
        self.inflater = None;
        Ok(())
    }

    fn slide_window(&mut self, output: &[u8]) {
        self.window.extend_from_slice(&output[output.len().saturating_sub(WINDOW_BYTES)..]);
        if self.window.len() > 2 * WINDOW_BYTES {
            self.window.drain(..self.window.len() - WINDOW_BYTES);
        }
    }

    /// One step, which may give no output.
    fn advance(&mut self) -> io::Result<()> {
        if self.inflater.is_none() {
            self.has_ended = !self.start_member()?;
            return Ok(());
        }
        self.input.fill_buf()?;
        let flush =
            if self.input.has_guess() { InflateFlush::Block } else { InflateFlush::NoFlush };
        let (status, len) = self.step(STEP_BYTES, flush)?;
        if len > 0 {
            let output = self.scratch[..len].to_vec();
            self.slide_window(&output);
            self.pieces.push(Piece::Inflated(output));
        }
        // With room left on both sides, only the end of a block stops the inflater.
        let is_between_blocks = len < STEP_BYTES && !self.input.rest().is_empty();
        if status == Status::StreamEnd {
            self.end_member()?;
        } else if is_between_blocks && let Some(guess) = self.input.take_guess_here() {
            self.try_to_take_over(guess)?;
        }
        Ok(())
    }

    /// Inflates up to `most` bytes into `scratch`.
    fn step(&mut self, most: usize, flush: InflateFlush) -> io::Result<(Status, usize)> {
        let inflater = self.inflater.as_mut().ok_or_else(|| damage("no member"))?;
        let (input, before) = (self.input.rest(), (inflater.total_in(), inflater.total_out()));
        let status = inflater.decompress(input, &mut self.scratch[..most], flush);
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
        let before = self.input.rest().len();
        let (status, _) = self.step(0, InflateFlush::Trees)?;
        if status == Status::StreamEnd {
            return self.end_member();
        }
        let is_dynamic = (before - self.input.rest().len()) as u64 > LONG_HEADER_BYTES;
        // Early in a member, a guess could reach back further than there is anything.
        if is_dynamic && let Some(window) = self.window.last_chunk() {
            self.input.skip_to(guess.end);
            let (inflater, window, mending) = guess.resolve(window)?;
            (self.inflater, self.window) = (Some(inflater), window);
            self.pieces.push(Piece::Guessed(mending));
            #[cfg(test)]
            (self.guesses_taken += 1);
        }
        Ok(())
    }
}

impl<R: BufRead> Read for ParallelGzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            // Running ahead lets later guesses be mended while an earlier one is handed on.
            while !self.has_ended && self.pieces.has_room() {
                if let Err(error) = self.advance() {
                    self.pieces.push(Piece::Failure(error));
                    self.has_ended = true;
                }
            }
            let len = self.pieces.read_current(buffer)?;
            if len > 0 || buffer.is_empty() || !self.pieces.move_on()? {
                return Ok(len);
            }
        }
    }
}

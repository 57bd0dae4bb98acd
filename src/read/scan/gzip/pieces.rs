//! The output that is yet to be handed on, in order, and the check of each member's CRC.

use std::collections::VecDeque;
use std::io::{self, Cursor, Read};
use std::thread::JoinHandle;

use flate2::Crc;

use super::guess::Output;

/// Bounds what waits where no guess is taken.
const MOST_PIECES: usize = 16;

pub enum Piece {
    /// What the reader inflated itself.
    Inflated(Vec<u8>),
    /// A guess that a thread is mending.
    Guessed(JoinHandle<Output>),
    /// The end of a member, with what it says of its content.
    Trailer {
        crc: u32,
        len: u32,
    },
    Failure(io::Error),
}

pub struct Pieces {
    current: Box<dyn Read + Send>,
    waiting: VecDeque<Piece>,
    menders: usize,
    /// Of the member, to the end of the current piece.
    crc: Crc,
}

impl Pieces {
    pub fn new(menders: usize) -> Self {
        Self { current: Box::new(io::empty()), waiting: VecDeque::new(), menders, crc: Crc::new() }
    }

    pub fn has_room(&self) -> bool {
        let guessed = self.waiting.iter().filter(|piece| matches!(piece, Piece::Guessed(_)));
        self.waiting.len() < MOST_PIECES && guessed.count() < self.menders
    }

    pub fn push(&mut self, piece: Piece) {
        self.waiting.push_back(piece);
    }

    pub fn read_current(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.current.read(buffer)
    }

    /// Says whether there was another piece.
    pub fn move_on(&mut self) -> io::Result<bool> {
        match self.waiting.pop_front() {
            None => return Ok(false),
            Some(Piece::Inflated(bytes)) => {
                self.crc.update(&bytes);
                self.current = Box::new(Cursor::new(bytes));
            }
            Some(Piece::Guessed(mending)) => {
                let output = mending.join().unwrap_or_else(|it| std::panic::resume_unwind(it));
                self.crc.combine(&output.crc);
                self.current = Box::new(output);
            }
            Some(Piece::Trailer { crc, len }) => {
                if (crc, len) != (self.crc.sum(), self.crc.amount()) {
                    return Err(damage("the checksum does not match"));
                }
                self.crc.reset();
            }
            Some(Piece::Failure(error)) => return Err(error),
        }
        Ok(true)
    }
}

pub fn damage(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why)
}

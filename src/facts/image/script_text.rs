//! What is kept of a shell script that is not kept whole.
//!
//! A shell reads its script line by line, so a self-extracting one may have any payload behind its
//! `exit`. The kept text stops before that, and ends in a mark that says why. A NUL starts each
//! mark, since the kept text has no other.

use crate::base::text;

const BINARY_MARK: &str = "\0binary";
const TOO_LONG_MARK: &str = "\0too long";

/// What follows the kept text in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    Nothing,
    Binary,
    /// More text than the limit allows.
    TooLong,
}

pub struct ScriptText<'a> {
    pub text: &'a str,
    pub rest: Rest,
}

impl<'a> ScriptText<'a> {
    /// What to keep of a file that starts with `bytes`, and may go on.
    pub fn keep(bytes: &[u8], goes_on: bool) -> String {
        let (end, mark) = match memchr::memchr(0, bytes) {
            Some(nul) => (nul, BINARY_MARK),
            None if goes_on => (bytes.len(), TOO_LONG_MARK),
            None => return text::decode(bytes),
        };
        let whole_lines = memchr::memrchr(b'\n', &bytes[..end]).map_or(0, |at| at + 1);
        text::decode(&bytes[..whole_lines]) + mark
    }

    pub fn of(kept: &'a str) -> Self {
        for (mark, rest) in [(BINARY_MARK, Rest::Binary), (TOO_LONG_MARK, Rest::TooLong)] {
            if let Some(text) = kept.strip_suffix(mark) {
                return Self { text, rest };
            }
        }
        Self { text: kept, rest: Rest::Nothing }
    }
}

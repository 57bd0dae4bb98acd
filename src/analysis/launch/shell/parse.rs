//! Parses a script one line of commands at a time, as a shell does.
//!
//! The parser is lenient: it accepts some text that a shell refuses. It calls text invalid only
//! where the shell is sure to, and says of anything else that it does not know it.

mod braces;
mod commands;
mod compound;
mod parser;
mod words;

pub use parser::{Parser, Refusal};

//! What is known of an image, and the parsers that find it out. Nothing here reads or writes.

pub mod base;
pub mod code;
pub mod elf;
pub mod image;
pub mod packages;
pub mod python;

//! The unit in which a tar is laid out.

/// A header fills one block, and data and sparse maps are padded to whole blocks.
pub const BLOCK: usize = 512;

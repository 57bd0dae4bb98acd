//! The only readers of an image's bytes: `source` finds its layers, and `scan` indexes each.

pub mod scan;
pub mod source;
pub mod system;

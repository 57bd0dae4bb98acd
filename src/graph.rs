//! What leads to what in an image.

mod step;

pub use step::{Basis, Heuristic, Site, Step, When};

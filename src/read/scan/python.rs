//! Outlines a Python module, and packs its code for the model to run.

pub mod archive;
mod coding;
mod libraries;
mod outline;
mod pack;
#[cfg(test)]
mod tests;

pub use archive::{ZIP_MAGIC, read as read_archive};
pub use outline::{Detail, read as scan};

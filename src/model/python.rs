//! Python environments: their modules and distributions, the application that the entry point
//! starts, and the process in which each native file is loaded.
//!
//! `discover` reads all that no trial change can alter, once, and records the imports as the first
//! edges of the graph. `run` then loads the native files for one analysis and adds the roots.

mod application;
mod arguments;
mod discover;
mod dist;
mod environment;
mod extension;
mod importer;
mod imports;
mod module;
mod modules;
mod natives;
mod package;
mod preloads;
mod runs;
mod search;
mod sites;
mod tags;

pub(super) use discover::discover;
pub use dist::Dist;
pub use environment::{Environment, Pythons};
pub(super) use runs::run;
pub use tags::Build;

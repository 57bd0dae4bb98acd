//! Python environments: their modules and distributions, the application that the entry point
//! starts, and the process in which each native file is loaded.
//!
//! `discover` reads all that no trial change can alter, once, and records what `eval` finds the
//! modules to need as the first edges of the graph. `run` then loads the native files for one analysis and adds the roots.

mod application;
mod arguments;
mod discover;
mod dist;
mod environment;
mod eval;
mod extension;
mod finder;
mod importer;
mod imports;
mod launcher;
mod libraries;
mod lost;
mod module;
mod modules;
mod natives;
mod need;
mod opened;
mod opens;
mod package;
mod preloads;
mod requirements;
mod runs;
mod search;
mod search_path;
mod sites;
mod tags;
mod venv;

pub(super) use discover::discover;
pub use dist::{Dist, Native};
pub use environment::{Environment, Missed, Pythons};
pub use need::{Absence, Absent};
pub use opened::Unfound;
pub use requirements::{Unmet, all_accept};
pub(super) use runs::run;
pub use tags::Build;

//! Python environments: their modules and distributions, the application that the entry point
//! starts, and the process in which each native file is loaded.
//!
//! `follower` takes the starts of Python from the work list, and `discover` records what `eval` finds
//! the modules to need as the first edges of the graph. Few trial changes alter that, so it is kept.
//! `run` then loads the native files for one analysis and adds the roots.

mod application;
mod arguments;
mod discover;
mod dist;
mod environment;
mod eval;
mod extension;
mod finder;
mod follower;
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
mod tool_gaps;
mod venv;

pub use dist::{Dist, Native};
pub use environment::{Environment, Missed, Pythons, Role};
pub(super) use follower::{Follower, pairings, tree_at_first_start};
pub(crate) use natives::shared_name;
pub use need::{Absence, Absent};
pub use opened::Unfound;
pub use requirements::{Ranges, Unmet};
pub(super) use runs::run;
pub use tags::Build;

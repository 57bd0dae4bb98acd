//! The processes that an image gives rise to, and the graph of what leads to each.
//!
//! An `ImageIndex` is worked out once for an image. An `Analysis` adds one target and any trial
//! changes. It follows the entry point, loads each program, extension and plug-in inside the process
//! that would really load it, and records all of that in one graph. It grades nothing.

mod analysis;
mod catalog;
mod change;
mod commands;
mod context;
mod coverage;
pub mod debian;
mod dlopen;
mod driver;
mod follow;
mod gaps;
mod index;
mod languages;
mod load;
mod load_rows;
mod loose;
mod manifests;
pub mod mpi;
mod named_plugins;
mod on_path;
mod plugins;
mod programs;
pub mod python;
mod run;
pub mod runtimes;
mod server_modules;
mod survey;
mod vendor;
mod written;

pub use analysis::{Analysis, Model};
pub use catalog::stem_of;
pub use change::{Change, apply_to_environment};
pub use commands::Commands;
pub use context::GpuIntent;
pub use coverage::Coverage;
pub use gaps::{Stop, may_compute_names};
pub use index::{Expectation, ImageIndex, RunOptions};
pub use languages::{Misfit, Shortfall, ShortfallKind};
pub use load::{Lack, LackKind, RootKind};
pub use run::{LoadFailure, Run};

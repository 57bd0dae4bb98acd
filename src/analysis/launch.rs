//! What a container runtime does with an image: the user, the environment, and the start of the
//! entry point.

mod barrier;
mod changes;
mod command;
mod conda;
mod container;
mod dialect;
mod exec;
mod files;
mod limit;
mod options;
mod pixi;
mod place;
mod shell;
mod start;
mod tools;
mod user;

#[cfg(test)]
mod tests;

pub use barrier::{Barrier, Writability, Written, is_run_time_path};
pub use changes::{Changes, Sought};
pub use command::{Command, CommandId, Exceeded, Failure, Launch, Obstacle, Outcome, Start};
pub use container::{Container, candidates};
pub use exec::{Follower, MODULE_ENTRY, Spawn, SpawnKind, SpawnRequest};
pub use options::{Given, Options, Style, Syntax};
pub use place::Places;
pub use start::{
    APPTAINER_LIBS, Apps, Override, Prepared, Request, append_apptainer_libs, apps,
    prepend_system_dirs,
};
pub use tools::{asks_for_usage, is_chore, reads_commands};
pub use user::{Account, account};

/// The variables that say where programs, libraries and Python's modules are looked for.
pub const SEARCH_PATHS: [&str; 3] = ["PATH", loader::LIBRARY_PATH, "PYTHONPATH"];

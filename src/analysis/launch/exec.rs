//! Follows a command as the kernel, `env`, launchers and shells would, down to ELF programs.

mod follower;
mod kernel;
mod launchers;
mod projects;
mod scripts;
mod spawns;
mod starts;
mod tasks;
mod unknown_names;

pub use follower::{Follower, MODULE_ENTRY};
pub use scripts::{INTERACTIVE_FILES, LOGIN_FILES};
pub use spawns::{Spawn, SpawnKind, SpawnRequest};

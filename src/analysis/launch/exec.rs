//! Follows a command as the kernel, launchers, supervisors and shells would, down to ELF programs.

mod environments;
mod execline;
mod follower;
mod kernel;
mod launchers;
mod line;
mod projects;
mod requires;
mod s6_overlay;
mod scripts;
mod services;
mod spawns;
mod starts;
mod supervisord;
mod tasks;
mod unknown_names;
mod users;

pub use follower::{Follower, MODULE_ENTRY};
pub use services::parts_to_run;
pub use spawns::{Spawn, SpawnKind, SpawnRequest};

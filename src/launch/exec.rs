//! Follows a command as the kernel, `env`, launchers and shells would, down to ELF programs.

mod follower;
mod kernel;
mod launchers;
mod scripts;
mod unknown_names;

pub use follower::Follower;
pub use scripts::{INTERACTIVE_FILES, LOGIN_FILES};

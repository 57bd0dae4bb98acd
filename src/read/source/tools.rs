//! Finds the user's own container tools and their configuration.

use std::env;
use std::path::PathBuf;

/// Where Docker keeps its configuration.
pub fn docker_directory() -> Option<PathBuf> {
    let chosen = env::var_os("DOCKER_CONFIG").filter(|directory| !directory.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".docker")))
}

pub fn is_installed(program: &str) -> bool {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .any(|directory| directory.join(program).is_file())
}

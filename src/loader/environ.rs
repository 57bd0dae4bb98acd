//! The environment variables and the working directory, as the loader reads them.

use crate::Variables;
use facts::base::{path, text};

pub const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

/// The environment and working directory that a program starts with.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Environ {
    pub vars: Variables,
    pub cwd: String,
}

impl Environ {
    /// The variable's value; empty if it is not set.
    pub fn var(&self, name: &str) -> &str {
        self.vars.get(name).map_or("", String::as_str)
    }

    /// Puts a directory first in a variable such as `PATH`.
    pub fn prepend(&mut self, name: &str, dir: &str) {
        let list = self.var(name);
        let list = if list.is_empty() { dir.to_owned() } else { format!("{dir}:{list}") };
        self.vars.insert(name.to_owned(), list);
    }

    /// The directories of a variable such as `PATH` that can be known.
    pub fn dirs(&self, name: &str) -> impl Iterator<Item = String> {
        let value = self.var(name);
        let known = value.split(':').filter(|dir| !value.is_empty() && text::is_known(dir));
        known.map(|dir| path::join(&self.cwd, dir))
    }
}

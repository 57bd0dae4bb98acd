//! What stays the same while a container starts, and how a name leads to a program in it.

use crate::tables::Tables;
use facts::base::path;
use facts::elf::Abi;
use facts::image::{Tree, User};
use facts::packages::Packages;
use loader::Environ;

/// What a runtime gives a container whose image sets none, and what a shell then searches.
pub const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

#[derive(Clone, Copy)]
pub struct Container<'a> {
    pub tree: &'a Tree,
    pub user: &'a User,
    pub abi: Abi,
    pub mounts: &'a [String],
    pub conda_prefixes: &'a [String],
    pub packages: &'a Packages,
    pub tables: &'a Tables,
}

impl<'a> Container<'a> {
    /// The directory of `--mount` that holds this file.
    pub(super) fn mount_of(self, file: &str) -> Option<&'a str> {
        self.mounts.iter().map(String::as_str).find(|mount| path::below(file, mount).is_some())
    }

    /// As `execvp` finds it.
    pub fn find_program(self, name: &str, environ: &Environ) -> Option<String> {
        candidates(name, environ).into_iter().find(|file| self.can_run(file))
    }

    pub(super) fn can_run(self, file: &str) -> bool {
        let found = self.tree.resolve_as(file, self.user);
        found.is_ok_and(|found| found.node.content().is_some() && self.user.can_execute(found.node))
    }
}

/// The paths at which a command is looked for, in order.
pub fn candidates(name: &str, environ: &Environ) -> Vec<String> {
    if name.contains('/') {
        return vec![path::join(&environ.cwd, name.strip_prefix("./").unwrap_or(name))];
    }
    if !environ.vars.contains_key("PATH") {
        return ["/bin", "/usr/bin"].map(|dir| path::join(dir, name)).into();
    }
    environ.dirs("PATH").map(|dir| path::join(&dir, name)).collect()
}

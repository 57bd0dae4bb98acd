//! What stays the same while a container starts, and how a name leads to a program in it.

use super::barrier::Writability;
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
    pub writability: &'a Writability,
    /// Any variable that is not set may be, but for the search paths.
    pub has_unknown_variables: bool,
    pub conda_prefixes: &'a [String],
    pub packages: &'a Packages,
    pub tables: &'a Tables,
}

impl<'a> Container<'a> {
    /// The mount of unknown content that holds this file.
    pub fn mount_of(self, file: &str) -> Option<&'a str> {
        if self.mounts.is_empty() {
            return None;
        }
        let real = self.tree.real_path(file);
        let holds = |mount: &&str| path::is_within(file, mount) || path::is_within(&real, mount);
        self.mounts.iter().map(String::as_str).find(holds)
    }

    /// Whether a variable that nothing is seen to set may have a value all the same.
    pub fn may_be_given(self, name: &str) -> bool {
        let is_usual = name.starts_with(|c: char| c.is_ascii_uppercase());
        self.has_unknown_variables && is_usual && !super::SEARCH_PATHS.contains(&name)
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

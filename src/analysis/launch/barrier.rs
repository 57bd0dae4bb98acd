//! Where a container cannot write.

use std::fmt;

use super::changes::{Changes, Sought};
use super::container::Container;
use facts::base::{path, text};
use facts::image::{NodeKind, Unreachable};

/// What is there is the host's business.
const RUN_TIME_PATHS: [&str; 13] = [
    "/dev",
    "/proc",
    "/sys",
    "/run/secrets",
    "/var/run/secrets",
    "/run/.containerenv",
    "/run/nvidia",
    "/run/nvidia-persistenced",
    "/.dockerenv",
    "/etc/hosts",
    "/etc/hostname",
    "/etc/resolv.conf",
    "/etc/mtab",
];

pub fn is_run_time_path(file: &str) -> bool {
    RUN_TIME_PATHS.iter().any(|place| path::is_within(file, place))
}

/// The mount points of a container, each with whether it is read-only.
#[derive(Clone, Debug, Default)]
pub struct Writability(Vec<(String, bool)>);

impl Writability {
    pub fn add(&mut self, real: &str, is_read_only: bool) {
        self.0.push((real.to_owned(), is_read_only));
    }

    pub fn has_read_only(&self) -> bool {
        self.0.iter().any(|(_, is_read_only)| *is_read_only)
    }

    fn read_only_mount_of(&self, real: &str) -> Option<&str> {
        let holders = self.0.iter().filter(|(place, _)| path::is_within(real, place));
        let (place, is_read_only) = holders.max_by_key(|(place, _)| place.len())?;
        is_read_only.then_some(place)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Written {
    File,
    /// It is made unless it is there.
    Directory,
    /// The mode or the owner of what is there.
    Attributes,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Barrier {
    /// The user may not write to this file or directory.
    Closed(String),
    /// This file belongs to another user.
    NotOwned(String),
    /// The mount at this path is read-only.
    ReadOnly(String),
    /// A variable of the deployment names this directory, and nothing makes it.
    NoDirectory(String),
}

impl fmt::Display for Barrier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Closed(path) => write!(f, "{path} is closed to the image's user"),
            Self::NotOwned(path) => write!(f, "{path} belongs to another user"),
            Self::NoDirectory(path) => write!(f, "there is no directory {path}"),
            Self::ReadOnly(path) if path == "/" => f.write_str("the root file system is read-only"),
            Self::ReadOnly(path) => write!(f, "the mount at {path} is read-only"),
        }
    }
}

impl Container<'_> {
    /// Whether there is any place where it may not write. Under Apptainer, the host's directories are
    /// where files go, and nothing is known of those.
    pub fn is_confined(self) -> bool {
        !self.user.is_caller() && (self.user.uid != 0 || self.writability.has_read_only())
    }

    /// What is sure to keep the user with this number from writing there.
    pub fn barrier(
        self,
        changes: &Changes,
        uid: u32,
        file: &str,
        written: Written,
    ) -> Option<Barrier> {
        if !self.is_confined() || !text::is_known(file) {
            return None;
        }
        let (tree, real) = (self.tree, self.tree.real_path(file));
        let (nearest, node) = path::ancestors(&real).find_map(|it| Some((it, tree.node(it)?)))?;
        let is_needless = match written {
            Written::File => matches!(node.kind, NodeKind::Special),
            Written::Directory => nearest == real,
            Written::Attributes => nearest != real,
        };
        if is_needless || is_run_time_path(&real) {
            return None;
        }
        let unknown = self.mount_of(&real);
        if let Some(mount) = self.writability.read_only_mount_of(&real) {
            // `--mount` does not say how it is mounted, and an unknown mount may have the directory.
            let is_sure = unknown.is_none_or(|it| it == mount && written == Written::File);
            return is_sure.then(|| Barrier::ReadOnly(mount.to_owned()));
        }
        // The groups of another user are not known, nor is the owner of what a mount or a script brings.
        let is_known = uid == self.user.uid
            && uid != 0
            && (node.layer.is_some() || nearest == "/")
            && !changes.may_have_opened(tree, nearest)
            && self.may_appear(changes, &real, Sought::Installed).is_none();
        match tree.resolve_as(nearest, self.user) {
            _ if !is_known => None,
            Err(Unreachable::Denied { path }) => Some(Barrier::Closed(path)),
            _ if written == Written::Attributes => {
                (node.access.uid != uid).then(|| Barrier::NotOwned(nearest.to_owned()))
            }
            _ => (!self.user.can_write(node)).then(|| Barrier::Closed(nearest.to_owned())),
        }
    }
}

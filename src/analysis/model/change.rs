//! The changes that a fix may propose, and how the model tries them.

use crate::launch::APPTAINER_LIBS;
use facts::base::path;
use facts::base::text::shell_word;
use facts::elf::Abi;
use facts::image::{Content, NodeKind, Tree};
use loader::{Environ, Glibc, LIBRARY_PATH, ldconfig};

const PRELOAD: &str = "LD_PRELOAD";

/// A change to an image that the model can try.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Put a directory first on `LD_LIBRARY_PATH`.
    Prepend(String),
    Append(String),
    /// Take a directory off `LD_LIBRARY_PATH`.
    Drop(String),
    /// Take a file out of `LD_PRELOAD`.
    Unpreload(String),
    Set {
        name: String,
        value: String,
    },
    Link {
        path: String,
        target: String,
    },
    Remove(String),
    RemoveTree(String),
    /// Make a file of one line.
    Write {
        path: String,
        line: String,
    },
    Ldconfig,
}

impl Change {
    /// The environment variable that it changes.
    pub fn variable(&self) -> Option<&str> {
        match self {
            Self::Prepend(_) | Self::Append(_) | Self::Drop(_) => Some(LIBRARY_PATH),
            Self::Unpreload(_) => Some(PRELOAD),
            Self::Set { name, .. } => Some(name),
            Self::Link { .. }
            | Self::Write { .. }
            | Self::Remove(_)
            | Self::RemoveTree(_)
            | Self::Ldconfig => None,
        }
    }

    /// The shell command that makes it, if it is a change to the files.
    pub fn command(&self) -> Option<String> {
        match self {
            Self::Link { path, target } => {
                // A name that starts with a hyphen would pass for an option.
                let dot = if target.starts_with('-') { "./" } else { "" };
                Some(format!(
                    "ln -sf {} {}",
                    shell_word(&format!("{dot}{target}")),
                    shell_word(path)
                ))
            }
            Self::Remove(path) => Some(format!("rm {}", shell_word(path))),
            Self::RemoveTree(dir) => Some(format!("rm -r {}", shell_word(dir))),
            Self::Write { path, line } => Some(format!(
                "mkdir -p {} && echo {} > {}",
                shell_word(path::parent(path)),
                shell_word(line),
                shell_word(path)
            )),
            Self::Ldconfig => Some("ldconfig".to_owned()),
            _ => None,
        }
    }

    pub fn is_to_environment(&self) -> bool {
        self.variable().is_some()
    }
}

pub fn apply_to_tree(tree: &mut Tree, abi: Abi, changes: &[Change]) {
    for change in changes {
        match change {
            Change::Link { path, target } => {
                tree.add(path, NodeKind::Symlink(target.as_str().into()))
            }
            Change::Remove(path) | Change::RemoveTree(path) => tree.remove(path),
            Change::Write { path, line } => {
                tree.add(path, NodeKind::File(Content::Text(line.as_str().into())))
            }
            Change::Ldconfig => Glibc::of_tree(tree, abi)
                .into_iter()
                .for_each(|glibc| ldconfig::run(tree, &glibc, &[])),
            _ => {}
        }
    }
}

/// Apptainer's own directory is left off a changed library path, since Apptainer appends it anew.
pub fn apply_to_environment(environ: &mut Environ, changes: &[Change]) {
    for change in changes {
        let (Change::Prepend(dir) | Change::Append(dir) | Change::Drop(dir)) = change else {
            if let Change::Set { name, value } = change {
                environ.vars.insert(name.clone(), value.clone());
            } else if let Change::Unpreload(file) = change {
                let mut files: Vec<_> = environ.var(PRELOAD).split([':', ' ']).collect();
                files.retain(|other| !other.is_empty() && other != file);
                environ.vars.insert(PRELOAD.to_owned(), files.join(":"));
            }
            continue;
        };
        let old = environ.var(LIBRARY_PATH);
        let stays = |other: &&str| {
            !old.is_empty() && other.trim_end_matches('/') != dir && *other != APPTAINER_LIBS
        };
        let mut dirs: Vec<&str> = old.split(':').filter(stays).collect();
        match change {
            Change::Prepend(_) => dirs.insert(0, dir),
            Change::Append(_) => dirs.push(dir),
            _ => {}
        }
        environ.vars.insert(LIBRARY_PATH.to_owned(), dirs.join(":"));
    }
}

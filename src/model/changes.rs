//! Applies a proposed fix to the model.

use crate::elf::Abi;
use crate::finding::Change;
use crate::image::{NodeKind, Tree};
use crate::launch::APPTAINER_LIBS;
use crate::loader::{Environ, Glibc, LIBRARY_PATH, ldconfig};

pub fn apply_to_tree(tree: &mut Tree, abi: Abi, changes: &[Change]) {
    for change in changes {
        match change {
            Change::Link { path, target } => {
                tree.add(path, NodeKind::Symlink(target.as_str().into()))
            }
            Change::Remove(path) => tree.remove(path),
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

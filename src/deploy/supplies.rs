//! Reads what volumes bring: directories of this machine, and the keys of ConfigMaps.

use std::path::Path;

use anyhow::Result;

use analysis::deployment::{Deployment, File, Source, Supplies, Volume};
use facts::base::path;
use facts::image::{Access, Node, Tree};
use read::scan::mounts;

/// What is there says nothing of another machine, or of another day.
const MACHINES_OWN: [&str; 6] = ["/proc", "/sys", "/dev", "/run", "/var/run", "/var/lib/docker"];

/// Adds those that are new. One that cannot be read stays unknown, and a sentence about it is returned.
pub fn read_sources(deployment: &Deployment, supplies: &mut Supplies) -> Vec<String> {
    let mut warnings = Vec::new();
    for volume in &deployment.volumes {
        if supplies.contains_key(volume) {
            continue;
        }
        match read(volume) {
            Ok(node) => supplies.extend(node.map(|node| (volume.clone(), node))),
            Err(error) => warnings
                .push(format!("the mount at {} counts as unknown: {error:#}", volume.target)),
        }
    }
    warnings
}

fn read(Volume { target, source, .. }: &Volume) -> Result<Option<Node>> {
    match source {
        Source::Host(source) if is_readable(source) => mounts::of_path(source, target).map(Some),
        Source::Files(files) => of_files(files, target).map(Some),
        _ => Ok(None),
    }
}

fn is_readable(source: &Path) -> bool {
    let is_machines =
        |real: &Path| real == Path::new("/") || MACHINES_OWN.iter().any(|it| real.starts_with(it));
    source.canonicalize().is_ok_and(|real| !is_machines(&real))
}

fn of_files(files: &[File], target: &str) -> Result<Node> {
    let mut tree = Tree::default();
    for File { name, mode, gid, bytes } in files {
        let access = Access { mode: *mode, gid: *gid, ..Access::PUBLIC };
        let file = path::clean(&path::join(target, name));
        tree.put(&file, mounts::of_file(&bytes.to_vec(), bytes.len() as u64, access, &file)?);
    }
    Ok(tree.node(target).cloned().unwrap_or(Node::directory(None)).mounted())
}

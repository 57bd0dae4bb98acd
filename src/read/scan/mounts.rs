//! The facts of what is mounted into a container. What is kept of a file depends on its path there.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::directory::{self, Extent, Walk};
use super::{Silent, content};
use facts::base::limits;
use facts::base::read_at::ReadAt;
use facts::image::{self, Access, Node, NodeKind};

/// A directory, a file or a socket of this machine, as it shows at `target`.
pub fn of_path(source: &Path, target: &str) -> Result<Node> {
    let metadata = source.metadata()?;
    let mode = (metadata.mode() & 0o7777) as u16;
    let access = Access { mode, uid: metadata.uid(), gid: metadata.gid(), capabilities: 0 };
    if metadata.is_file() {
        return of_file(&File::open(source)?, metadata.len(), access, target);
    } else if !metadata.is_dir() {
        return Ok(Node { kind: NodeKind::Special, access, layer: None, size: 0 }.mounted());
    }
    let walk = Walk {
        root: source.to_owned(),
        at: target.to_owned(),
        extent: Extent { excluded: Vec::new(), crosses_file_systems: true },
        most_entries: limits::MOUNTED_ENTRIES,
    };
    let tree = image::merge(vec![Arc::new(directory::scan(&walk, &Silent)?)])?.tree;
    let node = tree.node(target).cloned().unwrap_or(Node::directory(None));
    Ok(Node { access, ..node }.mounted())
}

pub fn of_file(bytes: &dyn ReadAt, size: u64, access: Access, target: &str) -> Result<Node> {
    let content =
        content::read(target, size, bytes).with_context(|| format!("cannot read {target}"))?;
    Ok(Node { kind: NodeKind::File(content), access, layer: None, size }.mounted())
}

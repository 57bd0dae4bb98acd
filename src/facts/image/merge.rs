//! Stacks layers into one tree, as a container engine does when it unpacks them.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::layer::{Content, Entry, EntryKind, Layer};
use super::tree::{LayerIndex, Node, NodeKind, Tree};
use crate::base::{limits, path};

#[derive(Clone, Debug)]
pub struct Removal {
    pub path: String,
    /// As it was, with the layer that had added it.
    pub node: Node,
    pub by: LayerIndex,
}

/// The files of earlier layers that one layer deletes or replaces. They are still downloaded.
#[derive(Clone, Debug, Default)]
pub struct Buried {
    pub bytes: u64,
    /// The size of the largest file or directory among them, its path, and the layer that had added it.
    pub largest: (u64, String, Option<LayerIndex>),
}

pub struct Merged {
    pub tree: Tree,
    pub removals: Vec<Removal>,
    /// One for each layer.
    pub buried: Vec<Buried>,
}

pub fn merge(layers: Vec<Arc<Layer>>) -> Result<Merged> {
    let total: usize = layers.iter().map(|layer| layer.entries.len()).sum();
    let limit = limits::ENTRIES;
    ensure!(total <= limit, "the layers hold {total} entries, more than the limit of {limit}");
    let buried = vec![Buried::default(); layers.len()];
    let mut stack = Stack { tree: Tree::default(), removals: Vec::new(), buried, layer: 0 };
    for (index, layer) in (0..).zip(layers) {
        stack.layer = index;
        for entry in &layer.entries {
            stack.apply(entry).with_context(|| format!("layer {index}: {}", entry.path))?;
        }
    }
    Ok(Merged { tree: stack.tree, removals: stack.removals, buried: stack.buried })
}

struct Stack {
    tree: Tree,
    removals: Vec<Removal>,
    buried: Vec<Buried>,
    layer: LayerIndex,
}

impl Stack {
    fn apply(&mut self, entry: &Entry) -> Result<()> {
        let layer = Some(self.layer);
        let kind = match &entry.kind {
            EntryKind::Whiteout => {
                self.hide_lower(&self.tree.real_name(&entry.path));
                return Ok(());
            }
            EntryKind::Opaque => {
                let dir = self.tree.real_path(&entry.path);
                self.tree.make_directory(checked_depth(&dir)?, layer);
                self.hide_lower_children(&dir);
                return Ok(());
            }
            // Engines ignore the root's own mode.
            _ if entry.path == "/" => return Ok(()),
            EntryKind::Directory => NodeKind::Directory(Arc::default()),
            EntryKind::File(content) => NodeKind::File(content.clone()),
            EntryKind::Symlink(target) => NodeKind::Symlink(Arc::clone(target)),
            EntryKind::Special => NodeKind::Special,
            EntryKind::HardLink(target) => {
                let original = self.tree.entry(target).filter(|node| !node.is_directory());
                let missing =
                    || format!("it is a hard link to {target}, which is not in the image");
                let kind = original.with_context(missing)?.kind.clone();
                let dir = self.tree.real_path(path::parent(target));
                let siblings = self.tree.make_directory(&dir, layer).children_mut();
                siblings.get_mut(path::file_name(target)).into_iter().for_each(|it| it.size = 0);
                kind
            }
        };
        let (dir, name) =
            (self.tree.real_path(path::parent(&entry.path)), path::file_name(&entry.path));
        let siblings = self.tree.make_directory(checked_depth(&dir)?, layer).children_mut();
        let node = Node { kind, access: entry.access, layer, size: entry.size };
        match siblings.get_mut(name) {
            Some(old) if old.is_directory() && node.is_directory() => {
                (old.access, old.layer) = (node.access, layer);
            }
            _ => {
                if let Some(old) = siblings.insert(name.into(), node) {
                    self.record(path::join(&dir, name), &old);
                }
            }
        }
        Ok(())
    }

    /// A whiteout never touches what its own layer has written.
    fn hide_lower(&mut self, path: &str) {
        match self.tree.entry(path) {
            Some(node) if node.layer != Some(self.layer) => {
                let siblings = self.tree.make_directory(path::parent(path), None).children_mut();
                if let Some(old) = siblings.remove(path::file_name(path)) {
                    self.record(path.to_owned(), &old);
                }
            }
            Some(node) if node.is_directory() => self.hide_lower_children(path),
            _ => {}
        }
    }

    fn hide_lower_children(&mut self, dir: &str) {
        let children: Vec<_> = self.tree.list(dir).map(|(name, _)| path::join(dir, name)).collect();
        children.iter().for_each(|child| self.hide_lower(child));
    }

    fn record(&mut self, mut path: String, old: &Node) {
        let (mut bytes, mut added_by) = (0u64, None);
        let mut record = |path: &str, node: &Node| {
            if node.layer != Some(self.layer) && node.size > 0 {
                (bytes, added_by) = (bytes.saturating_add(node.size), node.layer);
            }
            let matters = matches!(
                node.kind,
                NodeKind::Symlink(_)
                    | NodeKind::File(
                        Content::Elf(_) | Content::Script(_) | Content::Python(_) | Content::Jar(_)
                    )
            ) || path.ends_with("/__init__.py")
                || path.ends_with(".dist-info");
            if matters && node.layer != Some(self.layer) {
                self.removals.push(Removal {
                    path: path.to_owned(),
                    node: node.clone(),
                    by: self.layer,
                });
            }
        };
        record(&path, old);
        old.walk(&mut path, &mut record);
        let buried = &mut self.buried[usize::from(self.layer)];
        buried.bytes = buried.bytes.saturating_add(bytes);
        if bytes > buried.largest.0 {
            buried.largest = (bytes, path, added_by);
        }
    }
}

/// Links can make a tree deeper than any path in its layers.
fn checked_depth(dir: &str) -> Result<&str> {
    let limit = limits::PATH_DEPTH;
    ensure!(
        dir.matches('/').count() <= limit,
        "it lies deeper than the limit of {limit} directories"
    );
    Ok(dir)
}

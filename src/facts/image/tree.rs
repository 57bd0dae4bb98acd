//! A file tree whose links resolve inside itself. Clones share what they have not changed, so a
//! tree with a driver mounted or a fix applied costs almost nothing.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use super::layer::{Access, Content};
use crate::base::wildcard::wildcard;
use crate::base::{limits, path};
use crate::elf::Object;

pub type LayerIndex = u16;
pub(super) type Children = BTreeMap<Box<str>, Node>;

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: NodeKind,
    pub access: Access,
    /// The last layer that wrote it; `None` for what is added at run time.
    pub layer: Option<LayerIndex>,
    /// The bytes that deleting it would free, so none for a file with another name.
    pub size: u64,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    Directory(Arc<Children>),
    File(Content),
    Symlink(Arc<str>),
    Special,
}

impl Node {
    /// The `layer` of what a mount brings. No image has that many.
    pub const MOUNTED: LayerIndex = LayerIndex::MAX;

    pub fn directory(layer: Option<LayerIndex>) -> Self {
        Self { kind: NodeKind::Directory(Arc::default()), access: Access::PUBLIC, layer, size: 0 }
    }

    /// The same files, as a mount from outside the image shows them.
    pub fn mounted(mut self) -> Self {
        self.layer = Some(Self::MOUNTED);
        if self.is_directory() {
            let children = std::mem::take(self.children_mut());
            *self.children_mut() =
                children.into_iter().map(|(name, child)| (name, child.mounted())).collect();
        }
        self
    }

    pub fn content(&self) -> Option<&Content> {
        if let NodeKind::File(content) = &self.kind { Some(content) } else { None }
    }

    pub fn object(&self) -> Option<&Arc<Object>> {
        if let Content::Elf(object) = self.content()? { Some(object) } else { None }
    }

    pub fn link_target(&self) -> Option<&str> {
        if let NodeKind::Symlink(target) = &self.kind { Some(target) } else { None }
    }

    pub fn is_directory(&self) -> bool {
        matches!(self.kind, NodeKind::Directory(_))
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        if let NodeKind::Directory(children) = &self.kind { children.get(name) } else { None }
    }

    pub fn children(&self) -> impl Iterator<Item = (&str, &Self)> {
        let children = if let NodeKind::Directory(map) = &self.kind { Some(map) } else { None };
        children.into_iter().flat_map(|map| map.iter().map(|(name, node)| (&**name, node)))
    }

    /// The children whose names start with `prefix`.
    pub fn children_starting(&self, prefix: &str) -> impl Iterator<Item = (&str, &Self)> {
        let children = if let NodeKind::Directory(map) = &self.kind { Some(map) } else { None };
        let from = (Bound::Included(prefix), Bound::Unbounded);
        let later = children.into_iter().flat_map(move |map| map.range::<str, _>(from));
        later
            .map(|(name, node)| (&**name, node))
            .take_while(move |(name, _)| name.starts_with(prefix))
    }

    /// Visits everything below this node, whose own path is `path`, in name order.
    pub fn walk<'t>(&'t self, path: &mut String, visit: &mut dyn FnMut(&str, &'t Self)) {
        for (name, node) in self.children() {
            let len = path.len();
            path.extend(["/", name]);
            visit(path, node);
            node.walk(path, visit);
            path.truncate(len);
        }
    }

    /// This node's children; anything else becomes an empty directory first.
    pub(super) fn children_mut(&mut self) -> &mut Children {
        match self.kind {
            NodeKind::Directory(ref mut children) => Arc::make_mut(children),
            _ => {
                *self = Self::directory(self.layer);
                self.children_mut()
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct User {
    pub uid: u32,
    pub groups: Vec<u32>,
}

impl User {
    pub const ROOT: &Self = &Self { uid: 0, groups: Vec::new() };

    /// Stands for whoever runs Apptainer, who owns no file of the image.
    pub const CALLER: u32 = u32::MAX - 2;

    pub fn is_caller(&self) -> bool {
        self.uid == Self::CALLER
    }

    /// What a message calls the user with this number.
    pub fn title(uid: u32) -> String {
        if uid == Self::CALLER {
            "the user who runs Apptainer".to_owned()
        } else {
            format!("USER (uid {uid})")
        }
    }

    pub fn can_write(&self, node: &Node) -> bool {
        self.uid == 0 || self.bits(node.access) & 2 != 0
    }

    pub fn can_read(&self, node: &Node) -> bool {
        self.uid == 0 || self.bits(node.access) & 4 != 0
    }

    /// Search a directory, or run a file.
    pub fn can_execute(&self, node: &Node) -> bool {
        match self.uid {
            0 => node.is_directory() || node.access.is_executable(),
            _ => self.bits(node.access) & 1 != 0,
        }
    }

    fn bits(&self, access: Access) -> u16 {
        match (access.uid == self.uid, self.groups.contains(&access.gid)) {
            (true, _) => access.mode >> 6,
            (false, true) => access.mode >> 3,
            (false, false) => access.mode,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Found<'t> {
    /// With every link resolved.
    pub path: String,
    pub node: &'t Node,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unreachable {
    Absent,
    /// The last name is a link, and what it finally names is not there.
    Dangling {
        target: String,
    },
    NotADirectory,
    Loop,
    Denied {
        path: String,
    },
}

#[derive(Clone, Debug)]
pub struct Tree {
    root: Node,
}

impl Default for Tree {
    fn default() -> Self {
        Self { root: Node::directory(None) }
    }
}

/// How far a path could be followed.
struct Descent<'t> {
    found: Found<'t>,
    /// The names that were not there, joined by `/`, and why.
    rest: Option<(String, Unreachable)>,
}

impl Tree {
    /// Follows a path as the kernel does: `..` applies after links.
    pub fn resolve_as(&self, path: &str, user: &User) -> Result<Found<'_>, Unreachable> {
        let descent = self.descend(path, user);
        descent.rest.map_or(Ok(descent.found), |(_, why)| Err(why))
    }

    pub fn resolve(&self, path: &str) -> Result<Found<'_>, Unreachable> {
        self.resolve_as(path, User::ROOT)
    }

    /// The node itself, even if it is a link.
    pub fn entry(&self, path: &str) -> Option<&Node> {
        self.node(path::parent(path))?.child(path::file_name(path))
    }

    pub fn node(&self, path: &str) -> Option<&Node> {
        // Most paths have no link and no dots, and need none of what `descend` keeps track of.
        let mut node = &self.root;
        for name in path.split('/').skip_while(|name| name.is_empty()) {
            match node.child(name) {
                Some(child) if child.link_target().is_none() => node = child,
                None if !matches!(name, "" | "." | "..") => return None,
                _ => return self.resolve(path).ok().map(|found| found.node),
            }
        }
        Some(node)
    }

    pub fn exists(&self, path: &str) -> bool {
        self.node(path).is_some()
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        self.node(path)?.content()?.text()
    }

    pub fn object(&self, path: &str) -> Option<&Arc<Object>> {
        self.node(path)?.object()
    }

    pub fn list(&self, dir: &str) -> impl Iterator<Item = (&str, &Node)> + use<'_> {
        self.node(dir).into_iter().flat_map(Node::children)
    }

    /// Where the path leads, or would lead once its missing directories were made.
    pub fn real_path(&self, path: &str) -> String {
        match self.descend(path, User::ROOT) {
            Descent { found, rest: None } => found.path,
            Descent { found, rest: Some((rest, _)) } => {
                path::clean(&format!("{}/{rest}", found.path))
            }
        }
    }

    /// Like `real_path`, but a link in the last place is not followed.
    pub fn real_name(&self, path: &str) -> String {
        path::join(&self.real_path(path::parent(path)), path::file_name(path))
    }

    pub fn walk<'t>(&'t self, mut visit: impl FnMut(&str, &'t Node)) {
        self.root.walk(&mut String::new(), &mut visit);
    }

    /// The existing paths that match a shell pattern, in order, spelled as in the pattern.
    pub fn glob(&self, pattern: &str) -> Vec<String> {
        const MOST: usize = 10_000;
        let mut paths = vec![String::from("/")];
        for part in pattern.split('/').filter(|part| !part.is_empty()) {
            let matches = |dir: &String| -> Vec<String> {
                if !part.contains(['*', '?', '[']) {
                    return vec![path::join(dir, part)];
                }
                let visible = |name: &str| !name.starts_with('.') || part.starts_with('.');
                let names =
                    self.list(dir).filter(|(name, _)| visible(name) && wildcard(part, name));
                names.map(|(name, _)| path::join(dir, name)).collect()
            };
            paths = paths.iter().flat_map(matches).take(MOST).collect();
        }
        paths.retain(|path| self.entry(path).is_some() || self.exists(path));
        paths
    }

    /// Adds what a container runtime or a fix would add.
    pub fn add(&mut self, path: &str, kind: NodeKind) {
        self.put(path, Node { kind, access: Access::PUBLIC, layer: None, size: 0 });
    }

    /// Replaces whatever has this name, and makes the directories above it.
    pub fn put(&mut self, path: &str, node: Node) {
        let dir = self.real_path(path::parent(path));
        self.make_directory(&dir, None).children_mut().insert(path::file_name(path).into(), node);
    }

    pub fn remove(&mut self, path: &str) {
        let dir = self.real_path(path::parent(path));
        self.make_directory(&dir, None).children_mut().remove(path::file_name(path));
    }

    /// `dir` holds no links. If `layer` is given, it is recorded on the way down.
    pub(super) fn make_directory(&mut self, dir: &str, layer: Option<LayerIndex>) -> &mut Node {
        dir.split('/').filter(|name| !name.is_empty()).fold(&mut self.root, |parent, name| {
            let node =
                parent.children_mut().entry(name.into()).or_insert_with(|| Node::directory(layer));
            node.layer = layer.or(node.layer);
            node
        })
    }

    fn descend<'t>(&'t self, path: &str, user: &User) -> Descent<'t> {
        let mut above: Vec<(&Node, usize)> = Vec::new();
        let mut here = Found { path: String::with_capacity(path.len()), node: &self.root };
        let mut ahead: Vec<&str> = path.rsplit('/').collect();
        let (mut links, mut in_last_link) = (0, false);
        let mut rest = None;
        while let Some(name) = ahead.pop() {
            let why = match (name, here.node.child(name)) {
                _ if !here.node.is_directory() => Unreachable::NotADirectory,
                ("" | ".", _) => continue,
                _ if !user.can_execute(here.node) => {
                    Unreachable::Denied { path: path::clean(&here.path) }
                }
                ("..", _) => {
                    let (node, len) = above.pop().unwrap_or((&self.root, 0));
                    here.node = node;
                    here.path.truncate(len);
                    continue;
                }
                (_, None) if in_last_link => {
                    let names: Vec<_> = ahead.iter().rev().copied().collect();
                    let target = path::clean(&format!("{}/{name}/{}", here.path, names.join("/")));
                    Unreachable::Dangling { target }
                }
                (_, None) => Unreachable::Absent,
                (_, Some(node)) => match node.link_target() {
                    Some(_) if links == limits::LINK_CHAIN => Unreachable::Loop,
                    Some(target) => {
                        links += 1;
                        in_last_link |= ahead.is_empty();
                        if target.starts_with('/') {
                            above.clear();
                            here = Found { path: String::new(), node: &self.root };
                        }
                        ahead.extend(target.rsplit('/'));
                        continue;
                    }
                    None => {
                        above.push((here.node, here.path.len()));
                        here.path.extend(["/", name]);
                        here.node = node;
                        continue;
                    }
                },
            };
            ahead.push(name);
            ahead.reverse();
            rest = Some((ahead.join("/"), why));
            break;
        }
        if here.path.is_empty() {
            here.path.push('/');
        }
        Descent { found: here, rest }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link(target: &str) -> NodeKind {
        NodeKind::Symlink(target.into())
    }

    #[test]
    fn dots_apply_after_links_and_links_stay_inside() {
        let mut tree = Tree::default();
        tree.add("/opt/app/lib/x", NodeKind::Special);
        tree.add("/l", link("../../../opt/app/lib"));
        assert_eq!(tree.resolve("/l/../lib/x").unwrap().path, "/opt/app/lib/x");
        assert_eq!(tree.real_path("/l/new/dir"), "/opt/app/lib/new/dir");
    }

    #[test]
    fn broken_links_are_told_apart() {
        let mut tree = Tree::default();
        tree.add("/lib/a", link("gone"));
        tree.add("/lib/b", link("b"));
        let dangling = Unreachable::Dangling { target: "/lib/gone".into() };
        assert_eq!(tree.resolve("/lib/a").unwrap_err(), dangling);
        assert_eq!(tree.resolve("/lib/b").unwrap_err(), Unreachable::Loop);
        assert_eq!(tree.resolve("/lib/a/c").unwrap_err(), Unreachable::Absent);
    }

    #[test]
    fn wildcards_match_as_in_a_shell() {
        assert!(
            wildcard("lib*.so.[0-9]*", "libz.so.1.2") && wildcard("*", "") && wildcard(r"\*", "*")
        );
        assert!(!wildcard("lib*.so", "libz.so.1") && !wildcard("[!a]", "a"));
    }
}

//! The files as the commands so far have left them.
//!
//! What a command is sure to copy, link or write is put into the tree, so that it is judged like any
//! other file. What it may have done, or did with content that is not known, is a doubt in `Changes`.

mod copies;
mod refusals;
mod tools;

use std::sync::Arc;

use rpds::VectorSync;

use super::barrier::is_run_time_path;
use super::changes::{Changes, Sought};
use super::container::Container;
use super::dialect::SHELLS;
use facts::base::{path, text};
use facts::image::{Access, Content, DataKind, Node, NodeKind, Script, Tree, User};
use loader::Environ;

/// Later files only become doubts, which bounds what the copies of a tree can cost.
const MOST_PLACED: usize = 1024;

#[derive(Clone)]
pub struct Files {
    pub tree: Tree,
    pub changes: Changes,
    /// What has been put into the tree, in order. It stays listed if it is removed again.
    pub placed: VectorSync<(String, Node)>,
}

/// Who does something to the files.
#[derive(Clone, Copy)]
pub struct Actor<'a> {
    pub container: Container<'a>,
    pub environ: &'a Environ,
    pub uid: u32,
    /// Every run that gets any further has done it.
    pub is_sure: bool,
}

/// What a redirection does to a file.
#[derive(Clone)]
pub struct Writing {
    pub file: String,
    /// Parts of it may be unknown.
    pub text: String,
    pub appends: bool,
}

impl Files {
    pub fn new(tree: &Tree, changes: Changes) -> Self {
        Self { tree: tree.clone(), changes, placed: VectorSync::default() }
    }

    /// The container with these files.
    pub fn of<'f>(&'f self, container: Container<'f>) -> Container<'f> {
        Container { tree: &self.tree, ..container }
    }

    /// Whether the image does not decide what is at this path.
    pub fn is_provided(&self, container: Container, file: &str) -> bool {
        let names = [path::clean(file), self.tree.real_path(file)].map(|name| name + "/");
        let is_placed = || self.tree.node(file).is_some_and(|node| node.layer.is_none());
        let is_hosts = |name: &String| {
            // The socket of an engine or an agent is mounted from the host.
            let is_socket = name.ends_with(".sock/") && name.contains("/run/");
            (is_socket || is_run_time_path(name)) && !is_placed()
        };
        !text::is_known(file)
            || names.iter().any(|name| is_hosts(name) || container.mount_of(name).is_some())
    }

    /// Whether the host, the user or an earlier command may put something at this path.
    pub fn may_appear(&self, container: Container, file: &str) -> bool {
        self.may_appear_after(&self.changes, container, file)
    }

    /// As `may_appear`, where the image's `VOLUME`s are new.
    pub fn may_appear_at_first_start(&self, container: Container, file: &str) -> bool {
        self.may_appear_after(&self.changes.at_first_start(), container, file)
    }

    fn may_appear_after(&self, changes: &Changes, container: Container, file: &str) -> bool {
        self.is_provided(container, file)
            || self.of(container).may_appear(changes, file, Sought::Installed).is_some()
    }

    /// Whether what the tree has at this path is what a command will find there.
    pub fn is_settled(&self, container: Container, file: &str) -> bool {
        !self.is_provided(container, file)
            && !self.changes.may_have_written(&self.tree, file)
            && !self.changes.may_have_removed(&self.tree, file)
            && (self.tree.exists(file) || !self.may_appear(container, file))
    }

    /// A file's text, if all of it was kept and nothing may have changed it.
    pub fn whole_text(&self, container: Container, file: &str) -> Option<&str> {
        let node = self.tree.node(file).filter(|_| self.is_settled(container, file))?;
        node.content()?.text().filter(|text| text.len() as u64 == node.size)
    }

    pub fn write(&mut self, actor: Actor, Writing { file, text, appends }: &Writing) {
        let file = &if text::is_known(file) { self.tree.real_path(file) } else { file.clone() };
        let old = self.tree.node(file);
        let start = match old {
            _ if !appends => Some(""),
            Some(_) => self.whole_text(actor.container, file),
            None => self.is_settled(actor.container, file).then_some(""),
        };
        let whole = start.map(|start| [start, text].concat()).filter(|it| text::is_known(it));
        let Some((size, content)) = whole.and_then(|it| Some((it.len(), content_of(file, it)?)))
        else {
            return self.changes.note_write(&self.tree, file);
        };
        let access = old.map_or(Access { mode: 0o644, ..Access::PUBLIC }, |old| old.access);
        let node = Node { kind: NodeKind::File(content), access, layer: None, size: size as u64 };
        self.place(actor, file, node);
    }

    /// A file that may or may not be put there is used if there is no other, and stays in doubt.
    fn place(&mut self, actor: Actor, file: &str, node: Node) {
        let old = self.tree.entry(file);
        let is_possible = text::is_known(file)
            && self.placed.len() < MOST_PLACED
            && old.is_none_or(|old| !old.is_directory())
            && actor.container.mount_of(file).is_none()
            && path::clean(file) != "/";
        let is_sure = actor.is_sure && self.can_write(actor.uid, actor.container.user, file);
        let is_put = is_possible && (is_sure || old.is_none());
        if !is_put || !is_sure {
            self.changes.note_write(&self.tree, file);
        }
        if is_put {
            // Python is evaluated on the image's own file, where there is one.
            self.changes.has_written_module |= old.is_some() && file.ends_with(".py");
            if !node.is_directory() || node.children().next().is_some() {
                self.changes.placed.add(&self.tree, file);
            }
            self.placed.push_back_mut((path::clean(file), node.clone()));
            self.tree.put(&path::clean(file), node);
        }
    }

    /// What is removed is mostly made anew, by some program that is not followed.
    fn remove(&mut self, actor: Actor, file: &str, is_recursive: bool) {
        let is_sure = actor.is_sure
            && self.is_settled(actor.container, file)
            && self.tree.entry(file).is_some_and(|node| is_recursive || !node.is_directory())
            && self.can_write(actor.uid, actor.container.user, path::parent(file));
        if is_sure {
            self.tree.remove(file);
            self.changes.expect(&self.tree, file);
        } else {
            self.changes.removed.add(&self.tree, file);
        }
    }

    fn can_write(&self, uid: u32, user: &User, file: &str) -> bool {
        let user = if uid == user.uid { user } else { &User { uid, groups: Vec::new() } };
        let real = self.tree.real_name(file);
        let nearest = path::ancestors(&real).find_map(|it| self.tree.node(it));
        nearest.is_some_and(|node| node.layer.is_none() || user.can_write(node))
            || self.changes.may_have_opened(&self.tree, file)
    }
}

/// `None` for code in another language than the shell's, which only a scan can read.
fn content_of(file: &str, text: String) -> Option<Content> {
    let Some(rest) = text.strip_prefix("#!") else {
        let is_code = file.ends_with(".py") || facts::code::Language::of_file(file).is_some();
        return match text.is_empty() {
            true => Some(Content::Data(DataKind::Empty)),
            false => (!is_code).then(|| Content::Text(text.into())),
        };
    };
    let shebang = rest.split('\n').next()?.to_owned();
    let is_shells = shebang.split_whitespace().any(|word| SHELLS.contains(&path::file_name(word)));
    let script = Script { shebang, shell: Some(text), python: None, code: None, archive: None };
    is_shells.then(|| Content::Script(Arc::new(script)))
}

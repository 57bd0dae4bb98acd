//! `cp`, `mv`, `ln`, `install` and `rsync`.

use super::{Actor, Files};
use crate::launch::changes::absolute;
use crate::launch::options::{Options, Style, Syntax};
use facts::base::{path, text};
use facts::image::{Access, Node, NodeKind};

const TARGET_DIR: [&str; 2] = ["-t", "--target-directory"];
/// With any other option, such as one that skips some files, the outcome is not worked out.
const PLAIN_OPTIONS: [&str; 29] = [
    "-a",
    "-r",
    "-R",
    "-p",
    "-f",
    "-v",
    "-s",
    "-d",
    "-P",
    "-L",
    "-T",
    "-D",
    "-m",
    "-o",
    "-g",
    "-t",
    "--archive",
    "--recursive",
    "--preserve",
    "--force",
    "--verbose",
    "--symbolic",
    "--mode",
    "--dereference",
    "--no-dereference",
    "--no-target-directory",
    "--target-directory",
    "--remove-destination",
    "--no-preserve",
];

/// One command line of such a tool.
struct Copy<'c> {
    actor: Actor<'c>,
    tool: &'c str,
    options: Options,
}

impl Files {
    /// The file that a `cp` or an `mv` of one file is sure not to find.
    pub fn absent_source(&self, actor: Actor, argv: &[String]) -> Option<String> {
        let (name, arguments) = argv.split_first()?;
        let (options, operands) = Syntax::new(Style::Letters).scan(arguments).all();
        let [source, _] = operands[..] else { return None };
        let source = absolute(&actor.environ.cwd, source);
        let is_absent = matches!(path::file_name(name), "cp" | "mv")
            && !options.has(&TARGET_DIR)
            && !self.tree.exists(&source)
            && self.tree.entry(&source).is_none()
            && self.is_settled(actor.container, &source)
            && !self.changes.has_run_program;
        is_absent.then_some(source)
    }

    pub(super) fn copy(&mut self, mut actor: Actor, tool: &str, arguments: &[String]) {
        // rsync's `-t` keeps the times.
        let into: &[&str] = if tool == "rsync" { &[] } else { &TARGET_DIR };
        let modes: &[&str] = if tool == "install" { &["-m", "-o", "-g"] } else { &[] };
        let syntax = Syntax::new(Style::Letters).taking(1, into).taking(1, modes);
        let (options, mut operands) = syntax.scan(arguments).all();
        let cwd = &actor.environ.cwd;
        if tool == "install" && options.has(&["-d", "--directory"]) {
            return self.make_directories(actor, &operands);
        }
        let target_dir = options.last(into);
        let last = if operands.len() > 1 && target_dir.is_none() { operands.pop() } else { None };
        let target = absolute(cwd, target_dir.or(last).unwrap_or("."));
        let is_link = self.tree.entry(&target).is_some_and(|node| node.link_target().is_some());
        let replaces = options.has(&["-T", "--no-target-directory"])
            || (tool == "ln" && is_link && options.has(&["-n", "--no-dereference"]));
        let is_into = !replaces
            && (self.tree.node(&target).is_some_and(Node::is_directory)
                || target.ends_with('/')
                || operands.len() > 1);
        let is_plain = |name: &str| PLAIN_OPTIONS.contains(&name) || (tool, name) == ("ln", "-n");
        actor.is_sure &= options.iter().all(|(name, _)| is_plain(name))
            && (self.tree.exists(&target) || !self.may_appear(actor.container, &target));
        if self.changes.may_have_removed(&self.tree, &target) {
            self.changes.note_write(&self.tree, &target);
        }
        let copy = Copy { actor, tool, options };
        for source in operands {
            let takes_contents = source.ends_with("/.")
                || source == "."
                || (tool == "rsync" && source.ends_with('/'));
            let name = path::file_name(source.trim_end_matches('/'));
            let to =
                if is_into && !takes_contents { path::join(&target, name) } else { target.clone() };
            self.copy_one(&copy, source, to.trim_end_matches('/'));
        }
    }

    fn copy_one(&mut self, copy: &Copy, source: &str, to: &str) {
        let Copy { actor, tool, options } = copy;
        let from = absolute(&actor.environ.cwd, source);
        let to = if to.is_empty() { "/" } else { to };
        if matches!(*tool, "ln" | "cp") && options.has(&["-s", "--symbolic"]) {
            let target = if options.has(&["-r", "--relative"]) { &from } else { source };
            let is_blocked = self.tree.entry(to).is_some() && !options.has(&["-f", "--force"]);
            let kind = NodeKind::Symlink(target.into());
            if !text::is_known(target) || self.changes.may_have_removed(&self.tree, to) {
                self.changes.note_write(&self.tree, to);
            } else if !is_blocked {
                self.place(*actor, to, Node { kind, access: Access::PUBLIC, layer: None, size: 0 });
            }
            return;
        }
        let keeps_link = *tool == "mv" || options.has(&["-a", "-d", "-P", "-r", "-R", "--archive"]);
        let link = self.tree.entry(&from).filter(|_| keeps_link && !options.has(&["-L"]));
        let node = link.or_else(|| self.tree.node(&from)).cloned();
        let is_known = self.is_settled(actor.container, &from);
        // A directory in a volume, or one that a program has been given, may hold more by now.
        let may_hold_more = node.as_ref().is_some_and(Node::is_directory)
            && self.may_appear(actor.container, &path::join(&from, "*"));
        match node.filter(|_| is_known && text::is_known(to)) {
            Some(mut node) => {
                if *tool == "install" || self.changes.may_have_opened(&self.tree, &from) {
                    node.access = Access::PUBLIC;
                }
                self.merge(*actor, to, node);
                if may_hold_more {
                    self.changes.note_write(&self.tree, to);
                }
            }
            None => self.changes.note_write(&self.tree, to),
        }
        if *tool == "mv" {
            self.remove(*actor, &from, true);
        }
    }

    /// A directory's files join those that are there.
    fn merge(&mut self, actor: Actor, to: &str, mut node: Node) {
        if !node.is_directory() || !self.tree.node(to).is_some_and(Node::is_directory) {
            // A copy belongs to whoever makes it.
            node.access.uid = actor.uid;
            return self.place(actor, to, node);
        }
        let dir = self.tree.real_path(to);
        for (name, child) in node.children() {
            self.merge(actor, &path::join(&dir, name), child.clone());
        }
    }
}

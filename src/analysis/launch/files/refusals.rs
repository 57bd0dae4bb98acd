//! The writes of the plain file tools that are sure to be refused.

use super::{Actor, Files};
use crate::launch::barrier::{Barrier, Written};
use crate::launch::changes::absolute;
use crate::launch::options::{Style, Syntax};
use facts::base::path;
use facts::image::Node;

impl Files {
    /// The first path that a command cannot write, and why.
    pub fn refused_write(&self, actor: Actor, argv: &[String]) -> Option<(String, Barrier)> {
        let container = self.of(actor.container);
        if !container.is_confined() {
            return None;
        }
        self.sure_writes(actor, argv)?.into_iter().find_map(|(file, written)| {
            let barrier = container.barrier(&self.changes, actor.uid, &file, written)?;
            Some((file, barrier))
        })
    }

    /// `None` for another tool, or one with an option that could change what it writes.
    fn sure_writes(&self, actor: Actor, argv: &[String]) -> Option<Vec<(String, Written)>> {
        let (name, arguments) = argv.split_first()?;
        let tool = path::file_name(name);
        let (flags, valued): (&[&str], &[&str]) = match tool {
            "mkdir" => (&["-p", "-v", "--parents"], &["-m", "--mode"]),
            "touch" | "tee" => (&["-a"], &[]),
            "chown" | "chmod" | "chgrp" => (&["-R", "-f", "-v", "-c", "--recursive"], &[]),
            "cp" | "ln" | "mv" => (&["-a", "-r", "-R", "-p", "-f", "-v", "-s", "-n"], &[]),
            "sed" => (&["-i", "-r", "-E"], &["-e"]),
            "mktemp" => (&["-d"], &[]),
            _ => return None,
        };
        let (options, operands) =
            Syntax::new(Style::Letters).taking(1, valued).scan(arguments).all();
        if options.iter().any(|(name, _)| !flags.contains(&name) && !valued.contains(&name)) {
            return None;
        }
        let files: Vec<_> = operands.iter().map(|it| absolute(&actor.environ.cwd, it)).collect();
        let is_there = |file: &String| self.tree.entry(file).is_some();
        let (files, written) = match (tool, &files[..]) {
            ("mkdir", _) => (files, Written::Directory),
            ("touch" | "tee", _) => (files, Written::File),
            ("chown" | "chmod" | "chgrp", [_, files @ ..]) => (files.to_vec(), Written::Attributes),
            ("cp" | "ln" | "mv", [from, to]) if !operands[0].ends_with('.') => {
                let is_into = self.tree.node(to).is_some_and(Node::is_directory);
                let to = if is_into { path::join(to, path::file_name(from)) } else { to.clone() };
                // Whether a file that is there can be replaced depends on the options.
                let is_sure = !is_there(&to) || (tool == "cp" && options.iter().next().is_none());
                (is_sure.then_some(vec![to])?, Written::File)
            }
            // It writes a new file beside the old one.
            ("sed", [.., last]) if options.has(&["-i"]) && is_there(last) => {
                (vec![path::join(path::parent(last), "sedXXXXXX")], Written::File)
            }
            ("mktemp", []) => {
                let dir = Some(actor.environ.var("TMPDIR")).filter(|it| !it.is_empty());
                let dir = absolute(&actor.environ.cwd, dir.unwrap_or("/tmp"));
                let is_known = !actor.container.may_be_given("TMPDIR");
                (is_known.then(|| vec![path::join(&dir, "tmp.XXXXXXXXXX")])?, Written::File)
            }
            _ => return None,
        };
        Some(files.into_iter().map(|file| (file, written)).collect())
    }
}

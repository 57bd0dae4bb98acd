//! What a command does to the files: the plain file tools by their names, and others by their rows.

use super::{Actor, Files};
use crate::launch::changes::absolute;
use crate::launch::container::Container;
use crate::launch::options::{Style, Syntax};
use crate::launch::place::Places;
use crate::launch::tools;
use crate::tables::{Base, Installs, Writes};
use facts::base::{path, text};
use facts::image::{Content, Node, Tree};

impl Files {
    pub fn note_command(&mut self, actor: Actor, argv: &[String]) {
        let Some((name, arguments)) = argv.split_first() else { return };
        let cwd = &actor.environ.cwd;
        let operands: Vec<_> =
            arguments.iter().filter(|it| !it.starts_with('-') && !it.is_empty()).collect();
        let files = operands.iter().map(|name| absolute(cwd, name));
        let edits_in_place = arguments.iter().any(|it| {
            ["-i", "--in-place", "-ri", "-Ei"].iter().any(|option| it.starts_with(option))
        });
        let Self { tree, changes, .. } = self;
        match path::file_name(name) {
            // A shell does not follow a launcher, and only learns this way what it may do.
            "sudo" => {
                let command = arguments.iter().position(|word| !word.starts_with('-'));
                let actor = Actor { is_sure: false, ..actor };
                self.note_command(actor, &arguments[command.unwrap_or(arguments.len())..]);
            }
            tool @ ("cp" | "mv" | "ln" | "install" | "rsync") => self.copy(actor, tool, arguments),
            "curl" | "wget" => self.note_download(arguments, cwd),
            "chmod" | "chown" | "chgrp" => files.for_each(|file| changes.opened.add(tree, &file)),
            "rm" | "rmdir" => {
                let is_recursive =
                    arguments.iter().any(|it| it.starts_with('-') && it.contains(['r', 'R']));
                files.for_each(|file| self.remove(actor, &file, is_recursive));
            }
            "tee" | "dos2unix" => {
                let files = files.filter(|file| !file.starts_with("/dev/"));
                files.for_each(|file| changes.note_write(tree, &file));
            }
            "sed" if edits_in_place => {
                for file in files.filter(|file| tree.exists(file)) {
                    changes.note_write(tree, &file);
                }
            }
            "mkdir" => {
                let syntax = Syntax::new(Style::Letters).taking(1, &["-m", "--mode"]);
                self.make_directories(actor, &syntax.scan(arguments).all().1);
            }
            "touch" => files.for_each(|file| self.expect_absent(&file)),
            "groupadd" | "addgroup" | "groupmod" | "groupdel" => {
                changes.note_write(tree, "/etc/group")
            }
            "useradd" | "adduser" | "usermod" | "userdel" => {
                changes.note_write(tree, "/etc/passwd");
                changes.note_write(tree, "/etc/group");
                // Any operand may be the home directory, or the user that it is named after.
                for home in operands.iter().map(|name| absolute("/home", name)) {
                    self.expect_absent(&home);
                }
            }
            _ if tools::is_chore(argv) => {}
            _ if matches!(arguments, [.., last] if last == "--version" || last == "-version") => {}
            _ => self.note_program(actor, argv),
        }
    }

    /// A new directory is there, and any program may fill it.
    pub(super) fn make_directories(&mut self, actor: Actor, names: &[&str]) {
        for dir in names.iter().map(|name| absolute(&actor.environ.cwd, name)) {
            if self.tree.exists(&dir) {
                continue;
            }
            if actor.is_sure && text::is_known(&dir) && self.tree.entry(&dir).is_none() {
                self.changes.fresh.add(&self.tree, &dir);
                self.place(actor, &path::clean(&dir), Node::directory(None));
            } else {
                self.changes.expect(&self.tree, &dir);
            }
        }
    }

    fn expect_absent(&mut self, file: &str) {
        if !self.tree.exists(file) {
            self.changes.expect(&self.tree, file);
        }
    }

    /// Any program may make the files that it is given.
    fn note_program(&mut self, actor: Actor, argv: &[String]) {
        self.changes.note_program();
        self.changes.has_generated |= tools::says_it_generates(argv);
        if tools::reads_commands(argv) {
            self.changes.installed = Some(Installs::Anything);
        }
        for word in argv[1..].iter().map(|word| word.rsplit('=').next().unwrap_or(word)) {
            let file = absolute(&actor.environ.cwd, word);
            match self.tree.node(&file) {
                _ if word.is_empty() => {}
                Some(node) if node.is_directory() && self.tree.real_path(&file) != "/" => {
                    self.changes.filled.add(&self.tree, &file);
                }
                Some(node) if node.content().is_some_and(|it| it.python().is_some()) => {
                    self.changes.scripts.push_front_mut(file);
                }
                Some(node)
                    if node.layer.is_none()
                        && matches!(node.content(), Some(Content::Text(_) | Content::Data(_))) =>
                {
                    // A script may have begun the file for this program to go on with.
                    self.changes.written.add(&self.tree, &file);
                }
                None if word.starts_with('/') && text::is_known(word) => self.expect_absent(word),
                _ => {}
            }
        }
        for row in tools::writes_rows(actor.container.tables, argv) {
            self.note_row(actor, row, tools::without_python(argv));
        }
    }

    fn note_row(&mut self, actor: Actor, row: &Writes, argv: &[String]) {
        self.changes.installed = self.changes.installed.max(row.installs);
        self.changes.has_generated |= row.generates;
        for file in written_by(&self.tree, actor, row, argv) {
            // A directory of which nothing is known may be any.
            let is_anywhere = !text::is_known(&file) && !file.contains(char::is_alphanumeric);
            self.changes.note_write(&self.tree, if is_anywhere { "/" } else { &file });
        }
    }

    fn note_download(&mut self, arguments: &[String], cwd: &str) {
        for word in arguments {
            let name = if word.contains("://") {
                path::file_name(word)
            } else {
                word.rsplit('=').next().unwrap_or(word)
            };
            let name = name.strip_prefix("-o").or(name.strip_prefix("-O")).unwrap_or(name);
            if !name.is_empty() && !name.starts_with('-') {
                self.changes.note_write(&self.tree, &absolute(cwd, name));
            }
        }
    }
}

fn written_by(tree: &Tree, actor: Actor, row: &Writes, argv: &[String]) -> Vec<String> {
    let (container, environ) = (Container { tree, ..actor.container }, actor.environ);
    let syntax = Syntax::new(Style::Letters).taking(1, &row.dir_options);
    let (options, operands) = syntax.scan(&argv[1..]).all();
    let mut dirs: Vec<_> =
        options.values(&row.dir_options).map(|dir| absolute(&environ.cwd, dir)).collect();
    if dirs.is_empty() {
        dirs.push(environ.cwd.clone());
    }
    let program = container.find_program(&argv[0], environ).map(|file| tree.real_path(&file));
    let places = Places::new(container, environ, program.as_deref().unwrap_or_default());
    let mut files = Vec::new();
    for spot in &row.places {
        match spot.base {
            Base::Cwd => files.extend(dirs.iter().map(|dir| path::join(dir, &spot.rest))),
            Base::Prefix | Base::Program if program.is_none() => {}
            _ => files.extend(places.spell(spot)),
        }
    }
    let Some(endings) = &row.operands_without else { return files };
    for operand in operands.into_iter().filter(|operand| text::is_known(operand)) {
        // What is fetched lands under the last part of its address.
        let name = if operand.contains(':') { path::file_name(operand) } else { operand };
        let name = endings.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name);
        files.push(absolute(&dirs[0], name));
    }
    files
}

//! How the files may have come to differ from the image's while the container starts.
//!
//! A file tool puts in doubt only the files that it names. An installer puts all of them in doubt.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::container::Container;
use super::options::{Style, Syntax};
use super::tools;
use crate::graph::{Doubt, Heuristic};
use facts::base::path;
use facts::base::text::{self, UNKNOWN};
use facts::base::wildcard::wildcard;
use facts::image::Tree;

/// With more names than this that are partly unknown, any file may be meant.
const MOST_PATTERNS: usize = 64;

#[derive(Clone, Default)]
pub struct Changes {
    has_installed: bool,
    /// A library, a Python module or the loader's configuration has been written.
    has_written_library: bool,
    /// A program has run of which it is not known what it writes.
    has_run_program: bool,
    /// A program has run that makes source files.
    has_generated: bool,
    /// Apptainer binds directories of the host.
    shares_host: bool,
    written: Paths,
    /// These may be there now, if the image lacks them.
    made: Paths,
    /// Their mode or their owner has changed.
    opened: Paths,
    removed: Paths,
    /// Directories that were named to a program of which it is not known what it writes.
    filled: Paths,
    volumes: Arc<[String]>,
    /// These are there, but nothing is known to be in them.
    directories: Arc<BTreeSet<String>>,
}

/// What is looked for in vain. That decides which earlier commands could have made it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sought {
    /// A program, a package or any other file that only an installer or a copy would bring.
    Installed,
    /// A module of the application, which is searched for by its name.
    OwnModule,
    /// The application's code by its path, which a compiler makes without being given that path.
    OwnFile,
}

impl Container<'_> {
    /// Why a file that the image lacks may be there all the same, after these changes.
    pub fn may_appear(self, changes: &Changes, file: &str, sought: Sought) -> Option<Doubt> {
        let (tree, real) = (self.tree, self.tree.real_path(file));
        let holds = |dir: &&String| {
            let real_dir = tree.real_path(dir);
            real == real_dir || path::below(&real, &real_dir).is_some()
        };
        if let Some(mount) = self.mounts.iter().find(holds) {
            return Some(Doubt::Mount(mount.clone()));
        } else if let Some(volume) = changes.volumes.iter().find(holds) {
            return Some(Doubt::Volume(volume.clone()));
        }
        let may_be_built = match sought {
            Sought::Installed => false,
            Sought::OwnModule => changes.has_generated || changes.filled.holds(tree, file),
            Sought::OwnFile => changes.has_run_program,
        };
        let may_be_made =
            may_be_built || changes.has_installed || changes.may_have_made(tree, file);
        may_be_made.then_some(Doubt::MadeAtStart)
    }
}

/// Paths with their links resolved, each with all that is below it.
#[derive(Clone, Default)]
struct Paths {
    known: Arc<BTreeSet<String>>,
    patterns: Vec<String>,
}

impl Paths {
    fn add(&mut self, tree: &Tree, file: &str) {
        if text::is_known(file) {
            let known = Arc::make_mut(&mut self.known);
            known.extend([tree.real_name(&path::clean(file)), tree.real_path(file)]);
            return;
        }
        // A name of which nothing is known is most often a temporary file's.
        let pattern = file.replace(UNKNOWN, "*");
        if pattern.contains(char::is_alphanumeric) && !self.patterns.contains(&pattern) {
            if self.patterns.len() == MOST_PATTERNS {
                self.patterns = vec!["*".to_owned()];
            }
            self.patterns.push(pattern);
        }
    }

    fn holds(&self, tree: &Tree, file: &str) -> bool {
        if self.known.is_empty() && self.patterns.is_empty() {
            return false;
        }
        let real = tree.real_path(file);
        let holds = |name: &str| {
            self.known.contains(name) || self.patterns.iter().any(|it| wildcard(it, name))
        };
        path::ancestors(&real).any(holds) || holds(file)
    }
}

impl Changes {
    /// Before anything has run. The runtime makes the working directory and the volumes.
    pub fn at_start(tree: &Tree, working_dir: &str, volumes: &[String], shares_host: bool) -> Self {
        let mut changes = Self { shares_host, volumes: volumes.into(), ..Self::default() };
        changes.add_directory(tree, working_dir);
        for volume in volumes {
            changes.add_directory(tree, volume);
        }
        changes
    }

    pub fn has_installed(&self) -> bool {
        self.has_installed
    }

    pub fn has_written_library(&self) -> bool {
        self.has_written_library
    }

    pub fn may_have_written(&self, tree: &Tree, file: &str) -> bool {
        self.written.holds(tree, file)
    }

    /// Whether a file that the image lacks may have been made by now.
    pub fn may_have_made(&self, tree: &Tree, file: &str) -> bool {
        self.written.holds(tree, file)
            || self.made.holds(tree, file)
            || self.directories.contains(&tree.real_path(file))
    }

    pub fn may_have_opened(&self, tree: &Tree, file: &str) -> bool {
        self.opened.holds(tree, file)
    }

    pub fn may_have_removed(&self, tree: &Tree, file: &str) -> bool {
        self.removed.holds(tree, file)
    }

    pub fn shares_host(&self) -> bool {
        self.shares_host
    }

    /// Why a directory or a file of settings may be there although nothing has named it. Unlike
    /// programs, those are often made by a setup step.
    pub fn doubt_of_absence(&self) -> Option<Heuristic> {
        if self.has_run_program {
            Some(Heuristic::FilesAreUnchanged)
        } else {
            self.shares_host.then_some(Heuristic::PathIsInTheImage)
        }
    }

    /// The user is taken to supply this file.
    pub fn expect(&mut self, tree: &Tree, file: &str) {
        self.made.add(tree, file);
        self.add_directory(tree, path::parent(file));
    }

    fn add_directory(&mut self, tree: &Tree, dir: &str) {
        let real = tree.real_path(dir);
        for missing in path::ancestors(&real).take_while(|dir| !tree.exists(dir)) {
            Arc::make_mut(&mut self.directories).insert(missing.to_owned());
        }
    }

    pub fn note_write(&mut self, tree: &Tree, file: &str) {
        self.written.add(tree, file);
        self.add_directory(tree, path::parent(file));
        let is_module = path::is_in_site(file) || file.ends_with(".py");
        let is_library =
            path::split_soname(path::file_name(file)).is_some() || file.contains("/ld.so.");
        self.has_written_library |= is_module || is_library;
    }

    pub fn note_command(&mut self, tree: &Tree, argv: &[String], cwd: &str) {
        let argv = match argv {
            [first, rest @ ..] if path::file_name(first) == "sudo" => rest,
            _ => argv,
        };
        let Some((name, arguments)) = argv.split_first() else { return };
        self.has_installed |= tools::is_installer(argv);
        self.has_generated |= tools::is_generator(argv);
        let operands = arguments.iter().filter(|word| !word.starts_with('-') && !word.is_empty());
        let files: Vec<_> = operands.map(|name| absolute(cwd, name)).collect();
        let edits_in_place = arguments
            .iter()
            .any(|it| it.starts_with("-i") || it == "--in-place" || it == "-ri" || it == "-Ei");
        match path::file_name(name) {
            "cp" | "mv" | "ln" | "install" | "rsync" => self.note_copy(tree, argv, cwd),
            "curl" | "wget" => self.note_download(tree, arguments, cwd),
            "chmod" | "chown" | "chgrp" => {
                files.iter().for_each(|file| self.opened.add(tree, file))
            }
            "rm" | "rmdir" => files.iter().for_each(|file| self.removed.add(tree, file)),
            "tee" | "dos2unix" => files.iter().for_each(|file| self.note_write(tree, file)),
            "sed" if edits_in_place => {
                for file in files.iter().filter(|file| tree.exists(file)) {
                    self.note_write(tree, file);
                }
            }
            "mkdir" | "touch" => self.expect_absent(tree, &files),
            "useradd" | "adduser" => {
                // Any operand may be the home directory, or the user that it is named after.
                let names = arguments.iter().filter(|word| !word.starts_with('-'));
                let homes: Vec<_> = names.map(|name| absolute("/home", name)).collect();
                self.expect_absent(tree, &homes);
            }
            _ if tools::is_chore(argv) => {}
            _ if matches!(arguments, [.., last] if last == "--version" || last == "-version") => {}
            // Any other program may make the files that it is given.
            _ => {
                self.has_run_program = true;
                let named = arguments.iter().map(|word| word.rsplit('=').next().unwrap_or(word));
                for dir in
                    named.clone().filter(|word| !word.is_empty()).map(|word| absolute(cwd, word))
                {
                    let is_directory = tree.node(&dir).is_some_and(|node| node.is_directory());
                    if is_directory && tree.real_path(&dir) != "/" {
                        self.filled.add(tree, &dir);
                    }
                }
                let files: Vec<_> = named
                    .filter(|word| word.starts_with('/') && text::is_known(word))
                    .map(str::to_owned)
                    .collect();
                self.expect_absent(tree, &files);
            }
        }
    }

    fn expect_absent(&mut self, tree: &Tree, files: &[String]) {
        for file in files.iter().filter(|file| !tree.exists(file)) {
            self.expect(tree, file);
        }
    }

    fn note_copy(&mut self, tree: &Tree, argv: &[String], cwd: &str) {
        let name = path::file_name(&argv[0]);
        // rsync's `-t` keeps the times.
        let into: &[&str] = if name == "rsync" { &[] } else { &["-t", "--target-directory"] };
        let modes: &[&str] = if name == "install" { &["-m", "-o", "-g"] } else { &[] };
        let syntax = Syntax::new(Style::Letters).taking(1, into).taking(1, modes);
        let (options, mut operands) = syntax.scan(&argv[1..]).all();
        if name == "install" && options.has(&["-d"]) {
            let dirs: Vec<_> = operands.iter().map(|dir| absolute(cwd, dir)).collect();
            return self.expect_absent(tree, &dirs);
        }
        let target_dir = options.values(into).last();
        let last = if operands.len() > 1 && target_dir.is_none() { operands.pop() } else { None };
        let target = absolute(cwd, target_dir.or(last).unwrap_or("."));
        let replaces = options.has(&["-T", "-n"]);
        for source in operands {
            let node = tree.node(&absolute(cwd, source));
            let is_one_file = node.is_some_and(|node| !node.is_directory());
            // A whole directory, or a file that is not in the image, may hold any library.
            let has_extension = path::file_name(source).contains('.') && !source.ends_with('.');
            let is_library_dir = target.contains("/lib") && !target.starts_with("/var/");
            self.has_written_library |= is_library_dir && !is_one_file && !has_extension;
            let is_into = tree.node(&target).is_some_and(|node| node.is_directory());
            let copies_contents = source.ends_with(['/', '.']) || (replaces && !is_one_file);
            if !is_into || copies_contents {
                self.note_write(tree, &target);
            }
            self.note_write(
                tree,
                &path::join(&target, path::file_name(source.trim_end_matches('/'))),
            );
            if name == "mv" {
                self.removed.add(tree, &absolute(cwd, source));
            }
        }
    }

    fn note_download(&mut self, tree: &Tree, arguments: &[String], cwd: &str) {
        for word in arguments {
            let name = if word.contains("://") {
                path::file_name(word)
            } else {
                word.rsplit('=').next().unwrap_or(word)
            };
            let name = name.strip_prefix("-o").or(name.strip_prefix("-O")).unwrap_or(name);
            if !name.is_empty() && !name.starts_with('-') {
                self.note_write(tree, &absolute(cwd, name));
            }
        }
    }
}

/// An unknown name may well be absolute.
pub fn absolute(cwd: &str, name: &str) -> String {
    if name.starts_with(UNKNOWN) { name.to_owned() } else { path::join(cwd, name) }
}

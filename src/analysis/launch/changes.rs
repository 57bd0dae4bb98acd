//! How the files may have come to differ from the image's while the container starts.
//!
//! These are only the doubts. What a script is sure to have put somewhere is in `Files`.

use std::borrow::Cow;
use std::sync::Arc;

use rpds::{HashTrieSetSync, ListSync};

use super::container::Container;
use crate::graph::{Doubt, Heuristic};
use crate::tables::Installs;
use facts::base::path;
use facts::base::text::{self, UNKNOWN};
use facts::base::wildcard::wildcard;
use facts::image::Tree;

/// With more names than this that are partly unknown, any file may be meant.
const MOST_PATTERNS: usize = 64;
/// Only this many of the latest scripts are searched for a file's name.
const MOST_SCRIPTS: usize = 16;
/// Any program may leave files here.
const SCRATCH_DIRS: [&str; 4] = ["/tmp", "/var/tmp", "/run", "/dev/shm"];
/// An init system makes these as it boots a machine, and no runtime or daemon does.
const INIT_DIRS: [&str; 2] = ["/run/systemd", "/run/openrc"];

/// Every start keeps a copy, so the collections in it share what they have in common.
#[derive(Clone, Default)]
pub struct Changes {
    pub(super) installed: Option<Installs>,
    /// A Python module may have been rewritten.
    pub(super) has_written_module: bool,
    /// The loader's own settings may have been rewritten, with a text that is not known.
    pub(super) has_written_loader_settings: bool,
    /// A program has run of which it is not known what it writes.
    pub(super) has_run_program: bool,
    /// A program has run that makes source files.
    pub(super) has_generated: bool,
    /// Apptainer binds directories of the host.
    shares_host: bool,
    /// The container was described, so nothing is mounted but what the description has.
    pub(super) knows_mounts: bool,
    /// As `has_run_program`, but a probe does not count the main program, which only runs beside it.
    pub(super) may_have_written_code: bool,
    /// These may have any content now.
    pub(super) written: Paths,
    /// These are there now, and `Files` has their content.
    pub(super) placed: Paths,
    /// These may be there now, if the image lacks them.
    made: Paths,
    /// Directories that a script has made, for any later program to fill.
    pub(super) fresh: Paths,
    /// Their mode or their owner has changed.
    pub(super) opened: Paths,
    pub(super) removed: Paths,
    /// Directories that were named to a program of which it is not known what it writes.
    pub(super) filled: Paths,
    /// The Python scripts that have run, the latest first.
    pub(super) scripts: ListSync<String>,
    volumes: Arc<[String]>,
    /// Those of `volumes` that the user has named. The others start with just the image's files.
    pub(super) named_volumes: Arc<[String]>,
    /// These are there, but nothing is known to be in them.
    directories: HashTrieSetSync<String>,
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
        } else if changes.has_named(tree, file) {
            return Some(Doubt::WrittenAtStart);
        }
        let may_be_built = match sought {
            Sought::Installed => false,
            Sought::OwnModule => changes.has_generated || changes.filled.holds(tree, file),
            Sought::OwnFile => changes.may_have_written_code,
        };
        // Python only sees what was placed before its first start.
        let may_be_made = may_be_built
            || changes.has_placed(tree, file)
            || changes.has_installed()
            || changes.may_have_made(tree, file);
        may_be_made.then_some(Doubt::MadeAtStart)
    }
}

/// Paths with their links resolved, each with all that is below it.
#[derive(Clone, Default)]
pub(super) struct Paths {
    known: HashTrieSetSync<String>,
    patterns: Vec<String>,
}

impl Paths {
    pub fn add(&mut self, tree: &Tree, file: &str) {
        if text::is_known(file) {
            self.known.insert_mut(tree.real_name(&path::clean(file)));
            self.known.insert_mut(tree.real_path(file));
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

    /// These changes, in a container to whose `VOLUME`s nobody has brought any files.
    pub(super) fn at_first_start(&self) -> Cow<'_, Self> {
        // A volume is just where a program leaves what it makes.
        if self.has_run_program || self.volumes == self.named_volumes {
            return Cow::Borrowed(self);
        }
        Cow::Owned(Self { volumes: Arc::clone(&self.named_volumes), ..self.clone() })
    }

    /// Whether a command has put this file, or a directory above it, where it is now.
    pub fn has_placed(&self, tree: &Tree, file: &str) -> bool {
        self.placed.holds(tree, file)
    }

    /// Whether programs and modules may be there that the image does not have.
    pub fn has_installed(&self) -> bool {
        self.installed.is_some()
    }

    pub fn has_run_program(&self) -> bool {
        self.has_run_program
    }

    pub fn may_have_written_anything(&self) -> bool {
        self.has_installed() || !self.written.known.is_empty() || !self.written.patterns.is_empty()
    }

    pub fn has_written_loader_settings(&self) -> bool {
        self.has_written_loader_settings
    }

    pub fn may_have_written(&self, tree: &Tree, file: &str) -> bool {
        let is_modules = || path::is_in_site(file) || file.contains("/node_modules/");
        self.written.holds(tree, file) || (self.has_installed() && is_modules())
    }

    /// Whether any file may have been written whose path starts so.
    pub(super) fn may_have_written_starting(&self, start: &str) -> bool {
        let mut files = self.written.known.iter().chain(&self.written.patterns);
        files.any(|file| file.starts_with(start))
    }

    /// Whether a command has written to this very path, and not just somewhere above it.
    pub fn has_named(&self, tree: &Tree, file: &str) -> bool {
        let real = tree.real_path(file);
        let is_placed = self.placed.known.contains(&real) && !tree.exists(&real);
        is_placed || self.written.known.contains(&real)
    }

    /// Whether a file that the image lacks may have been made by now.
    pub fn may_have_made(&self, tree: &Tree, file: &str) -> bool {
        self.may_have_written(tree, file)
            || self.made.holds(tree, file)
            || (self.has_run_program && (self.fresh.holds(tree, file) || is_daemons(tree, file)))
            || self.directories.contains(&tree.real_path(file))
    }

    /// Whether a program of this name may have been made anywhere.
    pub(super) fn may_have_made_program(&self, tree: &Tree, name: &str) -> bool {
        let may_hold = |file: &String| {
            let is_full = tree.node(file).is_some_and(|it| it.is_directory());
            path::file_name(file) == name || is_full || !tree.exists(file)
        };
        self.has_installed()
            || !self.written.patterns.is_empty()
            || self.written.known.iter().chain(&self.placed.known).any(may_hold)
    }

    /// Whether a program that was not followed may have written a file that it was not given.
    pub(super) fn may_have_rendered(&self, tree: &Tree, file: &str) -> bool {
        let quotes_it = |script: &String| {
            let module = tree.node(script).and_then(|node| node.content()?.python());
            let code = module.and_then(|it| it.code.as_ref()?.unpack()).unwrap_or_default();
            ["'", "\""].iter().any(|quote| {
                let end = format!("{}{quote}", path::file_name(file));
                memchr::memmem::find(&code, end.as_bytes()).is_some()
            })
        };
        let is_scratch = SCRATCH_DIRS.iter().any(|dir| path::below(file, dir).is_some());
        (self.has_run_program && is_scratch)
            || self.scripts.iter().take(MOST_SCRIPTS).any(quotes_it)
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

    pub(super) fn note_program(&mut self) {
        (self.has_run_program, self.may_have_written_code) = (true, true);
    }

    /// Why a script that the image lacks may be there all the same.
    pub(super) fn doubt_of_script(&self) -> Option<Heuristic> {
        let is_sure = self.knows_mounts && !self.shares_host && !self.may_have_written_code;
        (!is_sure).then_some(Heuristic::ScriptIsNotMounted)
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

    /// The user or a program is taken to supply this file.
    pub fn expect(&mut self, tree: &Tree, file: &str) {
        self.made.add(tree, file);
        self.add_directory(tree, path::parent(file));
    }

    fn add_directory(&mut self, tree: &Tree, dir: &str) {
        let real = tree.real_path(dir);
        for missing in path::ancestors(&real).take_while(|dir| !tree.exists(dir)) {
            self.directories.insert_mut(missing.to_owned());
        }
    }

    /// The file, or anything below the directory, may have any content from now on.
    pub(super) fn note_write(&mut self, tree: &Tree, file: &str) {
        self.written.add(tree, file);
        self.add_directory(tree, path::parent(file));
        self.has_written_module |= path::is_in_site(file) || file.ends_with(".py");
        self.has_written_loader_settings |= file.contains("/ld.so.") || file.contains("/ld-musl-");
    }
}

/// Whether a path lies where daemons keep their sockets and process numbers.
fn is_daemons(tree: &Tree, file: &str) -> bool {
    let real = tree.real_path(file) + "/";
    let is_in = |dirs: &[&str]| dirs.iter().any(|dir| path::below(&real, dir).is_some());
    is_in(&["/run", "/var/run"]) && !is_in(&INIT_DIRS)
}

/// An unknown name may well be absolute.
pub fn absolute(cwd: &str, name: &str) -> String {
    if name.starts_with(UNKNOWN) { name.to_owned() } else { path::join(cwd, name) }
}

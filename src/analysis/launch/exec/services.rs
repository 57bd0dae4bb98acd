//! Supervisors that run what a directory holds: runit, s6 and daemontools, and also `run-parts`.

use std::sync::Arc;

use regex_lite::Regex;

use super::follower::{Call, Caller, Follower};
use super::line::{Line, Lost};
use crate::graph::{GapCause, When};
use crate::launch::command::Obstacle;
use crate::launch::container::Container;
use crate::launch::options::Options;
use facts::base::{path, text};
use loader::Environ;

/// With `--lsbsysinit`, a dot may also stand before a hyphen.
const LSB_NAMES: &str = "^([a-z0-9][a-z0-9-]*|_?([a-z0-9_.]+-)+[a-z0-9]+)$";

/// The files that `run-parts` takes from a directory, in order. `None` if that is not known.
pub fn parts_to_run(container: Container, dir: &str, options: &Options) -> Option<Vec<String>> {
    // Debian's leaves out a name with a dot, such as `setup.sh`. BusyBox's only one that starts so.
    let is_busybox = container.tree.real_path("/bin/run-parts").ends_with("/busybox");
    let usual = if is_busybox { "^[a-zA-Z0-9_-][a-zA-Z0-9_.-]*$" } else { "^[a-zA-Z0-9_-]+$" };
    let usual = if options.has(&["--lsbsysinit"]) { LSB_NAMES } else { usual };
    let pattern = Regex::new(options.last(&["--regex"]).unwrap_or(usual)).ok()?;
    let mut files = Vec::new();
    for (name, _) in container
        .tree
        .list(dir)
        .filter(|(name, _)| pattern.is_match(name) && !name.contains(".dpkg-"))
    {
        let file = path::join(dir, name);
        let is_listed = options.has(&["--list"]) && container.tree.node(&file)?.content().is_some();
        if is_listed || container.can_run(&file) {
            files.push(file);
        }
    }
    if options.has(&["--reverse"]) {
        files.reverse();
    }
    Some(files)
}

impl Follower<'_> {
    /// It runs every part, and fails if one of them has.
    pub(super) fn run_parts(&mut self, line: &Line, call: &Call) -> Result<(), Lost> {
        let dir = self.listed_dir(line.command.first().ok_or(Lost::Nothing)?, call)?;
        let arguments = line.options.values(&["-a", "--arg"]).map(str::to_owned);
        let arguments: Vec<_> = arguments.collect();
        let parts = parts_to_run(self.now(), &dir, &line.options).ok_or(Lost::Work)?;
        let call = &Call { caller: Caller::Runtime, ..call.clone() };
        for (position, part) in parts.iter().enumerate() {
            let call = if position + 1 == parts.len() { call } else { &call.aside(When::Always) };
            self.exec(&[std::slice::from_ref(part), &arguments].concat(), call);
        }
        Ok(())
    }

    /// The directory whose entries are to be run. If more may come into it, that is a gap.
    fn listed_dir(&mut self, name: &str, call: &Call) -> Result<String, Lost> {
        let dir = path::join(&call.environ.cwd, name);
        if !text::is_known(&dir) {
            return Err(Lost::Work);
        } else if !self.files.tree.exists(&dir) {
            self.miss(&dir, Obstacle::NoSettings, call);
            return Err(Lost::Nothing);
        } else if self.may_hold_more(&dir) {
            self.lose_trail(&dir, GapCause::MadeAtStart, call);
        }
        Ok(dir)
    }

    pub(super) fn may_hold_more(&self, dir: &str) -> bool {
        let inside = format!("{}/", self.files.tree.real_path(dir));
        self.container.mount_of(&inside).is_some()
            || self.files.changes.may_have_written(&self.files.tree, dir)
            || self.files.changes.may_have_written_starting(&inside)
    }

    /// Runs `start` for what a supervisor starts. The container's environment stays the supervisor's.
    pub(super) fn supervise(&mut self, start: impl FnOnce(&mut Self)) {
        let environ = Arc::clone(&self.launch.environ);
        start(self);
        self.launch.environ = environ;
    }

    /// runit as the first process runs its first stage, and stays in its second.
    pub(super) fn runit(&mut self, call: &Call) {
        self.exec(&["/etc/runit/1".to_owned()], &call.aside(When::Unchecked));
        self.exec(&["/etc/runit/2".to_owned()], call);
    }

    /// Starts the row's own supervisor for each directory in the one that is given.
    pub(super) fn service_tree(&mut self, line: &Line, call: &Call) -> Result<(), Lost> {
        let dir = self.listed_dir(line.command.first().map_or(".", String::as_str), call)?;
        let program = line.row.to.iter().flatten().find_map(|spot| spot.bare_name());
        let program = program.ok_or(Lost::Work)?;
        let tree = self.files.tree.clone();
        let is_service = |name: &&str| {
            !name.starts_with('.')
                && tree.node(&path::join(&dir, name)).is_some_and(|it| it.is_directory())
        };
        let names: Vec<_> = tree.list(&dir).map(|(name, _)| name).filter(is_service).collect();
        if names.is_empty() {
            return Err(Lost::Work);
        }
        let call = &call.with(Environ { cwd: dir.clone(), ..Environ::clone(&call.environ) });
        self.supervise(|follower| {
            for name in names {
                follower.exec(&[program.to_owned(), name.to_owned()], call);
            }
        });
        Ok(())
    }

    /// Runs a service directory's script, and that of its logger.
    pub(super) fn service(&mut self, name: &str, call: &Call) {
        let dir = self.files.tree.real_path(&path::join(&call.environ.cwd, name));
        for (dir, is_logger) in [(path::join(&dir, "log"), true), (dir, false)] {
            let (run, down) = (path::join(&dir, "run"), path::join(&dir, "down"));
            let tree = &self.files.tree;
            let call = match tree.exists(&down) {
                _ if is_logger && !tree.exists(&run) => continue,
                // It waits until someone asks for it.
                true => call.aside(When::Guarded),
                false if is_logger => call.aside(When::Unchecked),
                false => call.clone(),
            };
            let environ = Environ { cwd: dir, ..Environ::clone(&call.environ) };
            self.exec(&[run], &Call { caller: Caller::Runtime, ..call.with(environ) });
        }
    }
}

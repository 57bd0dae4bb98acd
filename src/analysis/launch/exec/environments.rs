//! Launchers that give their command the variables of a conda environment, or of a directory.

use super::follower::{Call, Follower};
use super::line::{Line, Lost};
use crate::graph::When;
use crate::launch::SEARCH_PATHS;
use crate::launch::command::Obstacle;
use crate::launch::conda::{Environment, Manager, NAME_OPTIONS};
use crate::launch::pixi::Workspace;
use facts::base::path;
use facts::base::text::{self, UNKNOWN};
use loader::Environ;

/// Tasks may depend on one another, though not in a circle.
const MOST_TASKS: usize = 64;

impl Follower<'_> {
    pub(super) fn conda_run(&mut self, line: &Line, call: &Call) -> Result<(), Lost> {
        let (container, environ, options) = (self.now(), &*call.environ, &line.options);
        let active = environ.vars.get("CONDA_PREFIX").map(String::as_str);
        let name = options.last(&NAME_OPTIONS).or(active).unwrap_or("base");
        // `--prefix` takes a path even where it has no slash.
        let is_path = options.last(&NAME_OPTIONS[2..]) == Some(name) && !name.contains('/');
        let name = &if is_path { format!("./{name}") } else { name.to_owned() };
        match (Manager { container, program: line.file, environ, options }).find(name) {
            Environment::At(prefix) => {
                self.exec(&line.command, &call.with(container.activated(environ, &prefix)));
            }
            Environment::Absent if !self.files.changes.has_installed() => {
                self.fail(name, name, Obstacle::NoEnvironment, call);
            }
            _ => return Err(Lost::Work),
        }
        Ok(())
    }

    /// Returns whether the command names a task of the workspace.
    pub(super) fn run_pixi_task(&mut self, line: &Line, call: &Call) -> bool {
        let workspace = Workspace::of(self.now(), call.environ.var("CONDA_PREFIX"));
        let (Some(workspace), Some((name, more))) = (workspace, line.command.split_first()) else {
            return false;
        };
        let Some(task) =
            workspace.task(name).filter(|_| !line.options.has(&["-x", "--executable"]))
        else {
            return false;
        };
        let mut tasks = vec![task];
        let mut next = 0;
        while next < tasks.len().min(MOST_TASKS) && !line.options.has(&["--skip-deps"]) {
            let earlier = tasks[next].after.iter().rev().filter_map(|name| workspace.task(name));
            let earlier: Vec<_> = earlier.collect();
            tasks.extend(earlier);
            next += 1;
        }
        let main = tasks.iter().position(|task| !task.line.is_empty());
        for (position, task) in tasks.into_iter().enumerate().rev() {
            let mut environ = Environ { cwd: task.cwd, ..Environ::clone(&call.environ) };
            for (name, value) in task.variables {
                let value = if value.contains('$') { UNKNOWN.to_string() } else { value };
                environ.vars.insert(name, value);
            }
            let words = more.iter().filter(|_| position == 0);
            let text = words.fold(task.line, |line, word| line + " " + &text::shell_word(word));
            let call = if Some(position) == main { call.clone() } else { call.aside(When::Always) };
            self.own_shell(&text, &call.with(environ));
        }
        true
    }

    /// Each file is a variable, whose value is its first line. An empty one unsets it.
    pub(super) fn read_env_dir(&self, dir: &str, environ: &mut Environ) {
        let dir = path::join(&environ.cwd, dir);
        for (name, _) in self.files.tree.list(&dir).filter(|(name, _)| !name.starts_with('.')) {
            match self.files.whole_text(self.container, &path::join(&dir, name)) {
                Some("") => environ.vars.remove(name),
                Some(text) => {
                    let value = text.lines().next().unwrap_or_default().trim_end();
                    environ.vars.insert(name.to_owned(), value.to_owned());
                }
                None => environ.vars.insert(name.to_owned(), UNKNOWN.to_string()),
            }
        }
        for name in SEARCH_PATHS {
            if self.files.changes.may_have_written(&self.files.tree, &path::join(&dir, name)) {
                environ.vars.insert(name.to_owned(), format!("{UNKNOWN}:{}", environ.var(name)));
            }
        }
    }
}

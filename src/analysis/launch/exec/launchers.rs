//! Programs that start the command in their arguments.

use std::collections::VecDeque;
use std::sync::Arc;

use super::follower::{Call, Caller, Follower};
use crate::launch::dialect::{Dialect, SHELLS};
use crate::launch::user;
use crate::tables::Launcher;
use facts::base::path;
use facts::code::Language;
use loader::Environ;

/// Stands for a user that a script creates or computes.
const NOBODY: u32 = 65_534;

impl<'a> Follower<'a> {
    pub(super) fn launcher(&self, name: &str) -> Option<&'a Launcher> {
        self.container.tables.launchers.iter().find(|launcher| launcher.names.matches(name))
    }

    /// Follows what the program at `file` runs. Returns whether it is one that runs others.
    pub(super) fn hand_over(&mut self, file: &str, arguments: &[String], call: &Call) -> bool {
        let name = path::file_name(file);
        let passed_on = Call { caller: Caller::Program, ..call.clone() };
        let words: Vec<&str> = arguments.iter().take(2).map(String::as_str).collect();
        match (name, &words[..]) {
            _ if SHELLS.contains(&name) => {
                self.shell(file, Dialect::of(self.container.tree, file), arguments, &passed_on);
            }
            ("env", _) => self.env(arguments, call),
            ("busybox", [applet, ..]) if SHELLS.contains(applet) => {
                self.shell(applet, Dialect::Ash, &arguments[1..], &passed_on);
            }
            ("conda" | "mamba" | "micromamba", ["run", ..]) => {
                self.conda_run(arguments, &passed_on)
            }
            (_, [script, "run"]) if name.starts_with("python") && script.ends_with("bin/conda") => {
                self.conda_run(&arguments[1..], &passed_on);
            }
            _ if let Some(row) = self.runner(name) => {
                return self.run_in_project(row, arguments, &passed_on);
            }
            (_, [script, ..])
                if name.starts_with("python")
                    && let Some(row) = self.runner(path::file_name(script)) =>
            {
                return self.run_in_project(row, &arguments[1..], &passed_on);
            }
            _ if let Some(row) = self.container.mpi_launcher(file) => {
                return self.start_ranks(row, arguments, &passed_on);
            }
            _ if let Some(row) = self.hand_over_row(name) => {
                return self.hand_over_by(row, file, arguments, &passed_on);
            }
            (_, [script, ..])
                if Language::of_program(name).is_some()
                    && let Some(row) = self.task_runner(script) =>
            {
                return self.run_task(row, &arguments[1..], &passed_on);
            }
            _ => match self.launcher(name) {
                Some(launcher) => self.launch_with(launcher, arguments, passed_on),
                None => return false,
            },
        }
        true
    }

    fn launch_with(&mut self, launcher: &Launcher, arguments: &[String], mut call: Call) {
        let mut rest = arguments;
        while let Some((option, after)) = rest.split_first() {
            if !option.starts_with('-') {
                break;
            }
            let takes_value = launcher.valued_options.contains(option);
            rest = after.get(usize::from(takes_value)..).unwrap_or_default();
            if option == "--" {
                break;
            }
        }
        if let Some(name) = launcher.user(arguments, rest) {
            let account =
                user::account(self.container.tree, name.split(':').next().unwrap_or(name));
            call.uid = if account.unknown_name.is_some() { NOBODY } else { account.user.uid };
        }
        self.exec(rest.get(launcher.operands..).unwrap_or_default(), &call);
    }

    fn env(&mut self, arguments: &[String], call: &Call) {
        let mut environ = Environ::clone(&call.environ);
        let mut words: VecDeque<String> = arguments.iter().cloned().collect();
        while let Some(word) =
            words.pop_front_if(|word| word.starts_with('-') || word.contains('='))
        {
            if let Some(line) = word.strip_prefix("-S") {
                for word in line.split_whitespace().rev() {
                    words.push_front(word.to_owned());
                }
            } else if word == "-" || word == "-i" {
                environ.vars = [("PATH".to_owned(), "/bin:/usr/bin".to_owned())].into();
            } else if word == "-u" {
                environ.vars.remove(&words.pop_front().unwrap_or_default());
            } else if word == "-C" {
                environ.cwd = path::join(&environ.cwd, &words.pop_front().unwrap_or_default());
            } else if let Some((name, value)) = word.split_once('=') {
                environ.vars.insert(name.to_owned(), value.to_owned());
            }
        }
        let caller = if call.caller == Caller::Shebang { call.caller } else { Caller::Program };
        self.exec(
            words.make_contiguous(),
            &Call { environ: Arc::new(environ), caller, ..call.clone() },
        );
    }
}

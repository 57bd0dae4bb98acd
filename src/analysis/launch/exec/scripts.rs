//! Starts a shell on its script, and follows what the script runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::follower::{Call, Caller, Follower, Root};
use crate::graph::{Basis, GapCause, Heuristic, Step, When};
use crate::launch::command::{CommandId, Obstacle, Outcome};
use crate::launch::dialect::Dialect;
use crate::launch::options::{Options, Style, Syntax};
use crate::launch::shell::{Action, Event, Fault, GroupId, Invocation, Setup, Shell};
use crate::launch::tools;
use facts::base::{path, text};

pub const LOGIN_FILES: [&str; 3] = ["/etc/profile", "~/.bash_profile", "~/.profile"];
pub const INTERACTIVE_FILES: [&str; 3] = ["/etc/bash.bashrc", "/etc/bashrc", "~/.bashrc"];
/// A script runs itself again to change its user or its environment. After this many times it is
/// only restarting, and shows nothing new.
const MOST_REENTRIES: usize = 3;

/// The options of a shell's command line, and the words after them.
fn split_options(arguments: &[String]) -> (Options, &[String]) {
    let valued = ["-o", "+o", "-O", "+O", "--rcfile", "--init-file"];
    let syntax = Syntax::new(Style::Shell).taking(1, &valued);
    let mut scanner = syntax.scan(arguments);
    let options = scanner.options();
    // A lone hyphen ends the options, as two do.
    (options, scanner.rest().strip_prefix(&["-".to_owned()]).unwrap_or(scanner.rest()))
}

impl<'a> Follower<'a> {
    fn new_shell(
        &self,
        dialect: Dialect,
        name: &str,
        arguments: &[String],
        call: &Call,
    ) -> Shell<'a> {
        let setup = Setup {
            dialect,
            environ: &call.environ,
            name,
            arguments,
            uid: call.uid,
            changes: self.changes.clone(),
            is_main: call.is_main,
            budget: self.steps_left,
        };
        Shell::new(self.container, setup)
    }

    /// `program` is the shell as it is called.
    pub(super) fn shell(
        &mut self,
        program: &str,
        dialect: Dialect,
        arguments: &[String],
        call: &Call,
    ) {
        let (options, operands) = split_options(arguments);
        // Without a script it reads its input, and with `-n` it runs nothing.
        let Some((first, rest)) = operands.split_first() else { return };
        if options.has(&["-s", "-n"]) {
            return;
        } else if options.has(&["-c"]) {
            if first.trim_start().starts_with(text::UNKNOWN) {
                return self.gap(first, GapCause::ComputedName, call);
            }
            let (name, rest) =
                rest.split_first().map_or((program, rest), |(name, rest)| (name.as_str(), rest));
            let mut shell = self.new_shell(dialect, name, rest, call);
            start_up(&mut shell, dialect, &options, call);
            shell.run_argument(first, call.site.clone());
            return self.follow_events(shell, call);
        }
        let Some(file) = self.find_script(first, call) else { return };
        let is_new = self.through.last() != Some(&file) || self.shebangs.is_empty();
        if self.through.iter().filter(|script| **script == file).count() > MOST_REENTRIES {
            self.launch.ends.retain(|end| Some(*end) != call.parent);
            return;
        }
        let is_rewritten = self.changes.may_have_written(self.container.tree, &file);
        let mut shell = self.new_shell(dialect, first, rest, call);
        start_up(&mut shell, dialect, &options, call);
        shell.run_file(&file, self.container.tree.text(&file));
        let outer = self.through.len();
        if is_new {
            self.through.push(file);
        }
        let call = if is_rewritten { &call.guessed(Heuristic::FilesAreUnchanged) } else { call };
        self.follow_events(shell, call);
        self.through.truncate(outer);
    }

    /// The file that a shell reads for this operand. If there is none, that is recorded.
    fn find_script(&mut self, name: &str, call: &Call) -> Option<String> {
        let file = path::join(&call.environ.cwd, name.strip_prefix("./").unwrap_or(name));
        if !text::is_known(&file) {
            self.gap(name, GapCause::ComputedName, call);
            return None;
        }
        let Err(why) = self.container.tree.resolve(&file) else { return Some(file) };
        // bash also looks on `PATH`.
        let found = self.container.find_program(name, &call.environ);
        if found.is_none() {
            self.fail(
                name,
                &file,
                Obstacle::Unreachable(why),
                &call.guessed(Heuristic::ScriptIsNotMounted),
            );
        }
        found
    }

    /// `conda run` is followed as the shell's function of that name is.
    pub(super) fn conda_run(&mut self, arguments: &[String], call: &Call) {
        let mut shell = self.new_shell(Dialect::Bash, "conda", arguments, call);
        shell.run_argument("exec conda \"$@\"", call.site.clone());
        self.follow_events(shell, call);
    }

    /// For an image that was made from an OCI image, Apptainer's script only hands over to that
    /// image's command, and is not among the scripts that lead to a failure.
    pub fn follow_runscript(&mut self, runscript: &str) {
        let text = self.container.tree.text(runscript).unwrap_or_default();
        let (id, call) = self.begin(Root::EntryPoint, Caller::Program);
        self.launch.entry_point = Some(id);
        if text.contains("OCI_ENTRYPOINT=") {
            let call =
                call.under(self.record(runscript, Outcome::Script(runscript.to_owned()), &call));
            let mut shell = self.new_shell(Dialect::Sh, runscript, &[], &call);
            shell.run_file(runscript, Some(text));
            self.follow_events(shell, &call);
        } else {
            self.exec(&[runscript.to_owned()], &call);
        }
        // Apptainer starts in the user's own directory, where a relative path may well lead.
        for command in &mut self.launch.commands {
            if let Outcome::Failure(failure) = &command.outcome
                && matches!(failure.obstacle, Obstacle::Unreachable(_))
                && !command.name.starts_with('/')
                && !command.is_interpreter
            {
                command.step.basis = Basis::Guess(Heuristic::PathIsInTheImage);
            }
        }
    }

    /// Records the shell's events as children of `call.parent`.
    fn follow_events(&mut self, shell: Shell, call: &Call) {
        let trace = shell.finish();
        self.steps_left = self.steps_left.saturating_sub(trace.steps);
        if let Some((limit, site)) = &trace.exceeded {
            self.exceed(*limit, site.as_ref());
        }
        if self.is_end(call) {
            self.launch.environ = trace.environ;
            self.note_path_setter(trace.path_set_by.as_deref());
        }
        let mut groups: BTreeMap<GroupId, CommandId> = BTreeMap::new();
        let mut before = BTreeMap::new();
        for Event { action, site, when, group, is_end, may_decide_end } in trace.events {
            if let Some(limit) = self.limit_reached() {
                self.exceed(limit, site.as_ref());
                return self.gap(
                    name_of(&action),
                    GapCause::PastLimit,
                    &Call { site, ..call.clone() },
                );
            }
            let basis = match call.step.basis {
                Basis::Guess(heuristic) => Basis::Guess(heuristic),
                _ => Basis::Read(site.clone()),
            };
            let step = Step { when: if group.is_some() { When::Always } else { when }, basis };
            let is_main = call.is_main && is_end;
            let mut call = Call { step, site, is_main, caller: Caller::Program, ..call.clone() };
            if let Some(group) = group {
                let any_of = *groups.entry(group).or_insert_with(|| {
                    self.record(
                        name_of(&action),
                        Outcome::AnyOf,
                        &Call { is_main: false, ..call.clone() },
                    )
                });
                if self.is_end(&call) {
                    self.launch.ends.retain(|end| Some(*end) != call.parent);
                }
                call.parent = Some(any_of);
                // Only one of them runs, so none sees what another has done.
                if is_end {
                    self.changes =
                        before.entry(group).or_insert_with(|| self.changes.clone()).clone();
                }
            }
            let first = self.launch.commands.len();
            self.follow_action(action, call);
            if let Some(command) = self.launch.commands.get_mut(first) {
                command.may_decide_end = may_decide_end;
            }
        }
    }

    fn follow_action(&mut self, action: Action, call: Call) {
        let tree = self.container.tree;
        match action {
            Action::Write(file) => self.changes.note_write(tree, &file),
            Action::Gap { name, cause } => self.gap(&name, cause, &call),
            Action::Fault(Fault { name, path, obstacle, doubt }) => {
                // The shell did not see what the scripts that it has started do.
                let is_about_file =
                    matches!(obstacle, Obstacle::NoDirectory(_) | Obstacle::NothingToSource(_));
                if is_about_file
                    && (self.changes.has_installed() || self.changes.may_have_made(tree, &path))
                {
                    return self.gap(
                        &name,
                        GapCause::UnreadScript,
                        &Call { is_main: false, ..call },
                    );
                }
                let call = doubt.map_or(call.clone(), |heuristic| call.guessed(heuristic));
                self.fail(&name, &path, obstacle, &call);
            }
            Action::Run(Invocation { argv, environ, is_fed, path_set_by, unset_variable }) => {
                if self.is_end(&call) {
                    self.note_path_setter(path_set_by.as_deref());
                }
                let call = Call { environ: Arc::clone(&environ), is_fed, unset_variable, ..call };
                self.exec(&argv, &call);
                // What a tool does is known by its name, also where it is a script or is absent.
                let name = path::file_name(&argv[0]);
                if name == "ldconfig" && self.root == Root::EntryPoint {
                    self.note_ldconfig(&argv[1..]);
                }
                if tools::prepares(&argv) {
                    self.changes.note_command(tree, &argv, &environ.cwd);
                }
            }
        }
    }

    fn note_path_setter(&mut self, script: Option<&str>) {
        if let Some(script) = script {
            self.launch.path_set_by = Some(script.to_owned());
        }
    }
}

fn name_of(action: &Action) -> &str {
    match action {
        Action::Run(invocation) => &invocation.argv[0],
        Action::Fault(Fault { name, .. }) | Action::Gap { name, .. } | Action::Write(name) => name,
    }
}

/// Reads the start-up files and sets the options that the command line asks for.
fn start_up(shell: &mut Shell, dialect: Dialect, options: &Options, call: &Call) {
    let mut files = Vec::new();
    if options.has(&["-l", "--login"]) {
        files.extend(LOGIN_FILES);
    }
    if options.has(&["-i"]) {
        shell.become_interactive();
    }
    if dialect == Dialect::Bash {
        if options.has(&["-i"]) {
            files.extend(INTERACTIVE_FILES);
        }
        files.push(call.environ.var("BASH_ENV"));
    }
    for file in files {
        let file = file.replace('~', call.environ.var("HOME"));
        if !file.is_empty() && text::is_known(&file) {
            shell.prepare_with(&file);
        }
    }
    for (letter, long_name) in options.iter().filter(|(name, _)| !name.starts_with("--")) {
        shell.set_option(letter, Some(long_name));
    }
}

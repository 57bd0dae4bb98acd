//! Starts a shell on its script, and follows what the script runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::follower::{Call, Caller, Follower, Root};
use crate::graph::{Basis, GapCause, Heuristic, Step, When};
use crate::launch::command::{CommandId, Obstacle, Outcome};
use crate::launch::container::DEFAULT_PATH;
use crate::launch::dialect::Dialect;
use crate::launch::options::{Options, Style, Syntax};
use crate::launch::shell::{Action, Event, Fault, GroupId, Invocation, Setup, Shell, StartUp};
use facts::base::{path, text};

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
        let mut environ = Arc::clone(&call.environ);
        if !environ.vars.contains_key("PATH") {
            Arc::make_mut(&mut environ).vars.insert("PATH".to_owned(), DEFAULT_PATH.to_owned());
        }
        let setup = Setup {
            dialect,
            environ: &environ,
            name,
            arguments,
            uid: call.uid,
            files: self.files.clone(),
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
        let Some((first, rest)) = operands.split_first() else {
            return self.log_in(program, dialect, &options, call);
        };
        if options.has(&["-s", "-n"]) {
            return;
        } else if options.has(&["-c"]) {
            if first.trim_start().starts_with(text::UNKNOWN) {
                return self.gap(first, GapCause::ComputedName, call);
            }
            let (name, rest) =
                rest.split_first().map_or((program, rest), |(name, rest)| (name.as_str(), rest));
            let mut shell = self.new_shell(dialect, name, rest, call);
            start_up(&mut shell, &options);
            shell.run_argument(first, call.site.clone());
            return self.follow_events(shell, call);
        }
        let Some(file) = self.find_script(first, call) else { return };
        let is_new = self.through.last() != Some(&file) || self.shebangs.is_empty();
        if self.through.iter().filter(|script| **script == file).count() > MOST_REENTRIES {
            self.launch.ends.retain(|end| Some(*end) != call.parent);
            return;
        }
        let is_rewritten = self.files.changes.may_have_written(&self.files.tree, &file);
        let mut shell = self.new_shell(dialect, first, rest, call);
        start_up(&mut shell, &options);
        shell.run_file(&file, self.files.tree.text(&file));
        let outer = self.through.len();
        if is_new {
            self.through.push(file);
        }
        let call = if is_rewritten { &call.guessed(Heuristic::FilesAreUnchanged) } else { call };
        self.follow_events(shell, call);
        self.through.truncate(outer);
    }

    /// If the container is there for a login shell, its users work with what that shell's files set.
    fn log_in(&mut self, program: &str, dialect: Dialect, options: &Options, call: &Call) {
        if self.is_end(call) && options.has(&["-l", "--login"]) {
            let mut shell = self.new_shell(dialect, program, &[], call);
            shell.start_up(StartUp { is_login: true, is_interactive: !call.is_fed });
            self.follow_events(shell, call);
        }
    }

    /// Follows a line for a launcher that has a shell built in.
    pub(super) fn own_shell(&mut self, text: &str, call: &Call) {
        if text.starts_with(text::UNKNOWN) {
            return self.gap(text, GapCause::ComputedName, call);
        }
        let mut shell = self.new_shell(Dialect::Sh, "sh", &[], call);
        shell.run_argument(text, call.site.clone());
        self.follow_events(shell, call);
    }

    /// The file that a shell reads for this operand. If there is none, that is recorded.
    fn find_script(&mut self, name: &str, call: &Call) -> Option<String> {
        let file = path::join(&call.environ.cwd, name.strip_prefix("./").unwrap_or(name));
        if !text::is_known(&file) {
            self.gap(name, GapCause::ComputedName, call);
            return None;
        }
        let Err(why) = self.files.tree.resolve(&file) else { return Some(file) };
        // bash also looks on `PATH`.
        let found = self.now().find_program(name, &call.environ);
        let (tree, changes) = (&self.files.tree, &self.files.changes);
        let is_made =
            changes.may_have_written(tree, &file) || changes.may_have_rendered(tree, &file);
        if found.is_none() && is_made {
            self.gap(name, GapCause::MadeAtStart, call);
        } else if found.is_none() {
            self.fail(
                name,
                &file,
                Obstacle::Unreachable(why),
                &call.doubted(changes.doubt_of_script()),
            );
        }
        found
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
        for Event { action, site, when, is_certain, group, is_end, may_decide_end } in trace.events
        {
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
            call.is_sure &= is_certain;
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
                    let earlier = before.entry(group).or_insert_with(|| self.files.changes.clone());
                    self.files.changes = earlier.clone();
                }
                call.is_sure = false;
            }
            let first = self.launch.commands.len();
            self.follow_action(action, call);
            if let Some(command) = self.launch.commands.get_mut(first) {
                command.may_decide_end = may_decide_end;
            }
        }
    }

    fn follow_action(&mut self, action: Action, call: Call) {
        match action {
            Action::Write(writing) => self.files.write(self.actor(&call), &writing),
            Action::Gap { name, cause } => self.gap(&name, cause, &call),
            Action::Fault(Fault { path, obstacle: Obstacle::Unwritable(barrier), .. }) => {
                self.refuse_write(&path, barrier, &call);
            }
            Action::Fault(Fault { name, path, obstacle, doubt }) => {
                // The shell did not see what the scripts that it has started do.
                let (tree, changes) = (&self.files.tree, &self.files.changes);
                let is_about_file = matches!(
                    obstacle,
                    Obstacle::NoDirectory(_) | Obstacle::NothingToSource(_) | Obstacle::Insisted
                );
                let is_placed = tree.entry(&path).is_some_and(|node| node.layer.is_none());
                if is_about_file
                    && (changes.has_installed() || changes.may_have_made(tree, &path) || is_placed)
                {
                    return self.lose_trail(&path, GapCause::MadeAtStart, &call);
                }
                let call = doubt.map_or(call.clone(), |heuristic| call.guessed(heuristic));
                self.fail(&name, &path, obstacle, &call);
            }
            Action::Run(invocation) => {
                let Invocation { argv, environ, is_fed, unset_variable, .. } = invocation;
                if self.is_end(&call) {
                    self.note_path_setter(invocation.path_set_by.as_deref());
                }
                let (is_understood, may_be_function) =
                    (invocation.is_understood, invocation.may_be_function);
                let call = Call {
                    environ,
                    is_fed,
                    unset_variable,
                    is_understood,
                    may_be_function,
                    ..call
                };
                self.exec(&argv, &call);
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
        Action::Fault(Fault { name, .. }) | Action::Gap { name, .. } => name,
        Action::Write(writing) => &writing.file,
    }
}

/// Reads the start-up files and sets the options that the command line asks for.
fn start_up(shell: &mut Shell, options: &Options) {
    let (is_login, is_interactive) = (options.has(&["-l", "--login"]), options.has(&["-i"]));
    if !options.has(&["--noprofile", "--norc"]) {
        shell.start_up(StartUp { is_login, is_interactive });
    }
    for (letter, long_name) in options.iter().filter(|(name, _)| !name.starts_with("--")) {
        shell.set_option(letter, Some(long_name));
    }
}

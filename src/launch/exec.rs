//! Follows a command as the kernel, `env`, launchers and shells would, down to ELF programs.

use std::sync::Arc;

use super::Container;
use super::command::{
    Command, CommandId, Failure, Gap, GapCause, Launch, Obstacle, Outcome, Start,
};
use super::shell::Shell;
use crate::base::{limits, path, text};
use crate::elf::Kind;
use crate::graph::{Basis, Heuristic, Site, Step, When};
use crate::image::{Content, DataKind, Found};
use crate::loader::{Environ, LIBRARY_PATH};

const SHELLS: [&str; 7] = ["sh", "bash", "dash", "ash", "ksh", "mksh", "zsh"];
pub const LOGIN_FILES: [&str; 3] = ["/etc/profile", "~/.bash_profile", "~/.profile"];
pub const INTERACTIVE_FILES: [&str; 3] = ["/etc/bash.bashrc", "/etc/bashrc", "~/.bashrc"];
/// Stands for a user that a script creates or computes.
const NOBODY: u32 = 65_534;
static SURE: Step = Step::SURE;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Caller {
    /// `execve` by the runtime, which has no fallback for a script without `#!`.
    Runtime,
    /// A shell or `execvp`.
    Program,
    Shebang,
}

#[derive(Clone, Copy)]
struct Call<'a> {
    environ: &'a Environ,
    parent: Option<CommandId>,
    step: &'a Step,
    site: Option<&'a Site>,
    caller: Caller,
    /// It replaces the container's first process, or is what that waits for.
    is_main: bool,
    /// For `id -u`. Files are judged for the image's user, since a script may have changed their owner.
    uid: u32,
}

impl Call<'_> {
    /// What the command `parent` is sure to run in its turn.
    fn under(self, parent: CommandId) -> Self {
        Self { parent: Some(parent), step: &SURE, ..self }
    }
}

pub struct Follower<'a> {
    container: Container<'a>,
    pub launch: Launch,
    through: Vec<String>,
    depth: usize,
    commands: usize,
    shells: usize,
    steps: usize,
    has_changed_files: bool,
}

pub fn candidates(name: &str, environ: &Environ) -> Vec<String> {
    if name.contains('/') {
        return vec![path::join(&environ.cwd, name.strip_prefix("./").unwrap_or(name))];
    }
    environ.dirs("PATH").map(|dir| path::join(&dir, name)).collect()
}

impl<'a> Follower<'a> {
    pub fn new(container: Container<'a>, environ: &Environ) -> Self {
        let environ = Arc::new(environ.clone());
        let launch = Launch {
            environ,
            commands: Vec::new(),
            entry_point: None,
            stated: Vec::new(),
            ends: Vec::new(),
            exceeded: None,
            ldconfig: None,
            path_set_by: None,
        };
        Self {
            container,
            launch,
            through: Vec::new(),
            depth: 0,
            commands: 0,
            shells: 0,
            steps: 0,
            has_changed_files: false,
        }
    }

    fn first_call<'s>(&self, environ: &'s Environ, caller: Caller) -> Call<'s> {
        let uid = self.container.user.uid;
        Call { environ, parent: None, step: &SURE, site: None, caller, is_main: true, uid }
    }

    pub fn follow_entry_point(&mut self, entrypoint: &[String], cmd: &[String]) {
        let environ = Arc::clone(&self.launch.environ);
        // `ENTRYPOINT [""]` clears the one that was inherited.
        let entrypoint = if entrypoint == [""] { &[] } else { entrypoint };
        let call = self.first_call(&environ, Caller::Runtime);
        self.exec(&[entrypoint, cmd].concat(), call);
        self.launch.entry_point = self.launch.commands.first().map(|_| CommandId(0));
    }

    /// Apptainer's script only hands over to the image's own command, and is left out of the story.
    pub fn follow_runscript(&mut self, runscript: &str) {
        let environ = Arc::clone(&self.launch.environ);
        let text = self.container.tree.text(runscript).unwrap_or_default();
        let call = self.first_call(&environ, Caller::Program);
        if !text.contains("OCI_ENTRYPOINT=") {
            self.exec(&[runscript.to_owned()], call);
        } else {
            let shell = Shell::new(self.container, &environ, vec![runscript.to_owned()]);
            let id = self.record(runscript, Outcome::Script(runscript.to_owned()), call);
            self.run_shell(shell, Some(text), call.under(id));
        }
        self.launch.entry_point = Some(CommandId(0));
        // Apptainer starts in the user's own directory, where a relative path may well lead.
        for command in &mut self.launch.commands {
            let Outcome::Failure(failure) = &command.outcome else { continue };
            if matches!(failure.obstacle, Obstacle::Unreachable(_))
                && !text.contains(&format!("\"{}", failure.path))
                && !text.contains(&format!(" {}", failure.path))
                && !command.is_interpreter
            {
                command.step.basis = Basis::Guess(Heuristic::PathIsInTheImage);
            }
        }
    }

    pub fn follow(&mut self, command: &str, environ: &Environ) {
        self.launch.stated.push(CommandId(self.launch.commands.len()));
        (self.commands, self.shells, self.has_changed_files) = (0, 0, false);
        let call = Call { is_main: false, ..self.first_call(environ, Caller::Program) };
        self.exec(&[command.to_owned()], call);
    }

    fn record(&mut self, name: &str, outcome: Outcome, call: Call) -> CommandId {
        let id = CommandId(self.launch.commands.len());
        if call.is_main {
            self.launch.ends = vec![id];
        }
        self.launch.commands.push(Command {
            parent: call.parent,
            step: call.step.clone(),
            name: name.to_owned(),
            is_interpreter: call.caller == Caller::Shebang,
            outcome,
        });
        id
    }

    fn gap(&mut self, name: &str, cause: GapCause, call: Call) {
        self.record(name, Outcome::Unknown(Gap { cause, site: call.site.cloned() }), call);
    }

    fn fail(&mut self, name: &str, path: &str, obstacle: Obstacle, call: Call) {
        let mounts = self.container.mounts;
        if let Some(mount) = mounts.iter().find(|mount| path::below(path, mount).is_some()) {
            return self.gap(name, GapCause::Mounted(mount.clone()), call);
        }
        let (path, through, site) = (path.to_owned(), self.through.clone(), call.site.cloned());
        self.record(name, Outcome::Failure(Failure { path, obstacle, through, site }), call);
    }

    fn exec(&mut self, argv: &[String], call: Call) {
        let Some((name, arguments)) = argv.split_first() else { return };
        if call.is_main {
            self.launch.environ = Arc::new(call.environ.clone());
        }
        self.commands += 1;
        // The runtime mounts the driver's programs.
        let is_from_host = path::file_name(name).starts_with("nvidia-")
            && self.container.find_program(name, call.environ).is_none();
        // An empty name comes from a variable that the user is to set.
        if name.is_empty()
            || !text::is_known(name)
            || is_from_host
            || self.depth >= limits::SHELL_NESTING
            || (self.commands > limits::SHELL_COMMANDS && !call.is_main)
        {
            return self.gap(name, GapCause::ComputedName, call);
        }
        self.depth += 1;
        match self.locate(name, call.environ) {
            Ok((file, found)) => self.exec_file(name, &file, &found, arguments, call),
            Err((_, Obstacle::NotOnPath { path_variable })) if !text::is_known(&path_variable) => {
                self.gap(name, GapCause::ComputedName, call)
            }
            Err((file, _)) if !text::is_known(&file) => {
                self.gap(name, GapCause::ComputedName, call)
            }
            Err((file, obstacle)) => self.fail(name, &file, obstacle, call),
        }
        self.depth -= 1;
    }

    fn locate(
        &self,
        name: &str,
        environ: &Environ,
    ) -> Result<(String, Found<'a>), (String, Obstacle)> {
        let Container { tree, user, .. } = self.container;
        let mut nearest = None;
        for file in candidates(name, environ) {
            let obstacle = match tree.resolve_as(&file, user) {
                Ok(found) if found.node.content().is_none() => Obstacle::NotAFile,
                Ok(found) if !found.node.access.is_executable() => Obstacle::NoExecuteBit,
                Ok(found) if !user.can_execute(found.node) => Obstacle::NotForUser,
                Ok(found) => return Ok((file, found)),
                Err(_) if !name.contains('/') && tree.entry(&file).is_none() => continue,
                Err(why) => Obstacle::Unreachable(why),
            };
            nearest.get_or_insert((file, obstacle));
        }
        Err(nearest.unwrap_or_else(|| {
            (name.to_owned(), Obstacle::NotOnPath { path_variable: environ.var("PATH").to_owned() })
        }))
    }

    fn exec_file(
        &mut self,
        name: &str,
        file: &str,
        found: &Found,
        arguments: &[String],
        call: Call,
    ) {
        let obstacle = match found.node.content() {
            Some(Content::Elf(object)) if !self.container.abi.runs(object.abi) => {
                Obstacle::OtherArchitecture(object.abi)
            }
            Some(Content::Elf(object)) if object.kind == Kind::Unloadable => {
                Obstacle::NotAProgram(DataKind::Other)
            }
            Some(Content::Elf(_)) => return self.start(name, file, arguments, call),
            Some(Content::DamagedElf(damage)) => Obstacle::Damaged(damage.reason.clone()),
            Some(Content::Script(script)) if script.shebang.ends_with('\r') => {
                Obstacle::CarriageReturn
            }
            Some(Content::Script(_)) if !self.container.user.can_read(found.node) => {
                Obstacle::NotForUser
            }
            Some(Content::Script(script)) if !script.shebang.trim().is_empty() => {
                // All that follows the interpreter is one argument.
                let line = script.shebang.trim_matches([' ', '\t']);
                let (interpreter, option) = line.split_once([' ', '\t']).unwrap_or((line, ""));
                let mut argv = vec![path::join(&call.environ.cwd, interpreter)];
                argv.extend(
                    [option.trim_start(), file]
                        .into_iter()
                        .filter(|word| !word.is_empty())
                        .map(str::to_owned),
                );
                argv.extend_from_slice(arguments);
                let call = call.under(self.record(name, Outcome::Script(file.to_owned()), call));
                self.through.push(file.to_owned());
                self.exec(&argv, Call { caller: Caller::Shebang, ..call });
                self.through.pop();
                return;
            }
            Some(Content::Data(
                kind @ (DataKind::Other | DataKind::ForeignProgram | DataKind::GitLfsPointer),
            )) => Obstacle::NotAProgram(*kind),
            Some(Content::Data(kind)) if call.caller != Caller::Program => {
                Obstacle::NotAProgram(*kind)
            }
            _ if call.caller != Caller::Program => Obstacle::NotAProgram(DataKind::Text),
            _ => {
                let call = call.under(self.record(name, Outcome::Script(file.to_owned()), call));
                return self.shell("sh", &[&[file.to_owned()], arguments].concat(), call);
            }
        };
        self.fail(name, file, obstacle, call);
    }

    fn start(&mut self, name: &str, file: &str, arguments: &[String], call: Call) {
        let start = Start {
            program: file.to_owned(),
            arguments: arguments.to_vec(),
            environ: Arc::new(call.environ.clone()),
        };
        let call = call.under(self.record(name, Outcome::Program(start), call));
        let name = path::file_name(file);
        let passed_on = Call { caller: Caller::Program, ..call };
        if SHELLS.contains(&name) {
            self.shell(name, arguments, passed_on);
        } else if name == "env" {
            self.env(arguments, call);
        } else if name == "busybox"
            && arguments.first().is_some_and(|applet| SHELLS.contains(&applet.as_str()))
        {
            self.shell("sh", &arguments[1..], passed_on);
        } else if matches!(name, "conda" | "mamba" | "micromamba") {
            self.conda(name, arguments, passed_on);
        } else if name.starts_with("python")
            && arguments.first().is_some_and(|script| script.ends_with("bin/conda"))
        {
            self.conda("conda", &arguments[1..], passed_on);
        } else if let Some(launcher) =
            self.container.tables.launchers.iter().find(|launcher| launcher.names.matches(name))
        {
            let mut rest = arguments;
            while let Some((option, after)) =
                rest.split_first().filter(|(word, _)| word.starts_with('-'))
            {
                rest = after
                    .get(usize::from(launcher.valued_options.contains(option))..)
                    .unwrap_or_default();
                if option == "--" {
                    break;
                }
            }
            let command = rest.get(launcher.operands..).unwrap_or_default();
            let uid = launcher.user(arguments, rest).map_or(call.uid, |name| {
                let account =
                    super::account(self.container.tree, name.split(':').next().unwrap_or(name));
                if account.unknown_name.is_some() { NOBODY } else { account.user.uid }
            });
            self.exec(command, Call { uid, ..passed_on });
        }
    }

    fn conda(&mut self, name: &str, arguments: &[String], call: Call) {
        if arguments.first().is_some_and(|verb| verb == "run") {
            let shell =
                Shell::new(self.container, call.environ, [&[name.to_owned()], arguments].concat());
            self.run_shell(shell, Some("exec conda \"$@\""), call);
        }
    }

    fn env(&mut self, arguments: &[String], call: Call) {
        let mut environ = call.environ.clone();
        let mut words: std::collections::VecDeque<String> = arguments.iter().cloned().collect();
        while let Some(word) =
            words.pop_front_if(|word| word.starts_with('-') || word.contains('='))
        {
            match (word.as_str(), word.strip_prefix("-S"), word.split_once('=')) {
                (_, Some(line), _) => {
                    line.split_whitespace().rev().for_each(|word| words.push_front(word.to_owned()))
                }
                ("-" | "-i", ..) => {
                    environ.vars = [("PATH".to_owned(), "/bin:/usr/bin".to_owned())].into()
                }
                ("-u", ..) => drop(words.pop_front().map(|name| environ.vars.remove(&name))),
                ("-C", ..) => {
                    environ.cwd = path::join(&environ.cwd, &words.pop_front().unwrap_or_default())
                }
                (_, _, Some((name, value))) => {
                    drop(environ.vars.insert(name.to_owned(), value.to_owned()))
                }
                _ => {}
            }
        }
        let caller = if call.caller == Caller::Shebang { call.caller } else { Caller::Program };
        self.exec(words.make_contiguous(), Call { environ: &environ, caller, ..call });
    }

    fn shell(&mut self, name: &str, arguments: &[String], call: Call) {
        let (mut letters, mut rest) = (String::new(), arguments);
        while let Some((option, after)) =
            rest.split_first().filter(|(word, _)| word.starts_with(['-', '+']))
        {
            let is_long = option.starts_with("--");
            letters.push_str(if option == "--login" {
                "l"
            } else if is_long {
                ""
            } else {
                option
            });
            let takes_value = (!is_long && option.ends_with(['o', 'O']))
                || matches!(option.as_str(), "--rcfile" | "--init-file");
            rest = after.get(usize::from(takes_value)..).unwrap_or_default();
        }
        let Some(first) = rest.first().filter(|first| text::is_known(first)) else { return };
        let file = path::join(&call.environ.cwd, first);
        let (text, arguments) = match (letters.contains('c'), self.container.tree.resolve(&file)) {
            (true, _) if rest.len() == 1 => (Some(first.as_str()), vec![name.to_owned()]),
            (true, _) => (Some(first.as_str()), rest[1..].to_vec()),
            (false, Ok(found)) => {
                let is_script = matches!(found.node.content(), Some(Content::Script(_)));
                (self.container.tree.text(&file).or((!is_script).then_some("")), rest.to_vec())
            }
            // Scripts are often mounted at run time.
            (false, Err(why)) => {
                let step = Step::guess(When::Always, Heuristic::ScriptIsNotMounted);
                return self.fail(
                    first,
                    &file,
                    Obstacle::Unreachable(why),
                    Call { step: &step, ..call },
                );
            }
        };
        let mut shell = Shell::new(self.container, call.environ, arguments);
        let mut start_up = Vec::new();
        if letters.contains('l') {
            start_up.extend(LOGIN_FILES);
        }
        if name == "bash" {
            shell.become_bash();
            if letters.contains('i') {
                shell.become_interactive();
                start_up.extend(INTERACTIVE_FILES);
            }
            start_up.extend(Some(call.environ.var("BASH_ENV")).filter(|file| !file.is_empty()));
        }
        let files = start_up.iter().map(|file| file.replace('~', call.environ.var("HOME")));
        files.filter(|file| text::is_known(file)).for_each(|file| shell.prepare_with(&file));
        if letters.contains('e') {
            shell.stop_on_error();
        }
        let is_new = !letters.contains('c') && self.through.last() != Some(&file);
        self.through.extend(is_new.then_some(file));
        self.run_shell(shell, text, call);
        self.through.truncate(self.through.len() - usize::from(is_new));
    }

    /// Without `text`, the script is one that was too large to keep.
    fn run_shell(&mut self, mut shell: Shell, text: Option<&str>, call: Call) {
        self.shells += 1;
        let is_spent = self.shells > limits::SHELL_RUNS || self.steps > limits::SHELL_STEPS_IN_ALL;
        if is_spent && !call.is_main {
            return;
        }
        shell.become_user(call.uid);
        match text {
            Some(text) => shell.run_script(text),
            None => shell.lose_track(),
        }
        if call.is_main {
            self.launch.environ = Arc::new(shell.environ());
            self.launch.path_set_by = shell.setter(LIBRARY_PATH).or(self.launch.path_set_by.take());
        }
        let trace = shell.finish();
        self.steps += trace.steps;
        if call.is_main {
            self.launch.ldconfig = trace.ldconfig.or(self.launch.ldconfig.take());
        }
        let last = trace.invocations.len().saturating_sub(1);
        for (position, invocation) in trace.invocations.iter().enumerate() {
            let when = match (invocation.is_certain, invocation.is_vital) {
                (true, true) => When::Always,
                (true, false) => When::Unchecked,
                (false, true) => When::OnUse,
                (false, false) => When::Guarded,
            };
            let step = if invocation.follows_changes || self.has_changed_files {
                Step::guess(when, Heuristic::FilesAreUnchanged)
            } else {
                Step::read(when)
            };
            let is_main = call.is_main && position == last && invocation.is_vital;
            self.exec(
                &invocation.argv,
                Call {
                    environ: &invocation.environ,
                    parent: call.parent,
                    step: &step,
                    site: None,
                    caller: Caller::Program,
                    is_main,
                    uid: call.uid,
                },
            );
        }
        self.has_changed_files |= trace.has_changed_files;
    }
}

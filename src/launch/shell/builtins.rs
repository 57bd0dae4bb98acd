//! Calls: functions, the shell's own commands, and programs.

use std::sync::Arc;

use super::expand::Field;
use super::syntax::{Assignment, is_name};
use super::{Flow, Invocation, Shell};
use crate::base::text::{self, UNKNOWN};
use crate::base::{limits, path};
use crate::image::Content;

const IGNORED: &[&str] = &[
    ":", "true", "alias", "unalias", "trap", "umask", "ulimit", "wait", "complete", "bind", "kill",
    "history", "let", "disown", "setopt", "jobs", "fg", "bg", "times", "compgen", "enable", "dirs",
    "caller",
];
/// After one of these, as a program or as `python -m` runs it, programs and libraries may be there
/// that the image does not have.
const INSTALLERS: &[&str] = &[
    "tar",
    "unzip",
    "git",
    "make",
    "cmake",
    "ninja",
    "cc",
    "gcc",
    "g++",
    "nvcc",
    "go",
    "cargo",
    "npm",
    "yarn",
    "pnpm",
    "gem",
    "bundle",
    "composer",
    "pip",
    "pip3",
    "pipx",
    "uv",
    "poetry",
    "pdm",
    "pipenv",
    "venv",
    "virtualenv",
    "apt",
    "apt-get",
    "dpkg",
    "apk",
    "dnf",
    "microdnf",
    "yum",
    "zypper",
    "conda",
    "mamba",
    "micromamba",
    "pixi",
];
/// These mostly handle configuration and data, so their arguments decide.
const FILE_TOOLS: [&str; 8] = ["ln", "cp", "mv", "install", "rsync", "curl", "wget", "chmod"];

impl Shell<'_> {
    pub(super) fn call(&mut self, argv: &[String]) -> Flow {
        let Some((name, arguments)) = argv.split_first() else { return Flow::Next };
        if let Some(flow) = self.environment_manager(name, arguments) {
            return flow;
        }
        let Some(body) = self.state.functions.get(name).cloned() else { return self.builtin(argv) };
        self.locals.push(Vec::new());
        let run = |shell: &mut Self| shell.with_arguments(arguments, |shell| shell.run(&body));
        let flow = self.until(Flow::Return, run);
        for (name, variable) in self.locals.pop().into_iter().flatten().rev() {
            self.state.restore(&name, variable);
        }
        if flow == Flow::Exit { flow } else { Flow::Next }
    }

    fn with_arguments(
        &mut self,
        arguments: &[String],
        run: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        let outer = self.state.arguments.clone();
        self.set_arguments(arguments);
        let flow = run(self);
        self.state.arguments = outer;
        flow
    }

    fn set_arguments(&mut self, arguments: &[String]) {
        self.state.arguments.resize(1, String::new());
        self.state.arguments.extend_from_slice(arguments);
    }

    fn builtin(&mut self, argv: &[String]) -> Flow {
        let skipped = argv
            .iter()
            .take_while(|word| matches!(word.as_str(), "command" | "builtin" | "time"))
            .count();
        let Some((name, arguments)) = argv[skipped..].split_first() else { return Flow::Next };
        let operands = || arguments.iter().filter(|argument| !argument.starts_with('-'));
        match name.as_str() {
            // The second is an assignment to an element of an array.
            name if IGNORED.contains(&name) || name.contains("]=") || name.contains("]+=") => {}
            "false" => self.status = Some(false),
            "test" | "[" => {
                let words =
                    arguments.iter().take(arguments.len().saturating_sub(usize::from(name == "[")));
                let fields: Vec<_> = words
                    .map(|text| Field { text: text.clone(), pattern: String::new() })
                    .collect();
                self.status = self.test(&fields, false);
            }
            "unset" => operands().for_each(|name| self.state.unset(name)),
            "set" => self.set(arguments),
            "shift" => {
                let count = arguments.first().and_then(|count| count.parse().ok()).unwrap_or(1);
                let rest: Vec<_> =
                    self.state.arguments.iter().skip(1).skip(count).cloned().collect();
                self.set_arguments(&rest);
            }
            "shopt" if operands().any(|option| option == "nullglob") => {
                self.state.drops_unmatched_patterns = arguments[0] == "-s";
            }
            "shopt" => {}
            "cd" | "pushd" => {
                let fallback = if arguments == ["-"] { "OLDPWD" } else { "HOME" };
                let dir = operands().next().map(String::as_str).or(self.state.get(fallback));
                let dir = path::clean(&path::join(&self.state.cwd, dir.unwrap_or("/")));
                self.state.earlier_dirs.extend((name == "pushd").then(|| self.state.cwd.clone()));
                self.change_dir(dir);
            }
            "popd" => {
                self.state.earlier_dirs.pop().into_iter().for_each(|dir| self.change_dir(dir))
            }
            "read" | "getopts" | "mapfile" | "readarray" => {
                operands()
                    .filter(|name| is_name(name))
                    .for_each(|name| self.assign(name, vec![UNKNOWN.to_string()]));
                self.status = None;
            }
            "." | "source" if !arguments.is_empty() => {
                return self.source(&arguments[0], &arguments[1..]);
            }
            "eval" => return self.eval(&arguments.join(" ")),
            "exec" => {
                let options = arguments.iter().take_while(|argument| argument.starts_with('-'));
                let skipped: usize = options.map(|option| 1 + usize::from(option == "-a")).sum();
                if let Some(command) =
                    arguments.get(skipped..).filter(|command| !command.is_empty())
                {
                    if let Some(flow) = self.environment_manager(&command[0], &command[1..]) {
                        self.close();
                        return if flow == Flow::Next { Flow::Exit } else { flow };
                    }
                    self.invoke(command, true);
                    return Flow::Exit;
                }
            }
            // A script that gives up for want of a setting goes on once the user supplies it.
            "exit"
                if self.is_in_branch
                    && !self.is_unsure
                    && arguments.first().is_some_and(|code| code != "0") => {}
            "exit" => return Flow::Exit,
            "return" => {
                self.status =
                    arguments.first().and_then(|code| Some(code.parse::<u8>().ok()? == 0));
                return Flow::Return;
            }
            "break" => return Flow::Break,
            "continue" => return Flow::Continue,
            _ if self.utility(name, arguments) => {}
            _ => self.invoke(&argv[skipped..], false),
        }
        Flow::Next
    }

    fn change_dir(&mut self, dir: String) {
        let old = std::mem::replace(&mut self.state.cwd, dir);
        self.assign("OLDPWD", vec![old]);
    }

    pub(super) fn invoke(&mut self, argv: &[String], replaces_shell: bool) {
        let name = argv.first().map_or("", |name| path::file_name(name));
        if name == "ldconfig" && !argv.iter().any(|argument| argument == "-p") {
            self.trace.ldconfig =
                Some(argv[1..].iter().filter(|dir| dir.starts_with('/')).cloned().collect());
        }
        // Room is kept for `exec`, which says what the script is for.
        let room = limits::SHELL_COMMANDS / if replaces_shell { 1 } else { 2 };
        if (!self.is_probing || replaces_shell) && self.trace.invocations.len() < room {
            let is_reached = !self.is_unsure && (replaces_shell || self.may_have_left.is_none());
            let is_vital = replaces_shell || self.state.stops_on_error;
            self.trace.invocations.push(Invocation {
                argv: argv.to_vec(),
                environ: self.state.environ(),
                is_certain: is_reached,
                follows_changes: self.trace.has_changed_files,
                is_vital,
            });
            self.closing = vec![self.trace.invocations.len() - 1];
        }
        self.trace.has_changed_files |=
            self.changes_programs(name, argv.get(1..).unwrap_or_default());
        self.print(&UNKNOWN.to_string());
        self.status = None;
    }

    fn changes_programs(&self, name: &str, arguments: &[String]) -> bool {
        let concerns_one = |argument: &String| {
            let node = self.container.tree.node(&path::join(&self.state.cwd, argument));
            let is_program = node.is_some_and(|node| {
                matches!(node.content(), Some(Content::Elf(_) | Content::Script(_)))
            });
            let is_place = !argument.starts_with("/var/")
                && ["/lib", "/bin", ".so"].iter().any(|part| argument.contains(part));
            is_program || is_place || (name == "chmod" && argument.ends_with('x'))
        };
        let module = arguments.iter().skip_while(|argument| *argument != "-m").nth(1);
        let tool = module.filter(|_| name.starts_with("python")).map_or(name, String::as_str);
        INSTALLERS.contains(&tool)
            || (FILE_TOOLS.contains(&name) && arguments.iter().any(concerns_one))
    }

    /// `export` and its kin; with no `argv`, plain assignments.
    pub(super) fn declare(&mut self, argv: &[String], assignments: &[Assignment]) {
        let command = argv.first().map_or("", String::as_str);
        let has_option =
            |letter| argv.iter().any(|word| word.starts_with('-') && word.contains(letter));
        let is_local =
            command == "local" || (matches!(command, "declare" | "typeset") && !has_option('g'));
        // A quoted `"NAME=value"` only becomes an assignment once it is expanded.
        let operands = argv.iter().skip(1).map(|word| {
            word.split_once('=').map_or((word.as_str(), None), |(name, value)| (name, Some(value)))
        });
        let operands: Vec<_> = operands.filter(|(name, _)| is_name(name)).collect();
        let names: Vec<&str> = assignments
            .iter()
            .map(|a| a.name.as_str())
            .chain(operands.iter().map(|(name, _)| *name))
            .collect();
        if let Some(locals) = self.locals.last_mut().filter(|_| is_local) {
            locals.extend(
                names
                    .iter()
                    .map(|name| ((*name).to_owned(), self.state.variables.get(*name).cloned())),
            );
        }
        assignments.iter().for_each(|assignment| self.perform(assignment));
        for (name, value) in operands {
            value.into_iter().for_each(|value| self.assign(name, vec![value.to_owned()]));
        }
        if command == "export" || has_option('x') {
            names
                .into_iter()
                .for_each(|name| self.state.variable(name).is_exported = !has_option('n'));
        }
    }

    fn set(&mut self, arguments: &[String]) {
        let mut rest = arguments;
        while let Some((option, after)) =
            rest.split_first().filter(|(word, _)| word.starts_with(['-', '+']) && *word != "--")
        {
            let long = after.first().filter(|_| option.ends_with('o'));
            let names = |letter, name: &str| {
                option.contains(letter) || long.is_some_and(|long| long == name)
            };
            if names('e', "errexit") {
                self.state.stops_on_error = option.starts_with('-');
            }
            if names('a', "allexport") {
                self.state.exports_all = option.starts_with('-');
            }
            rest = &after[usize::from(long.is_some())..];
        }
        if let Some(first) = rest.first() {
            self.set_arguments(&rest[usize::from(first == "--")..]);
        }
    }

    pub(super) fn source(&mut self, name: &str, arguments: &[String]) -> Flow {
        if self.source_conda(name, arguments) {
            return Flow::Next;
        } else if !text::is_known(name) {
            self.lose_track();
            return Flow::Next;
        }
        let (tree, environ) = (self.container.tree, self.state.environ());
        let on_path = environ
            .dirs("PATH")
            .map(|dir| path::join(&dir, name))
            .find(|file| !name.contains('/') && tree.exists(file));
        let file = on_path.unwrap_or_else(|| path::join(&self.state.cwd, name));
        let Some(text) = tree.text(&file) else {
            // A large file, or one whose name did not say that it is a script, was not kept.
            let was_dropped = tree.node(&file).is_some_and(|node| node.content().is_some())
                && path::file_name(&file).trim_start_matches('.').contains('.');
            if (was_dropped && !file.contains("completion")) || self.container.is_mounted(&file) {
                self.lose_track();
            }
            self.status = Some(tree.exists(&file));
            return Flow::Next;
        };
        let outer = std::mem::replace(&mut self.script, Arc::from(file));
        let flow = self.until(Flow::Return, |shell| {
            if arguments.is_empty() {
                shell.run_text(text)
            } else {
                shell.with_arguments(arguments, |shell| shell.run_text(text))
            }
        });
        self.script = outer;
        if flow == Flow::Exit { flow } else { Flow::Next }
    }

    fn eval(&mut self, text: &str) -> Flow {
        // `eval "name=$unknown"` does little harm; a program's whole output may do anything.
        if text.trim_start().starts_with(UNKNOWN) {
            self.lose_track();
            return Flow::Next;
        }
        self.run_text(text)
    }
}

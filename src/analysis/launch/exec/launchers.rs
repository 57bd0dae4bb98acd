//! Chooses how to follow a program that starts others, and follows the simplest of them.

use super::follower::{Call, Caller, Follower};
use super::line::{Line, Lost, syntax};
use crate::graph::When;
use crate::launch::dialect::{Dialect, SHELLS};
use crate::launch::options::Given;
use crate::tables::Starts;
use facts::base::path;
use facts::base::text::{self, UNKNOWN};
use facts::code::{Language, Wanted};
use loader::{Environ, LIBRARY_PATH};

/// `env -S` may hold another `-S`, but not without end.
const MOST_SPLITS: usize = 8;

impl Follower<'_> {
    /// Follows what the program at `file` runs. Returns whether that is all of its work.
    pub(super) fn hand_over(&mut self, file: &str, arguments: &[String], call: &Call) -> bool {
        let name = path::file_name(file);
        let passed_on = Call { caller: Caller::Program, ..call.clone() };
        let words: Vec<&str> = arguments.iter().take(2).map(String::as_str).collect();
        let row_of = |file: &str| self.now().starts_row(self.container.tables, file, &call.environ);
        match (name, &words[..]) {
            _ if SHELLS.contains(&name) => {
                self.shell(file, Dialect::of(&self.files.tree, file), arguments, &passed_on);
                true
            }
            ("busybox", [applet, ..]) if SHELLS.contains(applet) => {
                self.shell(applet, Dialect::Ash, &arguments[1..], &passed_on);
                true
            }
            _ if let Some(row) = row_of(file) => self.start_by_row(row, file, arguments, call),
            (_, ["-m", module]) if name.starts_with("python") => {
                let tool = module.rsplit('.').next().unwrap_or(module);
                let own = path::join(path::parent(file), tool);
                row_of(&own).is_some_and(|row| self.start_by_row(row, &own, &arguments[2..], call))
            }
            (_, [script, ..]) if name.starts_with("python") => row_of(script)
                .is_some_and(|row| self.start_by_row(row, script, &arguments[1..], &passed_on)),
            (_, [script, ..])
                if Language::of_program(name).is_some()
                    && let Some(row) = self.task_runner(script) =>
            {
                self.run_task(row, &arguments[1..], &passed_on)
            }
            _ => {
                if Language::of_program(name).is_some() {
                    self.start_wrapped(arguments, &passed_on);
                }
                false
            }
        }
    }

    /// Starts the programs that the outline of an interpreter's script names, as a wrapper's does.
    fn start_wrapped(&mut self, arguments: &[String], call: &Call) {
        let Some(name) = arguments.iter().find(|word| !word.starts_with('-')) else { return };
        let (tree, file) = (self.files.tree.clone(), path::join(&call.environ.cwd, name));
        let Some(outline) = tree.node(&file).and_then(|node| node.content()?.code()) else {
            return;
        };
        let mut environ = Environ::clone(&call.environ);
        for import in &outline.imports {
            match (import.wanted, import.name.split_once('=')) {
                (Wanted::Variable, Some((name, value))) => {
                    environ.vars.insert(name.to_owned(), value.to_owned());
                }
                (Wanted::Variable, None) => {
                    let value = format!("{UNKNOWN}:{}", environ.var(&import.name));
                    environ.vars.insert(import.name.clone(), value);
                }
                (Wanted::Program | Wanted::Successor, _) => {
                    let mut call = call.at(&file, import.line).with(environ.clone());
                    call.step.when = import.when;
                    call.is_main &= import.wanted == Wanted::Successor;
                    self.exec(&[import.name.clone(), UNKNOWN.to_string()], &call);
                }
                _ => {}
            }
        }
    }

    /// Its options act in their order, and `-S` brings more of them.
    pub(super) fn env(
        &mut self,
        row: &Starts,
        arguments: &[String],
        call: &Call,
    ) -> Result<(), Lost> {
        let syntax = syntax(row);
        let (mut environ, mut words) = (Environ::clone(&call.environ), arguments.to_vec());
        let (mut scanner, mut splits) = (syntax.scan(&words), 0);
        while let Some(Given { name, value, is_listed }) = scanner.option() {
            let value = value.unwrap_or_default();
            match name.as_str() {
                _ if row.idle_options.contains(&name) => return Ok(()),
                _ if !is_listed || splits == MOST_SPLITS => return Err(Lost::Option(name)),
                _ if row.clear_options.contains(&name) => environ.vars.retain(|_| false),
                _ if row.dir_options.contains(&name) => {
                    environ.cwd = path::join(&environ.cwd, value)
                }
                "-u" | "--unset" => environ.vars.remove(value),
                "-S" | "--split-string" => {
                    // Its escapes and variables are not those of a shell.
                    let split = shlex::split(value).filter(|_| !value.contains(['$', '\\']));
                    words = [&split.ok_or(Lost::Option(name))?, scanner.rest()].concat();
                    (scanner, splits) = (syntax.scan(&words), splits + 1);
                }
                _ => {}
            }
        }
        let command = take_assignments(scanner.rest(), &mut environ);
        let caller = if call.caller == Caller::Shebang { call.caller } else { Caller::Program };
        self.exec(command, &Call { caller, ..call.with(environ) });
        Ok(())
    }

    /// What it reads becomes more arguments, or takes the place of a word in them.
    pub(super) fn xargs(&mut self, line: &Line, call: &Call) {
        let mut command = line.command.clone();
        match line.options.last(&["-I", "-i", "--replace"]) {
            _ if command.is_empty() => return,
            Some(mark) => {
                let mark = if mark.is_empty() { "{}" } else { mark };
                command
                    .iter_mut()
                    .for_each(|word| *word = word.replace(mark, &UNKNOWN.to_string()));
            }
            None => command.push(UNKNOWN.to_string()),
        }
        self.exec(&command, &Call { is_fed: false, ..call.aside(When::OnUse) });
    }

    /// The dynamic loader, run as a program.
    pub(super) fn loader(&mut self, line: &Line, call: &Call) -> Result<(), Lost> {
        let Some(program) = line.command.first() else { return Ok(()) };
        // glibc looks for a bare name as it does for a library.
        if !program.contains('/') && text::is_known(program) {
            return Err(Lost::Work);
        }
        let mut environ = Environ::clone(&call.environ);
        for (option, variable) in [("--library-path", LIBRARY_PATH), ("--preload", "LD_PRELOAD")] {
            if let Some(value) = line.options.last(&[option]) {
                environ.vars.insert(variable.to_owned(), value.to_owned());
            }
        }
        self.exec(
            &line.command,
            &Call { loader: Some(line.file.to_owned()), ..call.with(environ) },
        );
        Ok(())
    }

    pub(super) fn start_daemon(&mut self, line: &Line, call: &Call) {
        let options = &line.options;
        let program = options.last(&["-a", "--startas"]).or(options.last(&["-x", "--exec"]));
        let Some(program) = program.filter(|_| options.has(&["-S", "--start"])) else { return };
        let mut environ = Environ::clone(&call.environ);
        if !options.has(&line.row.dir_options) {
            environ.cwd = "/".to_owned();
        }
        self.exec(&[&[program.to_owned()], &line.command[..]].concat(), &call.with(environ));
    }
}

/// Sets the variables that the words start with, and returns the rest.
pub(super) fn take_assignments<'w>(mut words: &'w [String], environ: &mut Environ) -> &'w [String] {
    while let Some((name, value)) = words.first().and_then(|word| word.split_once('=')) {
        environ.vars.insert(name.to_owned(), value.to_owned());
        words = &words[1..];
    }
    words
}

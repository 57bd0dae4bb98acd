//! Programs that start the command in their arguments.

use std::sync::Arc;

use super::follower::{Call, Caller, Follower};
use crate::launch::dialect::{Dialect, SHELLS};
use crate::launch::options::{Given, Style, Syntax};
use facts::base::path;
use facts::code::Language;
use loader::Environ;

impl Follower<'_> {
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
            _ if let Some(row) = self.container.starts_row(file, &call.environ) => {
                return self.start_by_row(row, file, arguments, &passed_on).is_some();
            }
            (_, [script, ..])
                if name.starts_with("python")
                    && let Some(row) = self.container.starts_row(script, &call.environ) =>
            {
                return self.start_by_row(row, script, &arguments[1..], &passed_on).is_some();
            }
            (_, [script, ..])
                if Language::of_program(name).is_some()
                    && let Some(row) = self.task_runner(script) =>
            {
                return self.run_task(row, &arguments[1..], &passed_on);
            }
            _ => return false,
        }
        true
    }

    fn env(&mut self, arguments: &[String], call: &Call) {
        let valued = ["-u", "--unset", "-C", "--chdir", "-S", "--split-string"];
        let syntax = Syntax::new(Style::Letters).taking(0, &["-"]).taking(1, &valued);
        let (mut environ, mut words) = (Environ::clone(&call.environ), arguments.to_vec());
        let mut scanner = syntax.scan(&words);
        while let Some(Given { name, value, .. }) = scanner.option() {
            let value = value.unwrap_or_default();
            match name.as_str() {
                "-" | "-i" | "--ignore-environment" => {
                    environ.vars = [("PATH".to_owned(), "/bin:/usr/bin".to_owned())].into();
                }
                "-u" | "--unset" => drop(environ.vars.remove(value)),
                "-C" | "--chdir" => environ.cwd = path::join(&environ.cwd, value),
                "-S" | "--split-string" => {
                    let split = value.split_whitespace().map(str::to_owned);
                    words = split.chain(scanner.rest().iter().cloned()).collect();
                    scanner = syntax.scan(&words);
                }
                _ => {}
            }
        }
        while let Some((name, value)) = scanner.rest().first().and_then(|it| it.split_once('=')) {
            environ.vars.insert(name.to_owned(), value.to_owned());
            scanner.operand();
        }
        let caller = if call.caller == Caller::Shebang { call.caller } else { Caller::Program };
        self.exec(scanner.rest(), &Call { environ: Arc::new(environ), caller, ..call.clone() });
    }
}

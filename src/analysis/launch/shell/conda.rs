//! What conda, mamba and micromamba do to a shell. Their own scripts ask a program for the
//! commands to run, so they cannot be evaluated.

use super::choice;
use super::field::Field;
use super::machine::Shell;
use super::status::Code;
use super::trace::Fault;
use crate::launch::command::Obstacle;
use crate::launch::options::{Style, Syntax};
use facts::base::path;
use facts::base::text::{self, UNKNOWN};

const MANAGERS: [&str; 3] = ["conda", "mamba", "micromamba"];
/// Stands for the text that defines conda's shell function.
const HOOK: &str = "conda() { :; }\n";

impl Shell<'_> {
    /// Whether the command is one that manages the environment.
    pub(super) fn manage_environment(&mut self, argv: &[Field]) -> bool {
        let name = path::file_name(&argv[0].text);
        let words: Vec<&str> = argv[1..].iter().map(|it| it.text.as_str()).collect();
        if matches!(name, "module" | "ml" | "spack") {
            if matches!(words.first(), None | Some(&("list" | "avail" | "find"))) {
                return false;
            }
            if name != "spack" {
                self.module_command(name, &words);
                return true;
            }
            self.lose_track();
            self.print(&UNKNOWN.to_string());
            self.set_code(Code::Unknown);
            return true;
        } else if !MANAGERS.contains(&name) {
            return false;
        }
        self.set_code(Code::Zero);
        match words[..] {
            ["activate", ..] => self.activate_command(argv),
            ["run", ..] => self.run_in_environment(&argv[2..]),
            [shell, "hook", ..] if shell.starts_with("shell.") => {
                self.print(&format!("{HOOK}conda activate base"));
            }
            ["shell", "hook", ..] => self.print(HOOK),
            [shell, "activate", .., name] if shell.starts_with("shell") => {
                self.print(&format!("{HOOK}conda activate {name}"));
            }
            ["shell" | "deactivate" | "config" | "init", ..] => {}
            ["info", "--base"] => self.print(&self.prefix("base").unwrap_or(UNKNOWN.to_string())),
            _ if self.state.functions.get(&argv[0].text).is_none() => return false,
            // The function knows where the program is, so it need not be on `PATH`.
            _ => {
                let environ = self.environ();
                if self.container.find_program(name, &environ).is_some() {
                    self.invoke(argv, &[]);
                } else {
                    let argv: Vec<_> = argv.iter().map(|it| choice::plain(&it.text)).collect();
                    self.print(&UNKNOWN.to_string());
                    self.changes.note_command(self.container.tree, &argv, &environ.cwd);
                    self.lose_track();
                    self.set_code(Code::Unknown);
                }
            }
        }
        true
    }

    fn has_hook(&self) -> bool {
        let is_defined = |name: &&str| {
            self.state.functions.get(name).is_some()
                || self.state.variable(&format!("BASH_FUNC_{name}%%")).is_some()
        };
        self.state.has_lost_track || self.context.is_start_up || MANAGERS.iter().any(is_defined)
    }

    fn activate_command(&mut self, argv: &[Field]) {
        let mut operands = argv[2..].iter().map(|it| it.text.as_str());
        let environment = operands.find(|word| !word.starts_with('-')).unwrap_or("base");
        if !self.has_hook() {
            let (name, environ) = (argv[0].text.clone(), self.environ());
            if self.container.find_program(&name, &environ).is_none() {
                self.invoke(argv, &[]);
            } else {
                let path = format!("{} activate", path::file_name(&name));
                self.fail(Fault { name, path, obstacle: Obstacle::NoCondaHook, doubt: None });
            }
            // Without `set -e`, the script really goes on outside the environment.
            if !self.state.options.errexit && !self.context.ignores_errexit {
                return;
            }
        }
        let status = self.state.status.clone();
        self.activate(environment);
        self.state.status = status;
    }

    fn run_in_environment(&mut self, arguments: &[Field]) {
        let naming = ["-n", "--name", "-p", "--prefix"];
        let syntax = Syntax::new(Style::Usual).taking(1, &naming);
        let syntax = syntax.taking(1, &["--cwd", "-r", "--root-prefix"]);
        let words: Vec<_> = arguments.iter().map(|it| it.text.clone()).collect();
        let mut scanner = syntax.scan(&words);
        let options = scanner.options();
        let environment = options.values(&naming).last().or(self.state.get("CONDA_PREFIX"));
        let environment = environment.unwrap_or("base").to_owned();
        let rest = &arguments[words.len() - scanner.rest().len()..];
        self.subshell(|shell| {
            shell.activate(&environment);
            shell.invoke(rest, &[]);
        });
    }

    /// Whether the file is one of conda's own. `name` is how the script calls it.
    pub(super) fn source_conda(&mut self, name: &str, file: &str, arguments: &[Field]) -> bool {
        let tree = self.container.tree;
        let is_hook = MANAGERS.iter().any(|it| file.ends_with(&format!("/etc/profile.d/{it}.sh")));
        let prefix = file.strip_suffix("/bin/activate");
        let prefix = prefix.filter(|prefix| tree.exists(&format!("{prefix}/conda-meta")));
        let is_activate =
            prefix.is_some() || (name == "activate" && !self.container.conda_prefixes.is_empty());
        if !((is_hook || is_activate) && (tree.exists(file) || name == "activate")) {
            return false;
        }
        self.eval(&[Field::exact(HOOK)]);
        if is_activate {
            self.activate(
                arguments.first().map(|it| it.text.as_str()).or(prefix).unwrap_or("base"),
            );
        }
        true
    }

    fn prefix(&self, name: &str) -> Option<String> {
        if !text::is_known(name) {
            return None;
        } else if name.contains('/') {
            return Some(path::clean(&self.absolute(name)));
        }
        let is_named = |prefix: &&String| {
            let is_environment = path::parent(prefix).ends_with("/envs");
            if name == "base" {
                !is_environment
            } else {
                is_environment && path::file_name(prefix) == name
            }
        };
        self.container.conda_prefixes.iter().find(is_named).cloned()
    }

    pub fn activate(&mut self, name: &str) {
        let Some(prefix) = self.prefix(name) else {
            // micromamba's base can be empty.
            if name != "base" {
                self.lose_track();
            }
            return;
        };
        let old_bin = self.state.get("CONDA_PREFIX").map(|old| format!("{old}/bin"));
        let new_bin = format!("{prefix}/bin");
        let mut dirs = vec![new_bin.as_str()];
        let old_path = self.state.get("PATH").unwrap_or_default();
        dirs.extend(old_path.split(':').filter(|dir| Some(*dir) != old_bin.as_deref()));
        self.export("PATH", &dirs.join(":"));
        self.export("CONDA_PREFIX", &prefix);
        self.export("CONDA_DEFAULT_ENV", name);
        for script in self.container.tree.glob(&format!("{prefix}/etc/conda/activate.d/*.sh")) {
            self.prepare_with(&script);
        }
    }
}

//! What conda, mamba and micromamba do to a shell. Their own scripts ask a program for the
//! commands to run, so they cannot be evaluated.

use super::{Flow, Shell};
use crate::base::path;
use crate::base::text::UNKNOWN;

impl Shell<'_> {
    /// `None` if the command is not one that manages the environment.
    pub(super) fn environment_manager(&mut self, name: &str, arguments: &[String]) -> Option<Flow> {
        let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
        match (path::file_name(name), &words[..]) {
            ("conda" | "mamba" | "micromamba", ["activate", rest @ ..]) => {
                self.activate(
                    rest.iter().find(|word| !word.starts_with('-')).copied().unwrap_or("base"),
                );
            }
            ("conda", [hook, "hook", ..]) if hook.starts_with("shell.") => {
                self.print("conda activate base")
            }
            ("conda", [hook, "activate", name]) if hook.starts_with("shell.") => {
                self.print(&format!("conda activate {name}"))
            }
            (
                "conda" | "mamba" | "micromamba",
                ["shell" | "deactivate" | "config" | "init", ..],
            ) => {}
            ("conda", ["info", "--base"]) => self.print(self.prefix("base").as_deref()?),
            ("conda" | "mamba" | "micromamba", ["run", ..]) => {
                let (mut rest, mut environment) =
                    (&arguments[1..], self.state.get("CONDA_PREFIX").unwrap_or("base").to_owned());
                while let Some((option, after)) =
                    rest.split_first().filter(|(word, _)| word.starts_with('-'))
                {
                    rest = after;
                    match (option.split_once('='), option.as_str()) {
                        (Some(("--name" | "--prefix", value)), _) => environment = value.to_owned(),
                        (_, "-n" | "--name" | "-p" | "--prefix") => {
                            (environment, rest) = (after.first()?.clone(), &after[1..])
                        }
                        (_, "--cwd" | "-r" | "--root-prefix") => rest = after.get(1..)?,
                        _ => {}
                    }
                }
                self.apart(|shell| {
                    shell.activate(&environment);
                    shell.invoke(rest, false);
                    Flow::Next
                });
            }
            ("module" | "ml" | "spack", [verb, ..])
                if !matches!(*verb, "list" | "avail" | "find") =>
            {
                self.lose_track();
                self.print(&UNKNOWN.to_string());
            }
            _ => return None,
        }
        Some(Flow::Next)
    }

    /// Whether the file is one of conda's own.
    pub(super) fn source_conda(&mut self, file: &str, arguments: &[String]) -> bool {
        if ["conda.sh", "mamba.sh", "micromamba.sh"]
            .iter()
            .any(|name| file.ends_with(&format!("/etc/profile.d/{name}")))
        {
            return true;
        }
        let prefix = file
            .strip_suffix("/bin/activate")
            .filter(|prefix| self.container.tree.exists(&format!("{prefix}/conda-meta")));
        let is_condas =
            prefix.is_some() || (file == "activate" && !self.container.conda_prefixes.is_empty());
        if is_condas {
            self.activate(arguments.first().map(String::as_str).or(prefix).unwrap_or("base"));
        }
        is_condas
    }

    fn prefix(&self, name: &str) -> Option<String> {
        let is_named = |prefix: &&String| match (name, path::parent(prefix).ends_with("/envs")) {
            ("base", is_environment) => !is_environment,
            (_, is_environment) => is_environment && path::file_name(prefix) == name,
        };
        let by_path =
            || name.contains('/').then(|| path::clean(&path::join(&self.state.cwd, name)));
        by_path().or_else(|| self.container.conda_prefixes.iter().find(is_named).cloned())
    }

    pub fn activate(&mut self, name: &str) {
        let Some(prefix) = self.prefix(name) else {
            // micromamba's base can be empty.
            return if name == "base" {
            } else {
                self.lose_track()
            };
        };
        let old = self.state.get("CONDA_PREFIX").map(|old| format!("{old}/bin"));
        let kept = self
            .state
            .get("PATH")
            .unwrap_or_default()
            .split(':')
            .filter(|dir| Some(*dir) != old.as_deref());
        let dirs: Vec<_> =
            std::iter::once(format!("{prefix}/bin")).chain(kept.map(str::to_owned)).collect();
        self.export("PATH", dirs.join(":"));
        self.export("CONDA_PREFIX", prefix.clone());
        self.export("CONDA_DEFAULT_ENV", name.to_owned());
        for script in self.container.tree.glob(&format!("{prefix}/etc/conda/activate.d/*.sh")) {
            self.prepare_with(&script);
        }
        self.status = Some(true);
    }
}

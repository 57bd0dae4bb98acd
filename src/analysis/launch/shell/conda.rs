//! What conda, mamba, micromamba and pixi do to a shell. Their own scripts ask a program for the
//! commands to run, so those commands are carried out here.

use super::choice;
use super::field::Field;
use super::ledger::Use;
use super::machine::Shell;
use super::status::Code;
use super::trace::Fault;
use crate::launch::command::Obstacle;
use crate::launch::conda::{self, Environment, MANAGERS, Manager, NAME_OPTIONS, ROOT_OPTIONS};
use crate::launch::options::{Options, Style, Syntax};
use crate::launch::pixi::Workspace;
use facts::base::text::{self, UNKNOWN, shell_word};
use facts::base::{path, wildcard};

/// Stands for the commands that activate the prefix behind it, in what a manager prints.
const ACTIVATE: &str = "__activate_prefix";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activation {
    Plain,
    /// conda's own, which leaves the variables of the environment that it replaces set.
    Lingering,
    /// The environment that is active stays on `PATH`.
    Stacked,
    /// The same, with what the workspace's manifest adds.
    Pixi,
}

/// The variable in which a manager's function keeps the path of the program.
fn program_variable(name: &str) -> &'static str {
    if name == "conda" { "CONDA_EXE" } else { "MAMBA_EXE" }
}

/// Stands for the text that defines a manager's function.
fn hook(program: &str, root: &str) -> String {
    let name = path::file_name(program);
    let (variable, program, root) = (program_variable(name), shell_word(program), shell_word(root));
    format!(
        "export {variable}={program}\n{name}() {{ :; }}\n\
         [ -n \"${{CONDA_SHLVL+x}}\" ] || export CONDA_SHLVL=0 PATH={root}/condabin:\"$PATH\"\n"
    )
}

impl Shell<'_> {
    /// Whether the command is one that manages the environment.
    pub(super) fn manage_environment(&mut self, argv: &[Field]) -> bool {
        let name = path::file_name(&argv[0].text);
        let is_manager = MANAGERS.contains(&name);
        if !is_manager && !matches!(name, ACTIVATE | "module" | "ml" | "spack" | "pixi") {
            return false;
        }
        let words: Vec<_> = argv.iter().map(|it| choice::plain(&it.text)).collect();
        match (name, &words[1..]) {
            (ACTIVATE, [prefix, more @ ..]) => {
                self.activate(
                    prefix,
                    if more.is_empty() { Activation::Plain } else { Activation::Pixi },
                );
                self.set_code(Code::Zero);
            }
            ("module" | "ml", _) => self.module_command(name, &words[1..]),
            ("spack", [verb, ..]) if !matches!(verb.as_str(), "list" | "find") => {
                self.lose_track();
                self.print(&UNKNOWN.to_string());
                self.set_code(Code::Unknown);
            }
            ("pixi", [verb, ..]) if verb == "shell-hook" => return self.pixi_hook(&words),
            _ => return is_manager && self.manager_command(name, words.clone()),
        }
        true
    }

    fn has_function(&self, name: &str) -> bool {
        self.state.functions.get(name).is_some()
            || self.state.variable(&format!("BASH_FUNC_{name}%%")).is_some()
    }

    /// Returns whether more is known of it than of any program.
    fn manager_command(&mut self, name: &str, mut argv: Vec<String>) -> bool {
        let environ = self.environ();
        let is_function = self.has_function(&argv[0]);
        let remembered = self.state.get(program_variable(name)).filter(|_| is_function);
        let found = || self.now().find_program(&argv[0], &environ);
        // Start-up files and scripts that were not read may have defined the function too.
        let may_be_function = is_function || self.state.has_lost_track || self.context.is_start_up;
        let program = remembered.map(choice::plain).or_else(found);
        let syntax = Syntax::new(Style::Usual).taking(1, &NAME_OPTIONS).taking(1, &ROOT_OPTIONS);
        let syntax = syntax.taking(1, &["-s", "--shell"]);
        let given = argv[1..].to_vec();
        let (options, operands) = syntax.scan(&given).all();
        let only_activates = matches!(operands.first(), Some(&("activate" | "deactivate")));
        if program.is_none() && !only_activates {
            return false;
        } else if program.is_none() && !is_function && !self.state.has_lost_track {
            return self.activate_without_program(argv, operands.get(1).copied(), &options);
        }
        let own = program.clone().unwrap_or_else(|| name.to_owned());
        let manager =
            Manager { container: self.now(), program: &own, environ: &environ, options: &options };
        let named = |operand: Option<&&str>| {
            let name = operand.copied().or(options.last(&NAME_OPTIONS)).unwrap_or("base");
            (name.to_owned(), manager.find(name))
        };
        let (root, mut code) = (manager.root(), Code::Zero);
        match operands[..] {
            ["activate", ref rest @ ..] => {
                let (wanted, environment) = named(rest.first());
                if !may_be_function {
                    return self.activate_without_hook(name, environment);
                }
                // To mamba, the environment below the active one means to leave that.
                let below = format!("CONDA_PREFIX_{}", self.active().0.saturating_sub(1));
                let goes_back = matches!(&environment, Environment::At(it) if self.state.get(&below) == Some(it));
                let how = match name {
                    _ if options.has(&["--stack"]) => Activation::Stacked,
                    "conda" => Activation::Lingering,
                    _ => Activation::Plain,
                };
                if goes_back && name != "conda" {
                    self.deactivate();
                } else if !self.activate_named(wanted, environment, how) {
                    return true;
                }
                code = Code::Unknown;
            }
            ["deactivate"] if may_be_function => self.deactivate(),
            [shell, "hook"] if shell.starts_with("shell") && text::is_known(&root) => {
                // Only conda's own activates the base.
                let base = format!("{ACTIVATE} {}", shell_word(&root));
                self.print(&(hook(&own, &root) + if shell == "shell" { "" } else { &base }));
            }
            [shell, "activate", ref rest @ ..]
                if shell.starts_with("shell")
                    && let (_, Environment::At(prefix)) = named(rest.first()) =>
            {
                self.print(&format!("{ACTIVATE} {}", shell_word(&prefix)));
            }
            ["info"] if options.has(&["--base"]) => self.print(&format!("{root}\n")),
            ["config" | "init", ..] | ["shell", "init", ..] => self.print(&UNKNOWN.to_string()),
            _ if !is_function => return false,
            _ => {
                // The function knows where the program is, so it need not be on `PATH`.
                argv[0] = own;
                self.invoke(&argv.iter().map(|word| Field::exact(word)).collect::<Vec<_>>(), &[]);
                return true;
            }
        }
        match program {
            Some(program) => self.run_tool([&[program], &argv[1..]].concat(), code, environ),
            None => self.set_code(code),
        }
        true
    }

    /// The programs of the environment are then only missed for want of the manager.
    fn activate_without_program(
        &mut self,
        argv: Vec<String>,
        name: Option<&str>,
        options: &Options,
    ) -> bool {
        let environ = self.environ();
        let manager =
            Manager { container: self.now(), program: &argv[0], environ: &environ, options };
        let Environment::At(prefix) = manager.find(name.unwrap_or("base")) else { return false };
        if argv[1] != "activate" || self.context.used_as >= Use::Tested {
            return false;
        }
        self.activate(&prefix, Activation::Plain);
        self.run_tool(argv, Code::Unknown, environ);
        true
    }

    /// The program itself cannot change the shell that has started it, and says so.
    fn activate_without_hook(&mut self, manager: &str, environment: Environment) -> bool {
        let (name, path) = (manager.to_owned(), format!("{manager} activate"));
        self.fail(Fault { name, path, obstacle: Obstacle::NoCondaHook, doubt: None });
        // Where that stops the script, the rest is only reached once it is mended.
        if let Environment::At(prefix) = environment
            && self.state.options.errexit
            && !self.context.ignores_errexit
        {
            let status = self.state.status.clone();
            self.activate(&prefix, Activation::Plain);
            self.state.status = status;
        }
        true
    }

    /// Returns whether the environment may be there.
    fn activate_named(&mut self, name: String, environment: Environment, how: Activation) -> bool {
        match environment {
            Environment::At(prefix) => self.activate(&prefix, how),
            Environment::Absent if !self.files.changes.has_installed() && !self.has_run_script => {
                self.fail_to_enter(name, Obstacle::NoEnvironment);
                return false;
            }
            _ => self.lose_track(),
        }
        true
    }

    fn pixi_hook(&mut self, argv: &[String]) -> bool {
        let valued = ["-e", "--environment", "-m", "--manifest-path", "-s", "--shell"];
        let syntax = Syntax::new(Style::Usual).taking(1, &valued);
        let (options, _) = syntax.scan(&argv[2..]).all();
        let name = options.last(&valued[..2]).unwrap_or("default");
        let (start, environ) =
            (self.absolute(options.last(&valued[2..4]).unwrap_or(".")), self.environ());
        let start = path::clean(&start);
        let mut places =
            path::ancestors(&start).map(|dir| path::join(dir, &format!(".pixi/envs/{name}")));
        let prefix = places.find(|prefix| self.files.tree.exists(prefix));
        let Some(prefix) = prefix.filter(|_| self.now().find_program(&argv[0], &environ).is_some())
        else {
            return false;
        };
        self.print(&format!("{ACTIVATE} {} pixi", shell_word(&prefix)));
        self.run_tool(argv.to_vec(), Code::Zero, environ);
        true
    }

    /// Whether the file is one that defines a manager's function.
    pub(super) fn source_conda_hook(&mut self, file: &str) -> bool {
        let fits = |name| Some((name, file.strip_suffix(&format!("/etc/profile.d/{name}.sh"))?));
        let Some((name, root)) = MANAGERS.into_iter().find_map(fits) else { return false };
        // The system's own directory has links to them.
        let real = self.files.tree.real_path(file);
        let root = real.rsplit_once("/etc/profile.d/").map_or(root, |(root, _)| root);
        let (environ, beside) = (self.environ(), format!("{root}/bin/{name}"));
        let set = self.state.get("MAMBA_EXE").filter(|it| name != "conda" && text::is_known(it));
        let on_path = || {
            self.now()
                .find_program(name, &environ)
                .filter(|_| root.is_empty() || name == "micromamba")
        };
        let program = set.map(str::to_owned).or_else(on_path).unwrap_or(beside);
        self.eval(&[Field::exact(&hook(&program, root))]);
        true
    }

    /// How many environments have been activated, and the prefix of the last.
    fn active(&self) -> (usize, Option<String>) {
        let level = self.state.get("CONDA_SHLVL").and_then(|it| it.parse().ok()).unwrap_or(0);
        (level, self.state.get("CONDA_PREFIX").filter(|_| level > 0).map(choice::plain))
    }

    pub fn activate(&mut self, prefix: &str, how: Activation) {
        let (level, old) = self.active();
        let is_again = old.as_deref() == Some(prefix);
        let replaces = matches!(how, Activation::Plain | Activation::Lingering);
        let replaced = old.as_deref().filter(|_| replaces || is_again);
        if let Some(old) = replaced {
            self.run_deactivation(old);
            if how != Activation::Lingering {
                self.unset_variables_of(old);
            }
        }
        self.change_path(replaced, Some(prefix));
        if !is_again {
            if let Some(old) = &old {
                self.export(&format!("CONDA_PREFIX_{level}"), old);
            }
            if how == Activation::Stacked {
                self.export(&format!("CONDA_STACKED_{}", level + 1), "true");
            }
            self.export("CONDA_SHLVL", &(level + 1).to_string());
        }
        let workspace = Workspace::of(self.now(), prefix).filter(|_| how == Activation::Pixi);
        if let Some(Workspace { root, manifest, .. }) = &workspace {
            self.export("PIXI_PROJECT_ROOT", root);
            self.export("PIXI_PROJECT_MANIFEST", manifest);
            self.export("PIXI_ENVIRONMENT_NAME", path::file_name(prefix));
        }
        self.enter_environment(prefix);
        let Some(workspace) = workspace else { return };
        workspace.scripts().iter().for_each(|script| self.prepare_with(script));
        for (name, value) in workspace.variables() {
            self.eval(&[Field::exact(&format!("export {name}=\"{value}\""))]);
        }
    }

    fn deactivate(&mut self) {
        let (level, Some(prefix)) = self.active() else { return };
        let (earlier, stacked) =
            (format!("CONDA_PREFIX_{}", level - 1), format!("CONDA_STACKED_{level}"));
        let below = self.state.get(&earlier).map(choice::plain);
        let is_stacked = self.state.get(&stacked).is_some();
        self.change_path(Some(&prefix), below.as_deref().filter(|_| !is_stacked));
        self.run_deactivation(&prefix);
        self.unset_variables_of(&prefix);
        [&earlier, &stacked, "CONDA_PREFIX", "CONDA_DEFAULT_ENV"]
            .iter()
            .for_each(|it| self.unset(it));
        self.export("CONDA_SHLVL", &(level - 1).to_string());
        if let Some(below) = below {
            self.enter_environment(&below);
        }
    }

    /// The new environment's programs take the place of the old one's, or else come first.
    fn change_path(&mut self, old: Option<&str>, new: Option<&str>) {
        let [old, new] = [old, new].map(|prefix| prefix.map(|prefix| path::join(prefix, "bin")));
        let mut dirs: Vec<_> = self.state.get("PATH").unwrap_or_default().split(':').collect();
        let at = dirs.iter().position(|dir| Some(*dir) == old.as_deref());
        dirs.splice(at.map_or(0..0, |at| at..at + 1), new.as_deref());
        self.export("PATH", &dirs.join(":"));
    }

    fn enter_environment(&mut self, prefix: &str) {
        let is_named = path::parent(prefix).ends_with("/envs");
        self.export("CONDA_PREFIX", prefix);
        self.export("CONDA_DEFAULT_ENV", if is_named { path::file_name(prefix) } else { "base" });
        for (name, value) in conda::variables(&self.files.tree, prefix) {
            self.export(&name, &value);
        }
        for script in self.hooks_of(prefix, "activate.d") {
            self.prepare_with(&script);
        }
    }

    fn run_deactivation(&mut self, prefix: &str) {
        for script in self.hooks_of(prefix, "deactivate.d").iter().rev() {
            self.prepare_with(script);
        }
    }

    fn unset_variables_of(&mut self, prefix: &str) {
        for name in conda::variables(&self.files.tree, prefix).keys() {
            self.unset(name);
        }
    }

    fn hooks_of(&self, prefix: &str, dir: &str) -> Vec<String> {
        self.files.tree.glob(&format!("{}/etc/conda/{dir}/*.sh", wildcard::escape(prefix)))
    }
}

//! The environment that a container starts with, and the commands that it starts.

use super::changes::Changes;
use super::command::Launch;
use super::container::{Container, DEFAULT_PATH};
use super::dialect::Dialect;
use super::exec::Follower;
use super::files::Files;
use super::limit::with_deep_stack;
use super::shell::{Activation, Setup, Shell, StartUp};
use crate::deployment::Deployed;
use facts::base::text::UNKNOWN;
use facts::base::{limits, path};
use facts::elf::Abi;
use facts::image::Tree;
use loader::{Environ, Glibc, LIBRARY_PATH, ldconfig};

pub const APPTAINER_LIBS: &str = "/.singularity.d/libs";
const APPS_DIR: &str = "/scif/apps";
const RUNSCRIPT: &str = "/.singularity.d/runscript";

/// The SCIF apps of a Singularity image.
#[derive(Clone, Copy)]
pub enum Apps<'a> {
    /// This one is run in the place of the image's own command.
    Run(&'a str),
    /// A user may run any of these, each with its environment.
    Offered(&'a [(&'a str, Environ)]),
}

/// What a container is asked to run.
#[derive(Clone, Copy)]
pub struct Request<'r> {
    pub deployed: &'r Deployed<'r>,
    pub environ: &'r Environ,
    pub entries: &'r [String],
    pub apps: Apps<'r>,
}

fn app_runscript(app: &str) -> String {
    format!("{APPS_DIR}/{app}/scif/runscript")
}

/// The names of the apps that have a command.
pub fn apps(tree: &Tree) -> Vec<&str> {
    let names = tree.list(APPS_DIR).map(|(name, _)| name);
    names.filter(|name| tree.exists(&app_runscript(name))).collect()
}

/// A variable given on the command line; without a value it is unset.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Override {
    pub name: String,
    pub value: Option<String>,
}

/// An environment, and the script that last set its library path.
#[derive(Clone)]
pub struct Prepared {
    pub environ: Environ,
    pub path_set_by: Option<String>,
}

impl<'a> Container<'a> {
    /// The environment that the runtime hands to the entry point.
    pub fn environment(self, deployed: &Deployed, app: Option<&str>) -> Prepared {
        let Deployed { image, deployment, account, .. } = deployed;
        let (home, overrides) = (&account.home, &deployment.env);
        // Apptainer starts in the caller's directory, for which the root stands.
        let is_callers = self.user.is_caller() && deployment.workdir.is_none();
        let cwd = path::clean(if is_callers { "/" } else { &image.config.working_dir });
        let mut environ = Environ { cwd, ..Environ::default() };
        environ.vars.insert("PATH".to_owned(), DEFAULT_PATH.to_owned());
        environ.vars.insert("HOME".to_owned(), home.to_owned());
        for (name, value) in image.config.variables() {
            environ.vars.insert(name.to_owned(), value.to_owned());
        }
        apply(overrides, &mut environ);
        if !image.is_singularity() {
            return Prepared { environ, path_set_by: None };
        }
        environ.vars.insert("USER".to_owned(), UNKNOWN.to_string());
        environ.vars.extend(app.map(|app| ("SINGULARITY_APPNAME".to_owned(), app.to_owned())));
        let scripts = self.tree.glob("/.singularity.d/env/*.sh");
        let mut prepared = self.prepared(Dialect::Sh, &environ, |shell| {
            scripts.iter().for_each(|script| shell.prepare_with(script));
        });
        // Apptainer lets `--env` win over the scripts.
        apply(overrides, &mut prepared.environ);
        if overrides.iter().any(|it| it.name == LIBRARY_PATH) {
            prepared.path_set_by = None;
        }
        prepared
    }

    /// Follows the image's entry point, and then each of `entries`, to the programs that they start.
    /// `go_on` may add more, and runs on the same deep stack.
    pub fn launch<T: Send>(
        self,
        Request { deployed, environ, entries, apps }: Request,
        go_on: impl Fn(&mut Follower) -> T + Sync,
    ) -> (Launch, T) {
        let (image, config) = (&deployed.image, &deployed.image.config);
        let shares_host = self.user.is_caller();
        let mut changes = Changes::at_start(self.tree, &environ.cwd, &config.volumes, shares_host);
        changes.knows_mounts = deployed.deployment.lists_all_mounts();
        let given = &deployed.deployment.volumes;
        let is_named =
            |dir: &&String| given.iter().any(|it| self.tree.real_path(&it.target) == **dir);
        changes.named_volumes = config.volumes.iter().filter(is_named).cloned().collect();
        with_deep_stack(|| {
            let mut follower = Follower::new(self, environ, changes.clone());
            if !image.is_singularity() || deployed.deployment.names_command() {
                follower.follow_entry_point(&config.entrypoint, &config.cmd);
            } else if let Apps::Run(app) = apps {
                follower.follow_runscript(&app_runscript(app));
            } else if self.tree.exists(RUNSCRIPT) {
                follower.follow_runscript(RUNSCRIPT);
            }
            deployed.side_commands.iter().for_each(|side| follower.follow_side(side, environ));
            entries.iter().for_each(|entry| follower.follow_stated(entry));
            if let Apps::Offered(apps) = apps {
                apps.iter().for_each(|(app, environ)| {
                    follower.follow_chosen(&[app_runscript(app)], environ)
                });
            }
            let result = go_on(&mut follower);
            (follower.finish(), result)
        })
    }

    /// Follows wrapper scripts that a user may run. One that passes a limit just ends in a gap.
    pub fn launch_scripts(self, scripts: &[String], environ: &Environ) -> Launch {
        let changes = Changes::at_start(self.tree, &environ.cwd, &[], false);
        with_deep_stack(|| {
            let mut follower = Follower::new(self, environ, changes.clone());
            scripts.iter().for_each(|script| follower.follow_on_path(script));
            follower.finish()
        })
    }

    /// The environment of someone who opens a shell in the container.
    pub fn interactive(self, environ: &Environ) -> Prepared {
        let start_up = StartUp { is_login: true, is_interactive: true };
        self.prepared(Dialect::Bash, environ, |shell| shell.start_up(start_up))
    }

    /// The environment after `conda activate`.
    pub fn activated(self, environ: &Environ, prefix: &str) -> Environ {
        self.prepared(Dialect::Bash, environ, |shell| shell.activate(prefix, Activation::Plain))
            .environ
    }

    /// The environment that a shell is left with after `prepare`.
    pub(super) fn prepared(
        self,
        dialect: Dialect,
        environ: &Environ,
        prepare: impl Fn(&mut Shell<'a>) + Sync,
    ) -> Prepared {
        with_deep_stack(|| {
            let setup = Setup {
                dialect,
                environ,
                name: dialect.name(),
                arguments: &[],
                uid: self.user.uid,
                files: Files::new(self.tree, Changes::default()),
                is_main: false,
                budget: limits::SHELL_STEPS_ON_PATH,
            };
            let mut shell = Shell::new(self, setup);
            prepare(&mut shell);
            let trace = shell.finish();
            let path_set_by = trace.path_set_by.as_deref().map(str::to_owned);
            Prepared { environ: Environ::clone(&trace.environ), path_set_by }
        })
    }
}

fn apply(overrides: &[Override], environ: &mut Environ) {
    for Override { name, value } in overrides {
        environ.vars.set(name, value.clone());
    }
}

/// From 1.5 on, Apptainer keeps the host's libraries from hiding those in the image's own system
/// directories, and lets two more variables add to the path.
pub fn prepend_system_dirs(tree: &Tree, abi: Abi, environ: &mut Environ) {
    let mut dirs = vec![environ.var(LIBRARY_PATH).to_owned()];
    if dirs[0] == APPTAINER_LIBS
        && ["/sbin/ldconfig", "/bin/sed"].iter().all(|tool| tree.exists(tool))
        && let Some(glibc) = Glibc::of_tree(tree, abi)
    {
        dirs.splice(..0, ldconfig::dirs(tree, &glibc, &[]));
    }
    dirs.insert(0, environ.var("PREPEND_LD_LIBRARY_PATH").to_owned());
    dirs.push(environ.var("APPEND_LD_LIBRARY_PATH").to_owned());
    dirs.retain(|dir| !dir.is_empty());
    environ.vars.insert(LIBRARY_PATH.to_owned(), dirs.join(":"));
}

/// Apptainer ends the library path with its directory for the host's libraries.
pub fn append_apptainer_libs(environ: &mut Environ) {
    let list = environ.var(LIBRARY_PATH);
    if !list.split(':').any(|dir| dir == APPTAINER_LIBS) {
        let list = [list, if list.is_empty() { "" } else { ":" }, APPTAINER_LIBS].concat();
        environ.vars.insert(LIBRARY_PATH.to_owned(), list);
    }
}

//! What a container runtime does with an image: the user, the environment, the host's driver, and
//! the start of the entry point.

mod command;
mod exec;
mod shell;
mod user;

use std::sync::Arc;

pub use command::{
    Command, CommandId, Exceeded, Failure, Gap, GapCause, Launch, Obstacle, Outcome, Start,
};
pub use user::{Account, account};

use crate::base::path;
use crate::base::text::{self, UNKNOWN};
use crate::elf::Abi;
use crate::image::{Image, Tree, User};
use crate::loader::{Environ, LIBRARY_PATH};
use crate::tables::Tables;
use exec::Follower;
use shell::Shell;

const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
pub const APPTAINER_LIBS: &str = "/.singularity.d/libs";
const RUNSCRIPT: &str = "/.singularity.d/runscript";

/// A variable given on the command line; without a value it is unset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Override {
    pub name: String,
    pub value: Option<String>,
}

/// What stays the same while a container starts.
#[derive(Clone, Copy)]
pub struct Container<'a> {
    pub tree: &'a Tree,
    pub user: &'a User,
    pub abi: Abi,
    pub mounts: &'a [String],
    pub conda_prefixes: &'a [String],
    pub tables: &'a Tables,
}

/// An environment, and the script that last set its library path.
#[derive(Clone)]
pub struct Prepared {
    pub environ: Environ,
    pub path_set_by: Option<String>,
}

impl Prepared {
    fn of(shell: &Shell) -> Self {
        Self { environ: shell.environ(), path_set_by: shell.setter(LIBRARY_PATH) }
    }
}

impl Container<'_> {
    /// The environment that the runtime hands to the entry point.
    pub fn environment(self, image: &Image, home: &str, overrides: &[Override]) -> Prepared {
        let mut environ =
            Environ { cwd: path::clean(&image.config.working_dir), ..Environ::default() };
        let home = if image.is_singularity() { UNKNOWN.to_string() } else { home.to_owned() };
        environ
            .vars
            .extend([("PATH".to_owned(), DEFAULT_PATH.to_owned()), ("HOME".to_owned(), home)]);
        let stated = image.config.env.iter().filter_map(|entry| entry.split_once('='));
        environ.vars.extend(stated.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let mut shell = Shell::new(self, &environ, Vec::new());
        let apply = |shell: &mut Shell| {
            for Override { name, value } in overrides {
                match value {
                    Some(value) => shell.export(name, value.clone()),
                    None => shell.unset(name),
                }
            }
        };
        apply(&mut shell);
        if !image.is_singularity() {
            return Prepared { environ: shell.environ(), path_set_by: None };
        }
        shell.export("USER", UNKNOWN.to_string());
        self.tree
            .glob("/.singularity.d/env/*.sh")
            .iter()
            .for_each(|script| shell.prepare_with(script));
        // Apptainer lets `--env` win over the scripts.
        apply(&mut shell);
        Prepared::of(&shell)
    }

    /// Follows the image's entry point, and then each of `entries`, to the programs that they start.
    pub fn launch(self, image: &Image, environ: &Environ, entries: &[String]) -> Launch {
        let mut follower = Follower::new(self, environ);
        if !image.is_singularity() {
            follower.follow_entry_point(&image.config.entrypoint, &image.config.cmd);
        } else if self.tree.exists(RUNSCRIPT) {
            follower.follow_runscript(RUNSCRIPT);
        }
        let environ = Arc::clone(&follower.launch.environ);
        entries.iter().for_each(|entry| follower.follow(entry, &environ));
        follower.launch
    }

    /// Follows wrapper scripts that a user may run.
    pub fn launch_scripts(self, scripts: &[String], environ: &Environ) -> Launch {
        let mut follower = Follower::new(self, environ);
        scripts.iter().for_each(|script| follower.follow(script, environ));
        follower.launch
    }

    /// The environment of someone who opens a shell in the container.
    pub fn interactive(self, environ: &Environ) -> Prepared {
        let mut shell = Shell::new(self, environ, vec!["bash".to_owned()]);
        shell.become_bash();
        shell.become_interactive();
        let files = exec::LOGIN_FILES.iter().chain(&exec::INTERACTIVE_FILES);
        let home = Some(environ.var("HOME")).filter(|home| text::is_known(home)).unwrap_or("/root");
        files.for_each(|file| shell.prepare_with(&file.replace('~', home)));
        Prepared::of(&shell)
    }

    /// The environment after `conda activate`.
    pub fn activated(self, environ: &Environ, prefix: &str) -> Environ {
        let mut shell = Shell::new(self, environ, Vec::new());
        shell.activate(prefix);
        shell.environ()
    }

    fn is_mounted(self, file: &str) -> bool {
        self.mounts.iter().any(|mount| path::below(file, mount).is_some())
    }

    /// As `execvp` finds it.
    pub fn find_program(self, name: &str, environ: &Environ) -> Option<String> {
        let can_run = |file: &String| {
            self.tree.resolve_as(file, self.user).is_ok_and(|found| {
                found.node.content().is_some() && self.user.can_execute(found.node)
            })
        };
        exec::candidates(name, environ).into_iter().find(can_run)
    }
}

/// Apptainer ends the library path with its directory for the host's libraries.
pub fn append_apptainer_libs(environ: &mut Environ) {
    let list = environ.vars.entry(LIBRARY_PATH.to_owned()).or_default();
    if !list.split(':').any(|dir| dir == APPTAINER_LIBS) {
        list.extend([if list.is_empty() { "" } else { ":" }, APPTAINER_LIBS]);
    }
}

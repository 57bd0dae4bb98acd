//! The Python environments of an image, as `discover` finds them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::dist::Dist;
use super::module::Cut;
use super::need::{Absence, Library};
use super::requirements::Unmet;
use super::tags::Build;
use crate::graph::{Graph, Heuristic, NodeId, Step, When};
use crate::launch::{CommandId, Container, Launch, Spawn, Start};
use crate::model::context::{GpuIntent, LoadContext};
use crate::model::gaps::Stop;
use crate::model::load::DistId;
use crate::tables::GpuUse;
use facts::base::path;
use facts::image::Tree;
use loader::{Environ, LIBRARY_PATH};

pub struct Pythons<'a> {
    pub environments: Vec<Environment<'a>>,
    /// The modules, their imports and the native files. Each analysis goes on from a copy.
    pub(in crate::model) graph: Graph,
    /// For each command that was followed, the position of its environment and of its application.
    by_command: FxHashMap<CommandId, (usize, usize)>,
    /// How many commands the work list came to.
    command_count: usize,
}

/// An interpreter has one environment for each set of search paths that it is started with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Its packages are part of the image, whether or not anything imports them.
    Main,
    /// It is only there for what its own starts import.
    Further,
}

/// The variables that decide where Python and the loader look.
const SEARCH_VARIABLES: [&str; 5] =
    ["PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", LIBRARY_PATH, "LD_PRELOAD"];

pub struct Environment<'a> {
    /// As it is started, which for a virtual environment is a link.
    pub interpreter: String,
    pub build: Build,
    pub role: Role,
    /// The command whose environment it has, if that is not the main program's.
    pub(super) started_by: Option<CommandId>,
    /// The environment variables that any of its code has looked at.
    pub(super) read_variables: BTreeSet<String>,
    /// The directories that modules are imported from.
    pub sites: Vec<String>,
    pub dists: Vec<Dist<'a>>,
    /// The node of sites that were made for another version, which the image does not have.
    pub stranded: Option<NodeId>,
    /// The modules of which a limit hid some imports, with their files.
    pub(in crate::model) cut_modules: Vec<(NodeId, Arc<str>, Cut)>,
    pub(super) applications: Vec<Application>,
    /// The environment variables that the applications' own code sets.
    pub variables: BTreeMap<String, String>,
    pub missed: Vec<Missed>,
    pub(super) opens: Vec<Open>,
    pub unmet: Vec<Unmet>,
    /// The positions of the distributions that the applications import, in that order.
    pub(super) imported: Vec<usize>,
}

/// Something that a module needs and does not find.
pub struct Missed {
    pub node: NodeId,
    pub step: Step,
    pub absence: Arc<Absence>,
    /// That of the module.
    pub file: Arc<str>,
    /// An application imports the module, or the main package of a distribution does.
    pub is_core: bool,
}

/// A call that opens a library which is no file of a distribution.
pub struct Open {
    /// That of the module which makes the call as it is imported.
    pub node: NodeId,
    pub step: Step,
    pub(super) library: Arc<Library>,
    /// Where the call is written.
    pub file: Arc<str>,
    /// The top-level name of that module, unless it is the application's.
    pub(super) package: Option<String>,
}

/// What one start of an interpreter runs.
pub struct Application {
    /// The commands that start it. They agree in all that Python sees.
    pub(super) commands: Vec<CommandId>,
    pub(super) start: Start,
    /// What the interpreter runs as `__main__`.
    pub(super) first: Option<NodeId>,
    /// The same, or the module that a launcher imports.
    pub(super) main: Option<NodeId>,
    pub(super) stop: Option<Stop>,
    pub(super) spawns: Vec<Spawn>,
}

impl<'a> Pythons<'a> {
    pub(super) fn new(environments: Vec<Environment<'a>>, graph: Graph, launch: &Launch) -> Self {
        let mut by_command = FxHashMap::default();
        for (position, environment) in environments.iter().enumerate() {
            for (own, application) in environment.applications.iter().enumerate() {
                by_command.extend(application.commands.iter().map(|&id| (id, (position, own))));
            }
        }
        Self { environments, graph, by_command, command_count: launch.commands.len() }
    }

    /// Each interpreter once.
    pub fn main_environments(&self) -> impl Iterator<Item = &Environment<'a>> {
        self.environments.iter().filter(|environment| environment.role == Role::Main)
    }

    pub fn holds(&self, file: &str) -> bool {
        let mut sites = self.environments.iter().flat_map(|environment| &environment.sites);
        sites.any(|site| path::below(file, site).is_some())
    }

    pub fn dists(&self) -> impl Iterator<Item = (&Environment<'a>, &Dist<'a>)> {
        self.main_environments()
            .flat_map(|environment| environment.dists.iter().map(move |dist| (environment, dist)))
    }

    pub fn dist(&self, id: DistId) -> (&Environment<'a>, &Dist<'a>) {
        let environment = &self.environments[id.environment];
        (environment, &environment.dists[id.dist])
    }

    /// What a command runs, if it is the start that was followed.
    pub(super) fn application(&self, command: CommandId, start: &Start) -> Option<&Application> {
        let &(position, own) = self.by_command.get(&command)?;
        let environment = &self.environments[position];
        let application = &environment.applications[own];
        is_same(&application.start, start, &environment.read_variables).then_some(application)
    }

    /// What following this start has handed back before.
    pub(in crate::model) fn recall(&self, command: CommandId, start: &Start) -> Vec<Spawn> {
        match self.application(command, start) {
            Some(application) if application.commands[0] == command => application.spawns.clone(),
            _ => Vec::new(),
        }
    }

    /// Whether another launch starts Python just as the one did that this was made for.
    pub(in crate::model) fn serves(&self, launch: &Launch) -> bool {
        launch.commands.len() == self.command_count
            && self.by_command.keys().all(|&id| {
                launch[id].start().is_some_and(|start| self.application(id, start).is_some())
            })
    }
}

pub(super) fn agree_on_search(a: &Environ, b: &Environ) -> bool {
    SEARCH_VARIABLES.iter().all(|name| a.var(name) == b.var(name))
}

/// Whether two starts run the same code, where that code only looks at the variables in `read`.
/// The loader's variables are left out, since each analysis loads the native files anew.
pub(super) fn is_same(a: &Start, b: &Start, read: &BTreeSet<String>) -> bool {
    let (own, other) = (&a.environ, &b.environ);
    let matters = |name: &&String| {
        !name.starts_with("LD_") && (name.starts_with("PYTHON") || read.contains(*name))
    };
    let mut names = own.vars.keys().chain(other.vars.keys()).filter(matters);
    (&a.program, &a.arguments, &own.cwd) == (&b.program, &b.arguments, &other.cwd)
        && names.all(|name| own.vars.get(name) == other.vars.get(name))
}

impl<'a> Environment<'a> {
    pub fn dist(&self, name: &str) -> Option<&Dist<'a>> {
        self.dists.iter().find(|dist| dist.name == name)
    }

    /// Whether the distribution at this position is to be judged here.
    pub(super) fn is_in_use(&self, dist: usize) -> bool {
        self.role == Role::Main || self.imported.contains(&dist)
    }

    /// Whether it is a virtual or a conda environment, which is chosen by `PATH`.
    pub fn is_isolated(&self, tree: &Tree) -> bool {
        let prefix = path::parent(path::parent(&self.interpreter));
        ["pyvenv.cfg", "conda-meta"].iter().any(|mark| tree.exists(&path::join(prefix, mark)))
    }

    pub(in crate::model) fn environ(&self, context: LoadContext) -> Arc<Environ> {
        let own = self.started_by.and_then(|command| context.launch[command].start());
        let environ = own.map_or(context.environ, |start| &start.environ);
        environ_for(context.container, &self.interpreter, environ)
    }

    /// What its packages see, where the container's main program has `environ`.
    pub fn environ_of_packages(&self, container: Container, environ: &Arc<Environ>) -> Environ {
        let mut environ = Environ::clone(&environ_for(container, &self.interpreter, environ));
        environ.vars.extend(self.variables.clone());
        environ
    }

    /// Whether the container or the application turns one of these switches on.
    pub fn has_any_set(&self, environ: &Environ, variables: &[String]) -> bool {
        variables.iter().any(|name| {
            let value = self.variables.get(name).map_or(environ.var(name), String::as_str);
            !matches!(value, "" | "0")
        })
    }

    /// When a distribution goes on to use the GPU.
    pub fn gpu_step(&self, intent: GpuIntent, dist: &Dist) -> Step {
        match (dist.gpu_use(), intent) {
            (Some(GpuUse::Always), _) => Step::row(When::Always),
            (_, GpuIntent::None) => Step::guess(When::Guarded, Heuristic::ComputesOnCpu),
            (_, GpuIntent::Stated) => Step::SURE,
            // The package also runs on the CPU, and only some libraries suggest that it is not to.
            (Some(GpuUse::IfPossible), GpuIntent::Libraries) if self.has_foreign_cuda(dist) => {
                Step::guess(When::OnUse, Heuristic::SharesAnothersCuda)
            }
            // It only uses a GPU if it is told to, and those libraries are accounted for.
            (Some(GpuUse::InGpuImages), GpuIntent::Libraries) if self.has_foreign_cuda(dist) => {
                Step::guess(When::Guarded, Heuristic::SharesAnothersCuda)
            }
            (_, GpuIntent::Libraries) => Step::guess(When::OnUse, Heuristic::CudaMeansGpu),
        }
    }

    /// Whether another package has brought CUDA for its own use.
    fn has_foreign_cuda(&self, dist: &Dist) -> bool {
        self.dists.iter().any(|other| other.states_cuda && other.name != dist.name)
    }
}

/// A conda environment that the launch does not put on `PATH` is used by activating it.
pub(super) fn environ_for(
    container: Container,
    interpreter: &str,
    environ: &Arc<Environ>,
) -> Arc<Environ> {
    let bin = path::parent(interpreter);
    let prefix = path::parent(bin);
    let is_dormant = container.conda_prefixes.iter().any(|known| known == prefix)
        && !environ.dirs("PATH").any(|dir| container.tree.real_path(&dir) == bin);
    if is_dormant { Arc::new(container.activated(environ, prefix)) } else { Arc::clone(environ) }
}

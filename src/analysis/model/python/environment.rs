//! The Python environments of an image, as `discover` finds them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::dist::Dist;
use super::module::Cut;
use super::need::{Absence, Library};
use super::requirements::Unmet;
use super::tags::Build;
use crate::graph::{Graph, Heuristic, NodeId, Step, When};
use crate::launch::{Container, Start};
use crate::model::context::{GpuIntent, LoadContext};
use crate::model::load::DistId;
use crate::model::stop::Stop;
use crate::tables::GpuUse;
use facts::base::path;
use facts::image::Tree;
use loader::Environ;

pub struct Pythons<'a> {
    pub environments: Vec<Environment<'a>>,
    /// The modules, their imports and the native files. Each analysis goes on from a copy.
    pub(in crate::model) graph: Graph,
}

pub struct Environment<'a> {
    /// As it is started, which for a virtual environment is a link.
    pub interpreter: String,
    pub build: Build,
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
    pub(super) start: Start,
    /// What the interpreter runs as `__main__`.
    pub(super) first: Option<NodeId>,
    /// The same, or the module that a launcher imports.
    pub main: Option<NodeId>,
    pub stop: Option<Stop>,
}

impl<'a> Pythons<'a> {
    pub(in crate::model) fn holds(&self, file: &str) -> bool {
        let mut sites = self.environments.iter().flat_map(|environment| &environment.sites);
        sites.any(|site| path::below(file, site).is_some())
    }

    pub fn dists(&self) -> impl Iterator<Item = (&Environment<'a>, &Dist<'a>)> {
        self.environments
            .iter()
            .flat_map(|environment| environment.dists.iter().map(move |dist| (environment, dist)))
    }

    pub fn dist(&self, id: DistId) -> (&Environment<'a>, &Dist<'a>) {
        let environment = &self.environments[id.environment];
        (environment, &environment.dists[id.dist])
    }

    pub(in crate::model) fn application(&self, start: &Start) -> Option<&Application> {
        let mut known = self.environments.iter().flat_map(|environment| &environment.applications);
        known.find(|application| is_same(&application.start, start))
    }
}

/// Whether two starts run the same code. Trial changes to the environment make no difference.
pub(super) fn is_same(a: &Start, b: &Start) -> bool {
    (&a.program, &a.arguments, &a.environ.cwd) == (&b.program, &b.arguments, &b.environ.cwd)
}

impl<'a> Environment<'a> {
    pub fn dist(&self, name: &str) -> Option<&Dist<'a>> {
        self.dists.iter().find(|dist| dist.name == name)
    }

    /// Whether it is a virtual or a conda environment, which is chosen by `PATH`.
    pub fn is_isolated(&self, tree: &Tree) -> bool {
        let prefix = path::parent(path::parent(&self.interpreter));
        ["pyvenv.cfg", "conda-meta"].iter().any(|mark| tree.exists(&path::join(prefix, mark)))
    }

    pub(in crate::model) fn environ(&self, context: LoadContext) -> Arc<Environ> {
        environ_for(context.container, &self.interpreter, context.environ)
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

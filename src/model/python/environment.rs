//! The Python environments of an image, as `discover` finds them.

use std::sync::Arc;

use super::dist::Dist;
use super::tags::Build;
use crate::base::path;
use crate::graph::{Graph, NodeId};
use crate::launch::Start;
use crate::loader::Environ;
use crate::model::context::LoadContext;
use crate::model::load::DistId;
use crate::model::stop::Stop;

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
    pub(in crate::model) cut_modules: Vec<(NodeId, Arc<str>)>,
    pub(super) applications: Vec<Application>,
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

    /// A conda environment that the launch does not put on `PATH` is used by activating it.
    pub(in crate::model) fn environ(&self, context: LoadContext) -> Arc<Environ> {
        let LoadContext { container, environ, .. } = context;
        let bin = path::parent(&self.interpreter);
        let prefix = path::parent(bin);
        let is_dormant = container.conda_prefixes.iter().any(|known| known == prefix)
            && !environ.dirs("PATH").any(|dir| container.tree.real_path(&dir) == bin);
        if is_dormant {
            Arc::new(container.activated(environ, prefix))
        } else {
            Arc::clone(environ)
        }
    }
}

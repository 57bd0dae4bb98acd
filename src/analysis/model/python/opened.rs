//! Loads the libraries that Python code opens by name or by path, other than its package's own.

use rustc_hash::FxHashMap;

use super::environment::{Environment, Open};
use super::libraries::{Sought, find_library};
use super::need::Library;
use crate::graph::{Doubt, Graph, Step};
use crate::model::context::LoadContext;
use crate::model::dlopen;
use crate::model::load::{Load, RootKind};
use crate::model::run::Run;
use facts::base::path;
use loader::{FaultKind, Mode, Process};

/// A library that the image has, and that `find_library` does not find.
pub struct Unfound<'a> {
    pub open: &'a Open,
    /// What `find_library` is given.
    pub name: &'a str,
    pub copy: String,
}

/// Returns the runs. What the application opens by its path stays loaded in `host`, since its
/// extensions may rely on that.
pub fn load<'a>(
    context: LoadContext,
    environment: &'a Environment,
    host: &mut Process,
    unfound: &mut Vec<Unfound<'a>>,
    graph: &mut Graph,
) -> Vec<Run> {
    let (index, bare) = (context.index, host.clone());
    // A package opens its libraries one after another, and the later ones may need the earlier.
    let mut processes: FxHashMap<Option<&str>, Process> = FxHashMap::default();
    let mut runs = Vec::new();
    for open in &environment.opens {
        let process = processes.entry(open.package.as_deref()).or_insert_with(|| bare.clone());
        let name = match &*open.library {
            Library::Opened(name) => name.clone(),
            Library::Sought(name) => match find_library(index, context.container, process, name) {
                Sought::Found(soname) => soname,
                Sought::Unknown => continue,
                Sought::NotFound => {
                    let soname = index.tables.sought_soname(name);
                    let is_shared =
                        |file: &&String| !path::is_in_site(file) && !index.is_extra(file);
                    let mut copies = index.survey.kin(&soname).iter().filter(is_shared);
                    if let Some(copy) =
                        copies.find(|file| context.container.tree.object(file).is_some())
                    {
                        unfound.push(Unfound { open, name, copy: copy.clone() });
                        continue;
                    }
                    soname
                }
            },
        };
        let mut load = Load::inside(process.clone(), &open.file, RootKind::Opened);
        load.open(context.loader, &name, [0, 0], Step::SURE);
        let mut load = dlopen::finish(context, load);
        for failure in &mut load.faults {
            match &failure.fault.kind {
                FaultKind::NotFound { name, .. } if !name.contains('/') => {
                    let mut copies = index.survey.kin(name).iter();
                    let is_it = |it: &&String| path::is_in_site(it) && path::file_name(it) == name;
                    failure
                        .doubts
                        .extend(copies.find(is_it).cloned().map(Doubt::PreloadedByPython));
                }
                FaultKind::Symbol { provider: None, import, .. }
                    if index.survey.anyone_defines(import.hash) =>
                {
                    failure.doubts.push(Doubt::LoadedByHost);
                }
                _ => {}
            }
        }
        if load.faults.is_empty() && name.contains('/') {
            context.loader.open(process, &name, 0, 0, Mode::GLOBAL);
            if open.package.is_none() {
                context.loader.open(host, &name, 0, 0, Mode::GLOBAL);
            }
        }
        let run = Run::new(load, graph);
        graph.link(open.node, run.node, open.step.clone());
        runs.push(run);
    }
    runs
}

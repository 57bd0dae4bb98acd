//! Python's part of one analysis: the roots, and a run for each native file.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::dist::{Dist, Native};
use super::environment::{Environment, Pythons};
use super::importer::Importer;
use super::opened::{self, Unfound};
use super::package::PackageLoader;
use crate::graph::{Graph, Heuristic, Purpose, Step, When};
use crate::model::commands::Commands;
use crate::model::context::{GpuIntent, LoadContext};
use crate::model::load::{DistId, Load};
use crate::model::run::Run;
use crate::tables::GpuUse;

pub fn run<'a>(
    context: LoadContext,
    entry: &Commands,
    pythons: &'a Pythons,
    graph: &mut Graph,
) -> (Vec<Run>, Vec<Unfound<'a>>) {
    for (node, start) in entry.starts() {
        if let Some(first) = pythons.application(start).and_then(|application| application.first) {
            graph.link(node, first, Step::SURE);
        }
    }
    let (mut runs, mut unfound) = (Vec::new(), Vec::new());
    for (position, environment) in pythons.environments.iter().enumerate() {
        for dist in &environment.dists {
            add_roots(context, dist, graph);
            if let Some(stranded) = environment.stranded {
                graph.link(dist.nodes.whole, stranded, Step::SURE);
            }
        }
        let host = context.loader.start(&environment.interpreter, &environment.environ(context));
        if let Some(mut host) = host
            && host.flavor.is_some()
            && environment.stranded.is_none()
        {
            runs.extend(opened::load(context, environment, &mut host, &mut unfound, graph));
            runs.extend(load_natives(&Importer::new(context, environment, host), position, graph));
        }
    }
    (runs, unfound)
}

fn add_roots(context: LoadContext, dist: &Dist, graph: &mut Graph) {
    let is_for_gpu = is_on_gpu_path(context, dist);
    let purpose = if is_for_gpu { Purpose::GpuPath } else { dist.purpose };
    graph.root(dist.nodes.whole, purpose);
    // That a package came along with another does not show that anything calls it.
    let is_called =
        dist.gpu_use() == Some(GpuUse::Always) || (dist.is_leaf && dist.purpose == Purpose::Chosen);
    graph.root(
        dist.nodes.called,
        if is_called { purpose } else { purpose.max(Purpose::Incidental) },
    );
}

fn is_on_gpu_path(context: LoadContext, dist: &Dist) -> bool {
    if dist.purpose == Purpose::Unused {
        return false;
    }
    let has_gpu_row = dist.rows.iter().any(|row| row.gpu.is_some() || row.gpu_files.is_some());
    match context.gpu_intent {
        _ if dist.gpu_use() == Some(GpuUse::Always) => true,
        GpuIntent::None => false,
        GpuIntent::Libraries => has_gpu_row,
        GpuIntent::Stated => {
            has_gpu_row || (dist.purpose == Purpose::Chosen && has_gpu_code(context, dist))
        }
    }
}

/// Whether a file that Python opens has GPU code, or is linked to the CUDA runtime.
fn has_gpu_code(context: LoadContext, dist: &Dist) -> bool {
    let opened = dist.natives.iter().filter(|native| native.is_opened);
    opened.filter_map(|native| context.container.tree.object(&native.path)).any(|object| {
        !object.gpu_code.is_empty()
            || object.needed.iter().any(|name| name.starts_with("libcudart"))
    })
}

/// When a distribution goes on to use the GPU.
fn gpu_step(intent: GpuIntent, environment: &Environment, dist: &Dist) -> Step {
    let brought_cuda = |other: &Dist| other.states_cuda && other.name != dist.name;
    match (dist.gpu_use(), intent) {
        (Some(GpuUse::Always), _) => Step::row(When::Always),
        (_, GpuIntent::None) => Step::guess(When::Guarded, Heuristic::ComputesOnCpu),
        (Some(GpuUse::IfPossible), GpuIntent::Libraries)
            if environment.dists.iter().any(brought_cuda) =>
        {
            Step::guess(When::OnUse, Heuristic::SharesAnothersCuda)
        }
        _ => Step::SURE,
    }
}

fn load_natives(importer: &Importer, environment: usize, graph: &mut Graph) -> Vec<Run> {
    let intent = importer.context.gpu_intent;
    let dists = importer.environment.dists.par_iter().enumerate();
    let packages: Vec<_> = dists
        .filter(|(_, dist)| !dist.natives.is_empty() || dist.gpu_use().is_some())
        .map(|(position, dist)| {
            let gpu = gpu_step(intent, importer.environment, dist);
            PackageLoader::new(importer, DistId { environment, dist: position }, gpu)
        })
        .collect();

    let (mut opened, mut others) = (Vec::new(), Vec::new());
    for package in &packages {
        let nodes = package.dist.nodes;
        graph.link(nodes.files, nodes.gpu_path, package.gpu.clone());
        for native in package.dist.natives.iter().filter(|native| package.can_load(native)) {
            let is_variant = package.variant.as_ref() == Some(&native.path);
            if is_variant {
                graph.link(nodes.gpu_path, native.node, Step::row(When::Always));
            }
            if native.is_opened || is_variant { &mut opened } else { &mut others }
                .push((package, native));
        }
    }
    let mut runs = load_each(&opened, graph);
    for package in &packages {
        if let Some(load) = package.load_without_caller() {
            let run = Run::new(load, graph);
            graph.link(package.dist.nodes.files, run.node, Step::row(When::Always));
            runs.push(run);
        }
    }
    // A library that another file brings in has been judged there.
    let loaded: FxHashSet<&str> =
        runs.iter().flat_map(Run::reached).map(|(_, loaded)| loaded.real.as_str()).collect();
    others.retain(|(_, native)| !loaded.contains(native.path.as_str()));
    runs.extend(load_each(&others, graph));
    runs
}

fn load_each(files: &[(&PackageLoader, &Native)], graph: &mut Graph) -> Vec<Run> {
    let loads: Vec<Load> = files.par_iter().map(|(package, native)| package.load(native)).collect();
    let mut runs = Vec::new();
    for ((_, native), load) in files.iter().zip(loads) {
        let run = Run::new(load, graph);
        graph.link(native.node, run.node, Step::SURE);
        runs.push(run);
    }
    runs
}

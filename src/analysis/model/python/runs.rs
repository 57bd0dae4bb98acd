//! Python's part of one analysis: the roots, and a run for each native file.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::dist::{Dist, Native};
use super::environment::{Environment, Pythons, Role};
use super::importer::Importer;
use super::opened::{self, Unfound};
use super::package::PackageLoader;
use crate::graph::{Gap, GapCause, Graph, Heuristic, NodeId, Pick, Purpose, Step, When};
use crate::model::commands::Commands;
use crate::model::context::{GpuIntent, LoadContext};
use crate::model::gaps::{End, Followed, Stop};
use crate::model::load::{DistId, Load};
use crate::model::run::Run;
use crate::tables::GpuUse;

pub fn run<'a>(
    context: LoadContext,
    entry: &Commands,
    pythons: &'a Pythons,
    followed: &mut Followed,
    graph: &mut Graph,
) -> (Vec<Run>, Vec<Unfound<'a>>) {
    for (id, command) in entry.launch.iter() {
        let Some(application) = command.start().and_then(|start| pythons.application(id, start))
        else {
            continue;
        };
        let node = entry.node(id);
        if let Some(first) = application.first {
            graph.link(node, first, Step::SURE);
        }
        let mut stop = application.stop.clone();
        let is_fed = stop == Some(Stop::Interactive)
            && application.first.is_none()
            && command.start().is_some_and(|start| start.is_fed);
        if is_fed {
            graph.add_gap(node, Gap::new(GapCause::UnreadWork, command.site()), Step::SURE);
            stop = None;
        }
        followed.insert(node, End { node: application.main.unwrap_or(node), stop });
    }
    let (mut runs, mut unfound) = (Vec::new(), Vec::new());
    for (position, environment) in pythons.environments.iter().enumerate() {
        for dist in &environment.dists {
            if environment.role == Role::Main {
                add_roots(context, dist, graph);
            }
            link_compilers(context, environment, dist, graph);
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
        GpuIntent::None | GpuIntent::Libraries => false,
        GpuIntent::Stated => {
            let has_gpu_code = dist.natives.iter().any(|it| it.is_opened && it.uses_gpu);
            has_gpu_row || (dist.purpose == Purpose::Chosen && has_gpu_code)
        }
    }
}

/// Links what makes a distribution compile: a function that a row names, or another distribution.
fn link_compilers(context: LoadContext, environment: &Environment, dist: &Dist, graph: &mut Graph) {
    // A function such as `torch.compile` also serves the CPU, without any of this.
    let on_gpu = match context.gpu_intent {
        GpuIntent::Stated => Step::row(When::Always),
        _ => Step::guess(When::OnUse, Heuristic::SharesAnothersCuda),
    };
    for row in &dist.rows {
        if !environment.has_any_set(context.environ, &row.compiles_for_unless) {
            for call in dist.calls_of(&row.compiles_for) {
                graph.link(call, dist.nodes.called, on_gpu.clone());
            }
        }
        for other in environment.dists.iter().filter(|it| row.compiles_through.matches(&it.name)) {
            graph.link(dist.nodes.called, other.nodes.called, Step::row(When::Always));
        }
    }
}

fn load_natives(importer: &Importer, environment: usize, graph: &mut Graph) -> Vec<Run> {
    let intent = importer.context.gpu_intent;
    let dists = importer.environment.dists.par_iter().enumerate();
    let packages: Vec<_> = dists
        .filter(|(_, dist)| !dist.natives.is_empty() || dist.gpu_use().is_some())
        .filter(|(position, _)| importer.environment.is_in_use(*position))
        .map(|(position, dist)| {
            let gpu = importer.environment.gpu_step(intent, dist);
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
            if native.is_opened || is_variant {
                opened.push((package, native));
            } else {
                others.push((package, native));
            }
        }
    }
    let mut runs = load_each(&opened, graph);
    if intent == GpuIntent::Stated {
        link_unknown_gpu_code(&opened, &runs, graph);
    }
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

/// A package that no row knows is called for its GPU code, though nothing may show when it loads
/// that. So one of its files has to run on the target. `runs` has one for each of `opened`.
fn link_unknown_gpu_code(opened: &[(&PackageLoader, &Native)], runs: &[Run], graph: &mut Graph) {
    let mut by_dist: BTreeMap<NodeId, Vec<NodeId>> = BTreeMap::new();
    for ((package, native), run) in opened.iter().zip(runs) {
        if package.dist.rows.is_empty() && native.uses_gpu {
            let gpu_code = run.head.and_then(|head| run.gpu_code_of(head));
            by_dist.entry(package.dist.nodes.called).or_default().extend(gpu_code);
        }
    }
    for (called, choices) in by_dist.into_iter().filter(|(_, choices)| !choices.is_empty()) {
        let any = graph.any_of(Pick::Working, &choices);
        graph.link(called, any, Step::SURE);
    }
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

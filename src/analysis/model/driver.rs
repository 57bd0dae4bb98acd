//! The driver's libraries that a loaded file opens by name.

use super::context::{GpuIntent, LoadContext};
use super::load::{Load, RootKind};
use super::run::Run;
use crate::graph::{Graph, Heuristic, NodeId, Step, When};
use crate::host::Target;
use crate::host::mount::CUDA_DRIVER;
use crate::tables::{Capability, FirstOf, Loads, Tables, Vendor};
use facts::base::path;
use loader::{Loaded, ObjectId};

const BARE_CUDA_DRIVER: &str = "libcuda.so";

fn is_cuda_runtime(loaded: &Loaded) -> bool {
    loaded.object.cuda_runtime.is_some() || path::library_stem(loaded.soname()) == "libcudart"
}

pub fn open_for_runtime(context: LoadContext, load: &mut Load, id: ObjectId, loaded: &Loaded) {
    if context.vendor != Vendor::Nvidia {
        return;
    }
    let object = &loaded.object;
    if is_cuda_runtime(loaded) {
        load.open(context.loader, CUDA_DRIVER, [id, id], load.gpu.clone());
    } else if object.computes_driver_name
        && object.imports("dlopen")
        && !object.needed.iter().any(|name| name.starts_with("libcuda"))
        && context.gpu_intent == GpuIntent::Stated
    {
        let step = Step::guess(When::OnUse, Heuristic::OpensWhatItNames).and(&load.gpu);
        load.open(context.loader, BARE_CUDA_DRIVER, [id, id], step);
    }
}

/// What uses CUDA may only arrive later, as in the image of a CI job. So where the user has named a
/// machine, this asks for the driver as such a program would, and keeps the run if `cuda-compat` answers.
pub fn open_compat(
    context: LoadContext,
    container: NodeId,
    target: &Target,
    runs: &[Run],
    graph: &mut Graph,
) -> Option<Run> {
    let is_compat = |file: &str| path::parent(file).contains("/compat");
    let copies = context.index.survey.kin(CUDA_DRIVER);
    if target.gpus.is_empty()
        || context.vendor != Vendor::Nvidia
        || !copies.iter().any(|it| is_compat(it))
    {
        return None;
    }
    let programs = runs.iter().filter(|run| run.kind == RootKind::Program && !run.is_broken());
    let dynamic = programs.filter(|run| run.process.flavor.is_some());
    let plainest = dynamic.min_by_key(|run| run.process.objects.len())?;
    let process = context.loader.start(&plainest.root, context.environ)?;
    let mut load = Load::inside(process, CUDA_DRIVER, RootKind::Later);
    let id = load.open(context.loader, CUDA_DRIVER, [0, 0], Step::SURE)?;
    if !is_compat(&load.process.objects[id].real) {
        return None;
    }
    load.faults.clear();
    let run = Run::new(load, graph);
    graph.link(container, run.node, Step::guess(When::OnUse, Heuristic::CudaArrivesLater));
    Some(run)
}

/// Opens the driver's libraries among the names in the data of a file that calls `dlopen`.
pub fn open_by_strings(context: LoadContext, load: &mut Load, id: ObjectId, loaded: &Loaded) {
    let (object, tables) = (&loaded.object, context.index.tables);
    let mut names = object.library_strings.to_vec();
    // A library whose soname ends in the driver's version is only opened under a computed name.
    let has_fixed_name = |name: &String| {
        let row = tables.driver_library(name);
        let bare = format!("{}.so", path::library_stem(name));
        row.is_some_and(|row| !row.sonames.contains(&bare))
    };
    names.retain(has_fixed_name);
    if names.is_empty() || context.vendor != Vendor::Nvidia {
        return;
    }
    let names_nothing_else = names.len() == object.library_strings.len();
    let packages = &context.index.packages;
    let is_authors = packages.is_authors(&loaded.real);
    // What is run or opened for its own sake names the driver because it needs it. A library
    // among many, or a file with many optional back ends, may well do without.
    let by_arguments = goes_by_arguments(tables, &loaded.real);
    let is_main = load.head == Some(id)
        && load.kind != RootKind::Orphan
        && !packages.is_from_distribution(&loaded.real);
    for spellings in names.chunk_by(|a, b| path::library_stem(a) == path::library_stem(b)) {
        let is_cuda = path::library_stem(&spellings[0]) == path::library_stem(CUDA_DRIVER);
        if is_cuda && is_cuda_runtime(loaded) {
            continue;
        }
        // Programs ask NVML about the GPU, and seldom stop for want of an answer.
        let row = tables.driver_library(&spellings[0]);
        let does_the_work = row.is_some_and(|row| row.capability != Some(Capability::Utility));
        let step = if context.gpu_intent == GpuIntent::None || by_arguments {
            Step::guess(When::Guarded, Heuristic::OpensWhatItNames)
        } else if is_main && (is_cuda || (is_authors && names_nothing_else && does_the_work)) {
            Step::SURE
        } else if is_cuda || (is_authors && load.kind == RootKind::Program) {
            Step::guess(When::OnUse, Heuristic::OpensWhatItNames)
        } else {
            Step::guess(When::Guarded, Heuristic::OpensWhatItNames)
        };
        // Its order is not known, so the soname, which every runtime delivers, is taken to be first.
        let mut spellings: Vec<_> = spellings.iter().rev().cloned().collect();
        spellings.sort_by_key(|name| name.ends_with(".so"));
        if let Some(choice) = FirstOf::best_first(spellings) {
            load.open_first(context.loader, &choice, id, step.and(&load.gpu));
        }
    }
}

/// Whether a row says for which of its arguments a program opens the driver's libraries.
fn goes_by_arguments(tables: &Tables, program: &str) -> bool {
    let opens_driver = |row: &Loads| {
        row.libraries.iter().any(|it| tables.driver_library(&it.report_as.rest).is_some())
    };
    tables
        .loads
        .iter()
        .any(|row| row.programs.matches(path::file_name(program)) && opens_driver(row))
}

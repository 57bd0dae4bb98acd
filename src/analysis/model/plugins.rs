//! Loads the libraries that no program is linked to, each inside the host that would open it.

use std::cmp::Reverse;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::analysis::is_library;
use super::context::LoadContext;
use super::dlopen;
use super::load::{Load, LoadFault, RootKind};
use super::run::Run;
use super::survey::ElfFile;
use crate::graph::{Doubt, Graph, Heuristic, NodeId, Paths, Purpose, Step, When};
use crate::tables::Plugin;
use facts::base::{limits, path};
use facts::elf::Object;
use loader::{FaultKind, Mode, Process, Request, Seen};

/// A program that exports fewer symbols has only copies of its libraries' data.
const HOST_EXPORTS: usize = 64;
/// How many libraries are loaded side by side, without profit from each other.
const BATCH: usize = 16;

/// A load, with how its host comes to make it, and its purpose.
type Placed = (Load, Option<(NodeId, Step)>, Purpose);

/// A host with what it loads first.
struct Host<'r> {
    row: &'r Plugin,
    run: &'r Run,
    process: Process,
}

/// The programs that may open a library. Of equals, the one most likely to run comes first.
struct Hosts<'r> {
    context: LoadContext<'r, 'r>,
    by_row: Vec<Host<'r>>,
    exporters: Vec<&'r Run>,
    /// Stands in for the host of a library that has none.
    plainest: Option<&'r Run>,
}

/// Where a library is loaded, and what leads to it.
struct Placement<'p> {
    process: &'p Process,
    mode: Mode,
    /// The host's node, and how it comes to open the library.
    host: Option<(NodeId, Step)>,
    purpose: Purpose,
}

pub fn run<'r>(context: LoadContext<'r, 'r>, runs: &'r [Run], graph: &mut Graph) -> Vec<Run> {
    let index = context.index;
    let objects = runs.iter().flat_map(|run| &run.process.objects);
    let loaded: FxHashSet<_> = objects.map(|loaded| Arc::as_ptr(&loaded.object)).collect();
    let mut left = Vec::new();
    for file in &index.survey.files {
        let is_loadable = file.object.is_library() && file.object.abi == index.abi;
        if is_loadable && !loaded.contains(&Arc::as_ptr(&file.object)) {
            left.push(file);
        }
    }
    let needed: FxHashSet<&String> = left.iter().flat_map(|file| &file.object.needed).collect();
    let hosts = Hosts::new(context, runs, graph);

    // A library that another is linked to is no plug-in, and is judged with that other.
    let (dependencies, tops): (Vec<&ElfFile>, Vec<&ElfFile>) = left
        .iter()
        .partition(|file| file.object.soname.as_ref().is_some_and(|name| needed.contains(name)));
    let (mut loads, mut seen) = (Vec::new(), None);
    let place_top = |file: &ElfFile| hosts.place_plugin(file).or_else(|| hosts.place_orphan(file));
    load_each(context, &tops, place_top, &mut seen, &mut loads);
    let in_use = loads.iter().filter(|(_, _, purpose)| *purpose != Purpose::Unused);
    let objects = in_use.flat_map(|(load, ..)| &load.process.objects);
    let judged: FxHashSet<_> = objects.map(|loaded| Arc::as_ptr(&loaded.object)).collect();
    let mut unreached = dependencies;
    unreached.retain(|file| !judged.contains(&Arc::as_ptr(&file.object)));
    load_each(context, &unreached, |file| hosts.place_orphan(file), &mut seen, &mut loads);

    let mut plugins = Vec::new();
    for (load, host, purpose) in loads {
        let run = Run::new(load, graph);
        if let Some((host, step)) = host {
            graph.link(host, run.node, step);
        }
        graph.root(run.node, purpose);
        plugins.push(run);
    }
    plugins
}

/// Whether a load is of a library that is judged only because it is there.
fn is_spare(kind: RootKind, purpose: Purpose) -> bool {
    kind == RootKind::Orphan && purpose != Purpose::Unused
}

/// Loading each of many spare libraries with all below it would take quadratic time. So once such a
/// load has proved large, what it and later ones bring in is `seen`, and is not followed again.
fn load_each<'p>(
    context: LoadContext,
    files: &[&ElfFile],
    place: impl Fn(&ElfFile) -> Option<Placement<'p>> + Sync,
    seen: &mut Option<Seen>,
    loads: &mut Vec<Placed>,
) {
    // A library that the user has named may be any of them, and must have all of its own graph.
    let (entries, tree) = (&context.index.options.entries, context.container.tree);
    let is_one_named = entries.iter().any(|entry| is_library(tree, entry));
    for batch in files.chunks(BATCH) {
        let earlier = loads.len();
        let load_one = |file: &&ElfFile| Some(load(context, file, &place(file)?, seen.as_ref()));
        loads.par_extend(batch.par_iter().filter_map(load_one));
        for (load, _, purpose) in &loads[earlier..] {
            let is_large = load.reached.len() > limits::SPARE_LOAD_OBJECTS;
            let is_worth_it = (is_large || seen.is_some()) && is_spare(load.kind, *purpose);
            if is_worth_it && !is_one_named && !turns_on_its_root(context, load) {
                let seen = seen.get_or_insert_default();
                load.reached.iter().for_each(|&id| seen.add(&load.process.objects[id].object));
            }
        }
    }
}

/// Whether a request might get another file below another root, which has other run paths.
fn turns_on_its_root(context: LoadContext, load: &Load) -> bool {
    let (process, tree) = (&load.process, context.container.tree);
    process.links.iter().filter(|link| link.request == Request::Needed).any(|link| {
        let got = link.to.map(|id| Arc::as_ptr(&process.objects[id].object));
        let mut copies = context.index.copies_of(&link.name).filter_map(|copy| tree.object(copy));
        copies.any(|copy| Some(Arc::as_ptr(copy)) != got)
            && !link.to.is_some_and(|id| process.is_from_start(id))
    })
}

fn load(
    context: LoadContext,
    file: &ElfFile,
    placement: &Placement,
    seen: Option<&Seen>,
) -> Placed {
    let Placement { process, mode, ref host, purpose } = *placement;
    let kind = if host.is_some() { RootKind::Plugin } else { RootKind::Orphan };
    let mut load = Load::inside(process.clone(), &file.path, kind);
    load.process.leaves = seen.filter(|_| is_spare(kind, purpose)).cloned();
    load.open_root(context.loader, mode);
    let mut load = dlopen::finish(context, load);
    load.process.keep_own_leaves();

    let is_suggestion = context.index.packages.is_from_distribution(&file.path);
    if kind == RootKind::Orphan {
        // The process is made up, so only what would fail in every process is known to fail.
        load.faults.retain(|failure| fails_in_any_process(context, &failure.fault.kind));
        // What a leaf needs may have the symbol.
        let lacks_symbol =
            load.faults.iter().any(|it| matches!(it.fault.kind, FaultKind::Symbol { .. }));
        if lacks_symbol && load.process.leaves.is_some() {
            return self::load(context, file, placement, None);
        }
    } else {
        for failure in &mut load.faults {
            add_doubts(context, failure, &file.path, is_suggestion);
        }
    }

    let is_for_other_libc = file.object.needed.iter().any(|name| {
        if process.is_musl() { name == "libc.so.6" } else { name.starts_with("libc.musl") }
    });
    if is_for_other_libc || context.index.is_extra(&file.path) {
        return (load, None, Purpose::Unused);
    }
    (load, host.clone(), purpose)
}

impl<'r> Hosts<'r> {
    fn new(context: LoadContext<'r, 'r>, runs: &'r [Run], graph: &Graph) -> Self {
        let index = context.index;
        let mut programs = Vec::new();
        for run in runs {
            let is_dynamic = run.process.flavor.is_some() && run.process.abi() == index.abi;
            if run.kind == RootKind::Program && is_dynamic {
                programs.push(run);
            }
        }
        let plainest = programs.iter().copied().min_by_key(|run| {
            (!index.packages.is_from_distribution(&run.root), run.process.objects.len())
        });
        let paths = Paths::new(graph, []);
        programs.sort_by_key(|run| Reverse(paths.likelihood(run.node)));

        let mut by_row = Vec::new();
        for row in &index.tables.plugins {
            for run in programs.iter().filter(|run| row.hosts.matches(&run.root)) {
                by_row.push(Host::new(context, row, run));
            }
        }
        programs.retain(|run| run.process.objects[0].object.exports.len() >= HOST_EXPORTS);
        Self { context, by_row, exporters: programs, plainest }
    }

    fn place_plugin(&self, file: &ElfFile) -> Option<Placement<'_>> {
        let fitting = self.by_row.iter().filter(|host| host.takes(file));
        let Some(host) =
            fitting.min_by_key(|host| Reverse(path::kinship(&host.run.root, &file.path)))
        else {
            let run = self.host_by_symbols(&file.object)?;
            let step = Step::guess(When::OnUse, Heuristic::HostHasItsSymbols);
            let (process, host) = (&run.process, Some((run.node, step)));
            return Some(Placement {
                process,
                mode: Mode::LAZY,
                host,
                purpose: Purpose::Incidental,
            });
        };
        let step = Step::guess(When::OnUse, Heuristic::LoadsItsPlugins);
        Some(Placement {
            process: &host.process,
            mode: if host.row.lazy { Mode::LAZY } else { Mode::NOW },
            host: Some((host.run.node, step)),
            purpose: Purpose::Installed,
        })
    }

    fn place_orphan(&self, file: &ElfFile) -> Option<Placement<'_>> {
        // A toolkit brings dozens of libraries, of which an image uses a few.
        let soname = file.object.soname.as_deref().unwrap_or(path::file_name(&file.path));
        let is_vendors = self.context.index.tables.is_vendors_library(soname);
        let purpose = if is_vendors { Purpose::Unused } else { Purpose::Incidental };
        Some(Placement { process: &self.plainest?.process, mode: Mode::LAZY, host: None, purpose })
    }

    /// The program that defines most of what a library leaves to its host.
    fn host_by_symbols(&self, library: &Object) -> Option<&'r Run> {
        let (survey, tree) = (&self.context.index.survey, self.context.container.tree);
        let linked: Vec<_> =
            library.needed.iter().filter_map(|name| tree.object(survey.any_named(name)?)).collect();
        let mut wanted = Vec::new();
        for import in &library.imports {
            // Templates and inline functions are defined by every C++ program.
            let is_telling = import.version.is_none() && !import.name.starts_with("_Z");
            if is_telling && !linked.iter().any(|other| other.exports.has_any_version(import.hash))
            {
                wanted.push(import.hash);
            }
        }
        let (mut best, mut most) = (None, 1);
        for &run in &self.exporters {
            let exports = &run.process.objects[0].object.exports;
            let count = wanted.iter().filter(|&&symbol| exports.has_any_version(symbol)).count();
            if count > most {
                (best, most) = (Some(run), count);
            }
        }
        // A client that shares a few functions with an absent server is not that server.
        let mut undefined = wanted.iter().filter(|&&symbol| !survey.anyone_defines(symbol));
        if undefined.nth(most).is_some() { None } else { best }
    }
}

impl<'r> Host<'r> {
    fn new(context: LoadContext<'r, 'r>, row: &'r Plugin, run: &'r Run) -> Self {
        let (tree, mut process) = (context.container.tree, run.process.clone());
        for pattern in &row.loaded {
            for library in tree.glob(&path::join(path::parent(&run.root), pattern)) {
                context.loader.open(&mut process, &tree.real_name(&library), 0, 0, Mode::GLOBAL);
            }
        }
        Self { row, run, process }
    }

    fn takes(&self, file: &ElfFile) -> bool {
        self.row.files.matches(&file.path)
            || self.row.defines.iter().any(|name| file.object.exports.has(name))
    }
}

fn fails_in_any_process(context: LoadContext, fault: &FaultKind) -> bool {
    match fault {
        FaultKind::NotFound { name, .. } => context.index.copies_of(name).next().is_none(),
        FaultKind::Symbol { provider, .. } => provider.is_some(),
        _ => true,
    }
}

/// Hosts load their plug-ins in an order, and from paths, that are not known here.
fn add_doubts(context: LoadContext, failure: &mut LoadFault, plugin: &str, is_suggestion: bool) {
    let index = context.index;
    match &failure.fault.kind {
        FaultKind::NotFound { name, .. } => {
            let home = path::parent(path::parent(plugin));
            let mut removals = index.image.removals.iter();
            if index.copies_of(name).any(|copy| path::below(copy, home).is_some()) {
                failure.doubts.push(Doubt::LoadedByHost);
            } else if is_suggestion && !removals.any(|gone| path::file_name(&gone.path) == name) {
                // A distribution only suggests the packages that its optional plug-ins need.
                failure.doubts.push(Doubt::PluginStaysOff);
            }
        }
        FaultKind::Symbol { import, provider: None, is_lazy } => {
            if index.survey.anyone_defines(import.hash) {
                failure.doubts.push(Doubt::LoadedByHost);
            } else if *is_lazy {
                failure.doubts.push(Doubt::NeverCalled);
            }
        }
        _ => {}
    }
}

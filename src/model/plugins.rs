//! Libraries that no program is linked to, each inside the host that would open it.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::LoadContext;
use super::run::{RootKind, Run, RunBuilder};
use super::survey::ElfFile;
use crate::base::path;
use crate::elf::Object;
use crate::finding::Importance;
use crate::loader::{FaultKind, Mode, Process};
use crate::tables::Plugin;

/// A program that exports fewer symbols has only copies of its libraries' data.
const HOST_EXPORTS: usize = 64;

/// A host with what it loads first, and the plug-ins that its configuration names.
struct Host<'r> {
    row: &'r Plugin,
    run: &'r Run,
    process: Process,
    configured: Vec<&'r str>,
}

pub(super) fn run<'r>(context: LoadContext<'r, 'r>, runs: &'r [Run]) -> Vec<Run> {
    let facts = context.facts;
    let loaded: FxHashSet<_> = runs
        .iter()
        .flat_map(|run| &run.process.objects)
        .map(|loaded| Arc::as_ptr(&loaded.object))
        .collect();
    let is_left = |file: &&ElfFile| {
        file.object.is_library()
            && file.object.abi == facts.abi
            && !loaded.contains(&Arc::as_ptr(&file.object))
    };
    let left: Vec<_> = facts.survey.files.iter().filter(is_left).collect();

    let programs = || {
        runs.iter().filter(|run| {
            run.kind == RootKind::Program
                && run.process.flavor.is_some()
                && run.process.abi() == facts.abi
        })
    };
    let rows = facts.tables.plugins.iter();
    let hosts: Vec<_> = rows
        .flat_map(|row| {
            programs()
                .filter(|run| row.hosts.matches(&run.root))
                .map(move |run| host(context, row, run))
        })
        .collect();
    let exporters: Vec<_> = programs()
        .filter(|run| run.process.objects[0].object.exports.len() >= HOST_EXPORTS)
        .collect();
    let plainest = programs().min_by_key(|run| {
        (!facts.packages.is_from_distribution(&run.root), run.process.objects.len())
    });
    let needed: FxHashSet<&str> =
        left.iter().flat_map(|file| &file.object.needed).map(String::as_str).collect();

    let open = |file: &&ElfFile| {
        let fits = |host: &&Host| {
            host.row.files.matches(&file.path)
                || host.row.defines.iter().any(|name| file.object.exports.has(name))
        };
        let nearest = hosts
            .iter()
            .filter(fits)
            .max_by_key(|host| (path::kinship(&host.run.root, &file.path), host.run.importance));
        let is_configured = |host: &Host| host.configured.contains(&path::file_name(&file.path));
        // What another library is linked to is judged there.
        let is_dependency =
            file.object.soname.as_deref().is_some_and(|soname| needed.contains(soname));
        let (kind, process, importance, mode) = match (nearest, || {
            by_symbols(context, &exporters, &file.object)
        }) {
            (Some(host), _) if !is_dependency => {
                let importance =
                    if is_configured(host) { host.run.importance } else { Importance::OnUse };
                (
                    RootKind::Plugin,
                    &host.process,
                    importance,
                    if host.row.lazy { Mode::LAZY } else { Mode::NOW },
                )
            }
            (_, exporter) => match exporter().filter(|_| !is_dependency) {
                Some(run) => (
                    RootKind::Plugin,
                    &run.process,
                    run.importance.min(Importance::OnUse),
                    Mode::LAZY,
                ),
                None => (RootKind::Orphan, &plainest?.process, Importance::Optional, Mode::LAZY),
            },
        };
        let is_for_other_libc = file.object.needed.iter().any(|name| {
            if process.is_musl() { name == "libc.so.6" } else { name.starts_with("libc.musl") }
        });
        let importance = if is_for_other_libc {
            Importance::Optional
        } else {
            importance.min(facts.ceiling(&file.path))
        };
        let mut session =
            RunBuilder::inside(context, &file.path, kind, importance, process.clone());
        session.open_root(mode);
        Some(tempered(context, session.finish()))
    };
    left.par_iter().filter_map(open).collect()
}

fn host<'r>(context: LoadContext<'r, 'r>, row: &'r Plugin, run: &'r Run) -> Host<'r> {
    let (tree, mut process) = (context.container.tree, run.process.clone());
    for library in row
        .loaded
        .iter()
        .flat_map(|pattern| tree.glob(&path::join(path::parent(&run.root), pattern)))
    {
        context.loader.open(&mut process, &tree.real_name(&library), 0, 0, Mode::GLOBAL);
    }
    let files = row.configuration.iter().flat_map(|pattern| tree.glob(pattern));
    let lines = files.filter_map(|file| tree.text(&file)).flat_map(str::lines);
    let directives =
        lines.filter_map(|line| line.trim_start().strip_prefix(row.directive.as_deref()?));
    let configured =
        directives.filter_map(|rest| rest.split(['#', ';']).next()?.split_whitespace().next_back());
    Host {
        row,
        run,
        process,
        configured: configured
            .map(|file| path::file_name(file.trim_matches(['"', '\''])))
            .collect(),
    }
}

/// The program that defines most of what a library leaves to its host.
fn by_symbols<'r>(
    context: LoadContext,
    exporters: &[&'r Run],
    library: &Object,
) -> Option<&'r Run> {
    let any_copy =
        |name: &String| context.container.tree.object(context.facts.survey.any_named(name)?);
    let linked: Vec<_> = library.needed.iter().filter_map(any_copy).collect();
    // Templates and inline functions are defined by every C++ program.
    let wanted: Vec<_> = library
        .imports
        .iter()
        .filter(|import| import.version.is_none() && !import.name.starts_with("_Z"))
        .filter(|import| !linked.iter().any(|other| other.exports.has_any_version(import.hash)))
        .collect();
    let defined = |run: &Run| {
        let exports = &run.process.objects[0].object.exports;
        wanted.iter().filter(|import| exports.has_any_version(import.hash)).count()
    };
    let (count, _, run) = exporters
        .iter()
        .map(|run| (defined(run), run.importance, *run))
        .max_by_key(|(count, importance, _)| (*count, *importance))?;
    // A client that shares a few functions with an absent server is not that server.
    let undefined =
        || wanted.iter().filter(|import| !context.facts.survey.anyone_defines(import.hash));
    (count >= 2 && undefined().nth(count).is_none()).then_some(run)
}

/// Hosts load their plug-ins in an order, and from paths, that are not known here. So only what no
/// order could mend counts.
fn tempered(context: LoadContext, mut run: Run) -> Run {
    let (survey, tree, kind, root) =
        (&context.facts.survey, context.container.tree, run.kind, run.root.clone());
    let has_soname = |copy: &&String, name: &str| {
        path::file_name(copy) == name
            || tree.object(copy).is_some_and(|object| object.soname.as_deref() == Some(name))
    };
    let is_near = |copy: &String| path::below(copy, path::parent(path::parent(&root))).is_some();
    // A distribution only suggests what its optional plug-ins need.
    let is_optional =
        run.importance < Importance::Required && context.facts.packages.is_from_distribution(&root);
    let was_deleted = |name: &str| {
        context.facts.image.removals.iter().any(|gone| path::file_name(&gone.path) == name)
    };
    run.temper(|_, fault| match &fault.kind {
        FaultKind::NotFound { name, .. } => {
            let mut copies = survey.kin(name).iter().filter(|copy| has_soname(copy, name));
            let ceiling = if is_optional && !was_deleted(name) {
                Importance::Optional
            } else {
                Importance::Required
            };
            (!copies.any(|copy| kind == RootKind::Orphan || is_near(copy))).then_some(ceiling)
        }
        FaultKind::Symbol { provider: Some(_), .. } => Some(Importance::Required),
        FaultKind::Symbol { import, is_lazy, .. } => {
            let counts = kind == RootKind::Plugin && !survey.anyone_defines(import.hash);
            counts.then_some(if *is_lazy { Importance::Optional } else { Importance::Required })
        }
        _ => Some(Importance::Required),
    });
    run
}

//! The edges from a distribution to its native files, other than its import statements.
//!
//! A row says most, and `opens` has linked the calls of `ctypes` and the like. What is left is reached by a
//! guess, so that a broken file is never an error for that alone, and never goes unreported.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::dist::{Dist, Native};
use super::imports::ImportGraph;
use super::modules::Modules;
use super::need::{Origin, Target};
use crate::graph::{Graph, Heuristic, NodeId, Pick, Purpose, Step, When};
use crate::model::debian;
use crate::model::index::ImageIndex;
use crate::tables::Names;
use facts::base::path;

/// `is_imported` says for each module whether some head or application is sure to import it.
pub fn link(
    index: &ImageIndex,
    modules: &Modules,
    imports: &ImportGraph,
    is_imported: &[bool],
    dists: &mut [Dist],
    graph: &mut Graph,
) {
    let mut surest_imports: FxHashMap<NodeId, When> = FxHashMap::default();
    for importer in modules.all.iter().filter(|module| !module.name.contains(".test")) {
        for (id, import) in importer.imports().filter(|(id, _)| modules[*id].is_native) {
            if importer.origin != Origin::Standard {
                let surest = surest_imports.entry(imports.node(id)).or_insert(import.when);
                *surest = import.when.min(*surest);
            }
        }
    }
    let mut hosts: Vec<(usize, &Names)> = Vec::new();
    for (position, dist) in dists.iter().enumerate() {
        let lists = dist.rows.iter().map(|row| &row.hosts).filter(|names| !names.0.is_empty());
        hosts.extend(lists.map(|names| (position, names)));
    }
    let needs = modules.all.iter().flat_map(|module| &module.needs);
    let called: FxHashSet<&str> = needs
        .filter_map(|need| if let Target::Call(name) = &need.target { Some(&**name) } else { None })
        .collect();
    for (position, dist) in dists.iter_mut().enumerate() {
        dist.called =
            dist.calls.iter().map(|(name, _)| *name).filter(|it| called.contains(it)).collect();
        for native in &mut dist.natives {
            let extension = modules.extension(&native.path);
            let extension =
                extension.filter(|extension| native.module.is_some() && !extension.is_variant);
            let is_wanted = matches!(native.need, None | Some(When::Always));
            native.is_imported |=
                is_wanted && extension.is_some_and(|extension| is_imported[extension.module.0]);
            let object = index.image.tree.object(&native.path);
            let mut needed = object.into_iter().flat_map(|object| &object.needed);
            native.is_hosted = is_wanted
                && needed.any(|name| {
                    hosts.iter().any(|(host, names)| *host != position && names.matches(name))
                });
        }
        let mut linker = Linker { index, modules, imports, surest_imports: &surest_imports, graph };
        linker.link_variants(dist);
        linker.link_the_rest(dist);
    }
}

struct Linker<'l, 'a> {
    index: &'l ImageIndex<'l>,
    modules: &'l Modules<'a>,
    imports: &'l ImportGraph,
    /// For each extension that a statement imports, the surest such statement.
    surest_imports: &'l FxHashMap<NodeId, When>,
    graph: &'l mut Graph,
}

impl Linker<'_, '_> {
    /// Links each module that comes in several builds to the choice among them.
    fn link_variants(&mut self, dist: &Dist) {
        let mut variants: BTreeMap<NodeId, Vec<NodeId>> = BTreeMap::new();
        for native in dist.natives.iter().filter(|native| native.module.is_some()) {
            if let Some(extension) = self.modules.extension(&native.path)
                && extension.is_variant
            {
                variants.entry(self.imports.node(extension.module)).or_default().push(native.node);
            }
        }
        for (module, builds) in variants {
            let any = self.graph.any_of(Pick::Working, &builds);
            self.graph.link(module, any, Step::SURE);
        }
    }

    fn link_the_rest(&mut self, dist: &mut Dist) {
        let files = dist.nodes.files;
        let objects =
            dist.natives.iter().filter_map(|native| self.index.image.tree.object(&native.path));
        let linked_to: FxHashSet<&str> =
            objects.flat_map(|object| &object.needed).map(String::as_str).collect();
        let is_wrapper = dist.is_wrapper();
        let imported = dist.natives.iter().filter(|native| native.is_imported);
        let chosen: FxHashSet<_> = imported.map(|native| shared_name(&native.path)).collect();
        let (mut builds, mut wrapped) = (BTreeMap::<String, Vec<usize>>::new(), Vec::new());
        for position in 0..dist.natives.len() {
            let native = &dist.natives[position];
            let is_caller = dist.is_caller(&native.path);
            let inside = dist.relative(&native.path).split_once('/');
            let is_extra = inside.is_some_and(|(_, rest)| self.index.is_extra(rest));
            let native = &mut dist.natives[position];
            let need = if is_caller { Some(When::Always) } else { native.need };
            match need {
                // Such a library is there for others to load, or is a build that is not chosen.
                Some(When::Guarded) if native.module.is_none() => {
                    self.graph.root(native.node, Purpose::Unused)
                }
                Some(need) => {
                    native.is_opened = true;
                    self.graph.link(files, native.node, Step::row(need));
                }
                None if is_extra => {
                    native.is_hosted = false;
                    self.graph.root(native.node, Purpose::Unused);
                }
                None if native.module.is_some() || native.is_hosted => {
                    native.is_opened = true;
                    builds.entry(shared_name(&native.path)).or_default().push(position);
                }
                // A call has tried this build, and is sure to end with another.
                None if native.is_opened
                    && !native.is_imported
                    && chosen.contains(&shared_name(&native.path)) => {}
                None if is_wrapper && !linked_to.contains(path::file_name(&native.path)) => {
                    native.is_opened = true;
                    wrapped.push(position);
                }
                None => self.graph.link(files, native.node, shipped(When::Guarded)),
            }
        }
        for positions in builds.values() {
            match positions[..] {
                [only] => self.link_single(dist, &dist.natives[only]),
                _ => self.link_any(
                    dist,
                    positions,
                    Step::guess(When::OnUse, Heuristic::LoadsOneBuild),
                ),
            }
        }
        // A wrapper is of no use unless one of its libraries loads.
        self.link_any(dist, &wrapped, shipped(When::OnUse));
    }

    fn link_any(&mut self, dist: &Dist, positions: &[usize], step: Step) {
        // If all fail, the last is reported. That should be one which the distribution can mend.
        let mut builds: Vec<_> =
            positions.iter().map(|&position| &dist.natives[position]).collect();
        builds.sort_by_cached_key(|build| self.can_be_supplied(dist, &build.path));
        let choices: Vec<_> = builds.iter().map(|build| build.node).collect();
        if !choices.is_empty() {
            let any = self.graph.any_of(Pick::Working, &choices);
            self.graph.link(dist.nodes.files, any, step);
        }
    }

    /// Whether each library that a file needs is in the image or in its distribution.
    fn can_be_supplied(&self, dist: &Dist, file: &str) -> bool {
        let (mut pending, mut seen) = (vec![file], FxHashSet::default());
        while let Some(file) = pending.pop() {
            let needed = self.index.image.tree.object(file).into_iter().flat_map(|it| &it.needed);
            for name in needed.filter(|name| seen.insert(*name)) {
                match self.index.survey.any_named(name) {
                    Some(found) if dist.relative(found) != found => pending.push(found),
                    None if debian::package(self.index, name).is_none() => return false,
                    _ => {}
                }
            }
        }
        true
    }

    /// Links an extension, or a library that is built against a host, which has no other builds.
    fn link_single(&mut self, dist: &Dist, native: &Native) {
        let surest = self.surest_imports.get(&native.node);
        let is_stray = native.foreign.is_some()
            && dist.natives.iter().any(|other| other.module.is_some() && other.foreign.is_none());
        let step = match surest {
            // A package loads what it built against its host, if only through the host's functions.
            None if native.is_hosted && !is_stray => Step::row(When::Always),
            Some(_) if native.is_hosted && !is_stray => Step::row(When::OnUse),
            Some(When::Guarded) => shipped(When::Guarded),
            // The wheel is for this interpreter, and its makers left a stray build in it.
            _ if is_stray => shipped(When::Guarded),
            _ => shipped(When::OnUse),
        };
        self.graph.link(dist.nodes.files, native.node, step);
        if native.is_hosted && !is_stray {
            self.graph.link(dist.nodes.gpu_path, native.node, Step::row(When::Always));
        }
    }
}

fn shipped(when: When) -> Step {
    Step::guess(when, Heuristic::LoadsWhatItShips)
}

pub fn without_digits(name: &str) -> String {
    name.replace(|c: char| c.is_ascii_digit(), "")
}

/// Builds differ in numbers, or after the first dot: `MPI.mpich.so` and `MPI.openmpi.so`.
pub fn shared_name(file: &str) -> String {
    let stem = path::file_name(file).split('.').next().unwrap_or_default();
    without_digits(&path::join(path::parent(file), stem))
}

//! Links the calls of `ctypes` and the like to the files that they open.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::dist::Dist;
use super::environment::Open;
use super::imports::{self, ImportGraph, Tops};
use super::module::Module;
use super::modules::Modules;
use super::need::{Library, Need, Origin, Target};
use crate::graph::{Basis, Graph, Heuristic, NodeId, Pick, Step, When};
use crate::model::index::ImageIndex;
use facts::base::{path, text};

/// A native file, by the position of its distribution and its own position there.
type NativeId = (usize, usize);

pub struct OpenLinker<'l, 'a> {
    pub index: &'l ImageIndex<'l>,
    pub modules: &'l Modules<'a>,
    pub imports: &'l ImportGraph,
    pub tops: &'l Tops,
    /// For each module, whether some head or application is sure to import it.
    pub is_imported: &'l [bool],
    pub dists: &'l mut [Dist<'a>],
    pub graph: &'l mut Graph,
}

impl OpenLinker<'_, '_> {
    /// Returns the calls that open something else than a distribution's file.
    pub fn link(mut self) -> Vec<Open> {
        let mut by_name: FxHashMap<String, Vec<NativeId>> = FxHashMap::default();
        for (dist, natives) in self.dists.iter().map(|dist| &dist.natives).enumerate() {
            for (position, native) in natives.iter().enumerate() {
                by_name
                    .entry(path::file_name(&native.path).to_owned())
                    .or_default()
                    .push((dist, position));
            }
        }
        let mut opens = Vec::new();
        for (position, (module, node)) in self.imports.iter(self.modules).enumerate() {
            let owners: Vec<_> =
                self.tops.get(module.top()).into_iter().flatten().copied().collect();
            let own_named = |name: &str| -> Vec<NativeId> {
                let named = by_name.get(name).into_iter().flatten();
                named.filter(|(dist, _)| owners.contains(dist)).copied().collect()
            };
            let mut has_opened = false;
            for need in &module.needs {
                let Target::Library(library) = &need.target else { continue };
                let files = match &**library {
                    Library::Opened(name) if name.starts_with('/') && text::is_known(name) => {
                        let real = self.index.image.tree.real_path(name);
                        let named = by_name.get(path::file_name(&real)).into_iter().flatten();
                        named
                            .filter(|(dist, at)| self.dists[*dist].natives[*at].path == real)
                            .copied()
                            .collect()
                    }
                    Library::Opened(name) if text::is_known(path::file_name(name)) => {
                        own_named(path::file_name(name))
                    }
                    Library::Opened(_) | Library::Sought(_) => Vec::new(),
                };
                if files.is_empty() {
                    opens.extend(self.foreign_open(module, node, need, library, &owners));
                } else {
                    let step = Step { when: imports::when(need, true), basis: need.basis.clone() };
                    self.link_files(node, &files, step, self.is_imported[position]);
                    has_opened = true;
                }
            }
            // Its functions were not seen to be called, but they are there to open what it names.
            let source = module.source.filter(|source| source.opens_libraries && !has_opened);
            let named: Vec<_> =
                source.iter().flat_map(|it| &it.libraries).flat_map(|it| own_named(it)).collect();
            self.link_files(
                node,
                &named,
                Step::guess(When::OnUse, Heuristic::OpensWhatItNames),
                false,
            );
        }
        opens
    }

    fn link_files(&mut self, from: NodeId, files: &[NativeId], step: Step, is_imported: bool) {
        let mut choices = Vec::new();
        for &(dist, position) in files {
            let native = &mut self.dists[dist].natives[position];
            // A row knows better when a file is loaded.
            if native.need.is_none() && native.module.is_none() {
                native.is_opened = true;
                native.is_imported |= files.len() == 1 && is_imported && step.when == When::Always;
                choices.push(native.node);
            }
        }
        if !choices.is_empty() {
            let target = self.graph.any_of(Pick::Working, &choices);
            self.graph.link(from, target, step);
        }
    }

    fn foreign_open(
        &self,
        module: &Module,
        node: NodeId,
        need: &Need,
        library: &Arc<Library>,
        owners: &[usize],
    ) -> Option<Open> {
        let tables = self.index.tables;
        let name = match &**library {
            Library::Opened(name) => name.clone(),
            Library::Sought(name) => tables.sought_soname(name),
        };
        // Rows say all there is to say of how these packages find CUDA.
        let is_cuda = tables.component(path::file_name(&name)).is_some();
        let has_rows = owners.iter().any(|&dist| !self.dists[dist].rows.is_empty());
        let when = imports::when(need, false);
        // An optional library that is there may still be what a later one relies on.
        let is_preload = name.starts_with('/') && self.index.image.tree.object(&name).is_some();
        let is_ready_for_failure =
            when == When::Guarded || (need.when != When::Always && !name.contains(".so"));
        if !text::is_known(&name) || (is_cuda && has_rows) || (is_ready_for_failure && !is_preload)
        {
            return None;
        }
        let file = match &need.basis {
            Basis::Read(Some(site)) => Arc::clone(&site.file),
            _ => Arc::clone(&module.file),
        };
        let package = (module.origin != Origin::Own).then(|| module.top().to_owned());
        let step = Step { when, basis: need.basis.clone() };
        Some(Open { node, step, library: Arc::clone(library), file, package })
    }
}

//! Libraries that no run path leads to, and that Python code loads by their path beforehand.
//!
//! RAPIDS does so: `libcudf/load.py` opens `libcudf.so`, and only then imports the extension that is
//! linked to it. Where the code or a row names the library, it is taken to be loaded. Where a package
//! merely might load it, the rest is judged as if it did, and the miss is kept with that doubt.

use std::sync::Arc;

use super::dist::Dist;
use super::importer::{Importer, Related};
use super::natives::shared_name;
use crate::tables::Spot;
use facts::base::path;
use facts::elf::SymbolHash;
use loader::{Fault, FaultKind, Mode, Process, Request};

/// The most files that are loaded for the sake of one.
const MOST_PRELOADS: usize = 64;

pub struct Preloader<'p, 's, 'a> {
    pub importer: &'p Importer<'s, 'a>,
    pub position: usize,
    pub related: &'p [&'s Dist<'a>],
    /// Where the package looks for what the loader misses.
    pub fallback: &'p [Spot],
}

/// A file that would mend a miss, if it were loaded first.
pub struct Preload {
    pub file: String,
    /// The miss and the file that has it, if nothing says that the file is loaded.
    pub unless: Option<(Arc<Fault>, String)>,
}

impl<'s, 'a> Preloader<'_, 's, 'a> {
    fn dist(&self) -> &'s Dist<'a> {
        &self.importer.environment.dists[self.position]
    }

    /// The files for what `failed` missed, from its fault at `first` on. `before` is the process
    /// without them.
    pub fn for_misses(&self, failed: &Process, first: usize, before: &Process) -> Vec<Preload> {
        let missed = failed.faults[first..].iter().filter(|fault| fault.request == Request::Needed);
        missed.filter_map(|fault| self.for_miss(failed, fault, before)).collect()
    }

    /// The process before the package's first extension, if its code loads these first.
    pub fn prepared_with(&self, preloads: &[Preload]) -> Process {
        let mut process = self.importer.host.clone();
        // The packages that this one imports may need them too, and some of them need those.
        let mut waiting = Vec::new();
        for Preload { file, .. } in preloads {
            let mut trial = process.clone();
            self.load(file, &mut trial, &mut Vec::new());
            if trial.faults.len() == process.faults.len() {
                process = trial;
            } else {
                waiting.push(file);
            }
        }
        self.importer.import_providers(
            self.position,
            Related::Plausible,
            &mut process,
            &mut vec![self.position],
        );
        for file in waiting {
            self.load(file, &mut process, &mut Vec::new());
        }
        self.importer.prepare(self.dist(), &mut process);
        process
    }

    /// Loads a file after those that it needs in turn.
    fn load(&self, file: &str, process: &mut Process, tried: &mut Vec<String>) {
        if tried.len() == MOST_PRELOADS || tried.iter().any(|known| known == file) {
            return;
        }
        tried.push(file.to_owned());
        let mut trial = process.clone();
        self.importer.open(&mut trial, file, Mode::NOW);
        let preloads = self.for_misses(&trial, process.faults.len(), process);
        if preloads.is_empty() {
            *process = trial;
            return;
        }
        for preload in preloads {
            self.load(&preload.file, process, tried);
        }
        self.importer.open(process, file, Mode::NOW);
    }

    fn for_miss(&self, failed: &Process, fault: &Arc<Fault>, before: &Process) -> Option<Preload> {
        let FaultKind::NotFound { name, .. } = &fault.kind else { return None };
        let (Importer { context, environment, .. }, own) = (self.importer, self.dist());
        let mut places = self.fallback.to_vec();
        places.extend(own.rows.iter().flat_map(|row| &row.linked_search).cloned());
        if let Some((file, _)) = environment.locate(*context, before, name, &places, 0) {
            return Some(Preload { file, unless: None });
        }
        // Rows say all there is to say of how these packages find CUDA.
        let has_rows =
            own.gpu_use().is_some() || own.rows.iter().any(|row| !row.fallback_search.is_empty());
        if has_rows && context.index.tables.component(name).is_some() {
            return None;
        }

        let needer = &failed.objects[fault.needer].real;
        let dists: Vec<_> = std::iter::once(own).chain(self.related.iter().copied()).collect();
        let mut askers = vec![own];
        for &dist in &dists {
            if dist.rows.is_empty() && dist.natives.iter().any(|native| native.path == *needer) {
                askers.push(dist);
            }
        }
        let may_open = askers.iter().any(|asker| asker.habits.opens_libraries);
        for provider in dists.iter().filter(|provider| may_open || provider.habits.opens_libraries)
        {
            for native in &provider.natives {
                let Some(object) = context.container.tree.object(&native.path) else { continue };
                if object.abi != before.abi() || object.soname.as_ref() != Some(name) {
                    continue;
                }
                let is_named = native.is_core()
                    || dists.iter().any(|dist| dist.names(name, &native.path))
                    || own.chooses_build(&native.path);
                let unless = (!is_named).then(|| (Arc::clone(fault), needer.clone()));
                return Some(Preload { file: native.path.clone(), unless });
            }
        }
        None
    }

    /// The file with a symbol that nothing loaded defines, if Python code may have loaded that file
    /// globally; and whether the code says that it does.
    pub fn for_symbol(&self, symbol: SymbolHash) -> Option<(&'s str, bool)> {
        let (tree, own) = (self.importer.context.container.tree, self.dist());
        let mut guessed = None;
        for provider in std::iter::once(own).chain(self.related.iter().copied()) {
            // Rows say how a host's libraries are loaded.
            let is_open_to_own = own.habits.opens_libraries && provider.rows.is_empty();
            if !provider.habits.opens_libraries && !is_open_to_own {
                continue;
            }
            for native in &provider.natives {
                let Some(object) = tree.object(&native.path) else { continue };
                if !object.exports.has_any_version(symbol) {
                    continue;
                }
                let name = object.soname.as_deref().unwrap_or_default();
                let by_name = [own, provider]
                    .iter()
                    .any(|dist| dist.habits.opens_globally && dist.names(name, &native.path));
                // As in `CDLL(other.__file__, RTLD_GLOBAL)`, an import names an extension's file.
                let by_import =
                    own.habits.opens_globally && native.is_imported && provider.name != own.name;
                if by_name || by_import {
                    return Some((&native.path, true));
                }
                guessed.get_or_insert((&native.path[..], false));
            }
        }
        guessed
    }
}

impl Dist<'_> {
    /// Whether its code names a library, by its soname or its file.
    fn names(&self, soname: &str, file: &str) -> bool {
        let quoted = &self.habits.quoted;
        quoted.contains(soname) || quoted.contains(path::file_name(file))
    }

    /// Whether it opens libraries, and the file is one of its several builds of one. Code that
    /// chooses among those computes the name, and so quotes none.
    fn chooses_build(&self, file: &str) -> bool {
        let name = shared_name(file);
        // `libx.so.1` and `libx.so.1.2` are copies of one build.
        let stem = path::file_name(file).split('.').next();
        let is_other_build = |other: &str| {
            shared_name(other) == name && path::file_name(other).split('.').next() != stem
        };
        self.habits.opens_libraries
            && self.natives.iter().any(|native| is_other_build(&native.path))
    }
}

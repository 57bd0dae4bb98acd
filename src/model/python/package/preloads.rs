//! Libraries that no run path leads to, and that Python code loads by their path beforehand.

use super::Package;
use crate::loader::{Fault, FaultKind, Mode, Process, Request};
use crate::model::python::{Dist, Native};

/// The most files that are loaded for the sake of one.
const MOST_PRELOADS: usize = 64;

impl Package<'_, '_, '_> {
    /// The files for what `failed` missed, from its fault at `first` on. `before` is the process
    /// without them.
    pub(super) fn rescuers(&self, failed: &Process, first: usize, before: &Process) -> Vec<String> {
        let missed = failed.faults[first..].iter().filter(|fault| fault.request == Request::Needed);
        missed.filter_map(|fault| self.rescuer(failed, fault, before)).collect()
    }

    /// The process before the package's first extension, if its code loads `files` first.
    pub(super) fn prepared_with(&self, files: &[String]) -> Process {
        let mut process = self.importer.host.clone();
        // The packages that this one imports may need them too, and some of them need those.
        let mut waiting = Vec::new();
        for file in files {
            let mut trial = process.clone();
            self.preload(file, &mut trial, &mut Vec::new());
            if trial.faults.len() == process.faults.len() {
                process = trial;
            } else {
                waiting.push(file);
            }
        }
        self.importer.import_providers(self.index, &mut process, &mut vec![self.index]);
        waiting.into_iter().for_each(|file| self.preload(file, &mut process, &mut Vec::new()));
        self.importer.prepare(self.dist, &mut process);
        process
    }

    /// Loads a file after those that it needs in turn.
    fn preload(&self, file: &str, process: &mut Process, tried: &mut Vec<String>) {
        if tried.len() == MOST_PRELOADS || tried.iter().any(|known| known == file) {
            return;
        }
        tried.push(file.to_owned());
        let mut trial = process.clone();
        self.importer.open(&mut trial, file, Mode::NOW);
        let rescuers = self.rescuers(&trial, process.faults.len(), process);
        if rescuers.is_empty() {
            *process = trial;
        } else {
            rescuers.iter().for_each(|rescuer| self.preload(rescuer, process, tried));
            self.importer.open(process, file, Mode::NOW);
        }
    }

    fn rescuer(&self, failed: &Process, fault: &Fault, before: &Process) -> Option<String> {
        let FaultKind::NotFound { name, .. } = &fault.kind else { return None };
        let (context, environment) = (self.importer.context, self.importer.environment);
        let places =
            self.rows(|row| &row.fallback_search).chain(self.rows(|row| &row.linked_search));
        let places: Vec<_> = places.cloned().collect();
        if let Some((file, _)) = environment.locate(context, before, name, &places, 0) {
            return Some(file);
        }
        // Rows say all there is to say of how these packages find CUDA.
        if self.dist.gpu_use().is_some() && context.facts.tables.component(name).is_some() {
            return None;
        }
        let dists = || std::iter::once(self.dist).chain(self.related.iter().copied());
        let needer = &failed.objects[fault.needer].real;
        let has_needer = |dist: &Dist| dist.natives.iter().any(|native| native.path == *needer);
        let asker_opens = self.dist.opens_libraries
            || dists().any(|dist| dist.opens_libraries && dist.rows.is_empty() && has_needer(dist));
        let has_name = |native: &&Native| {
            context.container.tree.object(&native.path).is_some_and(|object| {
                object.abi == before.abi() && object.soname.as_ref() == Some(name)
            })
        };
        let mut providers = dists().filter(|dist| asker_opens || dist.opens_libraries);
        providers.find_map(|dist| dist.natives.iter().find(has_name)).map(|file| file.path.clone())
    }
}

//! Imports distributions into an interpreter, each after those whose libraries it relies on.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::dist::Dist;
use super::environment::Environment;
use crate::base::path;
use crate::loader::{FaultKind, Mode, Process};
use crate::model::context::LoadContext;
use crate::tables::{Need, Opens, Place};

pub struct Importer<'s, 'a> {
    pub context: LoadContext<'s, 'a>,
    pub environment: &'s Environment<'a>,
    /// The interpreter, before it has imported anything.
    pub host: Process,
    /// For each distribution, the sonames of the wheels' libraries that importing it loads.
    brings: Vec<FxHashSet<String>>,
}

impl<'s, 'a> Importer<'s, 'a> {
    pub fn new(
        context: LoadContext<'s, 'a>,
        environment: &'s Environment<'a>,
        host: Process,
    ) -> Self {
        let mut importer = Self { context, environment, host, brings: Vec::new() };
        importer.brings =
            environment.dists.par_iter().map(|dist| importer.brought_by(dist)).collect();
        importer
    }

    fn brought_by(&self, dist: &Dist) -> FxHashSet<String> {
        let mut sonames = FxHashSet::default();
        if dist.natives.is_empty() {
            return sonames;
        }
        let mut process = self.host.clone();
        self.import_alone(dist, &mut process);
        for loaded in &process.objects {
            if self.environment.sites.iter().any(|site| path::below(&loaded.real, site).is_some()) {
                sonames.insert(loaded.soname().to_owned());
            }
        }
        sonames
    }

    pub fn open(&self, process: &mut Process, file: &str, mode: Mode) {
        self.context.loader.open(process, file, 0, 0, mode);
    }

    /// Loads libraries from the given places, ignoring those that are not there.
    pub fn preload<'n>(
        &self,
        process: &mut Process,
        sonames: impl Iterator<Item = &'n String>,
        places: &[Place],
    ) {
        for soname in sonames {
            if process.named(soname).is_none()
                && let Some((file, _)) =
                    self.environment.locate(self.context, process, soname, places, 0)
            {
                self.open(process, &file, Mode::NOW);
            }
        }
    }

    /// What a package does before it loads any extension.
    pub fn prepare(&self, dist: &Dist, process: &mut Process) {
        for file in dist.rows.iter().flat_map(|row| &row.first) {
            let file = path::join(&dist.site, file);
            if self.context.container.tree.exists(&file) {
                self.open(process, &file, Mode::GLOBAL);
            }
        }
        for Opens { libraries, search, .. } in dist.rows.iter().flat_map(|row| &row.preloads) {
            for name in libraries {
                self.preload(process, dist.sonames(self.context.index.tables, name).iter(), search);
            }
        }
    }

    /// Imports a distribution without those that it relies on.
    pub fn import_alone(&self, dist: &Dist, process: &mut Process) {
        let places: Vec<_> =
            dist.rows.iter().flat_map(|row| &row.fallback_search).cloned().collect();
        if !places.is_empty() {
            let mut trial = process.clone();
            self.import_once(dist, &mut trial);
            let missed = trial.faults.iter().filter_map(|fault| match &fault.kind {
                FaultKind::NotFound { name, .. } => Some(name),
                _ => None,
            });
            self.preload(process, missed, &places);
        }
        self.import_once(dist, process);
    }

    fn import_once(&self, dist: &Dist, process: &mut Process) {
        self.prepare(dist, process);
        for native in dist.natives.iter().filter(|native| native.foreign.is_none()) {
            // What a GPU package requires is only loaded at its first use of the GPU.
            let is_loaded = match native.need {
                Some(Need::Required) => dist.gpu_use().is_none(),
                _ => native.is_imported,
            };
            if is_loaded {
                self.open(process, &native.path, Mode::NOW);
            }
        }
    }

    /// The libraries that a distribution's files are linked to.
    fn needed(&self, dist: &'s Dist) -> BTreeSet<&'s String> {
        let tree = self.context.container.tree;
        let objects = dist.natives.iter().filter_map(|native| tree.object(&native.path));
        objects.flat_map(|object| &object.needed).collect()
    }

    /// What a distribution uses, directly or not, and those that it is an extension of.
    pub fn related(&self, position: usize) -> Vec<usize> {
        let dists = &self.environment.dists;
        let needed = self.needed(&dists[position]);
        let mut related = Vec::new();
        for (other, dist) in dists.iter().enumerate() {
            if dist.rows.iter().any(|row| needed.iter().any(|name| row.hosts.matches(name))) {
                related.push(other);
            }
        }
        related.extend(&dists[position].uses);
        let mut seen = FxHashSet::from_iter([position]);
        related.retain(|other| seen.insert(*other));
        let mut next = 0;
        while let Some(&other) = related.get(next) {
            next += 1;
            let Some(package) = dists[other].package else { continue };
            // One that has no files, such as `cuda-toolkit`, is only there for its extras.
            let is_empty = package.files.iter().all(|claim| claim.path.contains("-info/"));
            for &used in &dists[other].uses {
                let mut wanted =
                    package.requires.iter().filter(|wanted| is_empty || !wanted.is_extra);
                if wanted.any(|wanted| wanted.name == dists[used].name) && seen.insert(used) {
                    related.push(used);
                }
            }
        }
        related
    }

    /// Imports the related distributions whose libraries this one asks for.
    pub fn import_providers(
        &self,
        position: usize,
        process: &mut Process,
        imported: &mut Vec<usize>,
    ) {
        let dist = &self.environment.dists[position];
        let mut wanted: Vec<String> = self.needed(dist).into_iter().cloned().collect();
        for opens in dist.rows.iter().flat_map(|row| &row.opens) {
            for name in &opens.libraries {
                wanted.extend(dist.sonames(self.context.index.tables, name));
            }
        }
        wanted.retain(|name| !self.brings[position].contains(name));
        for other in self.related(position) {
            let is_brought =
                |name: &String| self.brings[other].contains(name) && process.named(name).is_none();
            if !imported.contains(&other) && wanted.iter().any(is_brought) {
                imported.push(other);
                self.import_providers(other, process, imported);
                self.import_alone(&self.environment.dists[other], process);
            }
        }
    }
}

//! Imports distributions into an interpreter, each after those whose libraries it relies on.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::package::Package;
use super::{Dist, Environment, Native, Pythons, Role};
use crate::base::path;
use crate::finding::Importance;
use crate::loader::{Environ, FaultKind, Mode, Process};
use crate::model::LoadContext;
use crate::model::run::Run;
use crate::tables::{Opens, Place};

impl Pythons<'_> {
    pub(in crate::model) fn interpreters(
        &self,
        context: LoadContext,
    ) -> Vec<(String, Arc<Environ>)> {
        self.environments
            .iter()
            .map(|environment| (environment.interpreter.clone(), environment.environ(context)))
            .collect()
    }

    pub(in crate::model) fn run(&self, context: LoadContext) -> Vec<Run> {
        let run = |(index, environment): (usize, &Environment)| {
            let host =
                context.loader.start(&environment.interpreter, &environment.environ(context));
            let host = host.filter(|host| host.flavor.is_some() && !environment.is_stranded);
            host.map(|host| Importer::new(context, index, environment, host).run())
                .unwrap_or_default()
        };
        self.environments.par_iter().enumerate().flat_map(run).collect()
    }
}

impl Environment<'_> {
    /// A conda environment that the launch does not put on `PATH` is used by activating it.
    fn environ(&self, context: LoadContext) -> Arc<Environ> {
        let bin = path::parent(&self.interpreter);
        let prefix = path::parent(bin);
        let is_dormant = context.container.conda_prefixes.iter().any(|known| known == prefix)
            && !context
                .environ
                .dirs("PATH")
                .any(|dir| context.container.tree.real_path(&dir) == bin);
        if is_dormant {
            Arc::new(context.container.activated(context.environ, prefix))
        } else {
            Arc::clone(context.environ)
        }
    }
}

pub(super) struct Importer<'s, 'a> {
    pub context: LoadContext<'s, 'a>,
    pub index: usize,
    pub environment: &'s Environment<'a>,
    pub host: Process,
    /// For each distribution, the sonames of the wheels' libraries that importing it loads.
    brings: Vec<FxHashSet<String>>,
}

impl<'s, 'a> Importer<'s, 'a> {
    fn new(
        context: LoadContext<'s, 'a>,
        index: usize,
        environment: &'s Environment<'a>,
        host: Process,
    ) -> Self {
        let mut importer = Self { context, index, environment, host, brings: Vec::new() };
        let brought = |dist: &Dist| {
            let mut process = importer.host.clone();
            importer.import_alone(dist, &mut process);
            let from_wheels = process.objects.iter().filter(|loaded| {
                environment.sites.iter().any(|site| path::below(&loaded.real, site).is_some())
            });
            from_wheels.map(|loaded| loaded.soname().to_owned()).collect()
        };
        importer.brings = environment
            .dists
            .par_iter()
            .map(|dist| if dist.natives.is_empty() { FxHashSet::default() } else { brought(dist) })
            .collect();
        importer
    }

    fn run(&self) -> Vec<Run> {
        let dists: Vec<_> = self
            .environment
            .dists
            .iter()
            .enumerate()
            .filter(|(_, dist)| !dist.natives.is_empty() || dist.gpu_use().is_some())
            .collect();
        let packages: Vec<_> =
            dists.par_iter().map(|&(index, dist)| Package::new(self, index, dist)).collect();
        let mut runs: Vec<Run> = packages.par_iter().flat_map(Package::leading_runs).collect();
        // The rest is only looked at if nothing has loaded it.
        let loaded: FxHashSet<&str> = runs
            .iter()
            .flat_map(|run| run.reached().map(|(id, _)| run.process.objects[id].real.as_str()))
            .collect();
        let rest = packages.par_iter().flat_map_iter(|package| {
            let is_left = |native: &&Native| {
                !loaded.contains(native.path.as_str())
                    && native.foreign.is_none()
                    && !package.leads(native)
            };
            package
                .dist
                .natives
                .iter()
                .filter(is_left)
                .filter(|native| package.is_loadable(native))
                .map(|native| package.load(native, Importance::Optional))
        });
        let rest: Vec<_> = rest.collect();
        runs.extend(rest);
        runs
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
            if let Some((file, _)) = self
                .environment
                .locate(self.context, process, soname, places, 0)
                .filter(|_| process.named(soname).is_none())
            {
                self.open(process, &file, Mode::NOW);
            }
        }
    }

    /// What a package does before it loads any extension.
    pub fn prepare(&self, dist: &Dist, process: &mut Process) {
        let files =
            dist.rows.iter().flat_map(|row| &row.first).map(|file| path::join(&dist.site, file));
        files
            .filter(|file| self.context.container.tree.exists(file))
            .for_each(|file| self.open(process, &file, Mode::GLOBAL));
        for Opens { libraries, search, .. } in dist.rows.iter().flat_map(|row| &row.preloads) {
            let sonames: Vec<_> = libraries
                .iter()
                .flat_map(|name| dist.sonames(self.context.facts.tables, name))
                .collect();
            self.preload(process, sonames.iter(), search);
        }
    }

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
        let is_imported = |native: &&Native| {
            native.foreign.is_none()
                && (native.role == Role::Core
                    || (native.role == Role::Required && dist.gpu_use().is_none()))
        };
        dist.natives
            .iter()
            .filter(is_imported)
            .for_each(|native| self.open(process, &native.path, Mode::NOW));
    }

    fn needed(&self, dist: &'s Dist) -> BTreeSet<&'s String> {
        let objects = dist
            .natives
            .iter()
            .filter_map(|native| self.context.container.tree.object(&native.path));
        objects.flat_map(|object| &object.needed).collect()
    }

    /// What a distribution uses, directly or not, and those that it is an extension of.
    pub fn related(&self, index: usize) -> Vec<usize> {
        let dists = &self.environment.dists;
        let needed = self.needed(&dists[index]);
        let hosts = |other: &usize| {
            dists[*other].rows.iter().any(|row| needed.iter().any(|name| row.hosts.matches(name)))
        };
        let mut related: Vec<_> =
            (0..dists.len()).filter(hosts).chain(dists[index].uses.iter().copied()).collect();
        let mut seen = FxHashSet::from_iter([index]);
        related.retain(|other| seen.insert(*other));
        let mut next = 0;
        while let Some(&other) = related.get(next) {
            next += 1;
            // One that has no files, such as `cuda-toolkit`, is only there for its extras.
            let wanted = dists[other].package.iter().flat_map(|package| {
                let is_empty = package.files.iter().all(|claim| claim.path.contains("-info/"));
                package.requires.iter().filter(move |wanted| is_empty || !wanted.is_extra)
            });
            let names: Vec<_> = wanted.map(|wanted| &wanted.name).collect();
            related.extend(
                dists[other]
                    .uses
                    .iter()
                    .filter(|&&used| names.contains(&&dists[used].name) && seen.insert(used)),
            );
        }
        related
    }

    /// Imports the related distributions whose libraries this one asks for.
    pub fn import_providers(&self, index: usize, process: &mut Process, imported: &mut Vec<usize>) {
        let dist = &self.environment.dists[index];
        let opened = dist.rows.iter().flat_map(|row| &row.opens).flat_map(|opens| &opens.libraries);
        let opened: Vec<_> =
            opened.flat_map(|name| dist.sonames(self.context.facts.tables, name)).collect();
        let wanted: Vec<_> = self
            .needed(dist)
            .into_iter()
            .chain(&opened)
            .filter(|name| !self.brings[index].contains(*name))
            .collect();
        for other in self.related(index) {
            if !imported.contains(&other)
                && wanted
                    .iter()
                    .any(|name| self.brings[other].contains(*name) && process.named(name).is_none())
            {
                imported.push(other);
                self.import_providers(other, process, imported);
                self.import_alone(&self.environment.dists[other], process);
            }
        }
    }
}

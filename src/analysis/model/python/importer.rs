//! Imports distributions into an interpreter, each after those whose libraries it relies on.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::dist::Dist;
use super::environment::Environment;
use crate::graph::When;
use crate::model::context::LoadContext;
use crate::tables::{Opens, Spot};
use facts::base::path;
use loader::{FaultKind, Mode, Process};

pub struct Importer<'s, 'a> {
    pub context: LoadContext<'s, 'a>,
    pub environment: &'s Environment<'a>,
    /// The interpreter, before it has imported anything.
    pub host: Process,
    /// For each distribution, the sonames of the wheels' libraries that importing it loads.
    brings: Vec<FxHashSet<String>>,
    /// All of those together.
    brought: FxHashSet<String>,
    /// The positions of the distributions that have rows.
    with_rows: Vec<usize>,
}

/// Which other distributions are taken to have been imported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Related {
    /// Those whose import was seen to run. Only they can help what is loaded at once.
    Seen,
    /// Also those that are required, or imported in a function. They may help what is loaded later.
    Plausible,
}

impl<'s, 'a> Importer<'s, 'a> {
    pub fn new(
        context: LoadContext<'s, 'a>,
        environment: &'s Environment<'a>,
        host: Process,
    ) -> Self {
        let dists = &environment.dists;
        let with_rows = (0..dists.len()).filter(|&it| !dists[it].rows.is_empty()).collect();
        let (brings, brought) = Default::default();
        let mut importer = Self { context, environment, host, brings, brought, with_rows };
        importer.brings =
            environment.dists.par_iter().map(|dist| importer.brought_by(dist)).collect();
        importer.brought = importer.brings.iter().flatten().cloned().collect();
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
        places: &[Spot],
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

    fn open_first(&self, dist: &Dist, process: &mut Process) {
        for file in dist.rows.iter().flat_map(|row| &row.first) {
            let file = path::join(&dist.site, file);
            if self.context.container.tree.exists(&file) {
                self.open(process, &file, Mode::GLOBAL);
            }
        }
    }

    /// What a package does before it loads any extension.
    pub fn prepare(&self, dist: &Dist, process: &mut Process) {
        self.open_first(dist, process);
        for Opens { libraries, search, .. } in dist.rows.iter().flat_map(|row| &row.preloads) {
            for name in libraries {
                self.preload(process, dist.sonames(self.context.index.tables, name).iter(), search);
            }
        }
    }

    /// Where a package looks for the libraries that the loader has missed. It only does so if one
    /// of the files that it loads first has failed.
    pub fn fallback_places(&self, dist: &Dist, process: &Process) -> Vec<Spot> {
        let places: Vec<_> =
            dist.rows.iter().flat_map(|row| &row.fallback_search).cloned().collect();
        let tree = self.context.container.tree;
        let mut first = dist.rows.iter().flat_map(|row| &row.first);
        if places.is_empty() || !first.any(|file| tree.exists(&path::join(&dist.site, file))) {
            return places;
        }
        let mut trial = process.clone();
        self.open_first(dist, &mut trial);
        if trial.faults.len() > process.faults.len() { places } else { Vec::new() }
    }

    /// Loads from `places` what a distribution's import would not find.
    pub fn fall_back(&self, dist: &Dist, process: &mut Process, places: &[Spot]) {
        if places.is_empty() {
            return;
        }
        let mut trial = process.clone();
        self.import_prepared(dist, &mut trial);
        let missed = trial.faults.iter().filter_map(|fault| match &fault.kind {
            FaultKind::NotFound { name, .. } => Some(name),
            _ => None,
        });
        self.preload(process, missed, places);
    }

    /// Imports a distribution without those that it relies on.
    fn import_alone(&self, dist: &Dist, process: &mut Process) {
        self.fall_back(dist, process, &self.fallback_places(dist, process));
        self.import_prepared(dist, process);
    }

    pub fn import_prepared(&self, dist: &Dist, process: &mut Process) {
        self.prepare(dist, process);
        let needed = self.needed(dist);
        for native in dist.natives.iter().filter(|native| native.foreign.is_none()) {
            // What a GPU package requires is only loaded at its first use of the GPU.
            let is_loaded = match native.need {
                Some(When::Always) => dist.gpu_use().is_none(),
                _ => native.is_imported,
            };
            // An extension that brings nothing new makes no difference to the others, and a process
            // with all of them would be copied for each.
            let object = self.context.container.tree.object(&native.path);
            let is_idle = native.module.is_some()
                && !needed.contains(path::file_name(&native.path))
                && object.is_some_and(|object| {
                    object.soname.is_none()
                        && object.needed.iter().all(|it| process.named(it).is_some())
                });
            if is_loaded && !is_idle {
                self.open(process, &native.path, Mode::NOW);
            }
        }
    }

    /// The libraries that a distribution's files are linked to.
    fn needed(&self, dist: &Dist) -> BTreeSet<&'s str> {
        let tree = self.context.container.tree;
        let objects = dist.natives.iter().filter_map(|native| tree.object(&native.path));
        objects.flat_map(|object| &object.needed).map(String::as_str).collect()
    }

    /// The distributions that this one is an extension of.
    fn hosts(&self, position: usize) -> Vec<usize> {
        let dists = &self.environment.dists;
        let needed = self.needed(&dists[position]);
        let hosts_it = |other: &usize| {
            dists[*other].rows.iter().any(|row| needed.iter().any(|name| row.hosts.matches(name)))
        };
        self.with_rows.iter().copied().filter(hosts_it).collect()
    }

    /// The distributions that may have been imported when one is used, the nearest first.
    pub fn related(&self, position: usize, which: Related) -> Vec<usize> {
        let dists = &self.environment.dists;
        let mut related = self.hosts(position);
        related.extend(&dists[position].imports);
        if which == Related::Plausible {
            related.extend(&dists[position].uses);
        }
        let mut seen = FxHashSet::from_iter([position]);
        related.retain(|other| seen.insert(*other));
        let mut next = 0;
        while let Some(&other) = related.get(next) {
            next += 1;
            related.extend(dists[other].imports.iter().filter(|imported| seen.insert(**imported)));
            let (Some(package), Related::Plausible) = (dists[other].package, which) else {
                continue;
            };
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
        which: Related,
        process: &mut Process,
        imported: &mut Vec<usize>,
    ) {
        let dist = &self.environment.dists[position];
        let mut wanted: Vec<String> = self.needed(dist).into_iter().map(str::to_owned).collect();
        let linked = wanted.len();
        for opens in dist.rows.iter().flat_map(|row| &row.opens) {
            for name in &opens.libraries {
                wanted.extend(dist.sonames(self.context.index.tables, name));
            }
        }
        // What is linked must have been loaded before. What is opened on use may have been since.
        let by_application = &self.environment.imported;
        let opens_on_use = wanted.len() > linked;
        wanted.retain(|name| !self.brings[position].contains(name) && self.brought.contains(name));
        if wanted.is_empty() {
            return;
        }
        let earlier = match by_application.iter().position(|&other| other == position) {
            _ if opens_on_use => &by_application[..],
            own => &by_application[..own.unwrap_or(0)],
        };
        for other in self.related(position, which).into_iter().chain(earlier.iter().copied()) {
            let is_brought =
                |name: &String| self.brings[other].contains(name) && process.named(name).is_none();
            if wanted.iter().any(is_brought) && !imported.contains(&other) {
                imported.push(other);
                self.import_providers(other, which, process, imported);
                self.import_alone(&self.environment.dists[other], process);
            }
        }
    }
}

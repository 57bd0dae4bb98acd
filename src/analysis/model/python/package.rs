//! Loads the native files of one distribution, each in the process that its import leaves.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::dist::{Dist, Native};
use super::importer::{Importer, Related};
use super::preloads::{Preload, Preloader};
use crate::graph::{Doubt, Heuristic, Step, When};
use crate::model::dlopen;
use crate::model::load::{DistId, Load, LoadFault, RootKind};
use crate::tables::{Base, Opens, PackageRow, Spot, Vendor};
use facts::base::path;
use facts::base::version::Version;
use loader::{Fault, FaultKind, Mode, ObjectId, Process};

/// Each round finds what the libraries of the round before it lacked.
const PRELOAD_ROUNDS: usize = 4;
/// How far a chain of libraries is followed up to the file that Python opens.
const DEPENDENTS: usize = 8;

pub struct PackageLoader<'i, 's, 'a> {
    importer: &'i Importer<'s, 'a>,
    id: DistId,
    pub dist: &'s Dist<'a>,
    /// Only a file that fails has a use for these.
    related: OnceLock<Vec<&'s Dist<'a>>>,
    /// Where it looks for what the loader misses.
    fallback: Vec<Spot>,
    /// The process before its first extension.
    prepared: Process,
    /// The process after its import.
    imported: Process,
    /// The same, once its functions have imported more.
    in_use: Process,
    /// When it goes on to use the GPU.
    pub gpu: Step,
    /// The one build of many that it chooses.
    pub variant: Option<String>,
    /// For a library's name, the file of this distribution that is likeliest to bring it in.
    dependents: FxHashMap<&'s str, &'s Native>,
}

impl<'i, 's, 'a> PackageLoader<'i, 's, 'a> {
    pub fn new(importer: &'i Importer<'s, 'a>, id: DistId, gpu: Step) -> Self {
        let environment = importer.environment;
        let dist = &environment.dists[id.dist];
        let mut prepared = importer.host.clone();
        let mut providers = vec![id.dist];
        importer.import_providers(id.dist, Related::Seen, &mut prepared, &mut providers);
        let fallback = importer.fallback_places(dist, &prepared);
        importer.fall_back(dist, &mut prepared, &fallback);
        importer.prepare(dist, &mut prepared);
        let mut imported = prepared.clone();
        importer.import_prepared(dist, &mut imported);
        let mut in_use = imported.clone();
        importer.import_providers(id.dist, Related::Plausible, &mut in_use, &mut providers);

        let mut dependents: FxHashMap<&str, &Native> = FxHashMap::default();
        let weight =
            |native: &Native| (native.module.is_some(), native.is_imported, native.is_opened);
        for native in dist.natives.iter().filter(|native| native.foreign.is_none()) {
            let object = importer.context.container.tree.object(&native.path);
            for name in object.into_iter().flat_map(|object| &object.needed) {
                let known = dependents.entry(name).or_insert(native);
                if weight(native) >= weight(known) {
                    *known = native;
                }
            }
        }
        let variant = environment.variant(dist, &prepared.environ).map(|(_, file)| file);
        let related = OnceLock::new();
        Self {
            importer,
            id,
            dist,
            related,
            fallback,
            prepared,
            imported,
            in_use,
            gpu,
            variant,
            dependents,
        }
    }

    fn related(&self) -> &[&'s Dist<'a>] {
        self.related.get_or_init(|| {
            let positions = self.importer.related(self.id.dist, Related::Plausible);
            positions.into_iter().map(|other| &self.importer.environment.dists[other]).collect()
        })
    }

    fn rows<T: Clone>(&self, field: fn(&PackageRow) -> &Vec<T>) -> Vec<T> {
        self.dist.rows.iter().flat_map(|row| field(row)).cloned().collect()
    }

    fn opens(&self) -> impl Iterator<Item = &'a Opens> {
        self.dist.rows.iter().flat_map(|row| &row.opens)
    }

    fn preloader(&self) -> Preloader<'_, 's, 'a> {
        let (importer, position) = (self.importer, self.id.dist);
        Preloader { importer, position, related: self.related(), fallback: &self.fallback }
    }

    pub fn can_load(&self, native: &Native) -> bool {
        let object = self.importer.context.container.tree.object(&native.path);
        // Some packages carry libraries for many machines. One that is sure to be opened is the loader's to refuse.
        let is_native = object.is_none_or(|object| object.abi == self.prepared.abi());
        native.foreign.is_none() && (is_native || native.is_core())
    }

    pub fn load(&self, native: &Native) -> Load {
        let context = self.importer.context;
        let process = self.process_before(native);
        let mut load = self.open(&native.path, process.clone());
        let mut preloads: Vec<Preload> = Vec::new();
        for _ in 0..PRELOAD_ROUNDS {
            if load.process.faults.is_empty() {
                break;
            }
            let mut more = self.preloader().for_misses(&load.process, 0, &process);
            more.retain(|new| preloads.iter().all(|known| known.file != new.file));
            if more.is_empty() {
                break;
            }
            preloads.extend(more);
            load = self.open(&native.path, self.preloader().prepared_with(&preloads));
        }
        if let Some(head) = load.head
            && self.dist.is_caller(&native.path)
            && !self.dist.is_built_without_cuda(context.index)
        {
            for opens in self.opens() {
                if opens.caller.matches(self.dist.relative(&native.path)) {
                    self.open_by_row(&mut load, opens, head);
                }
            }
        }
        let mut load = dlopen::finish(context, load);
        let mut faults = std::mem::take(&mut load.faults);
        faults.retain_mut(|failure| self.qualify(native, &load.process, failure));
        load.faults = faults;
        keep_guessed_misses(&mut load, preloads);
        load
    }

    /// What the package's Python code opens by itself, by its rows.
    pub fn load_without_caller(&self) -> Option<Load> {
        let rows: Vec<_> = self.opens().filter(|opens| opens.caller.is_empty()).collect();
        if rows.is_empty() {
            return None;
        }
        let root = path::join(&self.dist.site, &self.dist.name.replace('-', "_"));
        let mut load = self.begin(&root, self.imported.clone());
        for opens in rows {
            self.open_by_row(&mut load, opens, 0);
        }
        Some(dlopen::finish(self.importer.context, load))
    }

    fn process_before(&self, native: &Native) -> Process {
        let context = self.importer.context;
        // Each file of a failing import is judged alone, so that the first does not hide the others.
        let import_fails = self.imported.faults.len() > self.prepared.faults.len();
        let is_core = native.is_imported && native.need.is_none();
        let mut process = if is_core && import_fails {
            self.prepared.clone()
        } else if native.is_core() || self.dist.is_caller(&native.path) {
            self.imported.clone()
        } else {
            self.in_use.clone()
        };

        let object = context.container.tree.object(&native.path);
        let needed = object.into_iter().flat_map(|object| &object.needed);
        let of_cuda = needed.filter(|name| context.index.tables.component(name).is_some());
        let places = [self.rows(|row| &row.linked_search), self.dist.requested_search()].concat();
        self.importer.preload(&mut process, of_cuda, &places);

        // A library may rely on the run path of the extension that brings it in.
        let dependents =
            std::iter::successors(self.dependent(native), |other| self.dependent(other));
        if let Some(outermost) = dependents.take(DEPENDENTS).last()
            && native.need != Some(When::Always)
        {
            self.importer.open(&mut process, &outermost.path, Mode::NOW);
        }
        process
    }

    fn dependent(&self, library: &Native) -> Option<&'s Native> {
        if library.module.is_some() {
            return None;
        }
        self.dependents.get(path::file_name(&library.path)).copied()
    }

    fn begin(&self, root: &str, process: Process) -> Load {
        let mut load = Load::inside(process, root, RootKind::Python(self.id));
        load.gpu = self.gpu.clone();
        load
    }

    fn open(&self, file: &str, process: Process) -> Load {
        let mut load = self.begin(file, process);
        load.open_root(self.importer.context.loader, Mode::NOW);
        load
    }

    fn open_by_row(&self, load: &mut Load, opens: &Opens, caller: ObjectId) {
        let Importer { context, environment, .. } = self.importer;
        let places = [self.dist.requested_search(), opens.search.clone()].concat();
        for name in &opens.libraries {
            let sonames = self.dist.sonames(context.index.tables, name);
            // Of alternatives that are all absent, the one for the neighbours' CUDA is missed.
            let suits = |soname: &&String| {
                let major = Version::of_soname(soname).map(|version| version.major());
                environment
                    .dists
                    .iter()
                    .any(|it| it.cuda.as_ref().is_some_and(|cuda| Some(cuda.major()) == major))
            };
            let Some(best) = sonames.iter().find(suits).or(sonames.first()) else { continue };
            // Without NVIDIA's GPU, CUDA's libraries would not help the package.
            if context.vendor != Vendor::Nvidia && context.index.tables.component(best).is_some() {
                continue;
            }
            let loaded = sonames.iter().find(|soname| load.process.named(soname).is_some());
            let found = loaded.map(|soname| (soname.clone(), 0)).or_else(|| {
                sonames.iter().find_map(|soname| {
                    environment.locate(*context, &load.process, soname, &places, caller)
                })
            });
            let searcher =
                if opens.search.iter().any(|spot| spot.base == Base::Caller) { caller } else { 0 };
            let (name, searcher) = found.unwrap_or((best.clone(), searcher));
            load.open(
                context.loader,
                &name,
                [caller, searcher],
                Step::row(opens.when).and(&self.gpu),
            );
        }
    }

    /// Adds what the package's rows and code say of a fault. False if they show that it is none.
    fn qualify(&self, native: &Native, process: &Process, failure: &mut LoadFault) -> bool {
        let Importer { context, environment, .. } = self.importer;
        match &failure.fault.kind {
            FaultKind::NotFound { name, .. } => {
                let on_request = self.rows(|row| &row.user_search);
                let mut hosts = self.related().iter().flat_map(|other| &other.rows);
                let is_third_partys = context.index.tables.component(name).is_none()
                    && !hosts.any(|row| row.hosts.matches(name));
                if self.dist.rows.iter().any(|row| row.optional_libraries.matches(name)) {
                    failure.step = Step::row(When::Guarded);
                } else if environment.locate(*context, process, name, &on_request, 0).is_some() {
                    failure.doubts.push(Doubt::LoadedOnRequest);
                } else if native.is_hosted
                    && !native.is_imported
                    && native.need.is_none()
                    && is_third_partys
                {
                    // A host's row says that such a file must fit the host, not that its back end is used.
                    failure.step =
                        Step::guess(When::Always, Heuristic::LoadsWhatItShips).and(&failure.step);
                }
            }
            FaultKind::Symbol { import, provider: None, .. } => {
                match self.preloader().for_symbol(import.hash) {
                    Some((_, true)) => return false,
                    Some((file, false)) => {
                        failure.doubts.push(Doubt::PreloadedByPython(file.to_owned()))
                    }
                    None => {}
                }
            }
            _ => {}
        }
        true
    }
}

/// Puts back each miss that only a guessed preload mended, as a fault with that doubt.
fn keep_guessed_misses(load: &mut Load, preloads: Vec<Preload>) {
    for Preload { file, unless } in preloads {
        let Some((miss, needer)) = unless else { continue };
        let needer = load.reached.iter().find(|&&id| load.process.objects[id].real == needer);
        let Some(&needer) = needer else { continue };
        // The trail names objects of the process that failed, which this one need not have.
        let FaultKind::NotFound { name, .. } = &miss.kind else { continue };
        let kind = FaultKind::NotFound { name: name.clone(), trail: Vec::new() };
        let fault = Arc::new(Fault { needer, kind, doubt: None, request: miss.request });
        let doubts = vec![Doubt::PreloadedByPython(file)];
        load.faults.push(LoadFault { fault, step: Step::SURE, doubts });
    }
}

//! Finds each environment's distributions, who owns which file, and what the author chose.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::application::{self, Followed};
use super::arguments::Flags;
use super::dist::{Dist, Native};
use super::environment::{Application, Environment, Role, agree_on_search, environ_for, is_same};
use super::eval::Machine;
use super::imports::{self, ImportGraph, Tops};
use super::module::is_test;
use super::modules::Modules;
use super::need::{ModuleId, Origin, Target};
use super::opens::OpenLinker;
use super::sites::Pairing;
use super::{lost, natives, requirements};
use crate::graph::{Graph, Node, NodeId, Purpose, Step, When};
use crate::launch::{CommandId, Launch, Spawn, Start};
use crate::model::index::ImageIndex;
use facts::base::path;
use facts::base::version::Version;
use facts::packages::{Manager, Package};
use loader::Environ;

/// Carelessly packaged wheels install these beside the package.
const NOT_PACKAGES: [&str; 8] =
    ["test", "tests", "testing", "examples", "docs", "benchmarks", "scripts", "tools"];
/// A top-level name that so many distributions share, such as `nvidia`, says nothing of any.
const SHARED_TOP: usize = 4;

/// One interpreter with one set of search paths, while its starts are being followed.
pub struct Discovery<'p, 'a> {
    index: &'a ImageIndex<'a>,
    pub pairing: &'p Pairing,
    pub environ: Arc<Environ>,
    role: Role,
    machine: Machine<'p, 'a>,
    imports: ImportGraph,
    dists: Vec<Dist<'a>>,
    tops: Tops,
    applications: Vec<Application>,
    /// What the interpreter runs as `__main__` in each of them.
    mains: Vec<ModuleId>,
}

impl<'p, 'a> Discovery<'p, 'a> {
    pub fn new(
        index: &'a ImageIndex<'a>,
        pairing: &'p Pairing,
        environ: &Arc<Environ>,
        role: Role,
        graph: &mut Graph,
    ) -> Self {
        let (mut dists, mut own_sites) = (Vec::new(), Vec::new());
        for site in &pairing.sites {
            let earlier = dists.len();
            for wheel in index.packages.wheels().filter(|wheel| wheel.root == *site) {
                dists.push(Dist::new(index, &wheel.name, Some(wheel), site, graph));
            }
            if dists.len() == earlier && !path::is_site(site) {
                own_sites.push(site);
            }
        }
        let mut tops = Tops::new();
        for (position, dist) in dists.iter().enumerate() {
            let claimed = claims(dist).map(first_name);
            for top in claimed.chain([dist.name.replace('-', "_").as_str()]) {
                tops.entry(top.to_owned()).or_default().insert(position);
            }
        }
        let modules = Modules::new(&index.image.tree, pairing, &own_sites);
        let activated =
            environ_for(index.container(&index.image.tree), &pairing.interpreter, environ);
        let unmet = requirements::unmet(&dists, &pairing.build);
        Self {
            index,
            pairing,
            environ: Arc::clone(environ),
            role,
            machine: Machine::new(index, pairing, modules, &activated, unmet),
            imports: ImportGraph::default(),
            dists,
            tops,
            applications: Vec::new(),
            mains: Vec::new(),
        }
    }

    /// Runs one start, unless it is like an earlier one, and returns the programs that it starts.
    pub fn follow(&mut self, command: CommandId, start: &Start, graph: &mut Graph) -> Vec<Spawn> {
        // An earlier start has looked at all that one like it would look at.
        let read = &self.machine.read_variables;
        if let Some(known) = self.applications.iter_mut().find(|it| is_same(&it.start, start, read))
        {
            known.commands.push(command);
            return Vec::new();
        }
        tracing::debug!(interpreter = start.program, "Python is followed");
        let Followed { first, launched, stop, .. } =
            application::follow(self.index, &mut self.machine, start);
        self.imports.add_nodes(&self.machine.modules, graph);
        let mut spawns = Vec::new();
        for module in std::mem::take(&mut self.machine.spawners) {
            let needs = &mut self.machine.modules.all[module.0].needs;
            for need in needs.extract_if(.., |need| matches!(need.target, Target::Start(_))) {
                let step = Step { when: imports::when(&need, false), basis: need.basis };
                if let Target::Start(request) = need.target {
                    spawns.push(Spawn { caller: self.imports.node(module), step, request });
                }
            }
        }
        self.mains.extend(first);
        let [first, launched] = [first, launched].map(|id| id.map(|id| self.imports.node(id)));
        self.applications.push(Application {
            commands: vec![command],
            start: start.clone(),
            first,
            main: launched.or(first),
            stop,
            spawns: spawns.clone(),
        });
        spawns
    }

    /// The packages in a directory of `PYTHONPATH`, which were put there on purpose.
    fn own_packages(&self) -> Vec<ModuleId> {
        let modules = &self.machine.modules;
        let is_own_package = |id: &ModuleId| {
            let module = &modules[*id];
            module.origin == Origin::Own
                && module.is_package
                && !module.name.contains('.')
                && !NOT_PACKAGES.contains(&&*module.name)
                && modules.named(&module.name) == Some(*id)
        };
        (0..modules.all.len()).map(ModuleId).filter(is_own_package).collect()
    }

    /// Runs what a user of the environment may import.
    fn import_heads(&mut self) {
        let heads = self.dists.iter().flat_map(|dist| dist.heads.iter().copied());
        let heads = heads.chain(self.own_packages());
        let names: Vec<_> = heads.map(|id| Arc::clone(&self.machine.modules[id].name)).collect();
        let container = self.index.container(&self.index.image.tree);
        let environ = environ_for(container, &self.pairing.interpreter, &self.environ);
        self.machine.start(&environ, Flags::default(), Vec::new());
        self.machine.add_to_end(&self.pairing.sites);
        self.machine.import_each(&names);
        self.machine.explore_own_functions();
    }

    pub fn finish(
        mut self,
        stranded_sites: &[(String, NodeId)],
        launch: &Launch,
        graph: &mut Graph,
    ) -> Environment<'a> {
        let (pairing, is_main) = (self.pairing, self.role == Role::Main);
        self.add_natives(graph);
        self.find_heads();
        if is_main && !pairing.is_stranded {
            self.import_heads();
        }
        self.machine.add_possible_imports();
        self.machine.forget_values();
        self.machine.modules.add_outlines();
        self.imports.add_nodes(&self.machine.modules, graph);
        self.find_relations();
        self.find_purposes();
        let mains = std::mem::take(&mut self.mains);
        let (mut missed, mut opens) = (Vec::new(), Vec::new());
        if !pairing.is_stranded {
            self.link_heads(graph);
            let own_packages = self.own_packages();
            let Self { index, machine: Machine { modules, .. }, imports, dists, tops, .. } =
                &mut self;
            let heads = dists.iter().flat_map(|dist| &dist.heads).chain(&mains);
            let is_imported = &modules.closure(heads.copied());
            let closure = |is_wanted: fn(&&Dist) -> bool| {
                let heads =
                    dists.iter().filter(is_wanted).flat_map(|dist| dist.main_heads(modules));
                modules.closure(heads.chain(own_packages.iter().chain(&mains).copied()))
            };
            let for_itself = closure(|dist| dist.is_leaf || dist.gpu_use().is_some());
            missed = imports.missed(index, modules, &closure(|_| true), &for_itself);
            imports::link_to_stranded(index, &mut missed, stranded_sites, graph);
            imports.link(modules, dists, tops, &mains, graph);
            opens = OpenLinker { index, modules, imports, tops, is_imported, dists, graph }.link();
            natives::link(index, modules, imports, is_imported, dists, graph);
            if is_main {
                missed.extend(lost::extensions(index, modules, dists));
            }
        }

        let mut cut_modules = Vec::new();
        for (module, node) in self.imports.iter(&self.machine.modules) {
            if let Some(cut) = module.cut {
                cut_modules.push((node, module.file.clone(), cut));
            }
        }
        let own_site = stranded_sites.iter().find(|(site, _)| pairing.sites.first() == Some(site));
        let has_own_environ = !agree_on_search(&self.environ, &launch.environ);
        let first_command = self.applications.first().map(|application| application.commands[0]);
        Environment {
            interpreter: pairing.interpreter.clone(),
            build: pairing.build.clone(),
            sites: pairing.sites.clone(),
            role: self.role,
            started_by: first_command.filter(|_| has_own_environ),
            read_variables: std::mem::take(&mut self.machine.read_variables),
            stranded: own_site.filter(|_| pairing.is_stranded).map(|(_, node)| *node),
            cut_modules,
            variables: std::mem::take(&mut self.machine.own_variables),
            missed,
            opens,
            unmet: std::mem::take(&mut self.machine.unmet),
            imported: self.imported_by(&mains),
            applications: self.applications,
            dists: self.dists,
        }
    }

    /// The distributions that some modules import as they run, in that order.
    fn imported_by(&self, mains: &[ModuleId]) -> Vec<usize> {
        let modules = &self.machine.modules;
        let (mut order, mut is_listed) = (Vec::new(), vec![false; self.dists.len()]);
        let mut is_seen = vec![false; modules.all.len()];
        let mut pending: Vec<_> = mains.iter().rev().copied().collect();
        while let Some(id) = pending.pop() {
            if std::mem::replace(&mut is_seen[id.0], true) {
                continue;
            }
            for &owner in owners(&self.tops, modules[id].top()) {
                if !std::mem::replace(&mut is_listed[owner], true) {
                    order.push(owner);
                }
            }
            let imported = modules[id].imports().filter(|(_, need)| need.is_run);
            pending.extend(imported.map(|(id, _)| id).collect::<Vec<_>>().into_iter().rev());
        }
        order
    }

    fn add_natives(&mut self, graph: &mut Graph) {
        self.imports.add_nodes(&self.machine.modules, graph);
        let (index, imports) = (self.index, &self.imports);
        let mut by_record = FxHashMap::default();
        for (position, dist) in self.dists.iter().enumerate() {
            by_record
                .extend(dist.package.and_then(|wheel| wheel.record.as_ref()).zip(Some(position)));
        }
        for (site, file) in self.machine.modules.natives() {
            let top = first_name(path::below(file, site).unwrap_or(file));
            let claimant =
                writer(index, file).and_then(|wheel| by_record.get(wheel.record.as_ref()?));
            let mut sharers = self.tops.get(top).into_iter().flatten();
            let known = claimant.or_else(|| sharers.find(|&&other| self.dists[other].site == site));
            let position = known.copied().unwrap_or_else(|| {
                self.dists.push(Dist::new(index, top, None, site, graph));
                self.dists.len() - 1
            });
            self.tops.entry(top.to_owned()).or_default().insert(position);

            let extension = self.machine.modules.extension(file);
            let is_spare =
                extension.is_some_and(|extension| self.machine.modules.is_spare(extension));
            let extension = extension.filter(|_| !is_spare);
            let dist = &mut self.dists[position];
            dist.natives.push(Native {
                path: file.clone(),
                module: extension
                    .map(|extension| self.machine.modules[extension.module].name.to_string()),
                foreign: extension.and_then(|extension| extension.foreign.clone()),
                node: match extension {
                    Some(extension) if !extension.is_variant => imports.node(extension.module),
                    _ => graph.add(Node::File(file.as_str().into())),
                },
                need: if is_spare { Some(When::Guarded) } else { dist.need_of(file) },
                is_imported: false,
                is_hosted: false,
                is_opened: extension.is_some(),
                uses_gpu: self.index.image.tree.object(file).is_some_and(|it| it.uses_gpu()),
            });
        }
    }

    /// A distribution's heads are its top-level modules, or its own parts of a shared namespace.
    fn find_heads(&mut self) {
        for (top, owners) in &self.tops {
            if let Some(id) = self.machine.modules.named(top)
                && owners.len() < SHARED_TOP
            {
                if !NOT_PACKAGES.contains(&top.as_str()) {
                    owners.iter().for_each(|&owner| self.dists[owner].heads.push(id));
                }
                continue;
            }
            for &owner in owners {
                let dist = &mut self.dists[owner];
                let mut parts = BTreeSet::new();
                for claim in claims(dist) {
                    if let Some(rest) =
                        claim.strip_prefix(top).and_then(|rest| rest.strip_prefix('/'))
                    {
                        parts.extend(
                            self.machine.modules.named(&format!("{top}.{}", first_name(rest))),
                        );
                    }
                }
                dist.heads.extend(parts);
            }
        }
        // A private module is only imported through the public ones, if there are any.
        let is_public = |id: &ModuleId| {
            let name = &self.machine.modules[*id].name;
            !name.starts_with('_') && !name.contains("._")
        };
        for dist in &mut self.dists {
            if dist.heads.iter().any(is_public) {
                dist.heads.retain(is_public);
            }
        }
    }

    fn find_relations(&mut self) {
        let mut by_name = FxHashMap::default();
        for (position, dist) in self.dists.iter().enumerate().rev() {
            by_name.insert(dist.name.clone(), position);
        }
        for position in 0..self.dists.len() {
            let Some(wheel) = self.dists[position].package else { continue };
            for wanted in &wheel.requires {
                let Some(&other) = by_name.get(&wanted.name) else { continue };
                self.dists[other].is_leaf &= wanted.is_extra;
                // Rows say which of its extras a package loads.
                if !wanted.is_extra || self.dists[position].rows.is_empty() {
                    self.dists[position].uses.insert(other);
                }
            }
        }
        for dist in &mut self.dists {
            // What a package without readable code imports can only be told from what it requires.
            if !dist.heads.iter().any(|&head| self.machine.modules[head].was_run) {
                dist.imports.extend(&dist.uses);
            }
            for module in
                dist.modules(&self.machine.modules).into_iter().map(|id| &self.machine.modules[id])
            {
                let Some(source) = module.source.filter(|_| !is_test(&module.name)) else {
                    continue;
                };
                dist.habits.opens_libraries |= source.opens_libraries;
                dist.habits.opens_globally |= source.opens_globally;
                dist.habits.quoted.extend(source.libraries.iter().map(String::as_str));
                for (imported, _) in module.imports().filter(|(_, need)| need.is_run) {
                    dist.imports.extend(owners(&self.tops, self.machine.modules[imported].top()));
                }
                if dist.natives.is_empty() {
                    continue;
                }
                for import in &source.imports {
                    dist.uses.extend(owners(&self.tops, first_name(import.module())));
                }
            }
        }
    }

    fn find_purposes(&mut self) {
        let spares = spare_wheels(self.index, &self.dists);
        for (position, dist) in self.dists.iter_mut().enumerate() {
            let (index, packages) = (self.index, &self.index.packages);
            let record = dist.package.and_then(|wheel| wheel.record.as_deref());
            let is_distributions = dist.site.ends_with("/lib-dynload")
                || dist.natives.iter().any(|native| packages.is_from_distribution(&native.path))
                || record.is_some_and(|record| {
                    ["", "/METADATA", "/PKG-INFO"]
                        .iter()
                        .any(|file| packages.is_from_distribution(&format!("{record}{file}")))
                });
            let was_asked_for = match record {
                Some(record) => {
                    dist.is_leaf || index.image.tree.exists(&format!("{record}/REQUESTED"))
                }
                // A private module that no record claims is some other package's helper.
                None => !dist.name.starts_with('-'),
            };
            let is_set_apart = match (record, dist.natives.first()) {
                (None, Some(native)) => index.is_set_apart(&native.path),
                _ => index.is_set_apart(&path::join(&dist.site, &dist.name)),
            };
            dist.purpose = if is_set_apart || spares.contains(&position) {
                Purpose::Unused
            } else if was_asked_for && !is_distributions {
                Purpose::Chosen
            } else {
                Purpose::Installed
            };
        }
    }

    fn link_heads(&self, graph: &mut Graph) {
        let imports = &self.imports;
        for dist in &self.dists {
            for &head in &dist.heads {
                graph.link(dist.nodes.whole, imports.node(head), Step::SURE);
                // Importing a package does not load what another distribution adds to it.
                let module = &self.machine.modules[head];
                let is_its_own =
                    self.tops.get(&*module.name).is_none_or(|owners| owners.len() == 1)
                        || claims(dist).any(|claim| claim == dist.relative(&module.file));
                if is_its_own {
                    graph.link(imports.node(head), dist.nodes.files, Step::SURE);
                }
            }
        }
        if self.role == Role::Main {
            for id in self.own_packages() {
                graph.root(imports.node(id), Purpose::Chosen);
            }
        }
    }
}

/// The distributions that have a top-level name, unless so many do that it says nothing of any.
fn owners<'t>(tops: &'t Tops, top: &str) -> impl Iterator<Item = &'t usize> + use<'t> {
    tops.get(top).filter(|owners| owners.len() < SHARED_TOP).into_iter().flatten()
}

/// The files that a distribution lists, relative to its site and without its own record.
fn claims<'d>(dist: &'d Dist) -> impl Iterator<Item = &'d str> {
    let files = dist.package.into_iter().flat_map(|wheel| &wheel.files);
    let relative = files.filter_map(|claim| path::below(&claim.path, &dist.site));
    relative.filter(|file| !file.contains("-info/"))
}

/// The `a` of `a/b.py`, of `a.py` and of `a.b`.
fn first_name(relative: &str) -> &str {
    relative.split(['/', '.']).next().unwrap_or(relative)
}

/// The wheel that a file is from. Of two that claim it, the one whose size it has wrote it last.
fn writer<'a>(index: &'a ImageIndex, file: &str) -> Option<&'a Package> {
    let owners = index.packages.owners(file).filter(|package| package.manager == Manager::Wheel);
    let wheels: Vec<_> = owners.collect();
    if let [only] = wheels[..] {
        return Some(only);
    }
    let size = index.image.tree.object(file).map(|object| object.size);
    let wrote = |wheel: &&&Package| {
        wheel.files.iter().any(|claim| claim.path == file && claim.size == size)
    };
    wheels.iter().find(wrote).or(wheels.first()).copied()
}

/// Of `x-cu12` and `x-cu13`, installed side by side, the one whose CUDA the image lacks is spare.
fn spare_wheels(index: &ImageIndex, dists: &[Dist]) -> BTreeSet<usize> {
    let copies = index.survey.kin("libcudart.so").iter();
    let versions = copies.filter_map(|copy| Version::of_soname(path::file_name(copy)));
    let runtimes: BTreeSet<_> = versions.map(|version| version.major()).collect();
    let mut twins: BTreeMap<String, (bool, Vec<usize>)> = BTreeMap::new();
    for (position, dist) in dists.iter().enumerate() {
        let Some(cuda) = &dist.cuda else { continue };
        let (is_one_usable, unusable) =
            twins.entry(natives::without_digits(&dist.name)).or_default();
        if runtimes.contains(&cuda.major()) {
            *is_one_usable = true;
        } else if dist.rows.is_empty() {
            // Twins that have rows are known to overwrite each other instead.
            unusable.push(position);
        }
    }
    twins
        .into_values()
        .filter(|(is_one_usable, _)| *is_one_usable)
        .flat_map(|(_, rest)| rest)
        .collect()
}

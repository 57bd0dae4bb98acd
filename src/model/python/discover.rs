//! Finds each environment's distributions, who owns which file, and what the author chose.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::application::{self, Followed};
use super::dist::{Dist, Native};
use super::environment::{Application, Environment, Pythons, is_same};
use super::imports::{ImportGraph, Tops};
use super::module::{ModuleId, Origin};
use super::modules::Modules;
use super::natives;
use super::sites::{self, Pairing};
use crate::base::path;
use crate::base::version::Version;
use crate::graph::{Graph, Node, NodeId, Purpose, Step, When};
use crate::launch::{Launch, Outcome, Start};
use crate::model::index::ImageIndex;
use crate::packages::{Manager, Package};
use crate::tables::Need;

/// Carelessly packaged wheels install these beside the package.
const NOT_PACKAGES: [&str; 8] =
    ["test", "tests", "testing", "examples", "docs", "benchmarks", "scripts", "tools"];
/// A top-level name that so many distributions share, such as `nvidia`, says nothing of any.
const SHARED_TOP: usize = 4;

pub fn discover<'a>(index: &'a ImageIndex<'a>, launch: &Launch) -> Pythons<'a> {
    let mut graph = Graph::default();
    let pairings = sites::pair(index, &launch.environ);
    // An import that finds nothing may be meant for packages that are stranded.
    let mut stranded = Vec::new();
    for pairing in &pairings {
        let site = pairing.sites.first().filter(|_| pairing.is_stranded);
        stranded.push(site.map(|site| (site.clone(), graph.add(Node::File(site.as_str().into())))));
    }
    let stranded_sites: Vec<_> = stranded.iter().flatten().cloned().collect();
    let mut environments = Vec::new();
    for (pairing, own) in pairings.into_iter().zip(stranded) {
        let mut found = Discovery::new(index, &pairing, &mut graph);
        let applications = found.follow_applications(&pairing, launch);
        let mut environment = found.finish(pairing, applications, &stranded_sites);
        environment.stranded = own.map(|(_, node)| node);
        environments.push(environment);
    }
    Pythons { environments, graph }
}

struct Discovery<'g, 'a> {
    index: &'a ImageIndex<'a>,
    graph: &'g mut Graph,
    modules: Modules<'a>,
    dists: Vec<Dist<'a>>,
    tops: Tops,
}

impl<'g, 'a> Discovery<'g, 'a> {
    fn new(index: &'a ImageIndex<'a>, pairing: &Pairing, graph: &'g mut Graph) -> Self {
        let (mut dists, mut own_sites) = (Vec::new(), Vec::new());
        for site in &pairing.sites {
            let earlier = dists.len();
            for wheel in index.packages.wheels().filter(|wheel| wheel.root == *site) {
                dists.push(Dist::new(index, &wheel.name, Some(wheel), site, graph));
            }
            if dists.len() == earlier && !site.ends_with("-packages") {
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
        Self { index, graph, modules, dists, tops }
    }

    fn follow_applications(
        &mut self,
        pairing: &Pairing,
        launch: &Launch,
    ) -> Vec<(Start, Followed)> {
        let tree = &self.index.image.tree;
        let home = sites::home(tree, &pairing.interpreter);
        let mut applications: Vec<(Start, Followed)> = Vec::new();
        for command in &launch.commands {
            let Outcome::Program(start) = &command.outcome else { continue };
            let is_ours = tree.real_path(&start.program) == tree.real_path(&pairing.interpreter)
                || path::file_name(&start.program).starts_with("python");
            if pairing.is_stranded || !is_ours || sites::home(tree, &start.program) != home {
                continue;
            }
            if !applications.iter().any(|(known, _)| is_same(known, start)) {
                let followed = application::follow(self.index, &mut self.modules, start);
                applications.push((start.clone(), followed));
            }
        }
        applications
    }

    fn finish(
        mut self,
        pairing: Pairing,
        applications: Vec<(Start, Followed)>,
        stranded_sites: &[(String, NodeId)],
    ) -> Environment<'a> {
        let imports = ImportGraph::new(&self.modules, self.graph);
        self.add_natives(&imports);
        self.find_heads();
        self.find_relations();
        self.find_purposes();

        let heads = self.dists.iter().flat_map(|dist| dist.heads.iter().copied());
        let mains =
            applications.iter().flat_map(|(_, followed)| [followed.first, followed.launched]);
        let is_imported = self.modules.closure(heads.chain(mains.flatten()));
        if !pairing.is_stranded {
            imports.link(&self.modules, &self.dists, &self.tops, self.graph);
            imports.link_to_stranded(self.index, &self.modules, stranded_sites, self.graph);
            self.link_heads(&imports);
            let Self { index, modules, dists, graph, .. } = &mut self;
            natives::link(index, modules, &imports, &is_imported, dists, graph);
        }

        let mut cut_modules = Vec::new();
        for (module, node) in imports.iter(&self.modules) {
            if module.is_cut {
                cut_modules.push((node, module.file.clone()));
            }
        }
        let mut linked = Vec::new();
        for (start, Followed { first, launched, stop }) in applications {
            let [first, launched] = [first, launched].map(|id| id.map(|id| imports.node(id)));
            if let Some((first, launched)) = first.zip(launched) {
                self.graph.link(first, launched, Step::row(When::Always));
            }
            linked.push(Application { start, first, main: launched.or(first), stop });
        }
        let Pairing { interpreter, build, sites, .. } = pairing;
        let (dists, applications) = (self.dists, linked);
        Environment { interpreter, build, sites, dists, stranded: None, cut_modules, applications }
    }

    fn add_natives(&mut self, imports: &ImportGraph) {
        let index = self.index;
        let mut by_record = FxHashMap::default();
        for (position, dist) in self.dists.iter().enumerate() {
            by_record
                .extend(dist.package.and_then(|wheel| wheel.record.as_ref()).zip(Some(position)));
        }
        for (site, file) in self.modules.natives() {
            let top = first_name(path::below(file, site).unwrap_or(file));
            let claimant =
                writer(index, file).and_then(|wheel| by_record.get(wheel.record.as_ref()?));
            let mut sharers = self.tops.get(top).into_iter().flatten();
            let known = claimant.or_else(|| sharers.find(|&&other| self.dists[other].site == site));
            let position = known.copied().unwrap_or_else(|| {
                self.dists.push(Dist::new(index, top, None, site, self.graph));
                self.dists.len() - 1
            });
            self.tops.entry(top.to_owned()).or_default().insert(position);

            let extension = self.modules.extension(file);
            let is_spare = extension.is_some_and(|extension| self.modules.is_spare(extension));
            let extension = extension.filter(|_| !is_spare);
            let dist = &mut self.dists[position];
            dist.natives.push(Native {
                path: file.clone(),
                module: extension.map(|extension| self.modules[extension.module].name.to_string()),
                foreign: extension.and_then(|extension| extension.foreign.clone()),
                node: match extension {
                    Some(extension) if !extension.is_variant => imports.node(extension.module),
                    _ => self.graph.add(Node::File(file.as_str().into())),
                },
                need: if is_spare { Some(Need::Optional) } else { dist.need_of(file) },
                is_imported: false,
                is_hosted: false,
                is_opened: extension.is_some(),
            });
        }
    }

    /// A distribution's heads are its top-level modules, or its own parts of a shared namespace.
    fn find_heads(&mut self) {
        for (top, owners) in &self.tops {
            if let Some(id) = self.modules.named(top)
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
                        parts.extend(self.modules.named(&format!("{top}.{}", first_name(rest))));
                    }
                }
                dist.heads.extend(parts);
            }
        }
        // A private module is only imported through the public ones, if there are any.
        let is_public = |id: &ModuleId| {
            let name = &self.modules[*id].name;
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
            for module in dist.modules(&self.modules).into_iter().map(|id| &self.modules[id]) {
                let Some(source) = module.source.filter(|_| !module.name.contains(".test")) else {
                    continue;
                };
                dist.habits.opens_libraries |= !source.opens.is_empty();
                dist.habits.opens_globally |= source.opens.iter().any(|open| open.is_global);
                dist.habits.quoted.extend(source.libraries.iter().map(String::as_str));
                if dist.natives.is_empty() {
                    continue;
                }
                for import in source.imports.iter().filter(|import| import.level() == 0) {
                    if let Some(owners) = self.tops.get(first_name(import.module()))
                        && owners.len() < SHARED_TOP
                    {
                        dist.uses.extend(owners);
                    }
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

    fn link_heads(&mut self, imports: &ImportGraph) {
        for dist in &self.dists {
            for &head in &dist.heads {
                self.graph.link(dist.nodes.whole, imports.node(head), Step::SURE);
                // Importing a package does not load what another distribution adds to it.
                let module = &self.modules[head];
                let is_its_own =
                    self.tops.get(&*module.name).is_none_or(|owners| owners.len() == 1)
                        || claims(dist).any(|claim| claim == dist.relative(&module.file));
                if is_its_own {
                    self.graph.link(imports.node(head), dist.nodes.files, Step::SURE);
                }
            }
        }
        // What lies in a directory of `PYTHONPATH` was put there on purpose too.
        for (module, node) in imports.iter(&self.modules) {
            let is_head =
                self.modules.named(&module.name).is_some_and(|id| imports.node(id) == node)
                    && !module.name.contains('.')
                    && !NOT_PACKAGES.contains(&&*module.name);
            if module.origin == Origin::Own && is_head && module.is_package {
                self.graph.root(node, Purpose::Chosen);
            }
        }
    }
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

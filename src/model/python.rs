//! Python environments, the distributions in them, and the part that each native file plays.

mod builds;
mod imports;
mod load;
mod package;
mod search;
mod sites;
mod tags;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

pub use tags::Build;

use super::ImageIndex;
use crate::base::path;
use crate::base::version::Version;
use crate::finding::Importance;
use crate::image::{Content, Tree};
use crate::model::flat::Launch;
use crate::packages::{Manager, Package, normalised};
use crate::tables::{Constant, GpuUse, PackageRow};
use imports::{Graph, Reach};

pub struct Pythons<'a> {
    pub environments: Vec<Environment<'a>>,
}

pub struct Environment<'a> {
    /// As it is started, which for a virtual environment is a link.
    pub interpreter: String,
    pub build: Build,
    /// The directories that modules are imported from.
    pub sites: Vec<String>,
    pub dists: Vec<Dist<'a>>,
    /// The sites were made for another version, which the image does not have.
    pub is_stranded: bool,
}

/// An installed distribution, or a top-level module that none claims.
pub struct Dist<'a> {
    pub name: String,
    pub package: Option<&'a Package>,
    pub version: Option<Version>,
    pub site: String,
    pub rows: Vec<&'a PackageRow>,
    pub natives: Vec<Native>,
    pub cuda: Option<Version>,
    /// Its own files say so, and not just its name or requirements.
    pub states_cuda: bool,
    cudnn: Option<u32>,
    /// Positions of the distributions that it requires or imports.
    uses: BTreeSet<usize>,
    /// Its code calls `ctypes` or the like.
    opens_libraries: bool,
    /// It adds modules to the package of a distribution that it requires.
    is_add_on: bool,
    /// The most that its files can matter.
    pub ceiling: Importance,
}

pub struct Native {
    pub path: String,
    /// Its module's name, if it is an extension.
    pub module: Option<String>,
    pub role: Role,
    /// It is built for another interpreter, and no file beside it stands in.
    pub foreign: Option<Build>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Importing the package fails without it.
    Core,
    /// A row says that the package is of no use without it.
    Required,
    /// A row says that a feature needs it.
    OnUse,
    /// An extension that is imported on demand.
    Module,
    /// An extension whose failure the package survives.
    Guarded,
    /// A library that the package's code names.
    Named,
    Library,
    /// By a row, or a spare build for another interpreter.
    Optional,
}

impl Role {
    pub fn importance(self) -> Importance {
        match self {
            Self::Core | Self::Required => Importance::Required,
            Self::OnUse | Self::Module => Importance::OnUse,
            Self::Guarded | Self::Named | Self::Library | Self::Optional => Importance::Optional,
        }
    }
}

impl<'a> Pythons<'a> {
    pub(super) fn find(facts: &'a ImageIndex<'a>, launch: &Launch) -> Self {
        let pairings = sites::pair(facts, &launch.environ);
        Self {
            environments: pairings
                .into_par_iter()
                .map(|pairing| Environment::new(facts, pairing, launch))
                .collect(),
        }
    }

    pub(super) fn holds(&self, file: &str) -> bool {
        self.environments
            .iter()
            .flat_map(|environment| &environment.sites)
            .any(|site| path::below(file, site).is_some())
    }

    pub fn dists(&self) -> impl Iterator<Item = (&Environment<'a>, &Dist<'a>)> {
        self.environments
            .iter()
            .flat_map(|environment| environment.dists.iter().map(move |dist| (environment, dist)))
    }
}

impl<'a> Environment<'a> {
    fn new(facts: &'a ImageIndex<'a>, pairing: sites::Pairing, launch: &Launch) -> Self {
        let tree = &facts.image.tree;
        let graph = Graph::new(tree, &pairing);
        let sites::Pairing { interpreter, build, sites, is_stranded, .. } = pairing;
        let mut dists: Vec<_> = sites
            .iter()
            .flat_map(|site| facts.packages.wheels().filter(move |wheel| wheel.root == *site))
            .map(|wheel| Dist::new(facts, &wheel.name, Some(wheel), &wheel.root))
            .collect();

        // A top-level name belongs to the distributions that list files under it.
        let top_of = |file: &str, site: &str| {
            Some(path::below(file, site)?.split(['/', '.']).next()?.to_owned())
        };
        let mut tops: BTreeMap<String, BTreeSet<usize>> = BTreeMap::new();
        for (index, dist) in dists.iter().enumerate() {
            let claims = dist
                .package
                .iter()
                .flat_map(|package| &package.files)
                .filter(|claim| !claim.path.contains("-info/"));
            let listed = claims.filter_map(|claim| top_of(&claim.path, &dist.site));
            for top in listed.chain([dist.name.replace('-', "_")]) {
                tops.entry(top).or_default().insert(index);
            }
        }
        let reach = graph.reach(&tops, launch, &interpreter);
        for (site, file) in
            sites.iter().flat_map(|site| graph.natives(site).map(move |file| (site, file)))
        {
            let top = top_of(file, site).unwrap_or_default();
            // Of two wheels that claim a file, the one whose size it has wrote it last.
            let size = tree.object(file).map(|object| object.size);
            let wrote = |wheel: &&Package| {
                wheel.files.iter().any(|claim| claim.path == *file && claim.size == size)
            };
            let owners =
                || facts.packages.owners(file).filter(|package| package.manager == Manager::Wheel);
            let owner = if owners().count() > 1 { owners().find(wrote) } else { None }
                .or_else(|| owners().next());
            let by_record = dists
                .iter()
                .position(|dist| dist.package.zip(owner).is_some_and(|(a, b)| std::ptr::eq(a, b)));
            let by_name =
                || tops.get(&top)?.iter().copied().find(|&index| dists[index].site == *site);
            let index = by_record.or_else(by_name).unwrap_or_else(|| {
                dists.push(Dist::new(facts, &normalised(&top), None, site));
                dists.len() - 1
            });
            tops.entry(top).or_default().insert(index);
            let native = dists[index].native(tree, file, &graph, &reach);
            dists[index].natives.push(native);
        }

        let position = |name: &str| dists.iter().position(|dist| dist.name == name);
        let required: Vec<Vec<_>> = dists
            .iter()
            .map(|dist| {
                dist.package
                    .iter()
                    .flat_map(|package| &package.requires)
                    .filter(|wanted| !wanted.is_extra || dist.rows.is_empty())
                    .filter_map(|wanted| position(&wanted.name))
                    .collect()
            })
            .collect();
        for (index, (dist, required)) in dists.iter_mut().zip(required).enumerate() {
            let extends = |(top, owners): (&String, &BTreeSet<usize>)| {
                owners.contains(&index)
                    && required.iter().any(|other| owners.contains(other))
                    && graph.is_package(top)
            };
            dist.is_add_on = tops.iter().any(extends);
            dist.uses.extend(required);
        }
        for (top, owners) in &tops {
            let (imported, opens_libraries) = graph.habits(top);
            for &index in owners {
                let dist = &mut dists[index];
                dist.opens_libraries |= opens_libraries && owners.len() < 4;
                if !dist.natives.is_empty() && owners.len() < 4 {
                    dist.uses.extend(
                        imported
                            .iter()
                            .filter_map(|top| tops.get(*top))
                            .filter(|owners| owners.len() < 4)
                            .flatten(),
                    );
                }
            }
        }
        dists.iter_mut().for_each(|dist| dist.settle(facts, &reach));
        builds::set_spare_wheels_aside(facts, &mut dists);
        Self { interpreter, build, sites, dists, is_stranded }
    }

    pub fn dist(&self, name: &str) -> Option<&Dist<'a>> {
        self.dists.iter().find(|dist| dist.name == name)
    }
}

impl<'a> Dist<'a> {
    fn new(
        facts: &'a ImageIndex<'a>,
        name: &str,
        package: Option<&'a Package>,
        site: &str,
    ) -> Self {
        let version = package.and_then(|package| Version::leading(&package.version));
        let applies =
            |row: &&PackageRow| row.names.matches(name) && row.versions.admits(version.as_ref());
        let rows: Vec<_> = facts.tables.packages.iter().filter(applies).collect();
        let constant = |constant: &Option<Constant>| {
            let Constant { file, key } = constant.as_ref()?;
            Version::leading(quoted_after(facts.image.tree.text(&path::join(site, file))?, key)?)
        };
        let requires = || package.iter().flat_map(|package| &package.requires);
        let in_names = std::iter::once(name)
            .chain(requires().map(|wanted| wanted.name.as_str()))
            .find_map(cuda_in_name);
        let cudnn_wheel = requires().find(|wanted| wanted.name.starts_with("nvidia-cudnn"));
        let cudnn_wheel =
            cudnn_wheel.and_then(|wanted| {
                wanted.versions.split(',').filter(|bound| !bound.starts_with('<')).find_map(
                    |bound| Version::leading(bound.trim_start_matches(['=', '>', '~', ' '])),
                )
            });
        let stated = rows.iter().find_map(|row| constant(&row.cuda));
        Self {
            name: name.to_owned(),
            package,
            version,
            site: site.to_owned(),
            states_cuda: stated.is_some(),
            cuda: stated.or(in_names),
            cudnn: rows
                .iter()
                .find_map(|row| constant(&row.cudnn))
                .or(cudnn_wheel)
                .map(|version| version.major()),
            rows,
            natives: Vec::new(),
            uses: BTreeSet::new(),
            opens_libraries: false,
            is_add_on: false,
            ceiling: facts.ceiling_of_chosen(&path::join(site, name)),
        }
    }

    pub fn gpu_use(&self) -> Option<GpuUse> {
        self.rows.iter().find_map(|row| row.gpu)
    }

    pub fn relative<'p>(&self, file: &'p str) -> &'p str {
        path::below(file, &self.site).unwrap_or(file)
    }

    pub fn label(&self) -> String {
        self.package.map_or_else(|| self.name.clone(), Package::to_string)
    }

    fn native(&self, tree: &Tree, file: &str, graph: &Graph, reach: &Reach) -> Native {
        let relative = self.relative(file);
        let extension = graph.extension(file);
        let says = |globs: fn(&PackageRow) -> &crate::tables::Globs| {
            self.rows.iter().any(|row| globs(row).matches(relative))
        };
        let is_damaged = matches!(
            tree.node(file).and_then(|node| node.content()),
            Some(Content::DamagedElf(_) | Content::Data(_))
        );
        let role = match &extension {
            Some(extension) if extension.is_spare => Role::Optional,
            _ if says(|row| &row.required) => Role::Required,
            _ if says(|row| &row.on_use) => Role::OnUse,
            _ if says(|row| &row.optional) => Role::Optional,
            Some(extension) if reach.core.contains(extension.module) => Role::Core,
            Some(extension) if reach.is_only_guarded(extension.module) => Role::Guarded,
            Some(_) => Role::Module,
            None if reach.named.contains(path::file_name(file)) && !is_damaged => Role::Named,
            None => Role::Library,
        };
        let (module, foreign) =
            extension.map(|extension| (extension.module.to_owned(), extension.foreign)).unzip();
        Native { path: file.to_owned(), module, role, foreign: foreign.flatten() }
    }

    /// What can only be decided once all its files are known.
    fn settle(&mut self, facts: &ImageIndex, reach: &Reach) {
        let is_system = |native: &Native| facts.packages.is_from_distribution(&native.path);
        let is_wanted = |native: &Native| {
            native.module.as_ref().is_some_and(|module| reach.by_entry.contains(module.as_str()))
        };
        if self.natives.iter().any(is_system) && !self.natives.iter().any(is_wanted) {
            self.ceiling = self.ceiling.min(Importance::OnUse);
        }
        // A package whose import names one library, and has no extension, is a wrapper around it.
        let named = self.natives.iter().filter(|native| native.role == Role::Named).count();
        if self.opens_libraries
            && named == 1
            && self.natives.iter().all(|native| native.module.is_none())
        {
            self.natives
                .iter_mut()
                .filter(|native| native.role == Role::Named)
                .for_each(|native| native.role = Role::Core);
        }
        for native in &mut self.natives {
            let inside =
                path::below(&native.path, &self.site).and_then(|file| file.split_once('/'));
            if native.role != Role::Core && inside.is_some_and(|(_, rest)| facts.is_extra(rest)) {
                native.role = Role::Optional;
            }
        }
    }
}

/// The 12 of `cupy-cuda12x`, `jax-cuda12-plugin` or `nvidia-cublas-cu12`.
fn cuda_in_name(name: &str) -> Option<Version> {
    let digits =
        |word: &str| Version::leading(word.strip_prefix("cuda").or(word.strip_prefix("cu"))?);
    let number = name.split('-').skip(1).find_map(digits)?.major();
    // `cuda118` is 11.8.
    Version::exact(&if number >= 90 {
        format!("{}.{}", number / 10, number % 10)
    } else {
        number.to_string()
    })
}

/// The quoted value after a key, on its line: `cuda: Optional[str] = '12.4'` or `"cuda": "11.x"`.
fn quoted_after<'t>(text: &'t str, key: &str) -> Option<&'t str> {
    let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let value = |(at, _): (usize, &str)| {
        let rest = text[at + key.len()..]
            .lines()
            .next()
            .filter(|rest| !rest.starts_with(in_word) && !text[..at].ends_with(in_word))?;
        rest.trim_start_matches(['"', '\''])
            .split(['"', '\''])
            .nth(1)
            .filter(|value| value.starts_with(|c: char| c.is_ascii_digit()))
    };
    text.match_indices(key).find_map(value)
}

//! Follows a row's places to the tool that a package would take.

use crate::graph::Doubt;
use crate::launch::Places;
use crate::model::Analysis;
use crate::model::python::Environment;
use crate::tables::{Base, Range, Spot, Surroundings};
use facts::base::{path, text};
use loader::{Environ, Glibc, Loaded};

pub struct Search<'s> {
    pub analysis: &'s Analysis<'s>,
    pub environment: &'s Environment<'s>,
    pub environ: &'s Environ,
    pub nvrtc: Option<&'s Loaded>,
    pub roots: &'s [Spot],
}

/// A search that found nothing.
#[derive(Clone, Default)]
pub struct Fruitless {
    pub tried: Vec<String>,
    /// The variable that named the only place to look at, with its value.
    pub decided_by: Option<(String, String)>,
    pub doubt: Option<Doubt>,
}

impl Search<'_> {
    pub fn first(&self, spots: &[Spot]) -> Result<String, Box<Fruitless>> {
        let mut miss = Fruitless::default();
        for spot in spots {
            for pattern in self.patterns(spot, &mut miss) {
                let files = self.analysis.tree.glob(&pattern);
                if let Some(file) = files.into_iter().find(|it| self.analysis.tree.exists(it)) {
                    return Ok(file);
                }
                let mut mounts = self.analysis.index.options.mounts.iter();
                let mount = mounts.find(|mount| path::below(&pattern, mount).is_some());
                miss.doubt = miss.doubt.or(mount.cloned().map(Doubt::Mount));
                miss.tried.push(pattern);
            }
            // A variable that names a command is the only choice, as `CC` is.
            if let Base::Variable(name) = &spot.base
                && COMMAND_VARIABLES.contains(&name.as_str())
                && !self.environ.var(name).is_empty()
            {
                miss.decided_by = Some((name.clone(), self.environ.var(name).to_owned()));
                miss.tried.clear();
                break;
            }
        }
        Err(Box::new(miss))
    }

    fn patterns(&self, spot: &Spot, miss: &mut Fruitless) -> Vec<String> {
        let bases = self.bases(spot, miss);
        if spot.rest.is_empty() {
            return bases;
        }
        bases.iter().map(|base| path::join(base, &spot.rest)).collect()
    }

    fn bases(&self, spot: &Spot, miss: &mut Fruitless) -> Vec<String> {
        let Self { analysis, environment, environ, .. } = *self;
        let container = analysis.index.container(&analysis.tree);
        let on_path = |name: &str| container.find_program(name, environ);
        if let Some(name) = spot.variable().filter(|name| !text::is_known(environ.var(name))) {
            miss.doubt = Some(Doubt::UnknownVariable(name.to_owned()));
        }
        match &spot.base {
            Base::Relative => {
                let mut sites = environment.sites.clone();
                sites.retain(|site| {
                    environment
                        .dists
                        .iter()
                        .any(|dist| dist.site == *site && dist.package.is_some())
                        || path::is_site(site)
                });
                sites
            }
            Base::Variable(name) if spot.rest.is_empty() => {
                let command = environ.var(name).split_whitespace().next();
                let file = |it: &str| on_path(it).unwrap_or_else(|| path::join(&environ.cwd, it));
                command.map(file).into_iter().collect()
            }
            Base::Root => self.root(miss).into_iter().collect(),
            Base::Nvcc => on_path("nvcc").iter().map(|nvcc| prefix_of(nvcc)).collect(),
            Base::Nvrtc => self.nvrtc.iter().map(|nvrtc| prefix_of(&nvrtc.real)).collect(),
            Base::Cache => {
                let Some(glibc) = Glibc::of_tree(&analysis.tree, analysis.index.abi) else {
                    return Vec::new();
                };
                let entries = glibc.cache().0.get(&spot.rest).into_iter().flatten();
                entries.map(|entry| path::parent(&entry.path).to_owned()).collect()
            }
            _ => Places::new(container, environ, &environment.interpreter).bases(spot),
        }
    }

    fn root(&self, miss: &mut Fruitless) -> Option<String> {
        for spot in self.roots.iter().filter(|spot| spot.base != Base::Root) {
            let Some(dir) = self.patterns(spot, miss).into_iter().next() else { continue };
            if let Some(name) = spot.variable() {
                miss.decided_by = Some((name.to_owned(), dir.clone()));
                return Some(dir);
            } else if self.analysis.tree.exists(&dir) || Some(spot) == self.roots.last() {
                return Some(dir);
            }
        }
        None
    }
}

impl Surroundings for Search<'_> {
    fn environ(&self) -> &Environ {
        self.environ
    }

    fn has_file(&self, spot: &Spot) -> bool {
        self.first(std::slice::from_ref(spot)).is_ok()
    }

    fn has_package(&self, name: &str, versions: &Range) -> bool {
        self.environment.dist(name).is_some_and(|it| versions.admits(it.version.as_ref()))
    }
}

const COMMAND_VARIABLES: [&str; 2] = ["CC", "CXX"];

/// The `/usr` of `/usr/bin/python3`.
pub fn prefix_of(file: &str) -> String {
    path::parent(path::parent(file)).to_owned()
}

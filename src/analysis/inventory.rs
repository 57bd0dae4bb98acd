//! What is in an image, for someone who did not build it.

mod libraries;
mod provenance;
mod waste;

use serde::Serialize;

pub use libraries::Library;
pub use provenance::Provenance;
pub use waste::{Waste, WasteKind};

use crate::finding::unique;
use crate::graph::{Likelihood, Paths};
use crate::launch;
use crate::model::python::Environment as PythonEnvironment;
use crate::model::{Analysis, Coverage, debian};
use facts::base::version::Version;
use facts::base::{path, secrets};
use facts::elf::CpuLevel;
use facts::packages::{Manager, PackageName};
use loader::Glibc;

#[derive(Clone, Debug, Serialize)]
pub struct Inventory {
    #[serde(flatten)]
    pub provenance: Provenance,
    pub distribution: Option<String>,
    /// Such as `glibc 2.36` or `musl`.
    pub c_library: Option<String>,
    pub architecture: String,
    /// The entry point with its arguments, or Apptainer's runscript.
    pub command: Vec<String>,
    /// `None` under Apptainer, which runs an image as its caller.
    pub user: Option<String>,
    pub apps: Vec<String>,
    /// The programs and packages that its author chose, if it is a toolbox.
    pub tools: Vec<String>,
    pub environments: Vec<Environment>,
    /// The copies of CUDA, cuDNN, NCCL, TensorRT and MPI that are loaded.
    pub libraries: Vec<Library>,
    /// The highest level that a file in use states. `None` for other CPUs than x86-64.
    pub cpu_level: Option<CpuLevel>,
    /// The largest first.
    pub waste: Vec<Waste>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Environment {
    pub kind: EnvironmentKind,
    /// Its interpreter, or the prefix of a conda environment that has no Python.
    pub path: String,
    pub python: Option<Version>,
    pub packages: usize,
    pub frameworks: Vec<PackageName>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EnvironmentKind {
    System,
    Venv,
    Conda,
}

impl Inventory {
    pub fn of(analysis: &Analysis, paths: &Paths, coverage: &Coverage) -> Self {
        let (index, config) = (analysis.index, &analysis.index.image.config);
        let launch = &analysis.entry.launch;
        let mut command = [&config.entrypoint[..], &config.cmd].concat();
        command.retain(|word| !word.is_empty());
        if command.is_empty() {
            command.extend(launch.entry_point.map(|id| launch[id].name.clone()));
        }
        let user = if config.user.is_empty() { "root" } else { &config.user };
        let is_x86_64 = index.abi.name() == "amd64";
        Self {
            provenance: Provenance::of(index.options.deployed.built),
            tools: unique(coverage.chosen.iter().map(|name| secrets::hide(name))),
            distribution: distribution(analysis),
            c_library: c_library(analysis),
            architecture: index.abi.name(),
            command: secrets::hide_in_command(&command),
            user: (!index.is_under_apptainer()).then(|| user.to_owned()),
            apps: launch::apps(&index.image.tree).into_iter().map(str::to_owned).collect(),
            environments: environments(analysis),
            libraries: libraries::winners(analysis, paths),
            cpu_level: is_x86_64.then(|| cpu_level(analysis, paths)),
            waste: waste::find(analysis),
        }
    }
}

fn distribution(analysis: &Analysis) -> Option<String> {
    let field = |key| debian::os_release(analysis.index, key);
    let plain = || Some(format!("{} {}", field("ID")?, field("VERSION_ID").unwrap_or_default()));
    field("PRETTY_NAME").map(str::to_owned).or_else(plain)
}

fn c_library(analysis: &Analysis) -> Option<String> {
    let tree = &analysis.index.image.tree;
    match Glibc::of_tree(tree, analysis.index.abi) {
        Some(Glibc { version: Some(version), .. }) => Some(format!("glibc {version}")),
        Some(_) => Some("glibc".to_owned()),
        None => tree.glob("/lib/ld-musl-*.so.1").first().map(|_| "musl".to_owned()),
    }
}

fn cpu_level(analysis: &Analysis, paths: &Paths) -> CpuLevel {
    let mut level = CpuLevel::Baseline;
    for run in
        analysis.runs.iter().filter(|run| paths.likelihood(run.node) >= Likelihood::Plausible)
    {
        let files = run.reached().filter(|(_, loaded)| !loaded.real.contains("/glibc-hwcaps/"));
        level = files.map(|(_, loaded)| loaded.object.cpu_level).fold(level, Ord::max);
    }
    level
}

fn environments(analysis: &Analysis) -> Vec<Environment> {
    let pythons = analysis.pythons.main_environments().filter(|it| it.stranded.is_none());
    let mut all: Vec<_> = pythons.map(|python| python_environment(analysis, python)).collect();
    for prefix in &analysis.index.survey.conda_prefixes {
        let packages = analysis.index.packages.all.iter();
        let packages =
            packages.filter(|it| it.manager == Manager::Conda && it.root == *prefix).count();
        match all.iter_mut().find(|it| path::parent(path::parent(&it.path)) == prefix) {
            Some(python) => {
                (python.kind, python.packages) =
                    (EnvironmentKind::Conda, packages.max(python.packages))
            }
            None if packages == 0 => {}
            None => all.push(Environment {
                kind: EnvironmentKind::Conda,
                path: prefix.clone(),
                python: None,
                packages,
                frameworks: Vec::new(),
            }),
        }
    }
    all
}

fn python_environment(analysis: &Analysis, python: &PythonEnvironment) -> Environment {
    let is_listed =
        |name: &str| analysis.index.tables.frameworks.iter().any(|row| row.names.matches(name));
    let mut notable: Vec<_> = python
        .dists
        .iter()
        .filter(|dist| dist.gpu_use().is_some() || is_listed(&dist.name))
        .collect();
    notable.sort_by_key(|dist| (dist.gpu_use().is_none(), &dist.name));
    let is_isolated = python.is_isolated(&analysis.tree);
    Environment {
        kind: if is_isolated { EnvironmentKind::Venv } else { EnvironmentKind::System },
        path: python.interpreter.clone(),
        python: python.build.version.clone(),
        packages: python.dists.iter().filter(|dist| dist.package.is_some()).count(),
        frameworks: notable.iter().filter_map(|dist| Some(dist.package?.label())).collect(),
    }
}

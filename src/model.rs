//! The processes that an image gives rise to, and what goes wrong in each.
//!
//! `ImageIndex` is worked out once for an image. An `Analysis` adds one target and any trial changes,
//! picks the roots, and loads each root inside the process that would really load it.

mod changes;
pub mod flat;
mod plugins;
mod programs;
pub mod python;
mod run;
mod survey;

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};

pub use changes::apply_to_environment;
pub use run::{Issue, RootKind, Run};
pub use survey::Survey;

use crate::elf::Abi;
use crate::finding::{Change, Importance};
use crate::host::Target;
use crate::host::mount::Mount;
use crate::image::{Image, Tree};
use crate::launch::{self, Account, Container, Prepared};
use crate::loader::{Environ, Glibc, Loader, ldconfig};
use crate::options::Options;
use crate::packages::Packages;
use crate::tables::{Runtime, RuntimeRow, Tables};
use flat::{Failure, Launch};
use python::Pythons;

pub struct ImageIndex<'a> {
    pub image: &'a Image,
    pub options: &'a Options,
    pub tables: &'a Tables,
    pub survey: Survey,
    pub packages: Packages,
    pub account: Account,
    pub abi: Abi,
}

pub struct Model<'a> {
    pub facts: &'a ImageIndex<'a>,
    /// No trial change moves a Python environment, so the first analysis finds them for all.
    pythons: OnceLock<Pythons<'a>>,
}

/// Why an image is taken to be meant for a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GpuIntent {
    None,
    /// It holds CUDA's libraries, which may have come along with a package.
    Libraries,
    /// Its environment asks for a GPU, or the user named one.
    Stated,
}

pub struct Analysis<'a> {
    pub facts: &'a ImageIndex<'a>,
    pub target: &'a Target,
    pub runtime: &'a RuntimeRow,
    /// With the driver mounted and the changes made.
    pub tree: Tree,
    /// Before any entry script.
    pub given: Prepared,
    pub launch: Launch,
    /// Of the scripts on `PATH`.
    pub script_failures: Vec<Failure>,
    pub gpu_intent: GpuIntent,
    pub pythons: &'a Pythons<'a>,
    pub runs: Vec<Run>,
}

/// What the builders of runs share.
#[derive(Clone, Copy)]
struct LoadContext<'s, 'a> {
    facts: &'a ImageIndex<'a>,
    container: Container<'s>,
    loader: &'s Loader<'s>,
    environ: &'s Arc<Environ>,
    gpu_intent: GpuIntent,
}

impl<'a> ImageIndex<'a> {
    pub fn new(image: &'a Image, options: &'a Options) -> Self {
        let (tree, tables) = (&image.tree, &options.tables);
        let survey = Survey::new(tree, tables);
        let stated = image
            .config
            .platform
            .as_ref()
            .and_then(|platform| Abi::from_oci(&platform.architecture));
        Self {
            image,
            options,
            tables,
            packages: Packages::read(tree, &survey.wheel_records, &survey.conda_prefixes),
            account: launch::account(tree, &image.config.user),
            abi: stated
                .or_else(|| tree.object("/bin/sh").map(|shell| shell.abi))
                .unwrap_or_else(|| survey.commonest_abi()),
            survey,
        }
    }

    pub fn container<'w>(&'w self, tree: &'w Tree) -> Container<'w> {
        let (mounts, conda_prefixes) = (&self.options.mounts, &self.survey.conda_prefixes);
        Container {
            tree,
            user: &self.account.user,
            abi: self.abi,
            mounts,
            conda_prefixes,
            tables: self.tables,
        }
    }

    pub fn is_extra(&self, path: &str) -> bool {
        self.tables.extras.iter().any(|extras| extras.files.matches(path))
    }

    /// It is in a vendor's tool, a package cache or a system root.
    pub fn is_set_apart(&self, path: &str) -> bool {
        self.tables.extras.iter().any(|extras| !extras.incidental && extras.files.matches(path))
    }

    /// The most that a file can matter, going by where it lies.
    fn ceiling(&self, path: &str) -> Importance {
        if self.is_extra(path) { Importance::Optional } else { Importance::Required }
    }

    /// The same for what the image's author chose: a program on `PATH`, or a Python package.
    fn ceiling_of_chosen(&self, path: &str) -> Importance {
        if self.is_set_apart(path) { Importance::Optional } else { Importance::Required }
    }
}

impl<'a> Model<'a> {
    pub fn new(facts: &'a ImageIndex<'a>) -> Self {
        Self { facts, pythons: OnceLock::new() }
    }

    /// `changes` are tried as if the image had been rebuilt with them.
    pub fn analyse<'m>(&'m self, target: &'m Target, changes: &[Change]) -> Result<Analysis<'m>> {
        let facts = self.facts;
        let ImageIndex { image, options, tables, abi, .. } = *facts;
        let is_apptainer = image.is_singularity() || image.origin.kind.is_sif();
        let name = target.runtime.unwrap_or(if is_apptainer {
            Runtime::Apptainer
        } else {
            Runtime::Docker
        });
        let runtime = tables.runtime(name).context("the tables have no row for this runtime")?;

        let mut tree = image.tree.clone();
        changes::apply_to_tree(&mut tree, abi, changes);
        let mut given =
            facts.container(&tree).environment(image, &facts.account.home, &options.env);
        apply_to_environment(&mut given.environ, changes);
        if name == Runtime::Apptainer {
            launch::append_apptainer_libs(&mut given.environ);
        }
        Mount { tables, target, runtime, abi }.apply(&mut tree, &given.environ);
        let is_library =
            |entry: &String| tree.object(entry).is_some_and(|object| object.is_library());
        let (libraries, programs): (Vec<_>, Vec<_>) =
            options.entries.iter().cloned().partition(is_library);
        let launch = facts.container(&tree).launch(image, &given.environ, &programs);
        if let Some(launch::Exceeded { what, limit, script }) = &launch.exceeded {
            anyhow::bail!("{script} goes past the limit of {limit} {what}");
        }
        if let Some((dirs, glibc)) =
            launch.ldconfig.as_ref().and_then(|dirs| Some((dirs, Glibc::of_tree(&tree, abi)?)))
        {
            ldconfig::run(&mut tree, &glibc, dirs);
        }

        let gpu_intent = self.gpu_intent(target, &launch.environ);
        let loader = Loader::new(&tree, &facts.account.user, &options.mounts);
        let launch = Launch::of(launch, &[], &loader);
        let context = LoadContext {
            facts,
            container: facts.container(&tree),
            loader: &loader,
            environ: &launch.environ,
            gpu_intent,
        };
        let pythons = self.pythons.get_or_init(|| Pythons::find(facts, &launch));
        let ((mut runs, script_failures), modules) =
            rayon::join(|| programs::run(context, &launch, pythons), || pythons.run(context));
        runs.extend(modules);
        let plugins = plugins::run(context, &runs);
        runs.extend(plugins);
        let limit = crate::base::limits::LOADER_ATTEMPTS;
        ensure!(
            !loader.is_exhausted(),
            "its search paths make the loader try more than the limit of {limit} places"
        );
        let libraries: Vec<_> = libraries.iter().map(|entry| tree.real_path(entry)).collect();
        runs.iter_mut()
            .filter(|run| libraries.contains(&run.root))
            .for_each(|run| run.importance = Importance::Required);
        Ok(Analysis {
            facts,
            target,
            runtime,
            tree,
            given,
            launch,
            script_failures,
            gpu_intent,
            pythons,
            runs,
        })
    }

    fn gpu_intent(&self, target: &Target, environ: &Environ) -> GpuIntent {
        let is_set = |name| !matches!(environ.var(name), "" | "void" | "none");
        let asks = [
            "NVIDIA_VISIBLE_DEVICES",
            "NVIDIA_DRIVER_CAPABILITIES",
            "NVIDIA_REQUIRE_CUDA",
            "CUDA_VERSION",
        ]
        .into_iter()
        .any(is_set);
        if target.runtime == Some(Runtime::None) {
            GpuIntent::None
        } else if asks || target.wants_gpu() {
            GpuIntent::Stated
        } else if ["libcudart", "libcublas"]
            .into_iter()
            .any(|stem| self.facts.survey.has_stem(stem))
        {
            GpuIntent::Libraries
        } else {
            GpuIntent::None
        }
    }
}

impl Analysis<'_> {
    pub fn issues(&self) -> impl Iterator<Item = Issue<'_>> {
        self.runs.iter().flat_map(Run::issues)
    }

    /// The process in which a file is loaded: as a root if it is one, else under its most important root.
    pub fn run_of(&self, path: &str) -> Option<(&Run, crate::loader::ObjectId)> {
        let real = self.tree.resolve(path).ok()?.path;
        let position = |run: &Run| {
            run.reached().find(|(id, _)| run.process.objects[*id].real == real).map(|(id, _)| id)
        };
        let holders = self.runs.iter().filter_map(|run| Some((run, position(run)?)));
        holders.min_by_key(|(run, id)| (Some(*id) != run.head, std::cmp::Reverse(run.importance)))
    }
}

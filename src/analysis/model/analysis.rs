//! One image on one target: its container, its processes and their graph.

use std::cmp::Reverse;

use anyhow::{Result, ensure};

use super::change::{self, Change};
use super::commands::Commands;
use super::context::{GpuIntent, LoadContext};
use super::follow::{self, Evaluations};
use super::gaps::{self, End, Followed, Stop};
use super::index::ImageIndex;
use super::languages::{self, Shortfall};
use super::load::RootKind;
use super::python::{self, Dist, Pythons, Unfound};
use super::run::{LoadFailure, Run};
use super::{driver, loose, plugins, programs, runtimes};
use crate::deployment::Role;
use crate::graph::{Graph, ImageKind, Node, NodeId, Paths, Purpose, Step, When};
use crate::host::Target;
use crate::host::mount::{self, Mount, Mounted};
use crate::launch::{self, Apps, Prepared, Request};
use crate::tables::{GpuUse, RuntimeRow, Vendor};
use facts::base::{limits, path};
use facts::image::Tree;
use loader::{Environ, Loaded, Loader, ObjectId};

pub struct Model<'a> {
    index: &'a ImageIndex<'a>,
    evaluations: Evaluations<'a>,
}

pub struct Analysis<'a> {
    pub index: &'a ImageIndex<'a>,
    pub target: &'a Target,
    pub runtime: &'a RuntimeRow,
    /// With the driver mounted and the changes made.
    pub tree: Tree,
    pub mounted: Mounted,
    /// The environment before any entry script.
    pub given: Prepared,
    /// What the entry point and `--entry` run.
    pub entry: Commands,
    /// What the scripts on `PATH` run.
    pub wrappers: Commands,
    pub ends: Vec<End>,
    pub gpu_intent: GpuIntent,
    /// Whose GPUs the container would get.
    pub vendor: Vendor,
    pub pythons: &'a Pythons<'a>,
    pub runs: Vec<Run>,
    /// The libraries that the image has, and that `find_library` does not find.
    pub unfound: Vec<Unfound<'a>>,
    /// What the applications in other languages need and do not get.
    pub shortfalls: Vec<Shortfall>,
    pub graph: Graph,
    /// One for each of the survey's damaged files.
    pub damaged: Vec<NodeId>,
    /// The root for faults of the container as a whole.
    pub container: NodeId,
}

impl<'a> Model<'a> {
    pub fn new(index: &'a ImageIndex<'a>) -> Self {
        Self { index, evaluations: Evaluations::default() }
    }

    /// One analysis for each runtime that the target may have, the commonest first. `changes` are
    /// tried as if the image had been rebuilt with them.
    pub fn analyse<'m>(
        &'m self,
        target: &'m Target,
        changes: &[Change],
    ) -> Result<Vec<Analysis<'m>>> {
        let mut analyses: Vec<Analysis> = Vec::new();
        for runtime in runtimes::modes(self.index, target)? {
            // The modes only differ in how they bring the driver.
            if analyses.first().is_none_or(Analysis::wants_driver) {
                analyses.push(self.analyse_under(runtime, target, changes)?);
            }
        }
        Ok(analyses)
    }

    /// The first of those analyses alone.
    pub fn analyse_commonest<'m>(&'m self, target: &'m Target) -> Result<Analysis<'m>> {
        self.analyse_under(runtimes::modes(self.index, target)?[0], target, &[])
    }

    fn analyse_under<'m>(
        &'m self,
        runtime: &'m RuntimeRow,
        target: &'m Target,
        changes: &[Change],
    ) -> Result<Analysis<'m>> {
        let index = self.index;
        let (mut tree, given, mounted) = create_container(index, target, runtime, changes);
        let (libraries, programs): (Vec<_>, Vec<_>) =
            index.options.entries.iter().cloned().partition(|entry| is_library(&tree, entry));
        let mut apps = Vec::new();
        let is_open =
            index.options.app.is_none() && !index.options.deployed.deployment.names_command();
        if index.image.is_singularity() && is_open {
            let names = launch::apps(&index.image.tree);
            ensure!(
                names.len() <= limits::APPS,
                "it has more than the limit of {} apps; name one with --app",
                limits::APPS
            );
            for app in names {
                apps.push((app, environment(index, &tree, runtime, changes, Some(app)).environ));
            }
        }
        let apps = index.options.app.map_or(Apps::Offered(&apps), Apps::Run);
        let request = Request {
            deployed: index.options.deployed,
            environ: &given.environ,
            entries: &programs,
            apps,
        };
        let (launch, pythons) =
            follow::start_container(index, &mut tree, request, &self.evaluations)?;
        let mut graph = pythons.graph.fork();
        let container = graph.add(Node::Container);
        graph.root(container, Purpose::Entry);
        let entry = Commands::new(launch, &mut graph);
        if let Some(command) = entry.launch.entry_point {
            graph.root(entry.node(command), Purpose::Entry);
        }
        for &command in &entry.launch.stated {
            graph.root(entry.node(command), Purpose::Stated);
        }
        for (role, command) in &entry.launch.sides {
            // The kubelet stops a container whether or not its last hook works.
            let when = if *role == Role::PreStop { When::Unchecked } else { When::Always };
            let side = graph.add(Node::Side(role.clone()));
            graph.link(side, entry.node(*command), Step::row(when));
            graph.root(side, Purpose::Stated);
        }
        for &command in &entry.launch.chosen {
            graph.root(entry.node(command), Purpose::Chosen);
        }

        let gpu_intent = GpuIntent::of(index, target, &entry.launch.environ);
        let vendor = runtimes::vendor(index, target);
        let loader = Loader::new(&tree, &index.account.user, index.options.mounts);
        let context = LoadContext {
            index,
            container: index.container(&tree),
            loader: &loader,
            launch: &entry.launch,
            environ: &entry.launch.environ,
            gpu_intent,
            vendor,
        };
        let is_loose = index.image.origin.kind.is_loose();
        let (mut runs, wrappers) = match is_loose {
            true => (
                loose::run(context, &mut graph),
                Commands::new(context.container.launch_scripts(&[], context.environ), &mut graph),
            ),
            false => programs::run(context, &entry, pythons, &mut graph),
        };
        let mut followed = Followed::default();
        let (python_runs, unfound) =
            python::run(context, &entry, pythons, &mut followed, &mut graph);
        runs.extend(python_runs);
        let found = languages::follow(context, &entry, &runs, &mut followed, &mut graph);
        runs.extend(found.runs);
        let ends = gaps::mark(context, &entry, &followed, &mut graph);
        // Where the trail is lost, nothing shows that the image is for more than its command.
        if !ends.is_empty() && ends.iter().all(|end| end.stop != Some(Stop::Interactive)) {
            graph.kind = ImageKind::Application;
        } else {
            gaps::mark(context, &wrappers, &followed, &mut graph);
        }
        if !is_loose {
            let plugins = plugins::run(context, &runs, &mut graph);
            let later_job = driver::open_compat(context, container, target, &runs, &mut graph);
            runs.extend(plugins.into_iter().chain(later_job));
        }
        ensure!(
            !loader.is_exhausted(),
            "its libraries and search paths make the loader try more than the limit of {} places",
            limits::LOADER_ATTEMPTS
        );
        for library in libraries {
            let real = tree.real_path(&library);
            if let Some((run, id)) =
                holders(&runs, &real).min_by_key(|(run, id)| run.head != Some(*id))
            {
                graph.root(run.node_of(id), Purpose::Stated);
            }
        }
        let damaged = add_damaged(index, &entry.launch.environ, &mut graph);
        Ok(Analysis {
            damaged,
            index,
            target,
            runtime,
            tree,
            mounted,
            given,
            entry,
            wrappers,
            ends,
            gpu_intent,
            vendor,
            pythons,
            runs,
            unfound,
            shortfalls: found.shortfalls,
            graph,
            container,
        })
    }
}

pub(super) fn is_library(tree: &Tree, file: &str) -> bool {
    tree.object(file).is_some_and(|object| object.is_library())
}

/// The files and the environment that the runtime hands to the entry point.
fn create_container(
    index: &ImageIndex,
    target: &Target,
    runtime: &RuntimeRow,
    changes: &[Change],
) -> (Tree, Prepared, Mounted) {
    let ImageIndex { image, options, tables, abi, .. } = *index;
    let mut tree = image.tree.clone();
    change::apply_to_tree(&mut tree, abi, changes);
    let mut given = environment(index, &tree, runtime, changes, options.app);
    if let Some(mpi) = target.mpi.as_ref()
        && target.job.binds_mpi
    {
        mount::bind_mpi(mpi, abi, &mut tree, &mut given.environ);
    }
    let mounted = Mount { tables, target, runtime, abi }.apply(&mut tree, &given.environ);
    (tree, given, mounted)
}

fn environment(
    index: &ImageIndex,
    tree: &Tree,
    runtime: &RuntimeRow,
    changes: &[Change],
    app: Option<&str>,
) -> Prepared {
    let ImageIndex { options, abi, .. } = *index;
    let mut given = index.container(tree).environment(options.deployed, app);
    change::apply_to_environment(&mut given.environ, changes);
    if runtime.name.is_apptainer() {
        launch::append_apptainer_libs(&mut given.environ);
    }
    if runtime.path_from_ldconfig {
        launch::prepend_system_dirs(tree, abi, &mut given.environ);
    }
    given
}

/// A damaged file that nothing asks for is still there to be run or linked to, if it is named so.
fn add_damaged(index: &ImageIndex, environ: &Environ, graph: &mut Graph) -> Vec<NodeId> {
    let on_path: Vec<_> =
        environ.dirs("PATH").map(|dir| index.image.tree.real_path(&dir)).collect();
    let mut nodes = Vec::new();
    for (file, _) in &index.survey.damaged {
        let is_usable = on_path.iter().any(|dir| dir == path::parent(file))
            || path::split_soname(path::file_name(file)).is_some();
        let node = graph.add(Node::File(file.as_str().into()));
        let purpose = if !is_usable || index.is_extra(file) {
            Purpose::Incidental
        } else if index.image.origin.kind.is_loose() {
            Purpose::Stated
        } else {
            Purpose::Installed
        };
        graph.root(node, purpose);
        nodes.push(node);
    }
    nodes
}

/// The runs that lead to a file, with its place in each.
fn holders<'r>(runs: &'r [Run], real: &str) -> impl Iterator<Item = (&'r Run, ObjectId)> {
    runs.iter().filter_map(move |run| {
        let (id, _) = run.reached().find(|(_, loaded)| loaded.real == real)?;
        Some((run, id))
    })
}

impl Analysis<'_> {
    /// What the container's main program runs with.
    pub fn environ(&self) -> &Environ {
        &self.entry.launch.environ
    }

    /// Whether the image is meant for a GPU, or has a file that is linked to the driver or misses it.
    fn wants_driver(&self) -> bool {
        let mut needed =
            self.index.survey.files.iter().flat_map(|file| &file.object.needed).map(String::as_str);
        let is_drivers = |name: &str| {
            (name.contains("cuda") || name.contains("nv"))
                && self.index.tables.driver_library(name).is_some()
        };
        self.gpu_intent != GpuIntent::None
            || self.pythons.dists().any(|(_, dist)| dist.gpu_use() == Some(GpuUse::Always))
            || needed.any(is_drivers)
            || self.failures().filter_map(|failure| failure.fault.kind.name()).any(is_drivers)
    }

    pub fn failures(&self) -> impl Iterator<Item = LoadFailure<'_>> {
        self.runs.iter().flat_map(Run::failures)
    }

    /// The library with this stem that a distribution's own files get, and the run that has it.
    pub fn loaded_by(&self, dist: &Dist, stem: &str) -> Option<(&Run, &Loaded)> {
        self.runs.iter().find_map(|run| {
            let RootKind::Python(id) = run.kind else { return None };
            if !std::ptr::eq(self.pythons.dist(id).1, dist) {
                return None;
            }
            let mut libraries = run.reached().filter(|(id, _)| Some(*id) != run.head);
            let (_, library) = libraries.find(|(_, it)| path::library_stem(it.soname()) == stem)?;
            Some((run, library))
        })
    }

    /// The process in which a file is loaded: its own if it has one, else the likeliest.
    pub fn run_of(&self, file: &str, paths: &Paths) -> Option<(&Run, ObjectId)> {
        let real = self.tree.resolve(file).ok()?.path;
        holders(&self.runs, &real)
            .min_by_key(|(run, id)| (run.head != Some(*id), Reverse(paths.likelihood(run.node))))
    }
}

//! Starts every program: those that commands run, those on `PATH`, and all the others.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::commands::Commands;
use super::context::{GpuIntent, LoadContext};
use super::index::ImageIndex;
use super::load::Load;
use super::on_path::OnPath;
use super::python::Pythons;
use super::run::Run;
use super::{dlopen, load_rows, server_modules};
use crate::graph::{Doubt, Graph, Node, NodeId, Pick, Purpose, Step};
use crate::launch::Start;
use facts::base::path;
use facts::packages::{Manager, Package};
use loader::{Environ, FaultKind};

/// A program with one environment, and all that leads to it.
struct Program {
    path: String,
    environ: Arc<Environ>,
    commands: Vec<NodeId>,
    purposes: Vec<Purpose>,
    manner: Manner,
    /// Nothing is known to start it.
    is_off_path: bool,
}

/// By real path, so that a program that a script starts is only judged as that script starts it.
struct Programs<'s, 'a> {
    context: LoadContext<'s, 'a>,
    by_file: BTreeMap<String, Vec<Program>>,
    /// For those that commands start, the position among the programs of their file.
    positions: FxHashMap<Startup, usize>,
}

/// Commands that agree in all of this get the same process.
#[derive(PartialEq, Eq, Hash)]
struct Startup {
    real: String,
    environ: Arc<Environ>,
    manner: Manner,
}

/// What a command's own line means for the program's process.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Manner {
    /// The positions of the `loads` rows that its name and arguments call for.
    opens: Vec<usize>,
    /// Those of a server, which may name its settings.
    arguments: Vec<String>,
    loader: Option<String>,
}

/// Also returns what the scripts on `PATH` run.
pub fn run(
    context: LoadContext,
    entry: &Commands,
    pythons: &Pythons,
    graph: &mut Graph,
) -> (Vec<Run>, Commands) {
    let LoadContext { index, container, environ, .. } = context;
    let mut on_path = OnPath::list(index, container, environ);
    let chosen = entry.launch.chosen.iter().filter_map(|&id| entry.launch[id].file());
    let chosen: FxHashSet<_> = chosen.collect();
    on_path.scripts.retain(|(script, _)| !chosen.contains(script.as_str()));
    let (scripts, purposes): (Vec<_>, Vec<_>) = on_path.scripts.into_iter().unzip();
    let wrappers = Commands::new(container.launch_scripts(&scripts, environ), graph);
    for (&script, purpose) in wrappers.launch.stated.iter().zip(purposes) {
        graph.root(wrappers.node(script), purpose);
    }

    let mut programs =
        Programs { context, by_file: BTreeMap::new(), positions: FxHashMap::default() };
    for (node, start) in entry.starts() {
        programs.started(start).commands.push(node);
    }
    for (node, start) in wrappers.starts() {
        // The distribution's tools are judged once, on `PATH`, and not again for each script.
        let real = container.tree.real_path(&start.program);
        if !index.packages.is_from_distribution(&real) && !index.is_set_apart(&real) {
            programs.started(start).commands.push(node);
        }
    }
    let mut commands = FxHashSet::default();
    for (program, purpose) in on_path.programs {
        commands.insert(container.tree.real_path(&program));
        programs.add_root(&program, environ, purpose);
    }
    for environment in &pythons.environments {
        let environ = environment.environ(context);
        programs.add_root(&environment.interpreter, &environ, Purpose::Installed);
    }
    programs.add_the_rest(pythons);

    let programs: Vec<_> = programs.by_file.into_values().flatten().collect();
    let loads: Vec<_> = programs.par_iter().map(|program| program.load(context)).collect();
    let mut runs = Vec::new();
    for (program, load) in programs.into_iter().zip(loads) {
        let Some(load) = load else { continue };
        let run = Run::new(load, graph);
        for command in program.commands {
            graph.link(command, run.node, Step::SURE);
        }
        for purpose in program.purposes {
            graph.root(run.node, purpose);
        }
        runs.push(run);
    }
    root_requested_packages(index, &runs, &commands, graph);
    if context.gpu_intent == GpuIntent::Stated {
        root_chosen_gpu_code(index, &runs, graph);
    }
    (runs, wrappers)
}

/// The package that apt or conda was asked for, if this program is one of its commands. Helpers
/// elsewhere, as in `libexec`, are none.
fn requested_owner<'i>(index: &'i ImageIndex, run: &Run) -> Option<&'i Package> {
    let dir = path::file_name(path::parent(&run.root));
    let is_command = (dir.starts_with("bin") || dir == "sbin") && !index.is_extra(&run.root);
    index.packages.owners(&run.root).find(|package| package.is_requested && is_command)
}

/// A package often has a program that few of its users want, such as a viewer that needs X11. So only
/// the one with its own name must work, and else any one.
fn root_requested_packages(
    index: &ImageIndex,
    runs: &[Run],
    on_path: &FxHashSet<String>,
    graph: &mut Graph,
) {
    let mut by_package: BTreeMap<&str, BTreeMap<&str, NodeId>> = BTreeMap::new();
    for run in runs.iter().filter(|run| on_path.contains(&run.root)) {
        if let Some(package) = requested_owner(index, run) {
            let programs = by_package.entry(&package.name).or_default();
            programs.entry(path::file_name(&run.root)).or_insert(run.node);
        }
    }
    for (name, programs) in by_package {
        let choices = match programs.get(name) {
            Some(&namesake) => vec![namesake],
            None => programs.into_values().collect(),
        };
        let any = graph.any_of(Pick::Unknown, &choices);
        graph.root(any, Purpose::Chosen);
    }
}

/// If the programs of a conda package that was asked for have GPU code, some of that has to run on
/// the target, whichever of them a wrapper starts.
fn root_chosen_gpu_code(index: &ImageIndex, runs: &[Run], graph: &mut Graph) {
    let mut by_package: BTreeMap<&str, Vec<NodeId>> = BTreeMap::new();
    for run in runs {
        let Some(owner) = requested_owner(index, run).filter(|it| it.manager == Manager::Conda)
        else {
            continue;
        };
        let mut own = run.reached().filter(|(_, loaded)| {
            loaded.object.has_gpu_code()
                && index.packages.owners(&loaded.real).any(|it| it.name == owner.name)
        });
        if let Some(gpu_code) = own.find_map(|(id, _)| run.gpu_code_of(id)) {
            by_package.entry(&owner.name).or_default().push(gpu_code);
        }
    }
    for (name, choices) in by_package {
        let (package, any) =
            (graph.add(Node::Package(name.into())), graph.any_of(Pick::Working, &choices));
        graph.link(package, any, Step::SURE);
        graph.root(package, Purpose::Chosen);
    }
}

impl Programs<'_, '_> {
    fn started(&mut self, start: &Start) -> &mut Program {
        let Start { program: path, environ, arguments, .. } = start;
        let real = self.context.container.tree.real_path(path);
        let manner = Manner {
            opens: load_rows::for_command(self.context.index.tables, path, arguments),
            arguments: server_modules::deciding_arguments(self.context, &real, arguments),
            loader: start.loader.clone(),
        };
        let known = self.by_file.entry(real.clone()).or_default();
        let startup = Startup { real, environ: Arc::clone(environ), manner: manner.clone() };
        let position = *self.positions.entry(startup).or_insert_with(|| {
            known.push(Program { manner, ..Program::new(path, environ) });
            known.len() - 1
        });
        &mut known[position]
    }

    fn add_root(&mut self, path: &str, environ: &Arc<Environ>, purpose: Purpose) {
        let known = self.by_file.entry(self.context.container.tree.real_path(path)).or_default();
        if known.is_empty() {
            known.push(Program::new(path, environ));
        }
        // A script may have to set things up for it, so it is not started in any other way.
        let same = known.iter().position(|program| program.environ == *environ);
        match same {
            Some(position) => known[position].purposes.push(purpose),
            None => known[0].purposes.push(purpose.max(Purpose::Installed)),
        }
    }

    fn add_the_rest(&mut self, pythons: &Pythons) {
        let LoadContext { index, environ, .. } = self.context;
        for file in &index.survey.files {
            if !file.object.is_program() || !file.is_executable {
                continue;
            }
            let purpose = if index.is_extra(&file.path) || file.object.abi != index.abi {
                Purpose::Unused
            } else if index.packages.is_authors(&file.path) && !pythons.holds(&file.path) {
                Purpose::Installed
            } else {
                Purpose::Incidental
            };
            let known = self.by_file.entry(file.path.clone()).or_default();
            if known.is_empty() {
                known.push(Program { is_off_path: true, ..Program::new(&file.path, environ) });
            }
            known[0].purposes.push(purpose);
        }
    }
}

impl Program {
    fn new(path: &str, environ: &Arc<Environ>) -> Self {
        Self {
            path: path.to_owned(),
            environ: Arc::clone(environ),
            commands: Vec::new(),
            purposes: Vec::new(),
            manner: Manner::default(),
            is_off_path: false,
        }
    }

    fn load(&self, context: LoadContext) -> Option<Load> {
        let process =
            context.loader.start_with(&self.path, self.manner.loader.as_ref(), &self.environ)?;
        if !context.index.abi.runs(process.abi()) {
            return None;
        }
        let mut load = Load::program(process);
        if load.process.flavor.is_some() {
            load_rows::open_for_command(context, &mut load, &self.manner.opens);
            server_modules::open(context, &mut load, &self.manner.arguments);
        }
        let mut load = dlopen::finish(context, load);
        if !self.is_off_path {
            return Some(load);
        }
        for failure in &mut load.faults {
            match &failure.fault.kind {
                FaultKind::NotFound { name, .. }
                    if context.index.survey.any_named(name).is_some() =>
                {
                    failure.doubts.push(Doubt::LauncherSetsPath);
                }
                FaultKind::Interpreter { .. } => failure.doubts.push(Doubt::BuildForOtherLibc),
                _ => {}
            }
        }
        Some(load)
    }
}

//! Files and packages whose place the host's own take under Apptainer.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Problem};
use crate::grading::{Case, Sink};
use crate::graph::{Doubt, Fault, Harm, NodeId};
use crate::launch::Outcome;
use crate::model::Analysis;
use crate::model::python::Environment;
use facts::base::path;

const HOMES: &str = "/home";
const SHARED_DIRS: [&str; 3] = ["/tmp", "/var/tmp", HOMES];

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let analysis = input.analysis;
    if !analysis.index.is_under_apptainer() {
        return;
    }
    let mut hidden = Vec::new();
    for (node, file) in files_in_use(analysis) {
        let Some(dir) = shared_dir(&file) else { continue };
        let fault = Fault::at(node).unless((dir == HOMES).then_some(Doubt::HomeIsNotMounted));
        let problem = Problem::HiddenByHost { file: file.clone(), dir: dir.to_owned() };
        let finding = Description::new(dir, problem).advise(Advice::LeaveSharedDir);
        hidden.push(Case::new(dir, fault, finding).in_file(&file));
    }
    sink.report_described(hidden);

    let fault = input.container().harm(Harm::Harmless);
    let dists = analysis.pythons.dists();
    let cases = dists.map(|(it, dist)| Case::new((), fault.clone(), it).seen_at(dist.nodes.files));
    sink.report(cases.collect(), |analysis, environments| {
        displaced(analysis, environments.first()?)
    });
}

fn shared_dir(file: &str) -> Option<&'static str> {
    SHARED_DIRS.into_iter().find(|dir| path::below(file, dir).is_some())
}

/// The scripts and programs that are started, what they are given to run, and the libraries that are loaded.
fn files_in_use(analysis: &Analysis) -> Vec<(NodeId, String)> {
    let (tree, mut files) = (&analysis.tree, Vec::new());
    for (node, command) in analysis.entry.iter() {
        let name = match &command.outcome {
            Outcome::Program(start) => start.arguments.first().filter(|it| it.starts_with('/')),
            Outcome::Script(_) => Some(&command.name),
            _ => None,
        };
        let found =
            name.and_then(|name| tree.resolve(name).ok()).filter(|it| it.node.content().is_some());
        files.extend(found.map(|found| (node, found.path)));
    }
    for run in &analysis.runs {
        let loaded = run
            .reached()
            .filter(|(_, it)| shared_dir(&it.real).is_some() && !evidence::is_hosts(it));
        files.extend(loaded.map(|(id, loaded)| (run.node_of(id), loaded.real.clone())));
    }
    files
}

/// The host's variables and home directory come into the container, and Python searches both first.
fn displaced(analysis: &Analysis, environment: &Environment) -> Option<Description> {
    let environ = analysis.environ();
    let mut places = Vec::new();
    if !environ.vars.contains_key("PYTHONPATH") {
        places.push("PYTHONPATH");
    }
    // A conda environment searches the user's directory too, and a virtual one does not.
    let prefix = path::parent(path::parent(&environment.interpreter));
    let is_virtual = analysis.tree.exists(&path::join(prefix, "pyvenv.cfg"));
    if environ.var("PYTHONNOUSERSITE").is_empty() && !is_virtual {
        places.push("~/.local");
    }
    if places.is_empty() {
        return None;
    }
    let finding = Description::new("Python's path", Problem::DisplacedByHost { places });
    Some(finding.advise(Advice::KeepHostOut))
}

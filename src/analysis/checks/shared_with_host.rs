use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Finding, Problem};
use crate::graph::{Doubt, Fault, Harm, Likelihood, NodeId};
use crate::launch::Outcome;
use crate::model::Analysis;
use facts::base::path;

const SHARED_DIRS: [&str; 2] = ["/tmp", "/var/tmp"];
const HOMES: &str = "/home";

pub fn check(input: &CheckInput) -> Vec<Finding> {
    if !input.analysis.index.is_under_apptainer() {
        return Vec::new();
    }
    let mut hidden: BTreeMap<&str, Vec<(NodeId, String)>> = BTreeMap::new();
    for (node, file) in files_in_use(input.analysis) {
        let mut dirs = SHARED_DIRS.into_iter().chain([HOMES]);
        if let Some(dir) = dirs.find(|dir| path::below(&file, dir).is_some())
            && input.paths.likelihood(node) == Likelihood::Sure
        {
            hidden.entry(dir).or_default().push((node, file));
        }
    }
    let hidden = hidden.into_iter().filter_map(|(dir, files)| of_hidden(input, dir, files));
    hidden.chain(displaced(input)).collect()
}

/// The scripts and programs that are started, what they are given to run, and the libraries that are loaded.
fn files_in_use(analysis: &Analysis) -> Vec<(NodeId, String)> {
    let (tree, mut files) = (&analysis.tree, Vec::new());
    for (node, command) in analysis.entry.iter() {
        let name = match &command.outcome {
            Outcome::Program(start) => start.arguments.first().filter(|it| it.starts_with('/')),
            Outcome::Script => Some(&command.name),
            _ => None,
        };
        let found =
            name.and_then(|name| tree.resolve(name).ok()).filter(|it| it.node.content().is_some());
        files.extend(found.map(|found| (node, found.path)));
    }
    for run in &analysis.runs {
        let is_shared =
            |file: &str| ["/tmp/", "/var/tmp/", "/home/"].iter().any(|it| file.starts_with(it));
        let loaded = run.reached().filter(|(_, it)| is_shared(&it.real) && !evidence::is_hosts(it));
        files.extend(loaded.map(|(id, loaded)| (run.node_of(id), loaded.real.clone())));
    }
    files
}

fn of_hidden(input: &CheckInput, dir: &str, mut files: Vec<(NodeId, String)>) -> Option<Finding> {
    files.sort_by_key(|(node, _)| Reverse(input.paths.is_sure_from_entry(*node)));
    let doubt = (dir == HOMES).then_some(Doubt::HomeIsNotMounted);
    let faults = files.iter().map(|(node, _)| Fault::at(*node).unless(doubt.clone()));
    let problem = Problem::HiddenByHost { file: files.first()?.1.clone(), dir: dir.to_owned() };
    let finding = input.finding(faults, dir, problem)?;
    let files = evidence::unique(files.into_iter().map(|(_, file)| file));
    Some(evidence::of_files(input.analysis, files, finding).advise(Advice::LeaveSharedDir))
}

/// The host's variables and home directory come into the container, and Python searches both first.
fn displaced(input: &CheckInput) -> Option<Finding> {
    let (analysis, environ) = (input.analysis, input.analysis.environ());
    let mut environments = analysis.pythons.environments.iter();
    let environment = environments.find(|it| {
        it.dists.iter().any(|dist| input.paths.likelihood(dist.nodes.files) == Likelihood::Sure)
    })?;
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
    let fault = (!places.is_empty()).then(|| input.container().harm(Harm::Harmless));
    let finding = input.finding(fault, "Python's path", Problem::DisplacedByHost { places })?;
    Some(finding.advise(Advice::KeepHostOut))
}

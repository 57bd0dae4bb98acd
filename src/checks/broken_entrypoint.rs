use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::evidence;
use super::input::CheckInput;
use crate::base::path;
use crate::finding::{Advice, Evidence, Finding, Nearest, Problem, StartFailure};
use crate::graph::{Doubt, Fault, Purpose, Severity};
use crate::launch::{Failure, Obstacle, Outcome};
use crate::loader::FaultKind;
use crate::model::{Commands, LoadFailure};

/// One command that fails.
struct Failed<'a> {
    failure: &'a Failure,
    is_interpreter: bool,
    fault: Fault,
}

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let analysis = input.analysis;
    let mut causes: BTreeMap<&str, Vec<Failed>> = BTreeMap::new();
    for failed in failed_commands(&analysis.entry) {
        causes.entry(&failed.failure.path).or_default().push(failed);
    }
    for mut failed in failed_commands(&analysis.wrappers) {
        // A script on PATH is followed without the arguments and the variables that it is meant for.
        let cannot_begin = failed.failure.through.len() == usize::from(failed.is_interpreter);
        if cannot_begin {
            failed.fault.doubts.push(Doubt::HelperScript);
        } else if input.paths.purpose(failed.fault.at) <= Purpose::Chosen {
            failed.fault.doubts.push(Doubt::OtherArguments);
        } else {
            // That says nothing of a package's script, which its makers have tested with those.
            continue;
        }
        causes.entry(&failed.failure.path).or_default().push(failed);
    }
    let mut findings: Vec<_> =
        causes.into_values().filter_map(|failed| of_commands(input, failed)).collect();

    let lacking = analysis.failures().filter_map(|failure| match &failure.fault.kind {
        FaultKind::Interpreter { path } => Some((path, failure)),
        _ => None,
    });
    for (loader, failures) in evidence::group(input, lacking) {
        findings.extend(without_loader(input, loader, &failures));
    }
    // Apptainer runs an image as its caller, and does not read `USER`.
    if let Some(name) = &analysis.index.account.unknown_name
        && !analysis.runtime.name.is_apptainer()
    {
        let finding =
            input.finding([input.container()], name, Problem::UnknownUser { name: name.clone() });
        findings.extend(finding.map(|finding| finding.advise(Advice::CreateUser)));
    }
    findings
}

fn failed_commands(commands: &Commands) -> impl Iterator<Item = Failed<'_>> {
    commands.iter().filter_map(|(node, command)| {
        let Outcome::Failure(failure) = &command.outcome else { return None };
        Some(Failed { failure, is_interpreter: command.is_interpreter, fault: Fault::at(node) })
    })
}

fn of_commands(input: &CheckInput, mut failed: Vec<Failed>) -> Option<Finding> {
    let (analysis, tree) = (input.analysis, &input.analysis.tree);
    failed.sort_by_key(|failed| Reverse(Severity::of(input.paths, &failed.fault)));
    let Failure { path: file, obstacle, through, site } = failed.first()?.failure;
    let start = StartFailure {
        file: file.clone(),
        obstacle: obstacle.clone(),
        script: through.last().cloned(),
        is_interpreter: failed[0].is_interpreter,
        site: site.clone(),
        uid: analysis.index.account.user.uid,
        abi: analysis.index.abi,
    };
    let (mut innermost, mut outermost) = (Vec::new(), Vec::new());
    for Failed { failure, .. } in &failed {
        innermost.push(failure.through.last().unwrap_or(&failure.path).clone());
        outermost.push(failure.through.first().unwrap_or(&failure.path).clone());
    }
    let faults = failed.iter().map(|failed| failed.fault.clone());
    let finding = input.finding(faults, file, Problem::CannotStart(start.clone()))?;
    let mut finding = evidence::of_files(analysis, evidence::unique(innermost), finding)
        .with(site.clone().filter(|_| !start.is_the_shells_own()).map(Evidence::Line))
        .advise(Advice::MendStart(start));
    finding.roots = evidence::unique(outermost);
    finding.chain = through.clone();
    if let Obstacle::NotOnPath { path_variable } = obstacle {
        finding.evidence.push(Evidence::SearchPath(path_variable.clone()));
    }
    if tree.exists(file) {
        return Some(finding.blame(tree.entry(file).and_then(|node| node.layer)));
    }
    let real = tree.real_path(file);
    let mut kin = analysis.index.survey.kin(file).iter();
    let elsewhere = kin.find(|other| {
        path::file_name(other) == path::file_name(file) && tree.real_path(other) != real
    });
    let finding = finding
        .with(elsewhere.map(|other| Evidence::Nearest(Nearest::File(other.clone()))))
        .blame(tree.entry(file).and_then(|node| node.layer));
    let removal = evidence::removal(analysis, &real).or_else(|| evidence::removal(analysis, file));
    Some(evidence::with_removal(analysis, finding, removal))
}

fn without_loader(input: &CheckInput, loader: &str, failures: &[LoadFailure]) -> Option<Finding> {
    let (analysis, tree) = (input.analysis, &input.analysis.tree);
    let advice = if loader.contains("ld-musl") {
        Advice::BuildWithoutMusl
    } else if tree.glob("/lib/ld-musl-*").is_empty() {
        Advice::UseBaseWithLibc
    } else {
        Advice::BuildWithoutGlibc
    };
    let program = failures.first()?.run.root.clone();
    let problem = Problem::NoElfInterpreter {
        program,
        loader: loader.to_owned(),
        is_there: tree.exists(loader),
    };
    let removal = evidence::removal(analysis, &tree.real_path(loader));
    let finding = evidence::of_failures(input, failures, loader, problem)?;
    Some(finding.advise(advice).blame(removal.map(|removal| removal.by)))
}

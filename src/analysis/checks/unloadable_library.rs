//! Libraries that the loader finds and refuses.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Evidence, Problem};
use crate::grading::Sink;
use crate::model::{Analysis, Change, LoadFailure};
use facts::base::path;
use facts::elf::Flaw;
use loader::{FaultKind, Refusal, Via};

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let analysis = input.analysis;
    let refusals = evidence::failure_cases(analysis, |failure| match &failure.fault.kind {
        FaultKind::Refused { name, path, .. }
            if analysis.index.tables.driver_library(name).is_none() =>
        {
            Some(analysis.tree.real_path(path))
        }
        _ => None,
    });
    sink.report(refusals, describe);
}

fn describe(analysis: &Analysis, failures: &[LoadFailure]) -> Option<Description> {
    let first = failures.first()?;
    let FaultKind::Refused { name, path: file, why, via } = &first.fault.kind else { return None };
    let name = path::file_name(name);
    let problem = Problem::Unloadable { name: name.to_owned(), why: why.clone() };
    let mut finding = Description::new(name, problem)
        .with([Evidence::Found { file: file.clone(), through: first.run.process.describe(*via) }])
        .blame(analysis.tree.node(file).and_then(|node| node.layer));
    if *via != Via::Path
        && *why != Refusal::ExecutableStack
        && let Some(copy) = sound_copy(analysis, name, file)
    {
        finding = finding
            .with([Evidence::UnreachedCopy { file: copy.clone() }])
            .remedy([Change::Remove(file.clone())])
            .remedy([Change::Prepend(path::parent(copy).to_owned())]);
    }
    Some(finding.advise(match why {
        Refusal::ExecutableStack => Advice::ClearExecutableStack(file.clone()),
        Refusal::LinkerScript => Advice::AskBySoname,
        Refusal::GitLfsPointer => Advice::PullLfs,
        Refusal::Flaw(Flaw::Misaligned) => Advice::DoNotStrip,
        _ => Advice::Replace(file.clone(), first.run.process.abi()),
    }))
}

fn sound_copy<'a>(analysis: &'a Analysis, name: &str, refused: &str) -> Option<&'a String> {
    let tree = &analysis.tree;
    analysis.index.survey.kin(name).iter().find(|copy| {
        path::file_name(copy) == name
            && tree.real_path(copy) != tree.real_path(refused)
            && tree.object(copy).is_some_and(|object| object.flaw.is_none())
    })
}

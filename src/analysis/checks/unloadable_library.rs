use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Evidence, Finding, Problem};
use crate::model::{Analysis, Change, LoadFailure};
use facts::base::path;
use facts::elf::Flaw;
use loader::{FaultKind, Refusal, Via};

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let analysis = input.analysis;
    let refusals = analysis.failures().filter_map(|failure| match &failure.fault.kind {
        FaultKind::Refused { name, path, .. }
            if analysis.index.tables.driver_library(name).is_none() =>
        {
            Some((analysis.tree.real_path(path), failure))
        }
        _ => None,
    });
    evidence::group(input, refusals)
        .values()
        .filter_map(|failures| finding(input, failures))
        .collect()
}

fn finding(input: &CheckInput, failures: &[LoadFailure]) -> Option<Finding> {
    let (analysis, first) = (input.analysis, failures.first()?);
    let FaultKind::Refused { name, path: file, why, via } = &first.fault.kind else { return None };
    let name = path::file_name(name);
    let problem = Problem::Unloadable { name: name.to_owned(), why: why.clone() };
    let mut finding = evidence::of_failures(input, failures, name, problem)?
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

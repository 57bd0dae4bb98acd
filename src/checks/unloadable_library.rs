use super::Case;
use super::evidence;
use crate::base::{path, text};
use crate::elf::Flaw;
use crate::finding::{Change, Finding};
use crate::loader::{FaultKind, Refusal, Via};
use crate::model::{Analysis, Issue};

pub fn check(case: &Case) -> Vec<Finding> {
    let analysis = case.analysis;
    let refusals = analysis.issues().filter_map(|issue| match &issue.fault.kind {
        FaultKind::Refused { name, path, .. }
            if analysis.facts.tables.driver_library(name).is_none() =>
        {
            Some((analysis.tree.real_path(path), issue))
        }
        _ => None,
    });
    evidence::group(refusals).values().filter_map(|issues| finding(analysis, issues)).collect()
}

fn finding(analysis: &Analysis, issues: &[Issue]) -> Option<Finding> {
    let first = issues.first()?;
    let FaultKind::Refused { name, path: file, why, via } = &first.fault.kind else { return None };
    let name = path::file_name(name);
    let mut finding = evidence::of_issues(
        analysis,
        issues,
        name,
        format!("{name} is found, but cannot be loaded: it {}", why.reason()),
    )
    .detail("found", format!("{file}, through {}", first.run.process.describe(*via)))
    .blame(analysis.tree.node(file).and_then(|node| node.layer));
    let is_sound = |copy: &&String| {
        path::file_name(copy) == name
            && analysis.tree.real_path(copy) != analysis.tree.real_path(file)
            && analysis.tree.object(copy).is_some_and(|object| object.flaw.is_none())
    };
    let other = analysis
        .facts
        .survey
        .kin(name)
        .iter()
        .find(is_sound)
        .filter(|_| *via != Via::Path && *why != Refusal::ExecutableStack);
    if let Some(copy) = other {
        finding = finding
            .detail("hidden", format!("{copy}, which the search does not get to"))
            .remedy([Change::Remove(file.clone())])
            .remedy([Change::Prepend(path::parent(copy).to_owned())]);
    }
    Some(match why {
        Refusal::ExecutableStack => finding.fix(format!(
            "upgrade the package, or run: patchelf --clear-execstack {}; glibc 2.42 also takes \
             GLIBC_TUNABLES=glibc.rtld.execstack=2",
            text::shell_word(file)
        )),
        Refusal::LinkerScript => finding.fix(
            "ask for the library by its soname, with the version; this name is only for the linker",
        ),
        Refusal::GitLfsPointer => finding.fix("run git lfs pull before building the image"),
        Refusal::Flaw(Flaw::Misaligned) => finding.fix(
            "do not strip a library that patchelf has rewritten; install it again as it was \
             shipped",
        ),
        _ => finding.fix(format!(
            "replace {file} with a sound library for {}",
            first.run.process.abi().name()
        )),
    })
}

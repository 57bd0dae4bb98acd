use super::Case;
use super::evidence::{self, Miss};
use crate::base::version::Version;
use crate::base::{path, text};
use crate::finding::{Finding, Severity};
use crate::loader::{Doubt, Request};
use crate::model::{Analysis, Issue};

/// So many libraries missing for one part are reported together. Errors stand alone for longer.
const STACK: usize = 4;
const STACK_OF_ERRORS: usize = 6;
/// These are the parts of one toolkit.
const STACK_OF_CUDA: usize = 3;
const MOST_JOINED: usize = 32;

pub fn check(case: &Case) -> Vec<Finding> {
    let analysis = case.analysis;
    let absent =
        evidence::misses(analysis).filter(|(_, issue)| Miss::of(analysis, issue) == Miss::Absent);
    let mut findings: Vec<_> = evidence::group(absent)
        .into_iter()
        .map(|(name, issues)| finding(analysis, name, &issues))
        .collect();
    // A part that lacks a whole stack, such as FFmpeg's or a desktop's, has one problem.
    let part = |finding: &Finding| {
        let stands_alone = finding.severity == Severity::Error
            && evidence::removal(analysis, &finding.subject).is_some();
        let owner = finding.package.as_ref().map(|package| package.name.clone());
        let part = owner.or(finding.files.first().cloned());
        (!stands_alone).then(|| (finding.severity, part, is_cuda(analysis, finding)))
    };
    findings.sort_by_cached_key(part);
    let parts = findings.chunk_by(|a, b| part(a).is_some() && part(a) == part(b));
    let report = |lacks: &[Finding]| {
        let least = match lacks[0].severity {
            _ if is_cuda(analysis, &lacks[0]) => STACK_OF_CUDA,
            Severity::Error => STACK_OF_ERRORS,
            _ => STACK,
        };
        if lacks.len() < least { lacks.to_vec() } else { vec![joined(analysis, lacks)] }
    };
    parts.flat_map(|lacks| lacks.chunks(MOST_JOINED)).flat_map(report).collect()
}

fn is_cuda(analysis: &Analysis, lack: &Finding) -> bool {
    analysis.facts.tables.component(&lack.subject).is_some()
}

fn joined(analysis: &Analysis, lacks: &[Finding]) -> Finding {
    let names: Vec<_> = lacks.iter().map(|lack| lack.subject.clone()).collect();
    let all = |field: fn(&Finding) -> &Vec<String>| {
        evidence::unique(lacks.iter().flat_map(field).cloned())
    };
    // Commands that differ only in their last word become one.
    let fixes: Vec<_> = evidence::unique(lacks.iter().map(|lack| lack.fix.text.as_str()));
    let fixes: Vec<_> = fixes.iter().map(|fix| fix.rsplit_once(' ').unwrap_or((fix, ""))).collect();
    let command = |same: &[(&str, &str)]| {
        same.iter().fold(same[0].0.to_owned(), |all, (_, last)| all + " " + last)
    };
    let commands: Vec<_> = fixes.chunk_by(|a, b| a.0 == b.0).map(command).collect();
    // One part of a toolkit shows which release the image has.
    let of_cuda = lacks.iter().filter(|lack| is_cuda(analysis, lack));
    let nearest = of_cuda.flat_map(|lack| &lack.details).filter(|detail| detail.label == "nearest");
    let finding = Finding {
        message: format!("{} cannot be found", text::list(&names, MOST_JOINED)),
        related: names[1..].to_vec(),
        files: all(|lack| &lack.files),
        roots: all(|lack| &lack.roots),
        details: nearest.take(1).cloned().collect(),
        ..lacks[0].clone()
    };
    finding.fix(commands.join("; "))
}

fn finding(analysis: &Analysis, name: &str, issues: &[Issue]) -> Finding {
    let first = &issues[0];
    let message = match first.fault.request {
        Request::Preload => format!("{name} is to be preloaded, but cannot be found"),
        _ => format!("{name} cannot be found"),
    };
    let mut finding = evidence::of_issues(analysis, issues, name, message)
        .fix(evidence::install(analysis, first, name));
    // No search path, known or not, leads to a file that is not there.
    let is_certain = |issue: &&Issue| !matches!(issue.fault.doubt, Some(Doubt::Mount(_)));
    if first.fault.doubt == Some(Doubt::UnknownPath) {
        finding.details.retain(|detail| detail.label != "unless");
    }
    finding.severity = issues
        .iter()
        .filter(is_certain)
        .map(|issue| issue.importance.severity())
        .max()
        .unwrap_or(Severity::Note);
    if let Some(nearest) = nearest(analysis, first, name) {
        finding = finding.detail("nearest", nearest);
    }
    match evidence::removal(analysis, name) {
        Some(removal) => finding
            .detail(
                "deleted",
                format!("{} by {}", removal.path, evidence::layer_name(analysis, removal.by)),
            )
            .blame(Some(removal.by)),
        None => finding,
    }
}

fn nearest(analysis: &Analysis, issue: &Issue, name: &str) -> Option<String> {
    let wanted = Version::of_soname(name).unwrap_or_else(|| Version::new(0, 0));
    let files = analysis
        .facts
        .survey
        .kin(name)
        .iter()
        .filter_map(|file| Some((file, analysis.tree.object(file)?)));
    let distance = |(file, object): &(&String, &std::sync::Arc<crate::elf::Object>)| {
        let soname = object.soname.as_deref().unwrap_or(path::file_name(file));
        let own = Version::of_soname(soname).unwrap_or_else(|| Version::new(0, 0));
        let is_renamed = path::split_soname(soname).map(|(stem, _)| stem)
            != path::split_soname(path::file_name(name)).map(|(stem, _)| stem);
        (
            is_renamed,
            own.major().abs_diff(wanted.major()),
            own.minor().abs_diff(wanted.minor()),
            path::file_name(file) != soname,
        )
    };
    let (file, object) = files.min_by_key(distance)?;
    let soname = object.soname.as_deref().unwrap_or(path::file_name(file));
    let release =
        analysis.facts.tables.component(soname).and_then(|component| component.release(soname));
    Some(match release {
        _ if object.abi != issue.run.process.abi() => {
            format!("{file}, which is built for {}", object.abi.name())
        }
        _ if crate::gpu::is_stub(analysis.facts.tables, file, object) => {
            format!("{file}, which is only a stub for linking")
        }
        Some(release) if release.from == release.to => {
            format!("{file}, which is from CUDA {}", release.from)
        }
        Some(release) => format!("{file}, which is from CUDA {} to {}", release.from, release.to),
        None => file.clone(),
    })
}

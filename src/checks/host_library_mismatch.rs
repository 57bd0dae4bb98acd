use super::Case;
use super::evidence;
use crate::finding::{Finding, Severity};
use crate::host::mount::CUDA_DRIVER;
use crate::loader::FaultKind;
use crate::model::{Analysis, Issue};

pub fn check(case: &Case) -> Vec<Finding> {
    let analysis = case.analysis;
    let unmet =
        analysis.issues().filter(|issue| evidence::is_hosts(issue.needer())).filter_map(|issue| {
            match &issue.fault.kind {
                FaultKind::NotFound { name, .. } if !issue.run.process.is_musl() => {
                    Some((name, issue))
                }
                FaultKind::Version { version, .. } => Some((version, issue)),
                _ => None,
            }
        });
    let groups = evidence::group(unmet);
    groups
        .into_iter()
        .map(|(subject, issues)| finding(analysis, subject, &issues))
        .chain(under_musl(analysis))
        .collect()
}

fn finding(analysis: &Analysis, subject: &str, issues: &[Issue]) -> Finding {
    let (first, library) = (&issues[0], issues[0].needer().soname());
    let (lack, fix) = match &first.fault.kind {
        FaultKind::Version { .. } => (
            "which the image's glibc is too old for",
            "use a base image whose glibc is as new as the host's".to_owned(),
        ),
        _ => (
            "which the image does not have on its search path",
            evidence::install(analysis, first, subject),
        ),
    };
    let mut finding = evidence::of_issues(
        analysis,
        issues,
        subject,
        format!("the host's {library} needs {subject}, {lack}"),
    )
    .fix(fix);
    finding.files = evidence::unique(
        issues
            .iter()
            .filter_map(|issue| issue.run.chain(issue.fault.needer).into_iter().rev().nth(1)),
    );
    // Without a profile the needs are those of one driver release, which an older one may not share.
    let is_sure = !analysis.target.libraries.is_empty()
        || !matches!(first.fault.kind, FaultKind::Version { .. });
    if is_sure { finding } else { finding.at_most(Severity::Warning) }
}

/// NVIDIA only builds its driver for glibc.
fn under_musl(analysis: &Analysis) -> Option<Finding> {
    let uses_driver = |run: &&crate::model::Run| {
        run.process.is_musl()
            && run
                .process
                .named(CUDA_DRIVER)
                .is_some_and(|id| evidence::is_hosts(&run.process.objects[id]))
    };
    let runs: Vec<_> =
        analysis.runs.iter().filter(uses_driver).filter(|_| analysis.target.wants_gpu()).collect();
    let severity =
        runs.iter().map(|run| run.importance.min(run.gpu).severity()).max()?.min(Severity::Warning);
    let finding = Finding::new(
        severity,
        CUDA_DRIVER,
        format!("the host's {CUDA_DRIVER} is built for glibc, and is loaded under musl"),
    );
    Some(evidence::of_files(
        analysis,
        runs.iter().map(|run| run.root.clone()).collect(),
        finding.fix("use a base image with glibc"),
    ))
}

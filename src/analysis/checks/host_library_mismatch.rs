use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Finding, Problem};
use crate::graph::{Doubt, Fault, Harm};
use crate::host::mount::CUDA_DRIVER;
use crate::model::LoadFailure;
use loader::FaultKind;

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let of_host = input.analysis.failures().filter(|failure| evidence::is_hosts(failure.needer()));
    let unmet = of_host.filter_map(|failure| match &failure.fault.kind {
        FaultKind::NotFound { name, .. } if !failure.run.process.is_musl() => Some((name, failure)),
        FaultKind::Version { version, .. } => Some((version, failure)),
        _ => None,
    });
    let groups = evidence::group(input, unmet);
    let findings =
        groups.iter().filter_map(|(subject, failures)| finding(input, subject, failures));
    findings.chain(under_musl(input)).collect()
}

fn finding(input: &CheckInput, subject: &str, failures: &[LoadFailure]) -> Option<Finding> {
    let (analysis, first) = (input.analysis, failures.first()?);
    let (library, name) = (first.needer().soname().to_owned(), subject.to_owned());
    let (problem, advice, doubt) = match first.fault.kind {
        FaultKind::Version { .. } => (
            Problem::HostNeedsGlibc { library, version: name },
            vec![Advice::MatchHostsGlibc],
            // Without a profile the need is that of one release, which an older one may not share.
            (analysis.target.libraries.is_empty() && !analysis.target.job.binds_mpi)
                .then_some(Doubt::DependsOnHost),
        ),
        _ => (
            Problem::HostNeedsLibrary { library, name },
            evidence::install(analysis, first, subject),
            None,
        ),
    };
    let mut finding = evidence::of_failures_as(input, failures, subject, problem, |_, fault| {
        fault.unless(doubt.clone())
    })?;
    let askers = failures.iter().filter_map(|failure| failure.run.asker_of(failure.fault.needer));
    finding.files = evidence::unique(askers.map(|asker| asker.real.clone()));
    Some(finding.advise_all(advice))
}

/// NVIDIA only builds its driver for glibc.
fn under_musl(input: &CheckInput) -> Option<Finding> {
    if !input.analysis.target.wants_gpu() {
        return None;
    }
    let (mut faults, mut roots) = (Vec::new(), Vec::new());
    for run in input.analysis.runs.iter().filter(|run| run.process.is_musl()) {
        if let Some(driver) = run.process.named(CUDA_DRIVER)
            && evidence::is_hosts(&run.process.objects[driver])
        {
            faults.push(Fault {
                step: run.gpu.clone(),
                ..Fault::at(run.node_of(driver)).harm(Harm::Unknown)
            });
            roots.push(run.root.clone());
        }
    }
    let finding = input.finding(faults, CUDA_DRIVER, Problem::DriverUnderMusl)?;
    Some(evidence::of_files(input.analysis, roots, finding).advise(Advice::UseGlibc))
}

//! Libraries from the host that need what the image does not have.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Problem};
use crate::grading::{Case, Sink};
use crate::graph::{Doubt, Fault, Harm};
use crate::host::mount::CUDA_DRIVER;
use crate::model::{Analysis, LoadFailure};
use loader::FaultKind;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let (analysis, target) = (input.analysis, input.analysis.target);
    // Without a profile the need is that of one release, which an older one may not share.
    let is_assumed = target.libraries.is_empty() && !target.job.binds_mpi;
    let mut cases = Vec::new();
    for failure in analysis.failures().filter(|failure| evidence::is_hosts(failure.needer())) {
        let (cause, doubt) = match &failure.fault.kind {
            FaultKind::NotFound { name, .. } if !failure.run.process.is_musl() => (name, None),
            FaultKind::Version { version, .. } => {
                (version, is_assumed.then_some(Doubt::DependsOnHost))
            }
            _ => continue,
        };
        cases.push(evidence::failure_case(analysis, cause, failure, doubt));
    }
    sink.report(cases, describe);
    if target.vendor().is_some() {
        report_musl(analysis, sink);
    }
}

fn describe(analysis: &Analysis, failures: &[LoadFailure]) -> Option<Description> {
    let first = failures.first()?;
    let library = first.needer().soname().to_owned();
    if let FaultKind::Version { version, .. } = &first.fault.kind {
        let problem = Problem::HostNeedsGlibc { library, version: version.clone() };
        return Some(Description::new(version, problem).advise(Advice::MatchHostsGlibc));
    }
    let name = first.fault.kind.name()?;
    let problem = Problem::HostNeedsLibrary { library, name: name.to_owned() };
    Some(Description::new(name, problem).advise_all(evidence::install(analysis, first, name)))
}

/// NVIDIA only builds its driver for glibc.
fn report_musl(analysis: &Analysis, sink: &mut Sink) {
    let mut cases = Vec::new();
    for run in analysis.runs.iter().filter(|run| run.process.is_musl()) {
        if let Some(driver) = run.process.named(CUDA_DRIVER)
            && evidence::is_hosts(&run.process.objects[driver])
        {
            let fault = Fault::at(run.node_of(driver)).through(&run.gpu).harm(Harm::Unknown);
            cases.push(Case::alone(fault).in_file(&run.root));
        }
    }
    sink.report(cases, |_, _| {
        Some(Description::new(CUDA_DRIVER, Problem::DriverUnderMusl).advise(Advice::UseGlibc))
    });
}

use super::evidence::{self, Winner};
use super::input::CheckInput;
use crate::finding::{Advice, DriverOutcome, Evidence, Finding, Problem};
use crate::gpu;
use crate::graph::{Doubt, Harm};
use crate::host::Driver;
use crate::host::compat::{BranchFit, COMPAT_DIR, Compat};
use crate::host::mount::CUDA_DRIVER;
use crate::model::{Analysis, Change, LoadFailure};
use crate::tables::Runtime;
use facts::base::path;
use facts::base::version::Version;
use facts::image::SourceKind;
use loader::{FaultKind, Loaded};

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let tables = input.analysis.index.tables;
    let mut real = evidence::winners(input, |loaded| {
        tables.driver_library(loaded.soname()).is_some()
            && !gpu::is_stub(tables, &loaded.real, &loaded.object)
    });
    // One driver is one cause, so `libcuda` speaks for the rest of its directory.
    real.sort_by_key(|winner| {
        (path::parent(&winner.loaded.real), winner.loaded.soname() != CUDA_DRIVER)
    });
    real.dedup_by_key(|winner| path::parent(&winner.loaded.real));
    let mut findings: Vec<_> = real.iter().filter_map(|winner| baked(input, winner)).collect();

    let leftovers = input.analysis.failures().filter_map(|failure| match &failure.fault.kind {
        FaultKind::Refused { name, path, .. } if tables.driver_library(name).is_some() => {
            Some((path, failure))
        }
        _ => None,
    });
    for failures in evidence::group(input, leftovers).values() {
        findings.extend(leftover(input, failures));
    }
    findings
}

fn baked(input: &CheckInput, winner: &Winner) -> Option<Finding> {
    let (analysis, index, loaded) = (input.analysis, input.analysis.index, winner.loaded);
    let mut expectations = index.options.expectations.iter();
    let is_expected =
        expectations.any(|expectation| path::below(&loaded.path, &expectation.dir).is_some());
    let is_the_hosts =
        index.image.origin.kind == SourceKind::Machine && analysis.target.driver.is_none();
    if is_expected || is_the_hosts || analysis.runtime.name == Runtime::None {
        return None;
    }
    let owner = index.packages.owner(&loaded.real);
    let is_compat =
        loaded.real.contains("compat") || owner.is_some_and(|owner| owner.name.contains("compat"));
    let version = gpu::driver_version(loaded);
    let outcome = outcome(analysis, loaded, version.as_ref(), is_compat)?;
    let is_known = matches!(
        outcome,
        DriverOutcome::Mismatch(_)
            | DriverOutcome::NoForwardCompat(_)
            | DriverOutcome::RefusedBranch(..)
    );
    let problem =
        Problem::DriverInImage { soname: loaded.soname().to_owned(), is_compat, version, outcome };
    let mut finding = winner.finding(input, problem, |fault| {
        if is_known {
            fault.harm(Harm::FailsOnTarget)
        } else {
            fault.unless([Doubt::DependsOnHost])
        }
    })?;
    let dir = path::parent(&loaded.path).to_owned();
    let mut chosen = analysis.mounted.compat.iter();
    if chosen.any(|compat| path::parent(&compat.file) == path::parent(&loaded.real)) {
        // However the image hides it, the runtime would bring it back.
        finding.remedies = vec![vec![Change::RemoveTree(COMPAT_DIR.to_owned())]];
        return Some(finding.with([Evidence::CompatByRuntime]).advise(Advice::RemoveCompat));
    }
    Some(finding.advise(if is_compat { Advice::HideCompat(dir) } else { Advice::RemoveDriver }))
}

/// `None` if the image's driver works on the target.
fn outcome(
    analysis: &Analysis,
    loaded: &Loaded,
    own: Option<&Version>,
    is_compat: bool,
) -> Option<DriverOutcome> {
    let Some((own, host)) = own.zip(analysis.target.driver.as_ref()) else {
        return Some(if is_compat {
            DriverOutcome::NeedsOlderHost
        } else {
            DriverOutcome::NeedsSameHost
        });
    };
    if *own == host.version && host.spelling == host.version.to_string() {
        None
    } else if own.compare_shared(&host.version).is_eq() {
        Some(DriverOutcome::NeedsSameRelease(host.clone()))
    } else if !is_compat || *own < host.version {
        Some(DriverOutcome::Mismatch(host.clone()))
    } else {
        outcome_of_newer_compat(analysis, loaded, host)
    }
}

fn outcome_of_newer_compat(
    analysis: &Analysis,
    loaded: &Loaded,
    host: &Driver,
) -> Option<DriverOutcome> {
    let with = |allows: Option<bool>| {
        let mut gpus = analysis.target.gpus.iter();
        gpus.find(|gpu| gpu.brand.is_some_and(|it| it.has_forward_compatibility() == allows))
    };
    if let Some(gpu) = with(Some(false)) {
        return Some(DriverOutcome::NoForwardCompat(gpu.clone()));
    }
    let compat = Compat::in_directory(&analysis.tree, path::parent(&loaded.real));
    match compat.map_or(BranchFit::Fits, |compat| compat.fit(analysis.index.tables, host)) {
        BranchFit::Refused(hosts) => Some(DriverOutcome::RefusedBranch(host.clone(), hosts)),
        BranchFit::Unlisted(hosts) => Some(DriverOutcome::UnlistedBranch(host.clone(), hosts)),
        BranchFit::Fits => with(None).cloned().map(DriverOutcome::NeedsCertifiedGpu),
    }
}

fn leftover(input: &CheckInput, failures: &[LoadFailure]) -> Option<Finding> {
    let first = failures.first()?;
    let FaultKind::Refused { name, path: file, why, via } = &first.fault.kind else { return None };
    let problem = Problem::DriverLeftover { name: name.clone(), why: why.clone() };
    let finding = evidence::of_failures(input, failures, name, problem)?
        .with([Evidence::Found { file: file.clone(), through: first.run.process.describe(*via) }])
        .advise(Advice::RemoveLeftover(file.clone()))
        .blame(input.analysis.tree.entry(file).and_then(|node| node.layer))
        .remedy([Change::Remove(file.clone())]);
    Some(finding)
}

//! Driver files in the image that are loaded in the place of the host's.

use super::evidence::{self, Winner};
use super::input::CheckInput;
use crate::finding::{Advice, Description, DriverOutcome, Evidence, Problem};
use crate::gpu;
use crate::grading::Sink;
use crate::graph::{Doubt, Fault, Harm};
use crate::host::Driver;
use crate::host::compat::{BranchFit, COMPAT_DIR, Compat};
use crate::host::mount::CUDA_DRIVER;
use crate::model::{Analysis, Change, LoadFailure};
use crate::tables::{Runtime, Vendor};
use facts::base::path;
use facts::base::version::Version;
use facts::image::SourceKind;
use loader::{FaultKind, Loaded};

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let (analysis, tables) = (input.analysis, input.analysis.index.tables);
    let mut real = evidence::winners(analysis, |loaded| {
        tables.driver_library(loaded.soname()).is_some()
            && !gpu::is_stub(tables, &loaded.real, &loaded.object)
    });
    // One driver is one cause, so `libcuda` speaks for the rest of its directory.
    real.sort_by_key(|winner| {
        (path::parent(&winner.loaded.real), winner.loaded.soname() != CUDA_DRIVER)
    });
    real.dedup_by_key(|winner| path::parent(&winner.loaded.real));
    for winner in &real {
        report_baked(analysis, winner, sink);
    }

    let leftovers = evidence::failure_cases(analysis, |failure| match &failure.fault.kind {
        FaultKind::Refused { name, path, .. } if tables.driver_library(name).is_some() => {
            Some(path)
        }
        _ => None,
    });
    sink.report(leftovers, describe_leftover);
}

fn report_baked<'a>(analysis: &Analysis, winner: &Winner<'a>, sink: &mut Sink<'a>) {
    let (index, loaded) = (analysis.index, winner.loaded);
    let mut expectations = index.options.expectations.iter();
    let is_expected =
        expectations.any(|expectation| path::below(&loaded.path, &expectation.dir).is_some());
    let is_the_hosts =
        index.image.origin.kind == SourceKind::Machine && analysis.target.driver.is_none();
    let is_unused = analysis.runtime.name == Runtime::None || analysis.vendor != Vendor::Nvidia;
    if is_expected || is_the_hosts || is_unused {
        return;
    }
    let (is_compat, version) = (is_compat(analysis, loaded), gpu::driver_version(loaded));
    let Some(outcome) = outcome(analysis, loaded, version.as_ref(), is_compat) else { return };
    let is_known = matches!(
        outcome,
        DriverOutcome::Mismatch(_)
            | DriverOutcome::NoForwardCompat(_)
            | DriverOutcome::RefusedBranch(..)
    );
    let problem =
        Problem::DriverInImage { soname: loaded.soname().to_owned(), is_compat, version, outcome };
    let qualify = |fault: Fault| {
        if is_known {
            fault.harm(Harm::FailsOnTarget)
        } else {
            fault.unless([Doubt::DependsOnHost])
        }
    };
    sink.report(winner.cases(qualify), move |analysis, users| {
        let mut finding = Winner::describe(analysis, *users.first()?, problem.clone());
        let mut chosen = analysis.mounted.compat.iter();
        if chosen.any(|compat| path::parent(&compat.file) == path::parent(&loaded.real)) {
            // However the image hides it, the runtime would bring it back.
            finding.remedies = vec![vec![Change::RemoveTree(COMPAT_DIR.to_owned())]];
            return Some(finding.with([Evidence::CompatByRuntime]).advise(Advice::RemoveCompat));
        }
        let dir = path::parent(&loaded.path).to_owned();
        Some(finding.advise(if is_compat { Advice::HideCompat(dir) } else { Advice::RemoveDriver }))
    });
}

/// Whether it is a part of `cuda-compat`, going by the note in the `libcuda` beside it, or else by
/// a whole word in the name of its directory or its package.
fn is_compat(analysis: &Analysis, loaded: &Loaded) -> bool {
    let dir = path::parent(&loaded.real);
    let has_word = |name: &str| name.split(['/', '-', '_', '.']).any(|word| word == "compat");
    Compat::in_directory(&analysis.tree, dir).is_some_and(|compat| compat.hosts.is_some())
        || has_word(dir)
        || analysis.index.packages.owner(&loaded.real).is_some_and(|owner| has_word(&owner.name))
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
        newer_compat_outcome(analysis, loaded, host)
    }
}

fn newer_compat_outcome(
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

fn describe_leftover(analysis: &Analysis, failures: &[LoadFailure]) -> Option<Description> {
    let first = failures.first()?;
    let FaultKind::Refused { name, path: file, why, via } = &first.fault.kind else { return None };
    let problem = Problem::DriverLeftover { name: name.clone(), why: why.clone() };
    let finding = Description::new(name, problem)
        .with([Evidence::Found { file: file.clone(), through: first.run.process.describe(*via) }])
        .advise(Advice::RemoveLeftover(file.clone()))
        .blame(evidence::layer(analysis, file))
        .remedy([Change::Remove(file.clone())]);
    Some(finding)
}

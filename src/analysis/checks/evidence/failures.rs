//! What the loader and the libraries' own searches fail at, as cases.

use super::copies::{Miss, suspect};
use crate::grading::{Case, Directness};
use crate::graph::{Doubt, Fault};
use crate::model::{Analysis, LackKind, LoadFailure, Run};
use crate::tables::Vendor;
use loader::{FaultKind, Link, Loaded, Request};

/// The failure's fault, with what the other files of the image say of it.
fn fault(analysis: &Analysis, failure: &LoadFailure) -> Fault {
    let mut fault = failure.to_fault();
    match &failure.fault.kind {
        // No search path, known or not, leads to a file that is not there.
        FaultKind::NotFound { name, .. }
            if fault.doubts.contains(&Doubt::UnknownLibraryPath)
                && analysis.index.tables.driver_library(name).is_none()
                && Miss::is_absent(analysis, failure) =>
        {
            fault.doubts.retain(|doubt| *doubt != Doubt::UnknownLibraryPath);
        }
        FaultKind::Symbol { import, is_lazy: true, .. }
            if failure.fault.needer != 0
                && !fault.doubts.contains(&Doubt::NeverCalled)
                && analysis.index.packages.is_owned(&failure.needer().real)
                && suspect(analysis, failure, import).is_none() =>
        {
            fault.doubts.push(Doubt::NeverCalled);
        }
        _ => {}
    }
    // With AMD's GPUs, Apptainer binds a few of the host's libraries, if the host has them.
    let runtime = analysis.runtime;
    let may_be_bound = |name: &str| {
        runtime.vendor == Vendor::Amd
            && analysis.target.libraries.is_empty()
            && runtime.also.iter().any(|it| it == name)
    };
    let is_not_found =
        matches!(&failure.fault.kind, FaultKind::NotFound { name, .. } if may_be_bound(name));
    fault.unless(is_not_found.then_some(Doubt::DependsOnHost))
}

/// The fault that a request for a library is if it failed, and that it would be otherwise.
pub fn fault_of_request(analysis: &Analysis, run: &Run, link: &Link) -> Fault {
    run.failure_of(link)
        .map_or_else(|| run.fault_without(link), |failure| fault(analysis, &failure))
}

/// The case of a failure, with any doubt that its rule has about it.
pub fn failure_case<'a, Cause>(
    analysis: &Analysis,
    cause: Cause,
    failure: LoadFailure<'a>,
    doubt: Option<Doubt>,
) -> Case<'a, Cause, LoadFailure<'a>> {
    let (run, needer) = (failure.run, failure.fault.needer);
    // The host's files are not the image's to mend, so the one that asked for them is named.
    let file = match run.asker_of(needer) {
        Some(asker) if is_hosts(failure.needer()) => &asker.real,
        _ => asker(&failure),
    };
    let directness = match (failure.fault.request == Request::Needed, Some(needer) == run.head) {
        (true, true) => Directness::RootIsLinked,
        (true, false) => Directness::LibraryIsLinked,
        (false, true) => Directness::RootOpens,
        (false, false) => Directness::LibraryOpens,
    };
    let case = Case::new(cause, fault(analysis, &failure).unless(doubt), failure);
    case.in_file(file).in_process(run, needer).directly(directness)
}

/// A case for each failure that has a cause.
pub fn failure_cases<'a, Cause>(
    analysis: &'a Analysis,
    cause: impl Fn(&LoadFailure<'a>) -> Option<Cause>,
) -> Vec<Case<'a, Cause, LoadFailure<'a>>> {
    let case = |failure| Some(failure_case(analysis, cause(&failure)?, failure, None));
    analysis.failures().filter_map(case).collect()
}

/// The plug-ins and manifests that libraries look for in vain, if `name` has a name for them.
/// The detail of a case is what it lacks, and the library that looks for that.
pub fn lack_cases<'a>(
    analysis: &'a Analysis,
    name: impl Fn(&LackKind) -> Option<&str>,
    doubt: Option<Doubt>,
) -> Vec<Case<'a, &'a LackKind, (&'a LackKind, &'a Loaded)>> {
    let mut cases = Vec::new();
    for run in &analysis.runs {
        for lack in &run.lacks {
            let Some(name) = name(&lack.kind) else { continue };
            let fault = Fault::at(run.node_of(lack.library)).through(&lack.step).wanting(name);
            let detail = (&lack.kind, &*run.process.objects[lack.library]);
            cases.push(
                Case::new(&lack.kind, fault.unless(doubt.clone()), detail).in_file(&run.root),
            );
        }
    }
    cases
}

/// The name of a library that was not found, unless it is the driver's or one that the driver needs.
pub fn missed_name<'a>(analysis: &Analysis, failure: &LoadFailure<'a>) -> Option<&'a str> {
    let FaultKind::NotFound { name, .. } = &failure.fault.kind else { return None };
    let is_drivers =
        is_hosts(failure.needer()) || analysis.index.tables.driver_library(name).is_some();
    (!is_drivers).then_some(name)
}

/// The failure that leads each library, where those of one library follow each other.
pub fn first_of_each_name<'f, 'a>(
    failures: &'f [LoadFailure<'a>],
) -> Vec<(&'a str, &'f LoadFailure<'a>)> {
    let libraries = failures.chunk_by(|a, b| a.fault.kind.name() == b.fault.kind.name());
    libraries.filter_map(|all| Some((all[0].fault.kind.name()?, &all[0]))).collect()
}

/// Whether it stands in for a library that the runtime brings from the host.
pub fn is_hosts(loaded: &Loaded) -> bool {
    loaded.object.stand_in.is_some()
}

/// The file that asks. An interpreter only asks on behalf of a package's code.
pub fn asker<'a>(failure: &LoadFailure<'a>) -> &'a str {
    if failure.fault.needer == 0 { &failure.run.root } else { &failure.needer().real }
}

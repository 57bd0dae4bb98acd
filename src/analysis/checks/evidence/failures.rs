//! From faults of the loader to a finding.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::copies::{Miss, suspect};
use super::files::{of_files, unique};
use crate::checks::input::CheckInput;
use crate::finding::{Finding, Problem};
use crate::graph::{Doubt, Fault, Severity};
use crate::model::{Analysis, LoadFailure, Run};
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
    fault
}

/// The fault that a request for a library is if it failed, and that it would be otherwise.
pub fn fault_of_request(analysis: &Analysis, run: &Run, link: &Link) -> Fault {
    run.failure_of(link)
        .map_or_else(|| run.fault_without(link), |failure| fault(analysis, &failure))
}

/// What the graph makes of one failure. It serves to sort and to group, never to grade.
pub fn severity(input: &CheckInput, failure: &LoadFailure) -> Severity {
    Severity::of(input.paths, &fault(input.analysis, failure))
}

/// Groups in key order. Within each, the failure that tells the story best comes first: the worst,
/// under the strongest root, in a file that is linked to what it lacks.
pub fn group<'a, K: Ord>(
    input: &CheckInput,
    failures: impl IntoIterator<Item = (K, LoadFailure<'a>)>,
) -> BTreeMap<K, Vec<LoadFailure<'a>>> {
    let mut groups: BTreeMap<K, Vec<LoadFailure>> = BTreeMap::new();
    for (key, failure) in failures {
        groups.entry(key).or_default().push(failure);
    }
    for failures in groups.values_mut() {
        failures.sort_by_cached_key(|failure| {
            let LoadFailure { run, fault, .. } = failure;
            (
                Reverse(severity(input, failure)),
                input.paths.purpose(run.node_of(fault.needer)),
                fault.request != Request::Needed,
                Some(fault.needer) != run.head,
            )
        });
    }
    groups
}

/// The libraries that were not found, other than the driver's and those that the driver needs.
pub fn misses<'a>(analysis: &'a Analysis) -> impl Iterator<Item = (&'a str, LoadFailure<'a>)> {
    analysis.failures().filter_map(|failure| {
        let FaultKind::NotFound { name, .. } = &failure.fault.kind else { return None };
        let is_drivers =
            is_hosts(failure.needer()) || analysis.index.tables.driver_library(name).is_some();
        (!is_drivers).then_some((name.as_str(), failure))
    })
}

/// Whether it stands in for a library that the runtime brings from the host.
pub fn is_hosts(loaded: &Loaded) -> bool {
    loaded.object.stand_in.is_some()
}

pub fn of_failures(
    input: &CheckInput,
    failures: &[LoadFailure],
    subject: &str,
    problem: Problem,
) -> Option<Finding> {
    of_failures_as(input, failures, subject, problem, |_, fault| fault)
}

/// The same, where the rule knows more of each fault.
pub fn of_failures_as(
    input: &CheckInput,
    failures: &[LoadFailure],
    subject: &str,
    problem: Problem,
    qualify: impl Fn(&LoadFailure, Fault) -> Fault,
) -> Option<Finding> {
    let faults = failures.iter().map(|failure| qualify(failure, fault(input.analysis, failure)));
    let finding = input.finding(faults, subject, problem)?;
    let mut finding = of_files(input.analysis, unique(failures.iter().map(asker)), finding);
    finding.roots = unique(failures.iter().map(|failure| failure.run.root.clone()));
    let first = failures.first()?;
    finding.chain = match first.fault.needer {
        0 => vec![asker(first)],
        needer => first.run.chain(needer),
    };
    Some(finding)
}

/// The file that asks. An interpreter only asks on behalf of a package's code.
pub fn asker(failure: &LoadFailure) -> String {
    if failure.fault.needer == 0 { failure.run.root.clone() } else { failure.needer().real.clone() }
}

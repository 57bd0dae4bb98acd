use super::evidence;
use super::input::CheckInput;
use crate::base::path;
use crate::finding::{Advice, Finding, Problem};
use crate::graph::Doubt;
use crate::host::mount::{self, CAPABILITIES, Mount};
use crate::loader::{FaultKind, Request};
use crate::model::{Analysis, Change, LoadFailure};
use crate::tables::{Capability, DriverLibrary, Runtime};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Cause<'a> {
    NoRuntime,
    /// The runtime mounts it here, where nothing looks.
    OffPath(String),
    Withheld(Capability),
    BareName(&'a str),
    NotAmongThem(&'a str),
}

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let analysis = input.analysis;
    let undelivered = analysis.failures().filter_map(|failure| {
        let FaultKind::NotFound { name, .. } = &failure.fault.kind else { return None };
        Some((cause(analysis, name, analysis.index.tables.driver_library(name)?), failure))
    });
    let groups = evidence::group(input, undelivered);
    groups.iter().filter_map(|(cause, failures)| finding(input, cause, failures)).collect()
}

fn granted(analysis: &Analysis) -> Vec<Capability> {
    mount::capabilities(&analysis.given.environ).unwrap_or_default()
}

fn cause<'a>(analysis: &Analysis, name: &'a str, library: &DriverLibrary) -> Cause<'a> {
    let Analysis { index, target, runtime, .. } = *analysis;
    let mount = Mount { tables: index.tables, target, runtime, abi: index.abi };
    let Some(dir) = mount.directory(&analysis.tree) else { return Cause::NoRuntime };
    if let Some(needed) = library.capability
        && runtime.reads_capabilities
        && !granted(analysis).iter().any(|granted| granted.brings(needed))
    {
        Cause::Withheld(needed)
    } else if analysis.tree.exists(&path::join(&dir, name)) {
        Cause::OffPath(dir)
    } else if name.ends_with(".so") {
        Cause::BareName(name)
    } else {
        Cause::NotAmongThem(name)
    }
}

fn doubt(analysis: &Analysis, cause: &Cause, failure: &LoadFailure) -> Option<Doubt> {
    let target = analysis.target;
    match cause {
        // A file that opens the driver by itself can usually do without it.
        Cause::NoRuntime if failure.fault.request != Request::Needed => Some(Doubt::NoGpuAskedFor),
        // Apptainer binds the bare name too if the host's cache happens to list it.
        Cause::BareName("libcuda.so")
            if analysis.runtime.name == Runtime::Apptainer
                && target.libraries.is_empty()
                && target.runtime.is_none() =>
        {
            Some(Doubt::DependsOnHost)
        }
        _ => (!target.is_stated()).then_some(Doubt::NoTargetNamed),
    }
}

fn finding(input: &CheckInput, cause: &Cause, failures: &[LoadFailure]) -> Option<Finding> {
    let analysis = input.analysis;
    let all = evidence::unique(failures.iter().filter_map(|failure| failure.fault.kind.name()));
    let names = all.iter().map(|name| (*name).to_owned()).collect();
    let runtime = analysis.runtime.title.clone();
    let (problem, advice, remedy) = match cause {
        Cause::NoRuntime => (Problem::NoGpuRuntime { names }, Advice::UseGpuRuntime, None),
        Cause::OffPath(dir) => (
            Problem::DriverOffPath { runtime, names, dir: dir.clone() },
            Advice::KeepOnPath(dir.clone()),
            Some(Change::Append(dir.clone())),
        ),
        Cause::Withheld(capability) => {
            let words = granted(analysis).into_iter().chain([*capability]).map(Capability::name);
            let value = words.collect::<Vec<_>>().join(",");
            (
                Problem::CapabilityWithheld { names, capability: *capability },
                Advice::SetCapabilities(value.clone()),
                Some(Change::Set { name: CAPABILITIES.to_owned(), value }),
            )
        }
        Cause::BareName(name) => {
            let mut sonames = analysis.index.tables.driver_library(name)?.sonames.iter();
            let soname = sonames.find(|soname| soname.starts_with(name))?.clone();
            let advice = Advice::UseSoname(soname.clone());
            (Problem::BareDriverName { name: (*name).to_owned(), runtime, soname }, advice, None)
        }
        Cause::NotAmongThem(name) => (
            Problem::NotDelivered { name: (*name).to_owned(), runtime },
            Advice::UsePublicSoname,
            None,
        ),
    };
    let (subject, related) = all.split_first()?;
    let mut finding =
        evidence::of_failures_as(input, failures, subject, problem, |failure, fault| {
            fault.unless(doubt(analysis, cause, failure))
        })?;
    finding.remedies.extend(remedy.map(|change| vec![change]));
    Some(finding.related_to(related).advise(advice))
}

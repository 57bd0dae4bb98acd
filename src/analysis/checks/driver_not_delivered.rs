use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Finding, Problem};
use crate::graph::Doubt;
use crate::host::mount::{self, CAPABILITIES, Mount, VISIBLE_DEVICES};
use crate::model::{Analysis, Change, Lack, LackKind, LoadFailure, Run};
use crate::tables::{Api, Capability, DriverLibrary};
use facts::base::path;
use facts::base::version::Version;
use loader::{FaultKind, Request};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Cause<'a> {
    NoRuntime,
    /// The runtime waits to be asked, and the library also takes this capability.
    NotAsked(Option<Capability>),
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
    let mut findings: Vec<_> =
        groups.iter().filter_map(|(cause, failures)| finding(input, cause, failures)).collect();
    for (kind, lacks) in evidence::lacks(analysis) {
        if let LackKind::Manifest { api, file } = kind {
            findings.extend(without_manifest(input, *api, file, &lacks));
        }
    }
    findings
}

fn without_manifest(
    input: &CheckInput,
    api: Api,
    file: &str,
    lacks: &[(&Run, &Lack)],
) -> Option<Finding> {
    let Analysis { index, runtime, .. } = *input.analysis;
    let row = index.tables.icd_loaders.iter().find(|row| row.api == api)?;
    let problem = Problem::NoManifest { api, library: row.library.clone() };
    let finding = evidence::of_lacks(input, lacks, path::file_name(file), problem, None)?;
    let capability = index.tables.driver_library(&row.library)?.capability?;
    if runtime.manifests.contains(&api) && runtime.reads_capabilities {
        let value = with_capability(input.analysis, capability);
        let change = Change::Set { name: CAPABILITIES.to_owned(), value: value.clone() };
        return Some(finding.advise(Advice::SetCapabilities(value)).remedy([change]));
    }
    let finding = finding.advise(Advice::AddManifest(file.to_owned()));
    // The manifests of the others state a version of their interface, which is the host's to say.
    let write = Change::Write { path: file.to_owned(), line: row.library.clone() };
    Some(if api == Api::OpenCl { finding.remedy([write]) } else { finding })
}

fn with_capability(analysis: &Analysis, capability: Capability) -> String {
    let words = granted(analysis).into_iter().chain([capability]).map(Capability::name);
    words.collect::<Vec<_>>().join(",")
}

fn granted(analysis: &Analysis) -> Vec<Capability> {
    mount::capabilities(analysis.runtime, &analysis.given.environ).unwrap_or_default()
}

fn cause<'a>(analysis: &Analysis, name: &'a str, library: &DriverLibrary) -> Cause<'a> {
    let Analysis { index, target, runtime, .. } = *analysis;
    let mount = Mount { tables: index.tables, target, runtime, abi: index.abi };
    let Some(dir) = mount.directory(&analysis.tree) else { return Cause::NoRuntime };
    let is_withheld = |needed: &Capability| {
        runtime.reads_capabilities
            && !granted(analysis).iter().any(|granted| granted.brings(*needed))
    };
    let withheld = library.capability.filter(is_withheld);
    if !mount::is_asked(runtime, &analysis.given.environ) {
        Cause::NotAsked(withheld)
    } else if let Some(needed) = withheld {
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
        Cause::BareName(_)
            if analysis.runtime.takes_bare_names() && target.libraries.is_empty() =>
        {
            Some(Doubt::DependsOnHost)
        }
        // The name may hold the very version that the host has.
        Cause::NotAmongThem(name) if target.driver.is_none() && has_driver_version(name) => {
            Some(Doubt::DependsOnHost)
        }
        _ => None,
    }
}

fn has_driver_version(name: &str) -> bool {
    Version::of_soname(name).is_some_and(|version| version.major() >= 100)
}

fn finding(input: &CheckInput, cause: &Cause, failures: &[LoadFailure]) -> Option<Finding> {
    let analysis = input.analysis;
    let all = evidence::unique(failures.iter().filter_map(|failure| failure.fault.kind.name()));
    let names = all.iter().map(|name| (*name).to_owned()).collect();
    let runtime = analysis.runtime.title.clone();
    let (problem, advice, remedy) = match cause {
        Cause::NoRuntime => (Problem::NoGpuRuntime { names }, Advice::UseGpuRuntime, Vec::new()),
        Cause::NotAsked(withheld) => {
            let mut variables = vec![(VISIBLE_DEVICES, "all".to_owned())];
            variables.extend(withheld.map(|it| (CAPABILITIES, with_capability(analysis, it))));
            let set = |(name, value): &(&str, String)| Change::Set {
                name: (*name).to_owned(),
                value: value.clone(),
            };
            let changes = variables.iter().map(set).collect();
            (
                Problem::DriverNotAskedFor { runtime, names },
                Advice::AskForDriver(variables),
                changes,
            )
        }
        Cause::OffPath(dir) => (
            Problem::DriverOffPath { runtime, names, dir: dir.clone() },
            Advice::KeepOnPath(dir.clone()),
            vec![Change::Append(dir.clone())],
        ),
        Cause::Withheld(capability) => {
            let value = with_capability(analysis, *capability);
            (
                Problem::CapabilityWithheld { names, capability: *capability },
                Advice::SetCapabilities(value.clone()),
                vec![Change::Set { name: CAPABILITIES.to_owned(), value }],
            )
        }
        Cause::BareName(name) => {
            let mut sonames = analysis.index.tables.driver_library(name)?.sonames.iter();
            let soname = sonames.find(|soname| soname.starts_with(name))?.clone();
            let advice = Advice::UseSoname(soname.clone());
            (
                Problem::BareDriverName { name: (*name).to_owned(), runtime, soname },
                advice,
                Vec::new(),
            )
        }
        Cause::NotAmongThem(name) => (
            Problem::NotDelivered { name: (*name).to_owned(), runtime },
            Advice::UsePublicSoname,
            Vec::new(),
        ),
    };
    let (subject, related) = all.split_first()?;
    let mut finding =
        evidence::of_failures_as(input, failures, subject, problem, |failure, fault| {
            fault.unless(doubt(analysis, cause, failure))
        })?;
    if !remedy.is_empty() {
        finding.remedies.push(remedy);
    }
    Some(finding.related_to(related).advise(advice))
}

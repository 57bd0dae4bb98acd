//! Driver libraries and manifests that the runtime does not bring into the container.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Problem, unique};
use crate::grading::{Proviso, Sink};
use crate::graph::Doubt;
use crate::host::mount::{self, CAPABILITIES, Mount, VISIBLE_DEVICES};
use crate::model::{Analysis, Change, LackKind, LoadFailure};
use crate::tables::{Api, Capability, Vendor};
use facts::base::path;
use facts::base::version::Version;
use loader::{FaultKind, Loaded, Request};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Undelivered<'a> {
    NoRuntime,
    /// The runtime waits to be asked, and the library also takes this capability.
    NotAsked(Option<Capability>),
    /// The runtime mounts it here, where nothing looks.
    OffPath(String),
    Withheld(Capability),
    BareName(&'a str),
    NotAmongThem(&'a str),
}

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let analysis = input.analysis;
    let mut cases = Vec::new();
    for failure in analysis.failures() {
        let Some(cause) = cause(analysis, &failure) else { continue };
        let doubt = doubt(analysis, &cause, &failure);
        let case = evidence::failure_case(analysis, cause, failure, doubt);
        // An image for AMD's GPUs often has parts for NVIDIA's too, which nothing there will load.
        cases.push(case.provided((analysis.vendor == Vendor::Amd).then_some(Proviso::Sure)));
    }
    sink.report(cases, describe);
    sink.report(evidence::lack_cases(analysis, manifest_name, None), describe_manifest);
}

fn manifest_name(kind: &LackKind) -> Option<&str> {
    if let LackKind::Manifest { file, .. } = kind { Some(path::file_name(file)) } else { None }
}

fn describe_manifest(analysis: &Analysis, lacks: &[(&LackKind, &Loaded)]) -> Option<Description> {
    let LackKind::Manifest { api, ref file } = *lacks.first()?.0 else { return None };
    let Analysis { index, runtime, .. } = *analysis;
    let row = index.tables.icd_loaders.iter().find(|row| row.api == api)?;
    let problem = Problem::NoManifest { api, library: row.library.clone() };
    let finding = Description::new(path::file_name(file), problem);
    let capability = index.tables.driver_library(&row.library)?.capability?;
    if runtime.manifests.contains(&api) && runtime.reads_capabilities {
        let value = with_capability(analysis, capability);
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

/// `None` unless the failure is that a library of the driver is not found.
fn cause<'a>(analysis: &Analysis, failure: &LoadFailure<'a>) -> Option<Undelivered<'a>> {
    let FaultKind::NotFound { name, .. } = &failure.fault.kind else { return None };
    let library = analysis.index.tables.driver_library(name)?;
    let Analysis { index, target, runtime, .. } = *analysis;
    let mount = Mount { tables: index.tables, target, runtime, abi: index.abi };
    let dir = mount.directory(&analysis.tree).filter(|_| runtime.vendor == Vendor::Nvidia);
    let Some(dir) = dir else { return Some(Undelivered::NoRuntime) };
    let is_withheld = |needed: &Capability| {
        runtime.reads_capabilities
            && !granted(analysis).iter().any(|granted| granted.brings(*needed))
    };
    let withheld = library.capability.filter(is_withheld);
    Some(if !mount::is_asked(runtime, &analysis.given.environ) {
        Undelivered::NotAsked(withheld)
    } else if let Some(needed) = withheld {
        Undelivered::Withheld(needed)
    } else if analysis.tree.exists(&path::join(&dir, name)) {
        Undelivered::OffPath(dir)
    } else if name.ends_with(".so") {
        Undelivered::BareName(name)
    } else {
        Undelivered::NotAmongThem(name)
    })
}

fn doubt(analysis: &Analysis, cause: &Undelivered, failure: &LoadFailure) -> Option<Doubt> {
    let target = analysis.target;
    match cause {
        // A file that opens the driver by itself can usually do without it.
        Undelivered::NoRuntime if failure.fault.request != Request::Needed => {
            Some(Doubt::NoGpuAskedFor)
        }
        Undelivered::NoRuntime
            if analysis.runtime.vendor == Vendor::Amd && target.vendor().is_none() =>
        {
            Some(Doubt::GivenOtherGpu(Vendor::Nvidia))
        }
        Undelivered::BareName(_)
            if analysis.runtime.takes_bare_names() && target.libraries.is_empty() =>
        {
            Some(Doubt::DependsOnHost)
        }
        // The name may hold the very version that the host has.
        Undelivered::NotAmongThem(name) if target.driver.is_none() && has_driver_version(name) => {
            Some(Doubt::DependsOnHost)
        }
        _ => None,
    }
}

fn has_driver_version(name: &str) -> bool {
    Version::of_soname(name).is_some_and(|version| version.major() >= 100)
}

fn describe(analysis: &Analysis, failures: &[LoadFailure]) -> Option<Description> {
    let all = unique(failures.iter().filter_map(|failure| failure.fault.kind.name()));
    let names = all.iter().map(|name| (*name).to_owned()).collect();
    let runtime = analysis.runtime.title.clone();
    let (problem, advice, remedy) = match &cause(analysis, failures.first()?)? {
        Undelivered::NoRuntime => {
            (Problem::NoGpuRuntime { names }, Advice::UseGpuRuntime, Vec::new())
        }
        Undelivered::NotAsked(withheld) => {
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
        Undelivered::OffPath(dir) => (
            Problem::DriverOffPath { runtime, names, dir: dir.clone() },
            Advice::KeepOnPath(dir.clone()),
            vec![Change::Append(dir.clone())],
        ),
        Undelivered::Withheld(capability) => {
            let value = with_capability(analysis, *capability);
            (
                Problem::CapabilityWithheld { names, capability: *capability },
                Advice::SetCapabilities(value.clone()),
                vec![Change::Set { name: CAPABILITIES.to_owned(), value }],
            )
        }
        Undelivered::BareName(name) => {
            let mut sonames = analysis.index.tables.driver_library(name)?.sonames.iter();
            let soname = sonames.find(|soname| soname.starts_with(name))?.clone();
            let advice = Advice::UseSoname(soname.clone());
            (
                Problem::BareDriverName { name: (*name).to_owned(), runtime, soname },
                advice,
                Vec::new(),
            )
        }
        Undelivered::NotAmongThem(name) => (
            Problem::NotDelivered { name: (*name).to_owned(), runtime },
            Advice::UsePublicSoname,
            Vec::new(),
        ),
    };
    let (subject, related) = all.split_first()?;
    let mut finding = Description::new(subject, problem);
    if !remedy.is_empty() {
        finding.remedies.push(remedy);
    }
    Some(finding.related_to(related).advise(advice))
}

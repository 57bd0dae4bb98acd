use super::Case;
use super::evidence;
use crate::base::{path, text};
use crate::finding::{Change, Finding, Severity};
use crate::host::mount::{self, CAPABILITIES, Mount};
use crate::loader::{FaultKind, LIBRARY_PATH, Request};
use crate::model::{Analysis, Issue};
use crate::tables::{Capability, DriverLibrary, Runtime};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Cause<'a> {
    NoRuntime,
    /// The runtime mounts it here, where nothing looks.
    OffPath(String),
    Capability(&'static str),
    BareName(&'a str),
    NotAmongThem(&'a str),
}

pub fn check(case: &Case) -> Vec<Finding> {
    let analysis = case.analysis;
    let undelivered = analysis.issues().filter_map(|issue| {
        let FaultKind::NotFound { name, .. } = &issue.fault.kind else { return None };
        Some((cause(analysis, name, analysis.facts.tables.driver_library(name)?), issue))
    });
    evidence::group(undelivered)
        .into_iter()
        .filter_map(|(cause, issues)| finding(analysis, cause, &issues))
        .collect()
}

fn mount_dir(analysis: &Analysis) -> Option<String> {
    let facts = analysis.facts;
    Mount {
        tables: facts.tables,
        target: analysis.target,
        runtime: analysis.runtime,
        abi: facts.abi,
    }
    .directory(&analysis.tree)
}

fn granted(analysis: &Analysis) -> Vec<Capability> {
    mount::capabilities(&analysis.given.environ).unwrap_or_default()
}

fn cause<'a>(analysis: &Analysis, name: &'a str, library: &DriverLibrary) -> Cause<'a> {
    let Some(dir) = mount_dir(analysis) else { return Cause::NoRuntime };
    let is_withheld = |needed: &Capability| {
        analysis.runtime.reads_capabilities
            && !granted(analysis).iter().any(|granted| granted.brings(*needed))
    };
    match library.capability.filter(is_withheld) {
        Some(capability) => Cause::Capability(capability.name()),
        None if analysis.tree.exists(&path::join(&dir, name)) => Cause::OffPath(dir),
        None if name.ends_with(".so") => Cause::BareName(name),
        None => Cause::NotAmongThem(name),
    }
}

fn finding(analysis: &Analysis, cause: Cause, issues: &[Issue]) -> Option<Finding> {
    let names = evidence::unique(issues.iter().filter_map(|issue| issue.fault.kind.name()));
    let (listed, runtime) = (text::list(&names, 4), &analysis.runtime.title);
    let start = |message: String| Finding {
        related: names[1..].iter().map(|name| (*name).to_owned()).collect(),
        ..evidence::of_issues(analysis, issues, names[0], message)
    };
    let finding = match cause {
        Cause::NoRuntime => {
            let is_linked = issues.iter().any(|issue| {
                issue.fault.request == Request::Needed && evidence::severity(issue) > Severity::Note
            });
            let finding = start(format!(
                "{listed} comes from the host's driver, and there is no GPU runtime to deliver it"
            ));
            finding
                .at_most(if is_linked { Severity::Error } else { Severity::Note })
                .fix("run the image with a GPU runtime, or use a build for the CPU")
        }
        Cause::OffPath(dir) => {
            start(format!("{runtime} puts {listed} in {dir}, which is not on the search path"))
                .fix(format!("keep {dir} on {LIBRARY_PATH}"))
                .remedy([Change::Append(dir)])
        }
        Cause::Capability(capability) => {
            let value = granted(analysis)
                .into_iter()
                .map(Capability::name)
                .chain([capability])
                .collect::<Vec<_>>()
                .join(",");
            start(format!("{listed} is not delivered, since {CAPABILITIES} lacks {capability}"))
                .fix(format!("set {CAPABILITIES}={value}"))
                .remedy([Change::Set { name: CAPABILITIES.to_owned(), value }])
        }
        Cause::BareName(name) => {
            let soname = analysis
                .facts
                .tables
                .driver_library(name)?
                .sonames
                .iter()
                .find(|soname| soname.starts_with(name))?;
            let finding = start(format!(
                "{name} is asked for without its version, and {runtime} only delivers {soname}"
            ));
            let finding = finding
                .fix(format!("link against or open {soname}, or add a link to it in the image"));
            // Apptainer binds the bare name too if the host's cache happens to list it.
            let is_up_to_host = analysis.runtime.name == Runtime::Apptainer
                && analysis.target.libraries.is_empty()
                && name == "libcuda.so";
            finding.at_most(if is_up_to_host && analysis.target.runtime.is_none() {
                Severity::Warning
            } else {
                Severity::Error
            })
        }
        Cause::NotAmongThem(name) => {
            start(format!("{name} is not among the driver libraries that {runtime} delivers"))
                .fix("use the library's public soname, or a runtime and a host that have it")
        }
    };
    Some(if analysis.target.is_stated() { finding } else { finding.at_most(Severity::Warning) })
}

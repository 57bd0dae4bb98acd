use std::cmp::Reverse;

use super::evidence::{self, Miss};
use super::input::CheckInput;
use crate::finding::{Advice, Evidence, Finding, Problem};
use crate::graph::{Fault, Severity};
use crate::model::python::Unfound;
use crate::model::{Analysis, Change, LoadFailure, RootKind};
use facts::base::path;
use loader::{FaultKind, Skip, Via, ldconfig};

/// A library that is in the image, and all who do not find it.
struct Lost<'a> {
    name: &'a str,
    miss: Miss,
    failures: Vec<LoadFailure<'a>>,
    severity: Severity,
    /// It lies where `ldconfig` would list it.
    is_configured: bool,
}

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let analysis = input.analysis;
    // That a library which nothing loads cannot be opened is no fault.
    let present = evidence::misses(analysis)
        .filter(|(_, failure)| failure.run.kind != RootKind::Orphan || failure.run.head.is_some())
        .filter(|(_, failure)| !Miss::is_absent(analysis, failure));
    let mut causes: Vec<Vec<Lost>> = Vec::new();
    for (name, failures) in evidence::group(input, present) {
        let first = &failures[0];
        let (miss, severity) = (Miss::of(analysis, first), evidence::severity(input, first));
        let is_configured =
            matches!(&miss, Miss::OffPath(file) if is_configured(analysis, first, file));
        let lost = Lost { name, miss, failures, severity, is_configured };
        let shared =
            causes.extract_if(.., |cause| cause.iter().any(|other| share_a_cause(&lost, other)));
        let mut joined: Vec<_> = shared.flatten().collect();
        joined.push(lost);
        causes.push(joined);
    }
    for cause in &mut causes {
        cause.sort_by_key(|lost| (Reverse(lost.severity), lost.name));
    }
    let mut findings: Vec<_> = causes.iter().filter_map(|cause| finding(input, cause)).collect();
    findings.extend(analysis.unfound.iter().filter_map(|unfound| not_listed(input, unfound)));
    findings
}

/// A library that `ctypes.util.find_library` does not find.
fn not_listed(input: &CheckInput, Unfound { open, name, copy }: &Unfound) -> Option<Finding> {
    let subject = input.analysis.index.tables.sought_soname(name);
    let fault = Fault { step: open.step.clone(), ..Fault::at(open.node).wanting(&subject) };
    let problem = Problem::NotListed { name: (*name).to_owned(), copy: copy.clone() };
    let finding = input.finding([fault], &subject, problem)?;
    let finding = evidence::of_files(input.analysis, vec![open.file.to_string()], finding);
    if !input.analysis.tree.exists("/sbin/ldconfig") {
        return Some(finding.advise(Advice::InstallLdconfig));
    }
    Some(
        finding
            .advise(Advice::ListForLdconfig(path::parent(copy).to_owned()))
            .remedy([Change::Ldconfig]),
    )
}

/// One change to the search path, or one run of `ldconfig`, mends both.
fn share_a_cause(one: &Lost, other: &Lost) -> bool {
    let (a, b) = (one.failures[0].run, other.failures[0].run);
    let is_shared = match (&one.miss, &other.miss) {
        (Miss::OffPath(x), Miss::OffPath(y)) => {
            let same_package =
                a.root == b.root || (a.kind == b.kind && matches!(a.kind, RootKind::Python(_)));
            (path::parent(x) == path::parent(y) || same_package)
                && one.is_configured == other.is_configured
        }
        (Miss::NoLink(x), Miss::NoLink(y)) => path::parent(x) == path::parent(y),
        (Miss::Denied { barrier: x, .. }, Miss::Denied { barrier: y, .. }) => x == y,
        _ => false,
    };
    is_shared && (one.severity == Severity::Note) == (other.severity == Severity::Note)
}

fn is_configured(analysis: &Analysis, failure: &LoadFailure, file: &str) -> bool {
    let (tree, dir) = (&analysis.tree, analysis.tree.real_path(path::parent(file)));
    !failure.run.process.is_musl()
        && ldconfig::configured_dirs(tree).iter().any(|known| tree.real_path(known) == dir)
}

fn finding(input: &CheckInput, cause: &[Lost]) -> Option<Finding> {
    let (analysis, lost) = (input.analysis, cause.first()?);
    let names: Vec<_> = cause.iter().map(|lost| lost.name.to_owned()).collect();
    let (problem, blamed) = match &lost.miss {
        Miss::OffPath(file) if lost.is_configured => {
            (Problem::StaleCache { names: names.clone() }, file)
        }
        Miss::OffPath(file) => (Problem::OffPath { names: names.clone() }, file),
        Miss::NoLink(file) => (Problem::NoLink { names: names.clone() }, file),
        Miss::Dangling { link, target } => {
            (Problem::DanglingLink { name: names[0].clone(), is_loop: link == target }, link)
        }
        Miss::Denied { barrier, .. } => (Problem::Unreadable { names: names.clone() }, barrier),
        Miss::Absent => return None,
    };
    let failures: Vec<_> = cause.iter().flat_map(|lost| &lost.failures).copied().collect();
    let finding = evidence::of_failures(input, &failures, lost.name, problem)?
        .related_to(&names[1..])
        .blame(analysis.tree.entry(blamed).and_then(|node| node.layer));
    Some(match &lost.miss {
        Miss::Dangling { link, target } => {
            with_dangling_link(analysis, finding, lost, link, target)
        }
        Miss::Denied { file, barrier } => {
            let uid = analysis.index.account.user.uid;
            let closed = Evidence::Closed { file: file.clone(), barrier: barrier.clone(), uid };
            finding.with([closed]).advise(evidence::of_barrier(analysis, file, barrier))
        }
        _ => with_copies(finding, cause),
    })
}

/// Says where the libraries are, and proposes the ways to lead the loader there.
fn with_copies(finding: Finding, cause: &[Lost]) -> Finding {
    let (mut files, mut links) = (Vec::new(), Vec::new());
    for lost in cause {
        if let Miss::OffPath(file) | Miss::NoLink(file) = &lost.miss {
            files.push(file.clone());
            let target = path::file_name(file).to_owned();
            links.push(Change::Link { path: path::join(path::parent(file), lost.name), target });
        }
    }
    let dirs = evidence::unique(files.iter().map(|file| path::parent(file).to_owned()));
    let appends: Vec<_> = dirs.iter().cloned().map(Change::Append).collect();
    let (finding, first) = (finding.with([Evidence::Present(files)]), &cause[0]);
    match &first.miss {
        Miss::NoLink(file) => finding
            .advise(Advice::MakeLink {
                name: first.name.to_owned(),
                target: path::file_name(file).to_owned(),
            })
            .remedy(links.clone())
            .remedy([Change::Ldconfig])
            .remedy([&links[..], &[Change::Ldconfig]].concat())
            .remedy([links, appends].concat()),
        _ if first.is_configured => finding
            .with(stale_entry(&first.failures[0]))
            .advise(Advice::RunLdconfig)
            .remedy([Change::Ldconfig])
            .remedy(appends),
        _ => finding
            .advise(Advice::AddToPath(dirs.clone()))
            .remedy(appends)
            .remedy(dirs.into_iter().rev().map(Change::Prepend)),
    }
}

fn with_dangling_link(
    analysis: &Analysis,
    finding: Finding,
    lost: &Lost,
    link: &str,
    target: &str,
) -> Finding {
    let mut install = evidence::install(analysis, &lost.failures[0], lost.name).into_iter();
    let or_copy = |advice| match advice {
        Advice::Reinstall { .. } => advice,
        _ => Advice::CopyLinkTarget(Box::new(advice)),
    };
    let finding = finding
        .with([Evidence::Link { link: link.to_owned(), target: target.to_owned() }])
        .advise_all(install.next().map(or_copy))
        .advise_all(install);
    let mut finding =
        evidence::with_removal(analysis, finding, evidence::removal(analysis, target));
    let copies = analysis.index.survey.kin(lost.name).iter().filter(|file| {
        analysis.tree.object(file).is_some_and(|object| object.soname.as_deref() == Some(lost.name))
    });
    for copy in copies.take(2) {
        finding = finding.remedy([Change::Link { path: link.to_owned(), target: copy.clone() }]);
    }
    finding
}

fn stale_entry(failure: &LoadFailure) -> Option<Evidence> {
    let FaultKind::NotFound { trail, .. } = &failure.fault.kind else { return None };
    let cached =
        trail.iter().find(|attempt| attempt.via == Via::Cache && attempt.why != Skip::NotListed)?;
    Some(Evidence::Cached { file: cached.path.clone(), reason: cached.reason() })
}

//! Libraries that are in the image, and that the search for them does not get to.

use super::evidence::{self, Miss};
use super::input::CheckInput;
use crate::finding::{Advice, Description, Evidence, Problem, unique};
use crate::grading::{Case, Sink};
use crate::graph::Fault;
use crate::model::python::Unfound;
use crate::model::{Analysis, Change, LoadFailure, RootKind};
use facts::base::path;
use loader::{FaultKind, Skip, Via, ldconfig};

/// A library that is in the image, and the failure that tells of it best.
struct Lost<'a> {
    name: &'a str,
    failure: &'a LoadFailure<'a>,
    miss: Miss,
    /// It lies where `ldconfig` would list it.
    is_configured: bool,
}

/// What libraries have in common if one change to the search path, or one `ldconfig`, mends them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Common {
    Directory(String),
    Root(String),
    Dist { site: String, name: String },
    UnlinkedIn(String),
    Barrier(String),
}

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let analysis = input.analysis;
    let present = evidence::failure_cases(analysis, |failure| {
        let name = evidence::missed_name(analysis, failure)?;
        // That a library which nothing loads cannot be opened is no fault.
        let is_idle = failure.run.kind == RootKind::Orphan && failure.run.head.is_none();
        (!is_idle && !Miss::is_absent(analysis, failure)).then_some(name)
    });
    sink.report_related(present, common_causes, describe);
    sink.report_described(analysis.unfound.iter().map(|it| not_listed(analysis, it)).collect());
}

/// A library that `ctypes.util.find_library` does not find.
fn not_listed<'a>(
    analysis: &Analysis,
    Unfound { open, name, copy }: &Unfound,
) -> Case<'a, String, Description> {
    let subject = analysis.index.tables.sought_soname(name);
    let fault = Fault::at(open.node).through(&open.step).wanting(&subject);
    let problem = Problem::NotListed { name: (*name).to_owned(), copy: copy.clone() };
    let finding = Description::new(&subject, problem);
    let finding = if analysis.tree.exists("/sbin/ldconfig") {
        finding
            .advise(Advice::ListForLdconfig(path::parent(copy).to_owned()))
            .remedy([Change::Ldconfig])
    } else {
        finding.advise(Advice::InstallLdconfig)
    };
    Case::new(subject, fault, finding).in_file(&open.file)
}

fn lost<'a>(analysis: &Analysis, failure: &'a LoadFailure) -> Lost<'a> {
    let miss = Miss::diagnose(analysis, failure);
    let is_configured =
        matches!(&miss, Miss::OffPath(file) if is_configured(analysis, failure, file));
    Lost { name: failure.fault.kind.name().unwrap_or_default(), failure, miss, is_configured }
}

fn common_causes(analysis: &Analysis, failure: &LoadFailure) -> Vec<(Common, bool)> {
    let Lost { miss, is_configured, .. } = lost(analysis, failure);
    let user = match failure.run.kind {
        RootKind::Python(id) => {
            let (_, dist) = analysis.pythons.dist(id);
            Common::Dist { site: dist.site.clone(), name: dist.name.clone() }
        }
        _ => Common::Root(failure.run.root.clone()),
    };
    let causes = match miss {
        Miss::OffPath(file) => vec![Common::Directory(path::parent(&file).to_owned()), user],
        Miss::NoLink(file) => vec![Common::UnlinkedIn(path::parent(&file).to_owned())],
        Miss::Denied { barrier, .. } => vec![Common::Barrier(barrier)],
        Miss::Dangling { .. } | Miss::Absent => Vec::new(),
    };
    causes.into_iter().map(|cause| (cause, is_configured)).collect()
}

fn is_configured(analysis: &Analysis, failure: &LoadFailure, file: &str) -> bool {
    let (tree, dir) = (&analysis.tree, analysis.tree.real_path(path::parent(file)));
    !failure.run.process.is_musl()
        && ldconfig::configured_dirs(tree).iter().any(|known| tree.real_path(known) == dir)
}

fn describe(analysis: &Analysis, failures: &[LoadFailure]) -> Option<Description> {
    let libraries = evidence::first_of_each_name(failures).into_iter();
    let cause: Vec<_> = libraries.map(|(_, failure)| lost(analysis, failure)).collect();
    let lost = cause.first()?;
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
    let finding = Description::new(lost.name, problem)
        .related_to(&names[1..])
        .blame(evidence::layer(analysis, blamed));
    Some(match &lost.miss {
        Miss::Dangling { link, target } => {
            with_dangling_link(analysis, finding, lost, link, target)
        }
        Miss::Denied { file, barrier } => {
            let uid = analysis.index.account.user.uid;
            let closed = Evidence::Closed { file: file.clone(), barrier: barrier.clone(), uid };
            finding.with([closed]).advise(evidence::open_barrier(analysis, file, barrier))
        }
        _ => with_copies(finding, &cause),
    })
}

/// Says where the libraries are, and proposes the ways to lead the loader there.
fn with_copies(finding: Description, cause: &[Lost]) -> Description {
    let (mut files, mut links) = (Vec::new(), Vec::new());
    for lost in cause {
        if let Miss::OffPath(file) | Miss::NoLink(file) = &lost.miss {
            files.push(file.clone());
            let target = path::file_name(file).to_owned();
            links.push(Change::Link { path: path::join(path::parent(file), lost.name), target });
        }
    }
    let dirs = unique(files.iter().map(|file| path::parent(file).to_owned()));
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
            .with(stale_entry(first.failure))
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
    finding: Description,
    lost: &Lost,
    link: &str,
    target: &str,
) -> Description {
    let mut install = evidence::install(analysis, lost.failure, lost.name).into_iter();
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

use super::Case;
use super::evidence::{self, Miss};
use crate::base::{path, text};
use crate::finding::{Change, Finding, Severity};
use crate::loader::{FaultKind, LIBRARY_PATH, Skip, Via, ldconfig};
use crate::model::{Analysis, Issue, RootKind};

struct Lost<'a> {
    name: &'a str,
    miss: Miss,
    issues: Vec<Issue<'a>>,
}

pub fn check(case: &Case) -> Vec<Finding> {
    let analysis = case.analysis;
    // That a library which nothing loads cannot be opened is no fault.
    let present = evidence::misses(analysis)
        .filter(|(_, issue)| issue.run.kind != RootKind::Orphan || issue.run.head.is_some())
        .filter(|(_, issue)| Miss::of(analysis, issue) != Miss::Absent);
    let mut causes: Vec<Vec<Lost>> = Vec::new();
    for (name, issues) in evidence::group(present) {
        let lost = Lost { name, miss: Miss::of(analysis, &issues[0]), issues };
        let (joined, apart): (Vec<_>, Vec<_>) = causes
            .into_iter()
            .partition(|cause| cause.iter().any(|other| share_a_cause(analysis, &lost, other)));
        causes = apart;
        causes.push(joined.into_iter().flatten().chain([lost]).collect());
    }
    for cause in &mut causes {
        cause.sort_by_key(|lost| {
            (std::cmp::Reverse(evidence::severity(&lost.issues[0])), lost.name)
        });
    }
    causes.iter().map(|cause| finding(analysis, cause)).collect()
}

/// One change to the search path, or one run of `ldconfig`, mends both.
fn share_a_cause(analysis: &Analysis, one: &Lost, other: &Lost) -> bool {
    let (a, b) = (&one.issues[0], &other.issues[0]);
    let is_shared = match (&one.miss, &other.miss) {
        (Miss::OffPath(x), Miss::OffPath(y)) => {
            let same_package = a.run.root == b.run.root
                || (a.run.kind == b.run.kind && matches!(a.run.kind, RootKind::Python(..)));
            (path::parent(x) == path::parent(y) || same_package)
                && is_configured(analysis, a, x) == is_configured(analysis, b, y)
        }
        (Miss::NoLink(x), Miss::NoLink(y)) => path::parent(x) == path::parent(y),
        (Miss::Denied { barrier: x, .. }, Miss::Denied { barrier: y, .. }) => x == y,
        _ => false,
    };
    is_shared
        && (evidence::severity(a) == Severity::Note) == (evidence::severity(b) == Severity::Note)
}

/// `ldconfig` would list the file.
fn is_configured(analysis: &Analysis, issue: &Issue, file: &str) -> bool {
    let dir = analysis.tree.real_path(path::parent(file));
    !issue.run.process.is_musl()
        && ldconfig::configured_dirs(&analysis.tree)
            .iter()
            .any(|known| analysis.tree.real_path(known) == dir)
}

fn finding(analysis: &Analysis, cause: &[Lost]) -> Finding {
    let (Lost { name, miss, issues }, tree) = (&cause[0], &analysis.tree);
    let all: Vec<_> = cause.iter().flat_map(|lost| lost.issues.iter().copied()).collect();
    let names = text::list(cause.iter().map(|lost| lost.name), 12);
    let are = if cause.len() == 1 { "is" } else { "are" };
    let start = |message: String, blamed: &str| Finding {
        related: cause[1..].iter().map(|lost| lost.name.to_owned()).collect(),
        ..evidence::of_issues(analysis, &all, name, message)
            .blame(tree.entry(blamed).and_then(|node| node.layer))
    };
    let files = || {
        cause.iter().filter_map(|lost| {
            if let Miss::OffPath(file) | Miss::NoLink(file) = &lost.miss {
                Some((lost.name, file))
            } else {
                None
            }
        })
    };
    let dirs = evidence::unique(files().map(|(_, file)| path::parent(file).to_owned()));
    let appends = || dirs.iter().cloned().map(Change::Append);
    match miss {
        Miss::OffPath(file) if is_configured(analysis, &issues[0], file) => {
            let finding = start(
                format!("{names} {are} in the image, but not in ld.so.cache, which is stale"),
                file,
            );
            let finding = finding
                .detail("present", text::list(files().map(|(_, file)| file), 6))
                .fix("run ldconfig after installing the library");
            stale_entry(&issues[0])
                .into_iter()
                .fold(finding, |finding, entry| finding.detail("cached", entry))
                .remedy([Change::Ldconfig])
                .remedy(appends())
        }
        Miss::OffPath(file) => {
            start(format!("{names} {are} in the image, but not on the search path"), file)
                .detail("present", text::list(files().map(|(_, file)| file), 12))
                .fix(format!("add {} to {LIBRARY_PATH}", text::list(&dirs, 12)))
                .remedy(appends())
                .remedy(dirs.iter().rev().cloned().map(Change::Prepend))
        }
        Miss::NoLink(file) => {
            let links = || {
                files().map(|(name, file)| Change::Link {
                    path: path::join(path::parent(file), name),
                    target: path::file_name(file).to_owned(),
                })
            };
            start(
                format!(
                    "{names} cannot be found: the library is there, but the link with that name \
                     is not"
                ),
                file,
            )
            .detail("present", text::list(files().map(|(_, file)| file), 6))
            .fix(format!(
                "copy the links with the library, or link {name} to {}",
                path::file_name(file)
            ))
            .remedy(links())
            .remedy([Change::Ldconfig])
            .remedy(links().chain([Change::Ldconfig]))
            .remedy(links().chain(appends()))
        }
        Miss::Dangling { link, target } => {
            let message = if link == target { "is a loop of links" } else { "is a dangling link" };
            let mut finding = start(format!("{name} {message}"), link)
                .detail("link", format!("{link} leads to {target}, which is not there"));
            if let Some(removal) = evidence::removal(analysis, target) {
                finding = finding
                    .detail("deleted", format!("by {}", evidence::layer_name(analysis, removal.by)))
                    .blame(Some(removal.by));
            }
            let has_soname = |file: &&String| {
                tree.object(file).is_some_and(|object| object.soname.as_deref() == Some(*name))
            };
            let relinks = analysis.facts.survey.kin(name).iter().filter(has_soname).take(2);
            let finding = finding.fix(format!(
                "copy the file that the link leads to as well (cp -L), or {}",
                evidence::install(analysis, &issues[0], name)
            ));
            relinks.fold(finding, |finding, file| {
                finding.remedy([Change::Link { path: link.clone(), target: file.clone() }])
            })
        }
        Miss::Denied { file, barrier } => {
            start(format!("{names} cannot be read by the image's user"), barrier)
                .detail(
                    "present",
                    format!(
                        "{file}, but {barrier} is closed to uid {}",
                        analysis.facts.account.user.uid
                    ),
                )
                .fix(format!("chmod a+rX {}", text::shell_word(barrier)))
        }
        Miss::Absent => start(String::new(), ""),
    }
}

fn stale_entry(issue: &Issue) -> Option<String> {
    let FaultKind::NotFound { trail, .. } = &issue.fault.kind else { return None };
    let cached =
        trail.iter().find(|attempt| attempt.via == Via::Cache && attempt.why != Skip::NotListed)?;
    Some(format!("{}: {}", cached.path, cached.reason()))
}

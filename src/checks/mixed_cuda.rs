use std::collections::BTreeMap;

use super::Case;
use super::evidence;
use crate::base::path;
use crate::base::version::Version;
use crate::finding::{Change, Finding, Importance};
use crate::loader::{Loaded, ObjectId};
use crate::model::{Analysis, RootKind, Run};

/// Two majors side by side are no fault by themselves: NVIDIA's symbol versions keep them apart.
pub fn check(case: &Case) -> Vec<Finding> {
    let analysis = case.analysis;
    let mut findings: BTreeMap<String, Finding> = BTreeMap::new();
    for run in &analysis.runs {
        let found = [
            refused_by_package(analysis, run),
            bound_to_other_major(analysis, run),
            parts_of_two_releases(analysis, run),
        ];
        for finding in found.into_iter().flatten() {
            let known = findings.entry(finding.subject.clone()).or_insert_with(|| finding.clone());
            known.severity = known.severity.max(finding.severity);
            known.roots.push(run.root.clone());
        }
    }
    let attributed = |finding: Finding| Finding {
        roots: evidence::unique(finding.roots.clone()),
        ..evidence::of_files(analysis, finding.files.clone(), finding.clone()).blame(finding.layer)
    };
    findings.into_values().map(attributed).collect()
}

fn about(file: &Loaded, finding: Finding) -> Finding {
    Finding { files: vec![file.real.clone()], ..finding }
}

/// torchvision and torchaudio compare their CUDA version with PyTorch's when they are imported.
fn refused_by_package(analysis: &Analysis, run: &Run) -> Option<Finding> {
    let RootKind::Python(environment, dist) = run.kind else { return None };
    let environment = &analysis.pythons.environments[environment];
    let dist = &environment.dists[dist];
    let host = environment.dist(dist.rows.iter().find_map(|row| row.same_cuda_as.as_ref())?)?;
    let root = &run.process.objects[run.head?];
    let own = root
        .object
        .needed
        .iter()
        .find(|name| path::library_stem(name) == "libcudart")
        .and_then(|name| Version::of_soname(name))?
        .major();
    let theirs = host
        .cuda
        .as_ref()
        .map(Version::major)
        .filter(|theirs| *theirs != own && !run.is_broken())?;
    let message = format!(
        "{} is built for CUDA {own} and {} for CUDA {theirs}, so its import fails",
        dist.label(),
        host.label()
    );
    Some(about(
        root,
        Finding::new(run.importance.severity(), &dist.name, message)
            .fix(format!("install {} and {} from the same index", dist.name, host.name)),
    ))
}

/// A call without a symbol version goes to whichever major comes first in the process.
fn bound_to_other_major(analysis: &Analysis, run: &Run) -> Option<Finding> {
    let (process, tables) = (&run.process, analysis.facts.tables);
    let is_cuda = |id: &ObjectId| {
        process.objects[*id].soname().starts_with("lib")
            && tables.component(process.objects[*id].soname()).is_some()
    };
    let first_in_scope: Vec<_> = process.global.iter().copied().filter(is_cuda).collect();
    run.reached().filter(|_| !first_in_scope.is_empty()).find_map(|(caller, importance)| {
        let caller_file = &process.objects[caller];
        process.dependencies(caller).filter(is_cuda).find_map(|meant| {
            let meant = &process.objects[meant];
            let is_same_library = |other: &&std::sync::Arc<Loaded>| {
                path::library_stem(other.soname()) == path::library_stem(meant.soname())
            };
            let first =
                first_in_scope.iter().map(|&id| &process.objects[id]).find(is_same_library)?;
            if Version::of_soname(first.soname())?.major()
                == Version::of_soname(meant.soname())?.major()
            {
                return None;
            }
            let has = |library: &Loaded, import| {
                process.provides(&library.object, &caller_file.object, import)
            };
            let call = caller_file
                .object
                .imports
                .iter()
                .find(|import| has(first, import) && has(meant, import))?;
            let message = format!(
                "{} and {} are in one process, and calls meant for the first, such as {}, go to \
                 the second",
                meant.soname(),
                first.soname(),
                call.name
            );
            let finding =
                Finding::new(importance.min(Importance::OnUse).severity(), meant.soname(), message)
                    .detail("goes to", &first.real);
            Some(about(
                caller_file,
                finding.fix("build all of the process against one major version of the library"),
            ))
        })
    })
}

fn parts_of_two_releases(analysis: &Analysis, run: &Run) -> Option<Finding> {
    let release = |part: &Loaded| {
        let packaged = || Version::leading(&analysis.facts.packages.owner(&part.real)?.version);
        let version = Version::of_soname(path::file_name(&part.real))
            .filter(|version| version.part(1).is_some())
            .or_else(packaged)?;
        Some((version.major(), version.minor(), version.part(2)))
    };
    let parts: Vec<_> =
        run.suites.iter().map(|&(_, part)| (part, &*run.process.objects[part])).collect();
    let (_, first) = *parts.first()?;
    let (odd_id, odd) =
        *parts.iter().find(|(_, part)| path::parent(&part.real) != path::parent(&first.real))?;
    let importance = run.reached().find(|(id, _)| *id == odd_id)?.1;
    let importance = match release(first).zip(release(odd)) {
        Some((one, other)) if one == other => return None,
        Some(_) => importance,
        None => importance.min(Importance::OnUse),
    };
    let opener = &run.process.objects[run.suites.first()?.0];
    let message = format!(
        "the parts of {} come from different releases: {} and {}",
        opener.soname(),
        first.real,
        odd.real
    );
    let finding = Finding::new(importance.severity(), odd.soname(), message)
        .fix("keep one release on the search path, whole");
    let dirs = [&opener.real, &first.real, &odd.real]
        .map(|file| Change::Prepend(path::parent(file).to_owned()));
    Some(
        about(opener, dirs.into_iter().fold(finding, |finding, change| finding.remedy([change])))
            .blame(odd.layer),
    )
}

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::evidence;
use super::input::CheckInput;
use crate::base::path;
use crate::base::version::Version;
use crate::finding::{Advice, Evidence, Finding, Problem};
use crate::graph::{Doubt, Fault, Harm, Severity};
use crate::image::LayerIndex;
use crate::loader::{Loaded, ObjectId};
use crate::model::{Analysis, Change, RootKind, Run};

/// What one process shows.
struct Mix<'a> {
    subject: &'a str,
    fault: Fault,
    problem: Problem,
    file: &'a Loaded,
    evidence: Option<Evidence>,
    advice: Advice,
    /// The directories of which one, put first, may bring the parts together.
    dirs: Vec<&'a str>,
    layer: Option<LayerIndex>,
}

/// Two majors side by side are no fault by themselves: NVIDIA's symbol versions keep them apart.
pub fn check(input: &CheckInput) -> Vec<Finding> {
    let analysis = input.analysis;
    let mut by_subject: BTreeMap<&str, Vec<(&Run, Mix)>> = BTreeMap::new();
    for run in &analysis.runs {
        let mixes = [
            refused_by_package(analysis, run),
            bound_to_other_major(analysis, run),
            parts_of_two_releases(analysis, run),
        ];
        for mix in mixes.into_iter().flatten() {
            by_subject.entry(mix.subject).or_default().push((run, mix));
        }
    }
    by_subject.into_values().filter_map(|mixes| finding(input, mixes)).collect()
}

fn finding(input: &CheckInput, mut mixes: Vec<(&Run, Mix)>) -> Option<Finding> {
    mixes.sort_by_key(|(_, mix)| Reverse(Severity::of(input.paths, &mix.fault)));
    let (_, first) = mixes.first()?;
    let faults = mixes.iter().map(|(_, mix)| mix.fault.clone());
    let finding = input.finding(faults, first.subject, first.problem.clone())?;
    let mut finding = evidence::of_files(input.analysis, vec![first.file.real.clone()], finding)
        .with(first.evidence.clone())
        .advise(first.advice.clone())
        .blame(first.layer);
    finding.roots = evidence::unique(mixes.iter().map(|(run, _)| run.root.clone()));
    finding.remedies =
        first.dirs.iter().map(|dir| vec![Change::Prepend((*dir).to_owned())]).collect();
    Some(finding)
}

/// torchvision and torchaudio compare their CUDA version with PyTorch's when they are imported.
fn refused_by_package<'a>(analysis: &'a Analysis, run: &'a Run) -> Option<Mix<'a>> {
    let RootKind::Python(id) = run.kind else { return None };
    let (environment, dist) = analysis.pythons.dist(id);
    let host = environment.dist(dist.rows.iter().find_map(|row| row.same_cuda_as.as_ref())?)?;
    let file = &run.process.objects[run.head?];
    let runtime = file.object.needed.iter().find(|name| path::library_stem(name) == "libcudart")?;
    let (own, theirs) = (Version::of_soname(runtime)?.major(), host.cuda.as_ref()?.major());
    if own == theirs || run.is_broken() {
        return None;
    }
    Some(Mix {
        subject: &dist.name,
        fault: Fault::at(run.node),
        problem: Problem::OtherCudaThanHost {
            package: dist.label(),
            own,
            host: host.label(),
            theirs,
        },
        file,
        evidence: None,
        advice: Advice::UseOneIndex(dist.name.clone(), host.name.clone()),
        dirs: Vec::new(),
        layer: None,
    })
}

/// A call without a symbol version goes to whichever major comes first in the process.
fn bound_to_other_major<'a>(analysis: &Analysis, run: &'a Run) -> Option<Mix<'a>> {
    let process = &run.process;
    let cuda_library = |id: ObjectId| {
        let loaded = &*process.objects[id];
        let is_cuda = loaded.soname().starts_with("lib")
            && analysis.index.tables.component(loaded.soname()).is_some();
        is_cuda.then_some(loaded)
    };
    let global: Vec<_> = process.global.iter().copied().filter_map(cuda_library).collect();
    if global.is_empty() {
        return None;
    }
    for (id, caller) in run.reached() {
        for meant in process.dependencies(id).filter_map(cuda_library) {
            let stem = path::library_stem(meant.soname());
            let Some(first) =
                global.iter().find(|other| path::library_stem(other.soname()) == stem)
            else {
                continue;
            };
            let majors = [first, meant]
                .map(|library| Version::of_soname(library.soname()).map(|v| v.major()));
            if majors.contains(&None) || majors[0] == majors[1] {
                continue;
            }
            let Some(call) = caller.object.imports.iter().find(|import| {
                [first, meant]
                    .iter()
                    .all(|library| process.provides(&library.object, &caller.object, import))
            }) else {
                continue;
            };
            return Some(Mix {
                subject: meant.soname(),
                fault: Fault::at(run.node_of(id)).wanting(meant.soname()).harm(Harm::Impairs),
                problem: Problem::BoundToOtherMajor {
                    meant: meant.soname().to_owned(),
                    first: first.soname().to_owned(),
                    call: call.name.clone(),
                },
                file: caller,
                evidence: Some(Evidence::BoundTo(first.real.clone())),
                advice: Advice::UseOneMajor,
                dirs: Vec::new(),
                layer: None,
            });
        }
    }
    None
}

fn parts_of_two_releases<'a>(analysis: &Analysis, run: &'a Run) -> Option<Mix<'a>> {
    let objects = &run.process.objects;
    let (opener, first) =
        run.suites.first().map(|&(opener, part)| (&objects[opener], &objects[part]))?;
    let mut parts = run.suites.iter().map(|&(_, part)| (part, &objects[part]));
    let (odd_id, odd) =
        parts.find(|(_, part)| path::parent(&part.real) != path::parent(&first.real))?;
    let doubt = match release(analysis, first).zip(release(analysis, odd)) {
        Some((one, other)) if one == other => return None,
        Some(_) => None,
        None => Some(Doubt::ReleasesUnknown),
    };
    Some(Mix {
        subject: odd.soname(),
        fault: Fault::at(run.node_of(odd_id)).unless(doubt),
        problem: Problem::PartsOfTwoReleases {
            library: opener.soname().to_owned(),
            one: first.real.clone(),
            other: odd.real.clone(),
        },
        file: opener,
        evidence: None,
        advice: Advice::UseOneRelease,
        dirs: [opener, first, odd].map(|part| path::parent(&part.real)).into(),
        layer: odd.layer,
    })
}

/// The first three numbers of a part's version, from its file's name or else from its package.
fn release(analysis: &Analysis, part: &Loaded) -> Option<(u32, u32, Option<u32>)> {
    let in_name =
        Version::of_soname(path::file_name(&part.real)).filter(|version| version.part(1).is_some());
    let version = in_name
        .or_else(|| Version::leading(&analysis.index.packages.owner(&part.real)?.version))?;
    Some((version.major(), version.minor(), version.part(2)))
}

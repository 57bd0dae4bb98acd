//! Parts of different CUDA releases that meet in one process.

use super::input::CheckInput;
use crate::finding::{Advice, Description, Evidence, Problem};
use crate::gpu;
use crate::grading::{Case, Sink};
use crate::graph::{Doubt, Fault, Harm};
use crate::model::{Analysis, Change, RootKind, Run};
use facts::base::path;
use facts::base::version::Version;
use loader::{Loaded, ObjectId};

/// What one process shows. Its cause is its subject.
type Mix<'a> = Case<'a, String, Description>;

/// Two majors side by side are no fault by themselves: NVIDIA's symbol versions keep them apart.
pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let (analysis, mut cases) = (input.analysis, Vec::new());
    for run in &analysis.runs {
        cases.extend(refused_by_package(analysis, run));
        cases.extend(bound_to_other_major(analysis, run));
        cases.extend(parts_of_two_releases(analysis, run));
    }
    sink.report_described(cases);
}

fn mix<'a>(run: &Run, file: &Loaded, fault: Fault, finding: Description) -> Mix<'a> {
    Case::new(finding.subject.clone(), fault, finding).in_file(&file.real).breaking(&run.root)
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
    let problem =
        Problem::OtherCudaThanHost { package: dist.label(), own, host: host.label(), theirs };
    let advice = Advice::UseOneIndex(dist.name.clone(), host.name.clone());
    Some(mix(run, file, Fault::at(run.node), Description::new(&dist.name, problem).advise(advice)))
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
            let problem = Problem::BoundToOtherMajor {
                meant: meant.soname().to_owned(),
                first: first.soname().to_owned(),
                call: call.name.clone(),
            };
            let finding = Description::new(meant.soname(), problem)
                .with([Evidence::BoundTo(first.real.clone())])
                .advise(Advice::UseOneMajor);
            let fault = Fault::at(run.node_of(id)).wanting(meant.soname()).harm(Harm::Impairs);
            return Some(mix(run, caller, fault, finding));
        }
    }
    None
}

fn parts_of_two_releases<'a>(analysis: &Analysis, run: &'a Run) -> Option<Mix<'a>> {
    let objects = &run.process.objects;
    let (opener, first) =
        run.suites.first().map(|&(opener, part)| (&objects[opener], &objects[part]))?;
    let mut parts = run.suites.iter().map(|&(_, part)| (part, &objects[part]));
    let (odd_id, odd) = parts.find(|(_, part)| !is_one_release(analysis, first, part))?;
    let is_known = [first, odd].iter().all(|part| gpu::release(analysis, part).is_some());
    let doubt = (!is_known).then_some(Doubt::ReleasesUnknown);
    let problem = Problem::PartsOfTwoReleases {
        library: opener.soname().to_owned(),
        one: first.real.clone(),
        other: odd.real.clone(),
    };
    let mut finding =
        Description::new(odd.soname(), problem).advise(Advice::UseOneRelease).blame(odd.layer);
    // One of their directories, put first, may bring the parts together.
    for part in [opener, first, odd] {
        finding = finding.remedy([Change::Prepend(path::parent(&part.real).to_owned())]);
    }
    Some(mix(run, opener, Fault::at(run.node_of(odd_id)).unless(doubt), finding))
}

fn is_one_release(analysis: &Analysis, one: &Loaded, other: &Loaded) -> bool {
    if path::parent(&one.real) == path::parent(&other.real) {
        return true;
    }
    match gpu::release(analysis, one).zip(gpu::release(analysis, other)) {
        Some((a, b)) => (0..3).all(|position| a.part(position) == b.part(position)),
        None => has_twin_beside(analysis, one, other) || has_twin_beside(analysis, other, one),
    }
}

/// Whether the directory of `neighbour` has a copy of `part`, as far as its size and symbols tell.
fn has_twin_beside(analysis: &Analysis, part: &Loaded, neighbour: &Loaded) -> bool {
    let twin = analysis.tree.object(&path::join(path::parent(&neighbour.real), part.soname()));
    twin.is_some_and(|twin| twin.size == part.object.size && twin.exports == part.object.exports)
}

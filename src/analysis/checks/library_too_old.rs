//! One of NVIDIA's libraries in an older release than a framework insists on, or a HIP that is too
//! old for a GPU or for code.

use std::cmp::Reverse;

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Evidence, Problem, RocmFault};
use crate::gpu::amd::{Hip, HipLack};
use crate::gpu::{self, GpuFile, GpuUser, Mismatch, MismatchKind, Platform};
use crate::grading::{Case, Sink, prefer};
use crate::graph::{Fault, Step};
use crate::model::python::{Dist, Environment};
use crate::model::{Analysis, Change, Run};
use crate::tables::NotOlder;
use facts::base::path;
use facts::base::version::Version;
use loader::Loaded;

/// One package that gets an older release of a library than it needs.
#[derive(Clone)]
struct Outdated<'a> {
    environment: &'a Environment<'a>,
    dist: &'a Dist<'a>,
    run: &'a Run,
    library: &'a Loaded,
    release: Version,
    least: Version,
    /// What the package asks of the library's wheel.
    pin: Option<String>,
}

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let (analysis, mut cases) = (input.analysis, Vec::new());
    for (environment, dist) in analysis.pythons.dists() {
        for row in &dist.rows {
            for wanted in &row.not_older {
                let Some(old) = outdated(analysis, environment, dist, wanted) else { continue };
                let step =
                    Step::row(wanted.when).and(&environment.gpu_step(analysis.gpu_intent, dist));
                for node in dist.needers(row, dist.nodes.files) {
                    let fault = Fault::at(node).through(&step).wanting(old.library.soname());
                    cases.push(
                        Case::new(&old.library.real, fault, old.clone()).in_file(&old.run.root),
                    );
                }
            }
        }
    }
    prefer(&mut cases, |old| Reverse(old.least.clone()));
    sink.report(cases, describe);

    for gpu in &analysis.target.gpus {
        let cases = evidence::mismatch_cases(input.mismatches, |it| {
            hip_lack(it).filter(|_| it.gpu == Some(gpu)).map(|(hip, lack)| (&hip.file, lack))
        });
        sink.report(cases, move |analysis, mismatches| {
            let (hip, lack) = hip_lack(mismatches.first()?)?;
            let (users, release) = (evidence::labels(mismatches), hip.release.clone());
            let fault = RocmFault::HipTooOld { users, gpu: gpu.clone(), release, lack };
            let finding = Description::new(&hip.file, Problem::Rocm(fault));
            Some(
                finding.blame(evidence::layer(analysis, &hip.file)).advise(Advice::NewerRocm(lack)),
            )
        });
    }
}

fn hip_lack<'m>(mismatch: &Mismatch<'m>) -> Option<(&'m Hip, HipLack)> {
    match (mismatch.user, &mismatch.kind) {
        (
            GpuUser::File(GpuFile { platform: Platform::Rocm(rocm), .. }),
            MismatchKind::Hip(lack),
        ) => Some((rocm.hip.as_ref()?, *lack)),
        _ => None,
    }
}

fn outdated<'a>(
    analysis: &'a Analysis,
    environment: &'a Environment,
    dist: &'a Dist,
    wanted: &NotOlder,
) -> Option<Outdated<'a>> {
    if environment.has_any_set(analysis.environ(), wanted.unless_set.as_slice()) {
        return None;
    }
    let component = analysis.index.tables.component_named(&wanted.library)?;
    let (pinned, pin) = component.wheel().and_then(|wheel| dist.least_of(wheel)).unzip();
    // The frameworks do not compare patch levels.
    let least = wanted.least.clone().or(pinned)?.major_minor();
    let (run, library) = analysis.loaded_by(dist, &format!("lib{}", wanted.library))?;
    let release = gpu::release(analysis, library)?;
    if release.major() != least.major() || release >= least {
        return None;
    }
    Some(Outdated { environment, dist, run, library, release, least, pin })
}

fn describe(analysis: &Analysis, all: &[Outdated]) -> Option<Description> {
    let worst = all.first()?;
    let Outdated { dist, library, least, .. } = worst;
    let title = analysis.index.tables.component(library.soname())?.title.clone();
    let problem = Problem::LibraryTooOld {
        package: dist.label(),
        title: title.clone(),
        least: least.clone(),
        release: worst.release.clone(),
    };
    let through = worst.run.process.describe(library.via);
    let install = worst
        .pin
        .as_ref()
        .map(|pin| evidence::installers::pip(analysis, worst.environment).packages([pin]));
    let mut finding = Description::new(library.soname(), problem)
        .with([Evidence::Found { file: library.path.clone(), through }])
        .blame(library.layer)
        .advise(Advice::NewerRelease { title, least: least.clone(), install });
    // A copy that would do may be in the image, and lose on the search path.
    for copy in analysis.index.survey.kin(library.soname()) {
        let is_other = analysis.tree.real_path(copy) != library.real;
        if is_other && path::file_name(copy) == library.soname() {
            finding = finding.remedy([Change::Prepend(path::parent(copy).to_owned())]);
        }
    }
    Some(finding)
}

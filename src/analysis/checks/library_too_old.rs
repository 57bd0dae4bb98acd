use std::collections::BTreeMap;

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Evidence, Finding, Problem};
use crate::gpu;
use crate::graph::{Fault, Severity};
use crate::model::python::{Dist, Environment};
use crate::model::{Analysis, Change, Run};
use crate::tables::{NotOlder, PackageRow};
use facts::base::path;
use facts::base::version::Version;
use loader::Loaded;

/// One package that gets an older release of a library than it needs.
struct Shortfall<'a> {
    environment: &'a Environment<'a>,
    dist: &'a Dist<'a>,
    run: &'a Run,
    library: &'a Loaded,
    release: Version,
    least: Version,
    /// What the package asks of the library's wheel.
    pin: Option<String>,
    faults: Vec<Fault>,
}

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let analysis = input.analysis;
    let mut by_file: BTreeMap<&str, Vec<Shortfall>> = BTreeMap::new();
    for (environment, dist) in analysis.pythons.dists() {
        for row in &dist.rows {
            for wanted in &row.not_older {
                if let Some(short) = shortfall(analysis, environment, dist, row, wanted) {
                    by_file.entry(&short.library.real).or_default().push(short);
                }
            }
        }
    }
    by_file.values().filter_map(|all| finding(input, all)).collect()
}

fn shortfall<'a>(
    analysis: &'a Analysis,
    environment: &'a Environment,
    dist: &'a Dist,
    row: &PackageRow,
    wanted: &NotOlder,
) -> Option<Shortfall<'a>> {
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
    let step =
        crate::graph::Step::row(wanted.when).and(&environment.gpu_step(analysis.gpu_intent, dist));
    let fault = |node| Fault { step: step.clone(), ..Fault::at(node).wanting(library.soname()) };
    let faults = dist.needers(row, dist.nodes.files).into_iter().map(fault).collect();
    Some(Shortfall { environment, dist, run, library, release, least, pin, faults })
}

fn finding(input: &CheckInput, all: &[Shortfall]) -> Option<Finding> {
    let analysis = input.analysis;
    let worst = all.iter().max_by_key(|it| {
        (it.faults.iter().map(|fault| Severity::of(input.paths, fault)).max(), &it.least)
    })?;
    let Shortfall { dist, library, least, .. } = worst;
    let title = analysis.index.tables.component(library.soname())?.title.clone();
    let problem = Problem::LibraryTooOld {
        package: dist.label(),
        title: title.clone(),
        least: least.clone(),
        release: worst.release.clone(),
    };
    let faults = all.iter().flat_map(|it| it.faults.iter().cloned());
    let files = evidence::unique([worst].into_iter().chain(all).map(|it| it.run.root.clone()));
    let through = worst.run.process.describe(library.via);
    let install = worst
        .pin
        .as_ref()
        .map(|pin| evidence::installers::pip(analysis, worst.environment).of([pin]));
    let finding = input.finding(faults, library.soname(), problem)?;
    let mut finding = evidence::of_files(analysis, files, finding)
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

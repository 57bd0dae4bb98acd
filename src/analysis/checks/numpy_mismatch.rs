use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Finding, Problem};
use crate::graph::{Fault, Harm, Severity};
use crate::model::RootKind;
use crate::model::python::{Dist, Environment, all_accept};

const LAST_OF_NUMPY_1: &str = "1.26.4";

/// The files of one package that were built for NumPy 1.
struct Outdated<'a> {
    environment: &'a Environment<'a>,
    dist: &'a Dist<'a>,
    numpy: &'a Dist<'a>,
    faults: Vec<(Fault, String)>,
}

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let analysis = input.analysis;
    let mut packages: BTreeMap<(&str, &str), Outdated> = BTreeMap::new();
    for run in &analysis.runs {
        let RootKind::Python(id) = run.kind else { continue };
        let (environment, dist) = analysis.pythons.dist(id);
        for (object, loaded) in run.reached().filter(|(_, loaded)| loaded.object.needs_numpy_1) {
            let is_own = dist.natives.iter().any(|native| native.path == loaded.real);
            let is_2 = |numpy: &&Dist| numpy.version.as_ref().is_some_and(|it| it.major() >= 2);
            let Some(numpy) = environment.dist("numpy").filter(is_2).filter(|_| is_own) else {
                continue;
            };
            // An extension asks for NumPy as it starts. A library may do without, as PyTorch's does.
            let is_extension = run.head == Some(object) && dist.is_extension(&loaded.real);
            let fault = Fault::at(run.node_of(object)).wanting("NumPy 1");
            let fault = fault.harm(if is_extension { Harm::Fails } else { Harm::Impairs });
            let outdated = Outdated { environment, dist, numpy, faults: Vec::new() };
            let outdated = packages.entry((&dist.site, &dist.name)).or_insert(outdated);
            outdated.faults.push((fault, loaded.real.clone()));
        }
    }
    packages.into_values().filter_map(|outdated| finding(input, outdated)).collect()
}

fn finding(
    input: &CheckInput,
    Outdated { environment, dist, numpy, mut faults }: Outdated,
) -> Option<Finding> {
    faults.sort_by_cached_key(|(fault, _)| Reverse(Severity::of(input.paths, fault)));
    let (faults, files): (Vec<_>, Vec<_>) = faults.into_iter().unzip();
    let problem = Problem::BuiltForNumpy1 { package: dist.label(), numpy: numpy.label() };
    let finding = input.finding(faults, &dist.name, problem)?;
    let finding = evidence::of_files(input.analysis, evidence::unique(files), finding);
    Some(
        match environment.unmet.iter().find(|it| it.name == numpy.name && it.by.name == dist.name) {
            Some(unmet) => evidence::with_unmet(input.analysis, environment, finding, unmet),
            None => finding.advise(advice(input, environment, dist)),
        },
    )
}

/// Going back to NumPy 1 is sure to suit this package, but others may need NumPy 2.
fn advice(input: &CheckInput, environment: &Environment, dist: &Dist) -> Advice {
    let pip = evidence::installers::pip(input.analysis, environment);
    let can_go_back = all_accept(&environment.dists, &environment.build, "numpy", LAST_OF_NUMPY_1);
    match dist.package.filter(|_| !can_go_back) {
        Some(own) => Advice::Run(vec![pip.of([format!("{}>{}", own.name, own.version)])]),
        None => {
            Advice::UpgradeOrInstall { package: dist.name.clone(), install: pip.of(["numpy<2"]) }
        }
    }
}

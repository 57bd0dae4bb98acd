//! Files that are built for NumPy 1, beside NumPy 2.

use super::evidence::{self, Pins};
use super::input::CheckInput;
use crate::finding::{Advice, Description, Evidence, Problem, Topic, unique};
use crate::grading::{Case, Sink};
use crate::graph::{Fault, Harm};
use crate::model::python::{Dist, Environment, Ranges};
use crate::model::{Analysis, RootKind};

const LAST_OF_NUMPY_1: &str = "1.26.4";

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let (analysis, mut cases) = (input.analysis, Vec::new());
    for run in &analysis.runs {
        let RootKind::Python(id) = run.kind else { continue };
        let (environment, dist) = analysis.pythons.dist(id);
        for (object, loaded) in run.reached().filter(|(_, loaded)| loaded.object.needs_numpy_1) {
            let Some(numpy) = environment.dist("numpy") else { break };
            let is_own = dist.natives.iter().any(|native| native.path == loaded.real);
            if !is_own || numpy.version.as_ref().is_none_or(|version| version.major() < 2) {
                continue;
            }
            // An extension asks for NumPy as it starts. A library may do without, as PyTorch's does.
            let is_extension = run.head == Some(object) && dist.is_extension(&loaded.real);
            let fault = Fault::at(run.node_of(object)).wanting("NumPy 1");
            let fault = fault.harm(if is_extension { Harm::Fails } else { Harm::Impairs });
            let case = Case::new(&dist.site, fault, (environment, dist, numpy));
            cases.push(case.in_file(&loaded.real));
        }
    }
    sink.report(cases, describe);
}

fn describe(analysis: &Analysis, outdated: &[(&Environment, &Dist, &Dist)]) -> Option<Description> {
    let (environment, dist, numpy) = outdated.first()?;
    let problem = Problem::BuiltForNumpy1 { package: dist.label(), numpy: numpy.label() };
    let packages = unique(outdated.iter().map(|(_, dist, _)| dist.name.clone()));
    let others = Some(packages[1..].to_vec()).filter(|others| !others.is_empty());
    let finding = Description::new(&dist.name, problem)
        .related_to(&packages[1..])
        .with(others.map(Evidence::AlsoMissed));
    let (pins, pip) =
        (Pins { analysis, environment }, evidence::installers::pip(analysis, environment));
    // Going back to NumPy 1 is sure to suit these packages, and all that miss a name of it.
    let ranges = Ranges::new(&environment.dists, &environment.build);
    if !ranges.all_accept("numpy", LAST_OF_NUMPY_1) && !pins.is_too_new("numpy") {
        let newer = |(_, dist, _): &(_, &Dist, _)| {
            dist.package.map(|own| format!("{}>{}", own.name, own.version))
        };
        let newer = unique(outdated.iter().filter_map(newer));
        if !newer.is_empty() {
            return Some(finding.advise(Advice::Run(vec![pip.packages(newer)])));
        }
    }
    let finding = finding.covering([Topic::Release(numpy.name.clone())]);
    Some(match pins.is_too_new("numpy") {
        true => pins.blame(finding, "numpy"),
        false => {
            let advice = Advice::UpgradeOrInstall {
                package: dist.name.clone(),
                install: pip.packages(["numpy<2"]),
            };
            finding.advise(advice)
        }
    })
}

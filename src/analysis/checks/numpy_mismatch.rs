//! Files that are built for NumPy 1, beside NumPy 2.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Problem};
use crate::grading::{Case, Sink};
use crate::graph::{Fault, Harm};
use crate::model::python::{Dist, Environment, all_accept};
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
            let case = Case::new((&dist.site, &dist.name), fault, (environment, dist, numpy));
            cases.push(case.in_file(&loaded.real));
        }
    }
    sink.report(cases, describe);
}

fn describe(analysis: &Analysis, outdated: &[(&Environment, &Dist, &Dist)]) -> Option<Description> {
    let (environment, dist, numpy) = outdated.first()?;
    let problem = Problem::BuiltForNumpy1 { package: dist.label(), numpy: numpy.label() };
    let finding = Description::new(&dist.name, problem);
    let unmet =
        environment.unmet.iter().find(|it| it.name == numpy.name && it.by.name == dist.name);
    Some(match unmet {
        Some(unmet) => evidence::with_unmet(analysis, environment, finding, unmet),
        None => finding.advise(advice(analysis, environment, dist)),
    })
}

/// Going back to NumPy 1 is sure to suit this package, but others may need NumPy 2.
fn advice(analysis: &Analysis, environment: &Environment, dist: &Dist) -> Advice {
    let pip = evidence::installers::pip(analysis, environment);
    let can_go_back = all_accept(&environment.dists, &environment.build, "numpy", LAST_OF_NUMPY_1);
    match dist.package {
        Some(own) if !can_go_back => {
            Advice::Run(vec![pip.packages([format!("{}>{}", own.name, own.version)])])
        }
        _ => Advice::UpgradeOrInstall {
            package: dist.name.clone(),
            install: pip.packages(["numpy<2"]),
        },
    }
}

//! Python packages that ask for an absent package, or for another version of one.

use super::evidence::Pins;
use super::input::CheckInput;
use crate::finding::{Description, Problem, Topic};
use crate::grading::{Case, Proviso, Sink};
use crate::graph::{Fault, Harm};
use crate::model::Analysis;
use crate::model::python::{Environment, Role, Unmet};

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let (analysis, mut cases) = (input.analysis, Vec::new());
    for environment in analysis.pythons.environments.iter().filter(|it| it.stranded.is_none()) {
        for unmet in &environment.unmet {
            let Some(dist) = environment.dist(&unmet.by.name) else { continue };
            let culprit = Pins { analysis, environment }.culprit_of(unmet);
            let case = |node, harm| {
                let fault = Fault::at(node).wanting(&unmet.name).harm(harm);
                // A requirement that explains another finding is reported there.
                Case::new((&environment.interpreter, culprit), fault, (environment, unmet))
                    .yielding_to([Topic::Requirement(unmet.name.clone())])
            };
            // conda and the distributions give their packages other requirements than a wheel's own.
            if dist.package.is_some_and(|wheel| !analysis.index.packages.is_repackaged(wheel)) {
                cases
                    .push(case(dist.nodes.files, Harm::Unknown).provided([Proviso::SureFromEntry]));
            }
            if environment.role == Role::Main {
                cases.push(case(dist.nodes.whole, Harm::Harmless));
            }
        }
    }
    sink.report(cases, describe);
}

fn describe(analysis: &Analysis, all: &[(&Environment, &Unmet)]) -> Option<Description> {
    let (environment, first) = *all.first()?;
    let pins = Pins { analysis, environment };
    let mut finding = Description::new(&first.name, Problem::Unmet(first.clone()));
    finding.package = Some(first.by.clone());
    let others = crate::finding::unique(
        all.iter().map(|(_, unmet)| &unmet.name).filter(|it| **it != first.name),
    );
    Some(pins.blame(finding.related_to(&others), pins.culprit_of(first)))
}

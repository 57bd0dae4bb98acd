//! Python packages that ask for an absent package, or for another version of one.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Description, Evidence, Problem, Topic};
use crate::grading::{Case, Sink};
use crate::graph::{Fault, Harm};
use crate::model::Analysis;
use crate::model::python::{Environment, Unmet};

/// More requirements of one distribution are not listed.
const MOST_LISTED: usize = 4;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let mut cases = Vec::new();
    for environment in input.analysis.pythons.environments.iter().filter(|it| it.stranded.is_none())
    {
        for unmet in &environment.unmet {
            let Some(dist) = environment.dist(&unmet.by.name) else { continue };
            let fault = Fault::at(dist.nodes.whole).wanting(&unmet.name).harm(Harm::Harmless);
            let case =
                Case::new((&environment.interpreter, &unmet.name), fault, (environment, unmet));
            // A requirement that explains another finding is reported there.
            cases.push(case.yielding_to([Topic::Requirement(unmet.name.clone())]));
        }
    }
    sink.report(cases, describe);
}

fn describe(analysis: &Analysis, all: &[(&Environment, &Unmet)]) -> Option<Description> {
    let (environment, first) = *all.first()?;
    let mut finding = Description::new(&first.name, Problem::Unmet(first.clone()));
    finding.package = Some(first.by.clone());
    for &(_, unmet) in all {
        let evidence = Evidence::Unmet(unmet.clone());
        if unmet != first
            && finding.evidence.len() < MOST_LISTED
            && !finding.evidence.contains(&evidence)
        {
            finding.evidence.push(evidence);
        }
        finding = finding.advise(evidence::meet(analysis, environment, unmet));
    }
    Some(finding)
}

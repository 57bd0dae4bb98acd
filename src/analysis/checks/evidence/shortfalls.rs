//! From what applications in other languages lack to findings.

use std::cmp::Reverse;

use super::files::{of_files, unique};
use crate::checks::input::CheckInput;
use crate::finding::{Advice, Evidence, Finding, Problem};
use crate::graph::{Basis, Likelihood, Severity};
use crate::model::Shortfall;

/// What a rule says of a shortfall.
pub struct Told {
    pub subject: String,
    pub problem: Problem,
    pub advice: Advice,
    pub evidence: Option<Evidence>,
}

/// One finding for each subject of the shortfalls that `tell` has words for.
pub fn of_shortfalls(
    input: &CheckInput,
    tell: impl Fn(&Shortfall) -> Option<Told>,
) -> Vec<Finding> {
    let mut told = Vec::new();
    for shortfall in &input.analysis.shortfalls {
        if input.paths.likelihood(shortfall.fault.at) > Likelihood::Unused {
            told.extend(tell(shortfall).map(|it| (it, shortfall)));
        }
    }
    told.sort_by_cached_key(|(told, shortfall)| {
        (told.subject.clone(), Reverse(Severity::of(input.paths, &shortfall.fault)))
    });
    let mut findings = Vec::new();
    for group in told.chunk_by(|(a, _), (b, _)| a.subject == b.subject) {
        let (Told { subject, problem, advice, evidence }, first) = &group[0];
        let faults = group.iter().map(|(_, shortfall)| shortfall.fault.clone());
        let Some(finding) = input.finding(faults, subject, problem.clone()) else { continue };
        let site = match &first.fault.step.basis {
            Basis::Read(site) => site.clone(),
            _ => None,
        };
        let files = unique(group.iter().filter_map(|(_, shortfall)| shortfall.file.clone()));
        let finding = of_files(input.analysis, files, finding);
        findings.push(
            finding.with(site.map(Evidence::Line)).with(evidence.clone()).advise(advice.clone()),
        );
    }
    findings
}

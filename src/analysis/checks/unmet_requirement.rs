use std::collections::{BTreeMap, BTreeSet};

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Evidence, Finding, Problem};
use crate::graph::{Fault, Harm};
use crate::model::python::{Environment, Unmet};

/// More requirements of one distribution are not listed.
const MOST_LISTED: usize = 4;

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let mut findings = Vec::new();
    for environment in &input.analysis.pythons.environments {
        let mut by_name: BTreeMap<&str, Vec<&Unmet>> = BTreeMap::new();
        for unmet in environment.unmet.iter().filter(|_| environment.stranded.is_none()) {
            by_name.entry(&unmet.name).or_default().push(unmet);
        }
        findings.extend(by_name.into_values().filter_map(|all| finding(input, environment, &all)));
    }
    findings
}

/// A requirement that explains another finding is reported there.
pub fn drop_explaining(findings: &mut Vec<Finding>) {
    let mut explaining = BTreeSet::new();
    for finding in findings.iter().filter(|it| !matches!(it.problem, Problem::Unmet(_))) {
        for evidence in &finding.evidence {
            if let Evidence::Unmet(unmet) = evidence {
                explaining.insert(unmet.name.clone());
            }
        }
    }
    findings.retain(
        |it| !matches!(&it.problem, Problem::Unmet(unmet) if explaining.contains(&unmet.name)),
    );
}

fn finding(input: &CheckInput, environment: &Environment, all: &[&Unmet]) -> Option<Finding> {
    let first = *all.first()?;
    let node = environment.dist(&first.by.name)?.nodes.whole;
    let fault = Fault::at(node).wanting(&first.name).harm(Harm::Harmless);
    let finding = input.finding([fault], &first.name, Problem::Unmet(first.clone()))?;
    let others = all[1..].iter().take(MOST_LISTED).map(|&unmet| Evidence::Unmet(unmet.clone()));
    let advice = all.iter().map(|unmet| evidence::meet(input.analysis, environment, unmet));
    let mut finding = finding.with(others).advise_all(advice);
    finding.package = Some(first.by.clone());
    Some(finding)
}

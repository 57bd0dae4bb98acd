use std::collections::BTreeSet;

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Finding, Problem};
use crate::graph::Fault;
use crate::launch::Outcome;
use loader::FaultKind;

/// Those that something tries to load or start are reported with that failure instead.
pub fn check(input: &CheckInput) -> Vec<Finding> {
    let analysis = input.analysis;
    let mut tried = BTreeSet::new();
    for failure in analysis.failures() {
        if let FaultKind::Refused { path, .. } = &failure.fault.kind {
            tried.insert(analysis.tree.real_path(path));
        }
    }
    for (_, command) in analysis.entry.iter() {
        if let Outcome::Failure(failure) = &command.outcome {
            tried.insert(analysis.tree.real_path(&failure.path));
        }
    }
    let mut findings = Vec::new();
    for ((file, damage), &node) in analysis.index.survey.damaged.iter().zip(&analysis.damaged) {
        let problem = Problem::Damaged { file: file.clone(), reason: damage.reason.clone() };
        if !tried.contains(file)
            && let Some(finding) = input.finding([Fault::at(node)], file, problem)
        {
            findings.push(
                evidence::of_files(analysis, vec![file.clone()], finding).advise(Advice::CopyAgain),
            );
        }
    }
    findings
}

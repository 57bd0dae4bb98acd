//! ELF files that are cut short or malformed.

use std::collections::BTreeSet;

use super::input::CheckInput;
use crate::finding::{Advice, Description, Problem};
use crate::grading::{Case, Sink};
use crate::graph::Fault;
use crate::launch::Outcome;
use loader::FaultKind;

/// Those that something tries to load or start are reported with that failure instead.
pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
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
    for ((file, damage), &node) in analysis.index.survey.damaged.iter().zip(&analysis.damaged) {
        if !tried.contains(file) {
            let problem = Problem::Damaged { file: file.clone(), reason: damage.reason.clone() };
            let finding = Description::new(file, problem).advise(Advice::CopyAgain);
            sink.report_one(Case::alone(Fault::at(node)).in_file(file), finding);
        }
    }
}

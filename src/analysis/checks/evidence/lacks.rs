//! From the plug-ins that libraries look for in vain to findings.

use std::collections::BTreeMap;

use super::files::{of_files, unique};
use crate::checks::input::CheckInput;
use crate::finding::{Finding, Problem};
use crate::graph::{Doubt, Fault};
use crate::model::{Analysis, Lack, LackKind, Run};

/// Each thing that is lacking, with the runs that lack it.
pub fn lacks<'a>(analysis: &'a Analysis) -> BTreeMap<&'a LackKind, Vec<(&'a Run, &'a Lack)>> {
    let mut by_kind: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for run in &analysis.runs {
        for lack in &run.lacks {
            by_kind.entry(&lack.kind).or_default().push((run, lack));
        }
    }
    by_kind
}

pub fn of_lacks(
    input: &CheckInput,
    lacks: &[(&Run, &Lack)],
    subject: &str,
    problem: Problem,
    doubt: Option<Doubt>,
) -> Option<Finding> {
    let faults = lacks.iter().map(|(run, lack)| {
        let fault = Fault::at(run.node_of(lack.library)).wanting(subject).unless(doubt.clone());
        Fault { step: lack.step.clone(), ..fault }
    });
    let roots = unique(lacks.iter().map(|(run, _)| run.root.clone()));
    Some(of_files(input.analysis, roots, input.finding(faults, subject, problem)?))
}

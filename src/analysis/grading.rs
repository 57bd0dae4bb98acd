//! The one stage between the rules' faults and a report's findings.
//!
//! The rules put each fault into a [`Sink`], as a [`Case`] with a cause. They do not know how likely
//! it is to be met. This stage then does the following, and nothing else does any of it:
//!
//! 1. It settles each `AnyOf`, which only fails if all of its choices do.
//! 2. It hides each case that lies below its rule's [`Floor`], or whose [`Proviso`] does not hold.
//! 3. It grades the rest by `graph::grade`, and folds them by cause, the worst first.
//! 4. It hides each case that an earlier finding covers, unless the case is the worse of the two.
//! 5. It has the rule describe each group, and adds the files and the roots of its cases.
//! 6. It joins the findings under several runtimes.
//! 7. It doubts each finding that a variable would mend, if a source of variables was not read.
//!
//! Whatever it hides is kept, with the reason.

mod case;
mod fold;
mod hidden;
mod proviso;
mod runtimes;
mod sink;
mod variables;

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub use case::{Case, Directness, prefer};
pub use fold::Stack;
pub use hidden::{Floor, Hidden, Reason};
pub use proviso::Proviso;
pub use runtimes::{UnderRuntime, join_runtimes, worsened};
pub use sink::Sink;
pub use variables::doubt_variables;

use crate::finding::{Description, Finding, Topic, unique};
use crate::graph::{Fault, Paths, Severity, grade};
use crate::model::Analysis;
use case::Occurrence;
use facts::packages::Package;
use fold::Member;
use sink::Batch;

/// What the stage makes of the faults of one analysis.
pub struct Graded<'a> {
    /// The worst first, and then in the order of the rules.
    pub findings: Vec<Finding>,
    pub hidden: Vec<Hidden>,
    pub paths: Paths<'a>,
}

/// The findings so far, and for each topic the worst of them that covers it.
#[derive(Default)]
struct Told {
    findings: Vec<Finding>,
    covering: BTreeMap<Topic, usize>,
}

pub fn grade_all<'a>(analysis: &'a Analysis, sink: Sink) -> Graded<'a> {
    let batches = sink.into_batches();
    let mut paths = Paths::new(&analysis.graph, []);
    let (mut admitted, mut hidden) = admit(&batches, &paths);
    if let Some(revised) = paths.revised(admitted.iter().flatten().map(|member| &member.fault)) {
        paths = revised;
        (admitted, hidden) = admit(&batches, &paths);
    }

    let mut told = Told::default();
    for (batch, members) in batches.iter().zip(admitted) {
        for group in fold::groups(batch, members, &paths) {
            let mut uncovered = Vec::new();
            for member in group {
                match told.covering(&batch.occurrences[member.case], member.severity) {
                    Some(by) => {
                        let reason = Reason::Covered { rule: by.rule, subject: by.subject.clone() };
                        hidden.push(Hidden { rule: batch.rule, fault: member.fault, reason });
                    }
                    None => uncovered.push(member),
                }
            }
            if let Some(finding) = finding(analysis, &paths, batch, uncovered) {
                told.add(finding);
            }
        }
    }
    told.findings.sort_by_key(|finding| Reverse(finding.severity()));
    Graded { findings: told.findings, hidden, paths }
}

/// For each batch the cases that count, with their grades, and then all that do not.
fn admit(batches: &[Batch], paths: &Paths) -> (Vec<Vec<Member>>, Vec<Hidden>) {
    let (mut admitted, mut hidden) = (Vec::new(), Vec::new());
    for batch in batches {
        let mut members = Vec::new();
        for (case, occurrence) in batch.occurrences.iter().enumerate() {
            let mut fault = occurrence.fault.clone();
            match settle(paths, batch.floor, occurrence, &mut fault) {
                Ok(()) => {
                    members.push(Member { case, severity: Severity::of(paths, &fault), fault })
                }
                Err(reason) => {
                    // It is kept where it was weighed, and not as a fault of the whole container.
                    fault.at = occurrence.seen_at;
                    hidden.push(Hidden { rule: batch.rule, fault, reason });
                }
            }
        }
        admitted.push(members);
    }
    (admitted, hidden)
}

/// Adds the doubts that depend on the path to a fault, or says why the fault does not count.
fn settle(
    paths: &Paths,
    floor: Floor,
    occurrence: &Occurrence,
    fault: &mut Fault,
) -> Result<(), Reason> {
    floor.admit(paths, occurrence.seen_at)?;
    for proviso in &occurrence.provisos {
        let doubt = proviso.settle(paths, fault)?;
        fault.doubts.extend(doubt);
    }
    Ok(())
}

/// `None` if the group is empty, or its rule has no words for it.
fn finding(
    analysis: &Analysis,
    paths: &Paths,
    batch: &Batch,
    group: Vec<Member>,
) -> Option<Finding> {
    let grade = grade(paths, &group.first()?.fault);
    let cases: Vec<_> = group.iter().map(|member| member.case).collect();
    let mut description = (batch.describe)(&cases)?;
    let occurrences: Vec<_> = cases.iter().map(|&case| &batch.occurrences[case]).collect();
    add_files(analysis, &mut description, &occurrences);
    let faults = group.into_iter().map(|member| member.fault).collect();
    Some(Finding::new(batch.rule, description, faults, grade))
}

/// Lists what the cases are in and what they break. Unless the rule knows better, the first file
/// names the package and the layer.
fn add_files(analysis: &Analysis, description: &mut Description, occurrences: &[&Occurrence]) {
    description.files = unique(occurrences.iter().flat_map(|it| &it.files).cloned());
    description.roots = unique(occurrences.iter().flat_map(|it| it.roots()).cloned());
    if let Some((run, object)) = occurrences[0].process {
        // An interpreter only asks on behalf of the code that it runs.
        description.chain = if object == 0 { vec![run.root.clone()] } else { run.chain(object) };
    }
    if let Some(file) = description.files.first() {
        description.package = analysis.index.packages.owner(file).map(Package::label);
        description.layer = description.layer.or_else(|| analysis.tree.entry(file)?.layer);
    }
}

impl Told {
    fn add(&mut self, finding: Finding) {
        let (position, severity) = (self.findings.len(), finding.severity());
        self.findings.push(finding);
        for topic in &self.findings[position].covers {
            let known = self.covering.entry(topic.clone()).or_insert(position);
            if self.findings[*known].severity() < severity {
                *known = position;
            }
        }
    }

    /// A finding that already tells of the case, and is no milder.
    fn covering(&self, occurrence: &Occurrence, severity: Severity) -> Option<&Finding> {
        let known = occurrence.yields_to.iter().filter_map(|topic| self.covering.get(topic));
        known.map(|&position| &self.findings[position]).find(|it| it.severity() >= severity)
    }
}

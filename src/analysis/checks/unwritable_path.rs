//! A file or a directory that the container makes as it starts, where it may not write.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Description, Evidence, Problem};
use crate::grading::{Case, Sink};
use crate::graph::Fault;
use crate::launch::{Failure, Obstacle, Outcome};
use crate::model::python::Absent;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let analysis = input.analysis;
    evidence::report_imports(analysis, sink, |kind| {
        matches!(kind, Absent::Unwritable { .. } | Absent::NoTemporaryDirectory { .. })
    });
    let mut cases = Vec::new();
    for (node, command) in analysis.entry.iter() {
        let Outcome::Failure(Failure {
            path,
            obstacle: Obstacle::Unwritable(barrier),
            through,
            site,
            ..
        }) = &command.outcome
        else {
            continue;
        };
        let writer = through.last().cloned().unwrap_or("the container's command".to_owned());
        let problem = Problem::Unwritable {
            writer,
            what: None,
            file: path.clone(),
            barrier: barrier.clone(),
        };
        let finding = Description::new(path, problem).with(site.clone().map(Evidence::Line));
        let finding = evidence::explain_barrier(analysis, finding, barrier, None);
        // One place that is closed is one cause, however much is written there.
        cases.push(Case::new(barrier, Fault::at(node), finding).in_files(through.last()));
    }
    sink.report_described(cases);
}

//! A file or a directory that the container makes as it starts, where it may not write.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Description, Evidence, Problem};
use crate::gpu::{GpuUser, Platform};
use crate::grading::{Case, Sink};
use crate::graph::{Fault, Harm};
use crate::launch::{Failure, Obstacle, Outcome, Written};
use crate::model::python::Absent;
use crate::tables::Vendor;
use facts::base::path;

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
    report_hip(input, sink);
}

/// HIP compiles a few kernels of its own as it starts, in the directory that LLVM takes for temporary files.
fn report_hip<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let analysis = input.analysis;
    let (container, changes) =
        (analysis.index.container(&analysis.tree), &analysis.entry.launch.changes);
    let mut cases = Vec::new();
    for file in &input.users.files {
        let (Platform::Rocm(rocm), Vendor::Amd) = (&file.platform, analysis.vendor) else {
            continue;
        };
        let dir = rocm.temporary_directory();
        let made = path::join(&dir, "comgr-XXXXXX");
        let barrier = container.barrier(changes, container.user.uid, &made, Written::Directory);
        let Some(barrier) = barrier.filter(|_| rocm.hip.is_some()) else { continue };
        let what = Some("the files of its compiler".to_owned());
        let problem = Problem::Unwritable {
            writer: "HIP".to_owned(),
            what,
            file: made,
            barrier: barrier.clone(),
        };
        let finding = evidence::explain_barrier(
            analysis,
            Description::new(&dir, problem),
            &barrier,
            Some("TMPDIR"),
        );
        let faults = file.places.iter().map(|place| place.fault().harm(Harm::Fails)).collect();
        cases.extend(evidence::user_cases(barrier, GpuUser::File(file), faults, finding));
    }
    sink.report_described(cases);
}

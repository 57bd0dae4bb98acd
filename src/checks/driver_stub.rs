use super::Case;
use super::evidence::{self, Winner};
use crate::base::path;
use crate::finding::{Finding, Severity};
use crate::gpu;
use crate::tables::Runtime;

pub fn check(case: &Case) -> Vec<Finding> {
    let analysis = case.analysis;
    let stubs = evidence::winners(analysis, |loaded| {
        gpu::is_stub(analysis.facts.tables, &loaded.real, &loaded.object)
    });
    // Without a GPU, a stub is what lets a program that is linked to the driver start.
    let most =
        if analysis.runtime.name == Runtime::None { Severity::Note } else { Severity::Error };
    let finding = |stub: Winner| {
        let message = format!(
            "{} resolves to a stub that only exists for linking, so every call fails",
            stub.loaded.soname()
        );
        let dir = path::parent(&stub.loaded.path);
        stub.finding(analysis, message).at_most(most).fix(format!(
            "keep {dir} off the run-time search path; for linking, use LIBRARY_PATH or -L"
        ))
    };
    stubs.into_iter().map(finding).collect()
}

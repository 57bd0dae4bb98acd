use super::Case;
use super::evidence::{self, Winner};
use crate::finding::{Finding, Severity};
use crate::knowledge::Runtime;
use crate::{cuda, path};

pub fn check(case: &Case) -> Vec<Finding> {
    let analysis = case.analysis;
    let stubs = evidence::winners(analysis, |loaded| {
        cuda::is_stub(analysis.facts.knowledge, &loaded.real, &loaded.object)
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

use super::Case;
use super::evidence::{self, Winner};
use crate::finding::Finding;
use crate::{cuda, path};

pub fn check(case: &Case) -> Vec<Finding> {
    let analysis = case.analysis;
    let stubs = evidence::winners(analysis, |loaded| {
        cuda::is_stub(analysis.facts.knowledge, &loaded.real, &loaded.object)
    });
    let finding = |stub: Winner| {
        let message = format!(
            "{} resolves to a stub that only exists for linking, so every call fails",
            stub.loaded.soname()
        );
        let dir = path::parent(&stub.loaded.path);
        stub.finding(analysis, message).fix(format!(
            "keep {dir} off the run-time search path; for linking, use LIBRARY_PATH or -L"
        ))
    };
    stubs.into_iter().map(finding).collect()
}

use super::Case;
use super::evidence;
use crate::base::text;
use crate::finding::{Finding, Severity};
use crate::loader::LIBRARY_PATH;

pub fn check(case: &Case) -> Vec<Finding> {
    let analysis = case.analysis;
    let environ = &analysis.launch.environ;
    let finding = |name: &str| {
        let script = analysis
            .launch
            .path_set_by
            .as_ref()
            .or(analysis.given.path_set_by.as_ref())
            .filter(|_| name == LIBRARY_PATH);
        let finding = Finding::new(
            Severity::Note,
            name,
            format!("a part of {name} is unknown until the image runs"),
        )
        .detail("value", environ.var(name))
        .fix(format!("give the value that it will have with --env {name}=..."));
        evidence::of_files(analysis, script.into_iter().cloned().collect(), finding)
    };
    [LIBRARY_PATH, "LD_PRELOAD", "PATH"]
        .into_iter()
        .filter(|name| !text::is_known(environ.var(name)))
        .map(finding)
        .collect()
}

use super::evidence;
use super::{Case, ShellView};
use crate::base::text;
use crate::finding::{Finding, Severity};
use crate::loader::LIBRARY_PATH;

/// What only a shell mends is said on the finding itself; this is about what a shell breaks.
pub fn check(case: &Case) -> Vec<Finding> {
    let Some(ShellView { script, library_path, without, with }) = case.shell else {
        return Vec::new();
    };
    let is_new = |finding: &&Finding| {
        finding.severity > Severity::Note
            && !without
                .iter()
                .any(|known| known.overlaps(finding) && known.severity >= finding.severity)
    };
    let broken: Vec<_> = with.iter().filter(is_new).collect();
    let Some(first) = broken.first() else { return Vec::new() };
    let subjects = evidence::unique(broken.iter().flat_map(|finding| finding.subjects()).cloned());
    let message = format!(
        "{script} changes {LIBRARY_PATH}, so that {} fails in a shell and not under docker run",
        text::list(&subjects, 3)
    );
    let finding = Finding::new(Severity::Warning, &first.subject, message)
        .detail("in a shell", &first.message)
        .detail("value", library_path)
        .fix(format!(
            "keep the old value (export {LIBRARY_PATH}=${LIBRARY_PATH}:...), or set the variable \
             with ENV alone"
        ));
    let finding = evidence::of_files(case.analysis, vec![script.clone()], finding);
    vec![Finding {
        related: subjects[1..].to_vec(),
        roots: evidence::unique(broken.iter().flat_map(|finding| finding.roots.clone())),
        ..finding
    }]
}

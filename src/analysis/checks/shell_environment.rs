use super::evidence;
use super::input::{CheckInput, ShellView};
use crate::finding::{Advice, Engine, Evidence, Finding, Problem};
use crate::graph::{Doubt, Severity};

/// What only a shell mends is said on the finding itself; this is about what a shell breaks.
pub fn check(input: &CheckInput) -> Vec<Finding> {
    input.shell.and_then(|shell| finding(input, shell)).into_iter().collect()
}

fn finding(input: &CheckInput, shell: &ShellView) -> Option<Finding> {
    let ShellView { script, library_path, without, with } = shell;
    let mut broken: Vec<_> =
        with.iter().filter(|finding| finding.severity() > Severity::Note).collect();
    broken.retain(|new| {
        !without.iter().any(|known| known.overlaps(new) && known.severity() >= new.severity())
    });
    let first = broken.first()?;
    let subjects = evidence::unique(broken.iter().flat_map(|finding| finding.subjects()).cloned());
    let engine = Engine::of(input.analysis.index);
    let problem =
        Problem::BreaksInShell { engine, script: script.clone(), subjects: subjects.clone() };
    let finding = input
        .finding([input.container().unless([Doubt::NoShell])], &first.subject, problem)?
        .related_to(&subjects[1..])
        .with([
            Evidence::FailsInShell(Box::new(first.problem.clone())),
            Evidence::Value(library_path.clone()),
        ])
        .advise(Advice::KeepLibraryPath(engine));
    let mut finding = evidence::of_files(input.analysis, vec![script.clone()], finding);
    finding.roots = evidence::unique(broken.iter().flat_map(|finding| finding.roots.clone()));
    Some(finding)
}

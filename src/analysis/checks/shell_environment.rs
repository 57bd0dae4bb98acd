//! What the start-up files of an interactive shell break. What only a shell mends is said on the
//! finding itself.

use super::input::{CheckInput, ShellView};
use crate::finding::{Advice, Description, Engine, Evidence, Problem, unique};
use crate::grading::{Case, Sink, worsened};
use crate::graph::Doubt;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let Some(ShellView { script, library_path, without, with }) = input.shell else { return };
    let broken = worsened(without, with);
    let Some(first) = broken.first() else { return };
    let subjects = unique(broken.iter().flat_map(|finding| finding.subjects()).cloned());
    let engine = Engine::of(input.analysis.index);
    let problem =
        Problem::BreaksInShell { engine, script: script.clone(), subjects: subjects.clone() };
    let finding = Description::new(&first.subject, problem)
        .related_to(&subjects[1..])
        .with([
            Evidence::FailsInShell(Box::new(first.problem.clone())),
            Evidence::Value(library_path.clone()),
        ])
        .advise(Advice::KeepLibraryPath(engine));
    let mut case = Case::alone(input.container().unless([Doubt::NoShell])).in_file(script);
    for root in broken.iter().flat_map(|finding| &finding.roots) {
        case = case.breaking(root);
    }
    sink.report_one(case, finding);
}

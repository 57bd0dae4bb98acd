use super::input::CheckInput;
use crate::finding::{Advice, Finding, Problem};

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let mut findings = Vec::new();
    for part in &input.analysis.index.image.unread {
        let finding =
            input.finding([input.container()], part, Problem::Unread { part: part.clone() });
        findings.extend(finding.map(|finding| finding.advise(Advice::MergeOverlay)));
    }
    findings
}

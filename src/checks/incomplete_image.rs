use super::Case;
use crate::finding::{Finding, Severity};

pub fn check(case: &Case) -> Vec<Finding> {
    let finding = |part: &String| {
        Finding::new(
            Severity::Error,
            part,
            format!("{part} was not read, and it can add, change or hide any file"),
        )
        .fix(
            "check a sandbox that has the overlay's files merged in, or an image built without \
             the overlay",
        )
    };
    case.analysis.facts.image.unread.iter().map(finding).collect()
}

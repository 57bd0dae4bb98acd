//! Parts of an image that were not read.

use super::input::CheckInput;
use crate::finding::{Advice, Description, Problem};
use crate::grading::{Case, Sink};

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    for part in &input.analysis.index.image.unread {
        let finding = Description::new(part, Problem::Unread { part: part.clone() });
        sink.report_one(Case::alone(input.container()), finding.advise(Advice::MergeOverlay));
    }
}

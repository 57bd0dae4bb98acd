//! A file or a directory that the application makes as it starts, where its user may not write.

use super::evidence;
use super::input::CheckInput;
use crate::grading::Sink;
use crate::model::python::Absent;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    evidence::report_imports(input.analysis, sink, |kind| {
        matches!(kind, Absent::Unwritable { .. })
    });
}

//! Code that asks for the name of a user whom `/etc/passwd` lacks.

use super::evidence;
use super::input::CheckInput;
use crate::grading::Sink;
use crate::model::python::Absent;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    evidence::report_imports(input.analysis, sink, |kind| matches!(kind, Absent::UserName { .. }));
}

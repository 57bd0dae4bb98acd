//! A module of the application that Python refuses to compile.

use super::evidence;
use super::input::CheckInput;
use crate::finding::Finding;
use crate::model::python::Absent;

pub fn check(input: &CheckInput) -> Vec<Finding> {
    evidence::of_misses(input, |kind| matches!(kind, Absent::Invalid(_)))
}

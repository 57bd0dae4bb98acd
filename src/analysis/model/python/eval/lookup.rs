//! What looking for a module gives.

use super::value::Value;
use crate::model::python::finder::Found;
use crate::model::python::need::Absence;

pub enum Lookup<'a> {
    Found(Found<'a>),
    /// Something supplies it that is not followed.
    Supplied(Value),
    Absent(Absence),
}

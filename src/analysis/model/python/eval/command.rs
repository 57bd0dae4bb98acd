//! A function that a decorator has handed to Click or its kin.

use std::rc::Rc;

use super::value::{Function, Value};

pub struct Command {
    pub function: Rc<Function>,
    /// The word that chooses it.
    pub name: String,
    /// The group's function or the application object, unless it stands alone.
    pub parent: Option<Value>,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Command,
    /// It runs before the one of its commands that is chosen.
    Group,
}

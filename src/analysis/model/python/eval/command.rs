//! A function that a decorator has handed to Click or its kin.

use std::rc::Rc;

use super::objects::Function;
use super::value::Value;

pub struct Command {
    /// What the decorator has made of the function, or an application that is mounted in another.
    pub value: Value,
    pub function: Option<Rc<Function>>,
    /// The word that chooses it.
    pub name: String,
    /// The group or the application object, unless it stands alone.
    pub parent: Option<Value>,
    pub role: Role,
    /// Its value is the function itself, and to call that is an ordinary call.
    pub is_unchanged: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Command,
    /// It runs before the one of its commands that is chosen.
    Group,
    /// A group with a class of the program's own, which may choose in any way.
    FreeGroup,
}

/// What is known of a command before its function is.
pub struct Registration {
    /// The framework's own decorator. An application's is not run.
    pub decorator: Value,
    pub name: Option<String>,
    pub parent: Option<Value>,
    pub role: Role,
    pub is_of_application: bool,
}

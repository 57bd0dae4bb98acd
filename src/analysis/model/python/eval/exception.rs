//! An exception that is sure to be raised, and which handlers take it.

use std::rc::Rc;

use super::value::{Value, any};
use crate::graph::Site;
use crate::model::python::need::Need;

/// Stands for a `SystemExit` with the status 0.
const SUCCESS: &str = "Success";
/// What `importlib.metadata` raises.
pub const NO_RECORD: &str = "PackageNotFoundError";

/// The attempts that failed, and so brought something about. The last is the latest.
pub type Cause = Rc<[Need]>;

/// An exception that is sure to be raised, unless the code has taken another way before.
#[derive(Clone)]
pub struct Exception {
    pub class: Value,
    pub cause: Option<Cause>,
    /// A statement of the application's own raised it.
    pub is_own: bool,
    /// That statement, if it means a failure.
    pub site: Option<Site>,
}

impl Exception {
    pub fn new(class: Value, cause: Option<Cause>) -> Self {
        Self { class, cause, is_own: false, site: None }
    }

    pub fn named(class: &str, cause: Option<Cause>) -> Self {
        Self::new(Value::Named(class.into()), cause)
    }

    /// That of `sys.exit(0)`.
    pub fn success() -> Self {
        Self::named(SUCCESS, None)
    }

    pub fn is_success(&self) -> bool {
        self.class.is_named(SUCCESS)
    }

    pub fn is_a(&self, class: &str) -> bool {
        Value::Named(class.into()).catches(&self.class) == Some(true)
    }

    /// Whether code gives up for a reason of its own, rather than for want of a module or a name.
    pub fn is_refusal(&self) -> bool {
        self.cause.is_none()
            && !self.is_success()
            && !self.is_a("ImportError")
            && !self.is_a("AttributeError")
    }

    /// What is known if it may be either.
    pub fn or(self, other: &Self) -> Self {
        if self.class.is_same(&other.class) { self } else { Self { class: Value::Unknown, ..self } }
    }
}

/// The built-in exception that one is derived from.
fn parent_of(exception: &str) -> Option<&'static str> {
    Some(match exception {
        "BaseException" => return None,
        SUCCESS => "SystemExit",
        "Exception" | "SystemExit" | "KeyboardInterrupt" | "GeneratorExit" => "BaseException",
        "ModuleNotFoundError" => "ImportError",
        NO_RECORD => "ModuleNotFoundError",
        "FileNotFoundError" | "PermissionError" => "OSError",
        "KeyError" | "IndexError" => "LookupError",
        "NotImplementedError" => "RuntimeError",
        _ => "Exception",
    })
}

impl Value {
    /// Whether `except self` takes an exception of a class.
    pub fn catches(&self, class: &Self) -> Option<bool> {
        match (self, class) {
            (Self::Collection(_), _) => {
                let catches = |it: &Self| if it.is_container() { None } else { it.catches(class) };
                any(self.items().0.iter().map(catches))
            }
            _ if self.is_named("BaseException") || self.is_same(class) => Some(true),
            (Self::Class(_) | Self::Named(_), Self::Class(class)) => {
                any(class.ancestors.iter().map(|ancestor| match ancestor {
                    Self::Class(_) => Some(self.is_same(ancestor)),
                    other => self.catches(other),
                }))
            }
            // A dotted name is that of a class of which nothing is known.
            (_, Self::Named(name)) if name.contains('.') => self.catches(&Self::Unknown),
            (Self::Class(_), Self::Named(_)) => Some(false),
            (Self::Named(own), Self::Named(name)) if !own.contains('.') => {
                let mut ancestors = std::iter::successors(parent_of(name), |it| parent_of(it));
                Some(ancestors.any(|ancestor| *ancestor == **own))
            }
            // Modules have aliases of `OSError`, as `os.error` is, but they are spelled in lower case.
            (Self::Named(own), Self::Named(_)) if super::value::is_definition(own) => Some(false),
            _ => (self.is_named("Exception") && matches!(class, Self::Unknown)).then_some(true),
        }
    }
}

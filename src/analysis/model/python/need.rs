//! What running a Python module calls for: other modules, libraries, and things that are not there.

use std::sync::Arc;

use crate::graph::{Basis, Doubt};
use crate::launch::Barrier;
use crate::launch::SpawnRequest;
use facts::base::when::When;
use facts::python::{Feature, Mistake};

/// A position in `Modules::all`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleId(pub usize);

/// Whose code a module is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The application's.
    Own,
    Installed,
    Standard,
}

#[derive(Clone, Debug)]
pub struct Need {
    pub target: Target,
    pub when: When,
    pub basis: Basis,
    /// Whose statement it is. A module may call a function of another.
    pub by: Origin,
    /// The import was run, and not just seen.
    pub is_run: bool,
    /// It would be sure, but for an exception that seemed to end its module before it, or since a
    /// library may cope with a failed command in ways that are not followed.
    pub follows_exception: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Module(ModuleId),
    Absent(Arc<Absence>),
    Library(Arc<Library>),
    /// A function that a row knows, such as `torch.compile`.
    Call(Arc<str>),
    /// A program that it starts.
    Start(Arc<SpawnRequest>),
}

/// Something that Python is asked for in vain.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Absence {
    /// The dotted name of a module, or the path of a script.
    pub name: String,
    pub kind: Absent,
    /// The directories where it would have been found.
    pub searched: Arc<[String]>,
    /// The modules that the code tried before it, and would have been content with.
    pub alternatives: Vec<String>,
    pub doubts: Vec<Doubt>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Absent {
    Module,
    Script,
    /// The module in this file lacks what the last part of the name stands for.
    Name {
        file: Arc<str>,
    },
    /// The same, where code uses it as an attribute of the module.
    Attribute {
        file: Arc<str>,
    },
    /// The function or class with that name, in this file, is given a keyword that it does not take.
    Keyword {
        file: Arc<str>,
        keyword: String,
    },
    /// The name is that of a distribution, whose metadata is asked for.
    Record,
    /// The name is that of a distribution, whose version the code in this file refuses.
    Release {
        by: Arc<str>,
    },
    /// The name is a path that code writes to.
    Unwritable {
        barrier: Barrier,
        store: Option<Store>,
    },
    /// `tempfile` can write to none of its directories. The name is the usual one.
    NoTemporaryDirectory {
        barrier: Barrier,
    },
    /// The name is the number of the user, whom `/etc/passwd` lacks.
    UserName {
        /// A variable could give the name instead.
        has_variable: bool,
        raises_os_error: bool,
    },
    /// The file is there, but is no Python.
    Invalid(Mistake),
    /// `PYTHONHOME` names a directory without the standard library, which is below this prefix.
    StandardLibrary {
        prefix: String,
    },
    /// The file is there, but `barrier` is closed to the image's user.
    Unreadable {
        file: String,
        barrier: String,
    },
}

/// A shared library that Python code asks for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Library {
    /// What is passed to `dlopen`. Its directory, or all of it, may be unknown.
    Opened(String),
    /// What is passed to `ctypes.util.find_library`.
    Sought(String),
}

/// The cache or the like that a package writes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Store {
    pub what: String,
    /// The variable that moves it.
    pub variable: Option<String>,
}

impl Absent {
    /// Whether it is the container's user or its mounts that are at fault, and no module.
    pub fn is_of_the_container(&self) -> bool {
        matches!(
            self,
            Self::Unwritable { .. } | Self::NoTemporaryDirectory { .. } | Self::UserName { .. }
        )
    }

    /// The class of the exception that it raises.
    pub fn exception(&self) -> &'static str {
        match self {
            Self::Module | Self::Script | Self::StandardLibrary { .. } => "ModuleNotFoundError",
            Self::Name { .. } | Self::Unreadable { .. } | Self::Release { .. } => "ImportError",
            Self::Attribute { .. } => "AttributeError",
            Self::Keyword { .. } | Self::Invalid(Mistake::TooNew(Feature::Union)) => "TypeError",
            Self::Record => "PackageNotFoundError",
            Self::Unwritable { barrier: Barrier::ReadOnly(_), .. }
            | Self::UserName { raises_os_error: true, .. } => "OSError",
            Self::Unwritable { barrier: Barrier::NoDirectory(_), .. }
            | Self::NoTemporaryDirectory { .. } => "FileNotFoundError",
            Self::Unwritable { .. } => "PermissionError",
            Self::UserName { .. } => "KeyError",
            Self::Invalid(_) => "SyntaxError",
        }
    }
}

impl Absence {
    pub fn new(name: &str, kind: Absent, searched: Arc<[String]>) -> Self {
        Self { name: name.to_owned(), kind, searched, alternatives: Vec::new(), doubts: Vec::new() }
    }
}

impl Need {
    pub fn module(&self) -> Option<ModuleId> {
        if let Target::Module(id) = self.target { Some(id) } else { None }
    }
}

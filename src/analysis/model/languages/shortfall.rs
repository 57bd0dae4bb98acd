//! What an application in another language needs and does not get, other than from the loader.

use derive_more::Display;

use crate::graph::Fault;
use facts::base::version::Version;
use facts::code::Language;
use facts::elf::Abi;

pub struct Shortfall {
    pub language: Language,
    pub fault: Fault,
    /// The file that needs it.
    pub file: Option<String>,
    pub kind: ShortfallKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ShortfallKind {
    /// The file that the interpreter is to run.
    Script(String),
    /// A module, a package or a file that code imports, and the places where it was looked for.
    Module { name: String, places: Vec<String> },
    /// The main class is in no entry of the class path.
    Class { name: String, places: Vec<String> },
    /// A JAR is to be run whose manifest names no class.
    NoMainClass(String),
    /// A file that Java must open as a JAR is no whole zip file.
    NoZip(String),
    /// A program that the interpreter starts.
    Program(String),
    /// A package has no native code that this process can load.
    Native { package: String, misfit: Misfit },
    /// Code is compiled for a later Java than the one that runs it.
    ClassTooNew { needs: u32, has: u32 },
    /// No release of a .NET framework fits.
    Framework { name: String, needs: Version, installed: Vec<Version> },
}

/// Why a native file does not fit. Each text completes "its native code ...".
#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum Misfit {
    #[display("was not built or installed")]
    Absent,
    #[display("is built for macOS or Windows")]
    System,
    #[display("is built for {}", _0.name())]
    Architecture(Abi),
    #[display("is built for NODE_MODULE_VERSION {built}, and this Node has {own}")]
    NodeAbi { built: u32, own: u32 },
}

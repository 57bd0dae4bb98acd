//! A place where the analysis stops knowing what the image does.

use derive_more::Display;

use super::step::Site;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    pub cause: GapCause,
    /// The line, if it is in a script or a module.
    pub site: Option<Site>,
    pub bound: Bound,
}

/// What could lie behind a gap. If none of that can fail, the gap is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// Anything could.
    Unknown,
    /// One of the nodes that the gap leads to.
    Choices,
    /// The files of the package that it is in, and what that package declares that it needs.
    Package,
    /// What the host supplies, of which no verdict speaks.
    Host,
}

/// Each text is said of the command, the module or the line that has the gap.
#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum GapCause {
    #[display("its name is only known at run time")]
    ComputedName,
    #[display("it comes from ${_0}, which the image does not set")]
    UnsetVariable(String),
    /// It lies in this directory of `--mount`.
    #[display("it lies in {_0}, which is filled at run time")]
    Mounted(String),
    #[display("an earlier command makes it as the container starts")]
    MadeAtStart,
    #[display("it is not known what it starts with the option {_0}")]
    UnknownOption(String),
    #[display("it has syntax that is not understood")]
    UnknownSyntax,
    #[display("the script's text was not read")]
    UnreadScript,
    #[display("it is one of the driver's programs")]
    FromHost,
    #[display("the script exits with an error before it starts anything")]
    GivesUp,
    #[display("following it stopped at a limit")]
    PastLimit,
    #[display("a part of its {_0} is only known at run time")]
    UnknownVariable(&'static str),
    #[display("it gets variables from the ConfigMap {_0}, which is not in the input")]
    UnreadConfigMap(String),
    #[display("it runs code or commands that loadline does not read")]
    UnreadWork,
    #[display("it is given {_0}, and is not seen to load or run that")]
    UnreachedArgument(String),
    #[display("it starts among the Python modules of {_0}, and is not seen to import any")]
    UnreachedModules(String),
    #[display("it starts a program whose name is not known")]
    ComputedCommand,
    #[display("it imports a module whose name it computes")]
    ComputedImport,
    /// The same in another language than Python.
    #[display("it loads a file whose name it computes")]
    ComputedRequire,
    #[display("it runs a text as code")]
    ComputedCode,
    #[display("it imports {_0}, which is not on the known search path")]
    UnfoundImport(String),
    #[display("it uses {_0}, which imports what its settings name")]
    Framework(String),
    #[display("it seems to raise an exception or to exit with an error")]
    Raises,
    #[display("the script gives up without the program {_0}, which is not there")]
    WantedProgram(String),
    #[display("the script stops unless it can copy {_0}, which is not there")]
    AbsentSource(String),
    #[display("the script waits for this command, or may go on to exit by its status")]
    DecidingStatus,
    #[display("it opens a library whose name it computes")]
    ComputedLibrary,
    #[display("it gives the name {_0} to code that may import it")]
    NamedModule(String),
    #[display("its package depends on {_0}, which was not found")]
    AbsentDependency(String),
    #[display("it is asked for the extra {extra}, which needs the absent {package}")]
    AbsentExtra { extra: String, package: String },
    #[display("it only imports a part of its package and its dependencies when that is used")]
    DeferredImports,
}

impl Gap {
    /// A gap behind which anything could lie.
    pub fn new(cause: GapCause, site: Option<Site>) -> Self {
        let bound = if cause == GapCause::FromHost { Bound::Host } else { Bound::Unknown };
        Self { cause, site, bound }
    }

    pub fn within(self, bound: Bound) -> Self {
        Self { bound, ..self }
    }
}

//! One step from a thing to what it needs: when it is taken, and how that is known.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

pub use facts::base::when::When;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub when: When,
    pub basis: Basis,
}

/// How a step is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The image's own files say so. A script or a module says it at a line.
    Read(Option<Site>),
    /// A row of the tables says so.
    Row,
    Guess(Heuristic),
}

/// A line of a script or a module.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Site {
    pub file: Arc<str>,
    /// The first is 1.
    pub line: u32,
}

/// Every way in which a step is guessed. A guess never makes an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Heuristic {
    /// A file that can call `dlopen` opens the libraries whose names are in its data.
    OpensWhatItNames,
    /// A Python package loads the native files that it ships, though no line is seen to do so.
    LoadsWhatItShips,
    /// Compiled code imports an extension that its package shipped.
    ImportsWhatItShipped,
    /// Python code or an extension imports the modules whose names it has in a string.
    NamesModule,
    /// Files whose names differ only in numbers are builds of one thing, and one of them is loaded.
    LoadsOneBuild,
    /// A program loads the plug-ins that are installed for it.
    LoadsItsPlugins,
    /// A library that uses the symbols of a program is a plug-in of that program.
    HostHasItsSymbols,
    /// Nothing says that the image is meant for a GPU, so its packages are taken to use the CPU.
    ComputesOnCpu,
    /// The only sign of a GPU is the CUDA that another framework brought along.
    SharesAnothersCuda,
    /// A package that also runs on the CPU uses the GPU, since the image has CUDA's libraries.
    CudaMeansGpu,
    /// An image that is given a GPU will be used with CUDA, though nothing in it does so yet.
    CudaArrivesLater,
    /// An earlier command installs or changes files, so the image's files may not be the ones used.
    FilesAreUnchanged,
    /// A script that is named but absent is often mounted when the container starts.
    ScriptIsNotMounted,
    /// Apptainer starts in the user's own directory, where a relative path may well lead.
    PathIsInTheImage,
}

impl Basis {
    pub fn site(&self) -> Option<&Site> {
        if let Self::Read(site) = self { site.as_ref() } else { None }
    }
}

impl Step {
    /// What the image's files say must happen, at no particular line.
    pub const SURE: Self = Self::read(When::Always);

    pub const fn read(when: When) -> Self {
        Self { when, basis: Basis::Read(None) }
    }

    pub const fn row(when: When) -> Self {
        Self { when, basis: Basis::Row }
    }

    pub const fn guess(when: When, heuristic: Heuristic) -> Self {
        Self { when, basis: Basis::Guess(heuristic) }
    }

    /// The line that takes it.
    pub fn site(&self) -> Option<&Site> {
        self.basis.site()
    }

    /// The less sure of two conditions that must both hold.
    pub fn and(self, other: &Self) -> Self {
        let weakness = |step: &Self| (step.when, matches!(step.basis, Basis::Guess(_)));
        if weakness(other) > weakness(&self) { other.clone() } else { self }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

//! One step from a thing to what it needs: when it is taken, and how that is known.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub when: When,
    pub basis: Basis,
}

/// When a step is taken, and what its failure does to the one who takes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum When {
    /// Every time, and its failure is the caller's failure.
    Always,
    /// Every time, but the caller goes on without it, as a script without `set -e` does.
    Unchecked,
    /// For some inputs or features only, and then its failure is the caller's failure.
    OnUse,
    /// Only for an optional feature, or by a caller that is ready for its failure.
    Guarded,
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
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Site {
    pub file: Arc<str>,
    /// The first is 1.
    pub line: u32,
}

/// Every way in which a step is guessed. A guess never makes an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Heuristic {
    /// An earlier command installs or changes files, so the image's files may not be the ones used.
    FilesAreUnchanged,
    /// A script that is named but absent is often mounted when the container starts.
    ScriptIsNotMounted,
    /// Apptainer starts in the user's own directory, where a relative path may well lead.
    PathIsInTheImage,
}

impl Step {
    /// What the image's files say must happen, at no particular line.
    pub const SURE: Self = Self::read(When::Always);

    pub const fn read(when: When) -> Self {
        Self { when, basis: Basis::Read(None) }
    }

    pub fn at(when: When, site: Site) -> Self {
        Self { when, basis: Basis::Read(Some(site)) }
    }

    pub const fn row(when: When) -> Self {
        Self { when, basis: Basis::Row }
    }

    pub const fn guess(when: When, heuristic: Heuristic) -> Self {
        Self { when, basis: Basis::Guess(heuristic) }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

//! Why an entry point could not be followed to the end of an application.

use crate::graph::Site;
use crate::launch::Gap;
use crate::tables::Tables;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    NoEntryPoint,
    /// It ends in a shell, a bare interpreter or the like, which waits for its user.
    Interactive,
    /// It ends in a program that runs code of which nothing is read.
    Unfollowed,
    /// It cannot start.
    Failure,
    /// It is not known what the main command is.
    Gap(Gap),
    /// Python is to run this script or module, which the image does not have.
    AbsentApplication(String),
    /// The application is sure to import this module, and it was not found.
    ImportNotFound(String, Site),
    /// The application imports a module whose name it computes.
    ComputedImport(Site),
    /// The application uses this framework, which imports what its configuration names.
    Framework(String),
}

impl Stop {
    /// What the tables say of ending in the program, script or module of this name.
    pub fn at(tables: &Tables, name: &str) -> Option<Self> {
        let row = tables.toolboxes.iter().find(|row| row.names.matches(name))?;
        Some(if row.is_interactive { Self::Interactive } else { Self::Unfollowed })
    }
}

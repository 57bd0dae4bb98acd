//! The MPI libraries in a process.

use super::index::ImageIndex;
use super::run::Run;
use crate::tables::MpiLibrary;
use loader::{Loaded, ObjectId};

#[derive(Clone, Copy)]
pub struct Mpi<'a> {
    pub run: &'a Run,
    pub id: ObjectId,
    pub library: &'a Loaded,
    pub row: &'a MpiLibrary,
}

/// Those that a run's root leads to, in the order in which they are loaded.
pub fn in_run<'a>(index: &'a ImageIndex, run: &'a Run) -> impl Iterator<Item = Mpi<'a>> {
    // A library that is only loaded to be checked is not in use.
    let used =
        run.reached().filter(|(id, it)| run.head != Some(*id) && it.soname().starts_with("libmpi"));
    used.filter_map(move |(id, library)| {
        let row = index.tables.mpi_libraries.iter().find(|row| fits(index, row, library))?;
        Some(Mpi { run, id, library, row })
    })
}

fn fits(index: &ImageIndex, row: &MpiLibrary, library: &Loaded) -> bool {
    let object = &library.object;
    row.sonames.matches(library.soname())
        && (row.needs.0.is_empty() || object.needed.iter().any(|name| row.needs.matches(name)))
        && row.defines.as_ref().is_none_or(|symbol| object.exports.has(symbol))
        && row.with_file.as_ref().is_none_or(|name| index.survey.any_named(name).is_some())
}

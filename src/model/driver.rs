//! The driver's libraries that a loaded file opens by name.

use super::context::LoadContext;
use super::load::{Load, RootKind};
use crate::base::path;
use crate::graph::{Heuristic, Step, When};
use crate::host::mount::CUDA_DRIVER;
use crate::loader::{Loaded, ObjectId};
use crate::tables::Tables;

pub fn open(context: LoadContext, load: &mut Load, id: ObjectId, loaded: &Loaded) {
    let (object, tables) = (&loaded.object, context.index.tables);
    let is_runtime =
        object.cuda_runtime.is_some() || path::library_stem(loaded.soname()) == "libcudart";
    if is_runtime {
        load.open(context.loader, CUDA_DRIVER, [id, id], load.gpu.clone());
    }
    let mut names = object.library_strings.to_vec();
    names.retain(|name| tables.driver_library(name).is_some());
    // Rows cover NVIDIA's own libraries.
    if names.is_empty()
        || !object.imports("dlopen")
        || tables.component(loaded.soname()).is_some()
        || tables.driver_library(loaded.soname()).is_some()
    {
        return;
    }
    let names_nothing_else = names.len() == object.library_strings.len();
    for spellings in names.chunk_by(|a, b| path::library_stem(a) == path::library_stem(b)) {
        let is_cuda = path::library_stem(&spellings[0]) == path::library_stem(CUDA_DRIVER);
        if is_cuda && is_runtime {
            continue;
        }
        let packages = &context.index.packages;
        let is_authors = !packages.is_owned(&loaded.real);
        // What is run or opened for its own sake names the driver because it needs it. A library
        // among many, or a file with many optional back ends, may well do without.
        let is_main = load.head == Some(id)
            && load.kind != RootKind::Orphan
            && !packages.is_from_distribution(&loaded.real)
            && !goes_by_arguments(tables, &loaded.real);
        let step = if is_main && (is_cuda || (is_authors && names_nothing_else)) {
            Step::SURE
        } else if is_cuda || (is_authors && load.kind == RootKind::Program) {
            Step::guess(When::OnUse, Heuristic::OpensWhatItNames)
        } else {
            Step::guess(When::Guarded, Heuristic::OpensWhatItNames)
        };
        // Its order is not known, so the soname, which every runtime delivers, is taken to be first.
        let mut spellings: Vec<_> = spellings.iter().rev().cloned().collect();
        spellings.sort_by_key(|name| name.ends_with(".so"));
        spellings.push(spellings[0].clone());
        load.open_any(context.loader, &spellings, id, step.and(&load.gpu));
    }
}

fn goes_by_arguments(tables: &Tables, program: &str) -> bool {
    tables.driver_uses.iter().any(|row| row.programs.matches(path::file_name(program)))
}

/// The libraries that a program opens for these arguments.
pub fn for_arguments(tables: &Tables, program: &str, arguments: &[String]) -> Vec<String> {
    let mut libraries = Vec::new();
    for row in &tables.driver_uses {
        if row.programs.matches(path::file_name(program))
            && arguments.iter().any(|argument| row.arguments.matches(argument))
        {
            libraries.extend(row.libraries.iter().cloned());
        }
    }
    libraries
}

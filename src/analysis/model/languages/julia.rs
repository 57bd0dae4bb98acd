//! Julia's packages. Which release a project's manifest names is not read, so a package is only
//! followed if the image has one release of it.

use super::imports::{self, Search, Target, Walk};
use super::invocation::Invocation;
use crate::launch::Places;
use crate::tables::{Base, Interpreter, Spot};
use facts::base::path;
use facts::code::{Import, Wanted};
use facts::image::Tree;
use loader::Mode;

struct Depots<'d> {
    tree: &'d Tree,
    row: &'d Interpreter,
    places: Places<'d>,
    /// The files that are named as a package's main file is.
    mains: &'d [String],
}

pub fn follow(invocation: &mut Invocation) {
    let main = imports::main_file(invocation);
    let depots = Depots {
        tree: invocation.tree,
        row: invocation.row,
        places: invocation.places(),
        mains: &invocation.context.index.survey.julia_sources,
    };
    Walk::new(invocation, depots).run(Vec::new(), main);
}

impl Depots<'_> {
    fn package(&self, name: &str) -> Target {
        if self.row.built_in.matches(name) {
            return Target::Nothing;
        }
        let main = format!("/src/{name}.jl");
        match &self.places.clone().with("{}", name).find(&self.row.search)[..] {
            [dir] => Target::file(self.tree, format!("{dir}{main}")),
            // It may be the project itself, a package under development, or part of a system image.
            [] if !self.mains.iter().any(|file| file.ends_with(&main))
                && !self.mains.is_empty() =>
            {
                let rest = format!(".julia/packages/{name}");
                let usual = Spot { base: Base::Variable("HOME".to_owned()), rest };
                Target::absent_at(self.places.spell(&usual))
            }
            _ => Target::Nothing,
        }
    }
}

impl Search for Depots<'_> {
    const MODE: Mode = Mode::LAZY;
    const OPENER: Option<&'static str> = Some("libjulia-internal");

    fn find(&mut self, import: &Import, from: &str) -> Target {
        match import.wanted {
            Wanted::Module => self.package(&import.name),
            Wanted::Beside => Target::file(self.tree, path::join(path::parent(from), &import.name)),
            Wanted::Library if from.ends_with("_jll.jl") => Target::Native(import.name.clone()),
            _ => Target::Nothing,
        }
    }

    /// A package is only taken to be absent if no directory has it.
    fn may_be_elsewhere(&mut self, import: &Import) -> bool {
        import.wanted != Wanted::Module
    }

    fn package_of(&self, file: &str) -> Option<String> {
        let (dir, _) = file.rsplit_once("/src/").filter(|_| self.row.installed.matches(file))?;
        let dir = if file.contains("/stdlib/") { dir } else { path::parent(dir) };
        Some(path::file_name(dir).to_owned())
    }
}

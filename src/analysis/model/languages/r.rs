//! R's packages. `library` attaches one with those that it depends on, and loads its namespace.

use rustc_hash::FxHashMap;

use super::imports::{self, Absence, Search, Target, Walk, unwritten};
use super::invocation::Invocation;
use super::shortfall::ShortfallKind;
use crate::graph::{Doubt, Fault, Step, When};
use crate::tables::Interpreter;
use facts::base::path;
use facts::code::{Import, Outline, Wanted};
use facts::image::Tree;
use loader::Mode;

struct Libraries<'l> {
    tree: &'l Tree,
    row: &'l Interpreter,
    cwd: &'l str,
    dirs: Vec<String>,
    /// Every installed package of the image, wherever it lies.
    all: &'l [String],
    /// A profile or a file of variables may name more libraries.
    has_settings: bool,
    /// The default package that has each name.
    defaults: FxHashMap<&'l str, &'l str>,
}

pub fn follow(invocation: &mut Invocation) {
    let (tree, row, environ) = (invocation.tree, invocation.row, invocation.environ);
    let main = imports::main_file(invocation);
    if main.is_some() || invocation.line.code.is_some() {
        let places = invocation.places();
        for name in &row.runs.iter().flat_map(|it| places.spell(it)).collect::<Vec<_>>() {
            if invocation.context.container.find_program(name, environ).is_none() {
                let fault = Fault { step: Step::row(When::Always), ..Fault::at(invocation.node) };
                invocation.report(fault.wanting(name), None, ShortfallKind::Program(name.clone()));
            }
        }
    }
    let mut libraries = Libraries {
        tree,
        row,
        cwd: &environ.cwd,
        dirs: invocation.places().find(&row.search),
        all: &invocation.context.index.survey.r_packages,
        has_settings: !invocation.places().find(&row.settings).is_empty(),
        defaults: FxHashMap::default(),
    };
    for package in &row.default_imports {
        let Ok(dir) = libraries.package(package) else { continue };
        let namespace =
            tree.node(&format!("{dir}/NAMESPACE")).and_then(|node| node.content()?.code());
        let names = namespace.into_iter().flat_map(|outline| &outline.imports);
        let exports = names.filter(|import| import.wanted == Wanted::Export);
        libraries.defaults.extend(exports.map(|export| (&export.name[..], &package[..])));
    }
    Walk::new(invocation, libraries).run(Vec::new(), main);
}

impl Libraries<'_> {
    fn package(&self, name: &str) -> Result<String, Absence> {
        let places: Vec<_> = self.dirs.iter().map(|dir| path::join(dir, name)).collect();
        if let Some(dir) = places.iter().find(|dir| self.tree.exists(&format!("{dir}/DESCRIPTION")))
        {
            return Ok(self.tree.real_path(dir));
        }
        match self.all.iter().find(|dir| path::file_name(dir) == name) {
            Some(dir) if self.has_settings => Ok(dir.clone()),
            Some(dir) => {
                let doubt = Doubt::SettingLeadsTo(path::parent(dir).to_owned());
                Err(Absence { places, doubt: Some(doubt) })
            }
            None => Err(Absence { places, doubt: None }),
        }
    }

    fn part_of(&self, package: &str, file: &str) -> Target {
        match self.package(package) {
            _ if self.row.built_in.matches(package) => Target::Nothing,
            Ok(dir) => Target::Source(path::join(&dir, file)),
            Err(absence) => Target::Absent(absence),
        }
    }
}

impl Search for Libraries<'_> {
    const MODE: Mode = Mode::NOW;

    fn find(&mut self, import: &Import, from: &str) -> Target {
        let name = &import.name;
        match import.wanted {
            Wanted::Module => self.part_of(name, "DESCRIPTION"),
            Wanted::Namespace => self.part_of(name, "NAMESPACE"),
            Wanted::Library => Target::Native(format!("{}/libs/{name}.so", path::parent(from))),
            Wanted::File => Target::file(self.tree, path::join(self.cwd, name)),
            Wanted::Name => match self.defaults.get(&name[..]) {
                Some(package) => self.part_of(package, "NAMESPACE"),
                None => Target::Nothing,
            },
            _ => Target::Nothing,
        }
    }

    fn package_of(&self, file: &str) -> Option<String> {
        let is_part = matches!(path::file_name(file), "DESCRIPTION" | "NAMESPACE");
        is_part.then(|| path::file_name(path::parent(file)).to_owned())
    }

    /// Its `DESCRIPTION` and its `NAMESPACE` are followed as imports.
    fn absent_dependencies(&mut self, _: &str) -> Option<Vec<String>> {
        Some(Vec::new())
    }

    fn implied(&mut self, file: &str, _: &Outline) -> Vec<Import> {
        let Some(package) = self.package_of(file).filter(|_| file.ends_with("/DESCRIPTION")) else {
            return Vec::new();
        };
        let mut imports = Vec::new();
        for entry in self.tree.text(file).unwrap_or_default().split(',') {
            let name = entry.split('(').next().unwrap_or_default().trim();
            if !name.is_empty() && !name.contains(')') {
                imports.push(unwritten(Wanted::Module, name, When::Always));
            }
        }
        imports.push(unwritten(Wanted::Namespace, &package, When::Always));
        imports
    }
}

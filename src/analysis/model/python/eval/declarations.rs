//! Where a lazy package tells type checkers that its names live: under `if TYPE_CHECKING`, or in a
//! stub beside it. Nothing is imported to learn that.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::python::finder::{Finder, Form};
use crate::model::python::module::absolute_name;
use facts::base::limits::PYTHON_NAMES;
use facts::image::{Content, PythonModule};
use facts::python::{self, Code, Import, Kind, Name, Stmt};

/// Stars that lead from package to package are followed so far.
const MOST_STAR_DEPTH: usize = 6;

#[derive(Default)]
pub struct Declarations {
    pub homes: FxHashMap<Name, Home>,
    /// Some star leads where its names could not be listed.
    pub is_partial: bool,
    visited: FxHashSet<String>,
}

#[derive(Clone)]
pub enum Home {
    /// A module, and its own name for the thing, unless that is the module itself.
    In(Rc<str>, Option<Name>),
    /// It is only declared for when something else fails.
    Unknown,
}

/// Which imports of a file are declarations.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    ForTypeCheckers,
    All,
}

/// A package whose declarations are read.
pub struct Package<'p, 'f, 'a> {
    pub finder: Finder<'f, 'a>,
    pub search_path: &'p [String],
    pub name: &'p str,
}

impl Declarations {
    pub fn read(&mut self, package: &Package, code: &Code, part: Part) {
        self.read_within(package, code, part, 0);
    }

    fn read_within(&mut self, package: &Package, code: &Code, part: Part, depth: usize) {
        let (mut declared_to, mut handler_end, mut index) = (0, 0, 0);
        let mut stars = Vec::new();
        while let Some(statement) = code.statements.get(index) {
            match statement.kind {
                Kind::Def | Kind::Class => {
                    index = statement.next();
                    continue;
                }
                Kind::If
                    if memchr::memmem::find(code.text(index), b"TYPE_CHECKING").is_some()
                        && !code.text(index).starts_with(b"if not") =>
                {
                    declared_to = declared_to.max(statement.next());
                }
                Kind::Except => handler_end = handler_end.max(statement.next()),
                Kind::Import if index < declared_to || part == Part::All => {
                    let Stmt::Import(imports) = python::parse(code, index) else { return };
                    for import in imports {
                        let Some(module) = absolute_name(&import.module, package.name) else {
                            continue;
                        };
                        self.add(&module, &import, index >= handler_end);
                        stars.extend(import.is_star.then_some((index < handler_end, module)));
                    }
                }
                _ => {}
            }
            index += 1;
        }
        stars.sort_by_key(|(is_fallback, _)| *is_fallback);
        for (is_fallback, module) in stars {
            self.is_partial |= self.add_star(package, &module, is_fallback, depth).is_none();
        }
    }

    fn add(&mut self, module: &str, import: &Import, is_usual: bool) {
        let mut add = |bound: &str, name: Option<&str>| {
            if is_usual {
                self.homes.insert(bound.into(), Home::In(module.into(), name.map(Name::from)));
            } else {
                self.homes.entry(bound.into()).or_insert(Home::Unknown);
            }
        };
        for (name, bound) in &import.names {
            add(bound, Some(name));
        }
        if let Some(alias) = &import.alias {
            add(alias, None);
        }
    }

    /// `None` if its names cannot be listed.
    fn add_star(
        &mut self,
        from: &Package,
        module: &str,
        is_fallback: bool,
        depth: usize,
    ) -> Option<()> {
        if !self.visited.insert(module.to_owned()) {
            return Some(());
        }
        (depth < MOST_STAR_DEPTH && self.homes.len() < PYTHON_NAMES).then_some(())?;
        let (mut dirs, mut form) = (from.search_path.to_vec(), Form::Namespace);
        for part in module.split('.') {
            // A star of a module that is not there declares nothing, and no one runs it to notice.
            let Ok(found) = from.finder.find(&dirs, part) else { return Some(()) };
            (dirs, form) = (found.dirs, found.form);
        }
        let source: &PythonModule = match form {
            Form::Source(node) => node.content().and_then(Content::python)?,
            Form::Namespace => return Some(()),
            _ => return None,
        };
        let home: Rc<str> = module.into();
        let mut add = |name: Name| {
            let home = if is_fallback {
                Home::Unknown
            } else {
                Home::In(Rc::clone(&home), Some(Rc::clone(&name)))
            };
            self.homes.entry(name).or_insert(home);
        };
        source.listed.split_terminator(' ').for_each(|name| add(name.into()));
        if dirs.is_empty() && !source.listed.is_empty() {
            return Some(());
        }
        let code = Code::of_lines(source.code.as_ref()?.unpack()?.into());
        for index in code.siblings(0..code.statements.len()) {
            if matches!(code.statements[index].kind, Kind::Def | Kind::Class) {
                python::defined_name(&code, index).into_iter().for_each(&mut add);
            }
        }
        if !dirs.is_empty() {
            self.read_within(
                &Package { name: module, ..*from },
                &code,
                Part::ForTypeCheckers,
                depth + 1,
            );
        }
        Some(())
    }
}

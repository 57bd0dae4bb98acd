//! One Python module, and the modules that it imports.

use std::sync::Arc;

use crate::image::{Certainty, Content, DataKind, Node, PythonImport, PythonModule};

/// A position in `Modules::all`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleId(pub usize);

/// Whose code a module is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The application's.
    Own,
    Installed,
    Standard,
}

pub struct Module<'a> {
    pub name: Arc<str>,
    pub file: Arc<str>,
    pub origin: Origin,
    pub source: Option<&'a PythonModule>,
    pub is_package: bool,
    pub is_native: bool,
    /// A limit kept some of its imports from being read.
    pub is_cut: bool,
    pub imports: Vec<Import>,
    /// The first names of its sure imports that were not found, with their lines.
    pub not_found: Vec<(String, u32)>,
    /// A file that this interpreter can import is there.
    pub is_importable: bool,
    /// The position of the directory that it is imported from.
    pub site: usize,
}

#[derive(Clone, Copy)]
pub struct Import {
    pub module: ModuleId,
    pub certainty: Certainty,
    /// `None` for the package that holds the importer.
    pub line: Option<u32>,
}

impl<'a> Module<'a> {
    /// A module that holds no file of its own yet.
    pub fn new(name: &str, file: &str, origin: Origin) -> Self {
        Self {
            name: name.into(),
            file: file.into(),
            origin,
            source: None,
            is_package: false,
            is_native: false,
            is_cut: false,
            imports: Vec::new(),
            not_found: Vec::new(),
            is_importable: false,
            site: usize::MAX,
        }
    }

    pub fn top(&self) -> &str {
        top_of(&self.name)
    }

    /// Takes the source in a file, if it has none yet.
    pub fn read(&mut self, node: &'a Node) {
        let content = node.content();
        self.source = self.source.or(content.and_then(Content::python));
        let was_too_large =
            self.file.ends_with(".py") && matches!(content, Some(Content::Data(DataKind::Text)));
        self.is_cut |= was_too_large || self.source.is_some_and(|source| source.is_cut);
    }

    /// The absolute name of the module that one of its statements imports, or imports from.
    pub fn absolute_name(&self, import: &PythonImport) -> String {
        if import.level() == 0 {
            return import.module().to_owned();
        }
        let mut parts: Vec<_> = self.name.split('.').collect();
        parts.truncate((parts.len() + usize::from(self.is_package)).saturating_sub(import.level()));
        if !import.module().is_empty() {
            parts.push(import.module());
        }
        parts.join(".")
    }
}

pub fn top_of(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

//! The outline of a Python module: what it imports and opens, and how surely.

use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct PythonModule {
    /// In the order of the source.
    pub imports: Vec<PythonImport>,
    /// Its calls of `ctypes.CDLL`, cffi's `dlopen` and the like, in the order of the source.
    pub opens: Vec<LibraryOpen>,
    /// File names such as `libfoo.so.1` that end a string literal in its code; sorted and unique.
    pub libraries: Vec<String>,
    /// The line of the first call that imports or runs a module whose name is no literal.
    pub computed_import: Option<u32>,
    /// The imported things that it calls or decorates with, spelled by their real module, such as
    /// `torch.compile`; sorted and unique. Only `scan_with_calls` fills this.
    pub calls: Vec<Box<str>>,
    /// A limit was passed, so imports are missing.
    pub is_cut: bool,
    /// The source of a module that states how its package was built.
    pub text: Option<String>,
}

/// One module of an `import` statement, one `from` statement, or one call with a literal name.
#[derive(Debug, Serialize, Deserialize)]
pub struct PythonImport {
    pub line: u32,
    pub certainty: Certainty,
    /// The module with its leading dots, then each name behind a space. An image may hold millions
    /// of imports, so each has one allocation.
    words: Box<str>,
}

impl PythonImport {
    /// `module` has its leading dots if it is relative.
    pub fn new<S: AsRef<str>>(line: u32, certainty: Certainty, module: &str, names: &[S]) -> Self {
        let name_bytes: usize = names.iter().map(|name| 1 + name.as_ref().len()).sum();
        let mut words = String::with_capacity(module.len() + name_bytes);
        words.push_str(module);
        for name in names {
            words.push(' ');
            words.push_str(name.as_ref());
        }
        Self { line, certainty, words: words.into() }
    }

    /// The number of leading dots.
    pub fn level(&self) -> usize {
        self.words.bytes().take_while(|&byte| byte == b'.').count()
    }

    /// Without the leading dots, so it is empty in `from . import x`.
    pub fn module(&self) -> &str {
        self.words.trim_start_matches('.').split(' ').next().unwrap_or_default()
    }

    /// The names after `from x import`, without `*`.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.words.split(' ').skip(1)
    }
}

/// A call that loads a shared library.
#[derive(Debug, Serialize, Deserialize)]
pub struct LibraryOpen {
    pub line: u32,
    pub certainty: Certainty,
    /// `RTLD_GLOBAL` is among its arguments.
    pub is_global: bool,
    /// The library file names in literals among its arguments, or in variables among them that are
    /// assigned once.
    pub names: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Certainty {
    /// Its failure is survived.
    Guarded,
    /// It is in a function that may not be called, or under a condition that cannot be known.
    Deferred,
    /// Like `Always`, but only when the file runs as `__main__`.
    AsMain,
    /// It happens whenever the module is imported, and its failure fails the import.
    Always,
}

//! One Python module, and what it needs.

use std::sync::Arc;

use derive_more::Display;

use super::need::{ModuleId, Need, Origin, Target};
use crate::graph::Gap;
use facts::base::limits;
use facts::image::{Content, DataKind, Node, PythonModule};

pub struct Module<'a> {
    pub name: Arc<str>,
    pub file: Arc<str>,
    pub origin: Origin,
    pub source: Option<&'a PythonModule>,
    pub is_package: bool,
    pub is_native: bool,
    /// The limit that kept some of its imports from being read.
    pub cut: Option<Cut>,
    pub needs: Vec<Need>,
    /// It is no module, but stands for what was not followed.
    pub gap: Option<Arc<Gap>>,
    /// Its code was run, so its own statements in `needs` are not just those of its outline.
    pub was_run: bool,
    /// A file that this interpreter can import is there.
    pub is_importable: bool,
    /// The position of the directory that it is imported from.
    pub site: usize,
}

/// Each text completes "... is past the limit of".
#[derive(Clone, Copy, Display)]
pub enum Cut {
    #[display("{} imports or {} MiB in one module", limits::PYTHON_IMPORTS, limits::KEPT_FILE_BYTES / limits::MIB)]
    Size,
    #[display("{} imports, calls and blocks within one another", limits::PYTHON_NESTING)]
    Nesting,
    #[display("{} names under which links let one module be imported", limits::PYTHON_ALIASES)]
    Aliases,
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
            cut: None,
            needs: Vec::new(),
            gap: None,
            was_run: false,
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
        if was_too_large || self.source.is_some_and(|source| source.is_cut) {
            self.cut = Some(Cut::Size);
        }
    }

    /// What a name with leading dots means in its import statements.
    pub fn absolute_name(&self, written: &str) -> Option<String> {
        let package = match self.name.rsplit_once('.') {
            _ if self.is_package => &self.name,
            Some((package, _)) => package,
            None => "",
        };
        absolute_name(written, package)
    }

    /// What was not found, if this stands for a main script or module that is not there.
    pub fn absent_name(&self) -> Option<&str> {
        let mut needs = self.needs.iter().filter(|_| !self.is_importable);
        needs.find_map(|need| match &need.target {
            Target::Absent(absence) => Some(absence.name.as_str()),
            _ => None,
        })
    }

    pub fn imports(&self) -> impl Iterator<Item = (ModuleId, &Need)> {
        self.needs.iter().filter_map(|need| Some((need.module()?, need)))
    }
}

/// Whether a module is among its package's tests.
pub fn is_test(name: &str) -> bool {
    let is_tests = |part: &str| matches!(part, "test" | "tests" | "testing" | "conftest");
    name.split('.').skip(1).any(|part| is_tests(part) || part.starts_with("test_"))
}

pub fn top_of(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

/// `None` if the dots lead out of the package.
pub fn absolute_name(written: &str, package: &str) -> Option<String> {
    let rest = written.trim_start_matches('.');
    let level = written.len() - rest.len();
    if level == 0 {
        return Some(written.to_owned());
    }
    let base = package.rsplitn(level, '.').nth(level - 1).filter(|base| !base.is_empty())?;
    Some(if rest.is_empty() { base.to_owned() } else { format!("{base}.{rest}") })
}

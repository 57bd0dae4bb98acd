//! All that is kept of a source file.

use derive_more::Display;
use serde::{Deserialize, Serialize};

use crate::base::when::When;
use crate::base::{limits, text};

/// A language other than Python and the shell's, named after what runs it.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    R,
    Julia,
    Java,
    Node,
    Ruby,
    Perl,
    #[display("PHP")]
    Php,
    #[display(".NET")]
    Dotnet,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    /// In the order of the file.
    pub imports: Vec<Import>,
    /// The first line that may change what an import finds: it sets a path, a hook, or installs.
    pub changes_search: Option<u32>,
    /// The first line that may start another program.
    pub starts_program: Option<u32>,
    /// The file has more imports than the limit, and the rest is not known.
    pub is_cut: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Import {
    pub wanted: Wanted,
    pub name: String,
    /// The first is 1.
    pub line: u32,
    pub when: When,
    /// It is only tried if the import before it fails, and its failure is then that import's.
    pub is_fallback: bool,
}

/// What an import names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Wanted {
    /// What the language's own search finds: `require`, `library`, `using`.
    Module,
    /// The same, by the rules of JavaScript's `import`.
    EsModule,
    /// An R package that is loaded and not attached, as for `stats::sd`.
    Namespace,
    /// A file beside the importing one.
    Beside,
    /// A file in the working directory.
    File,
    /// A shared library.
    Library,
    /// The program `NAME` of a gem, as `GEM/NAME`.
    Executable,
    /// The main file of a gem, if it has one.
    Gem,
    /// Every gem in the `Gemfile`.
    Bundle,
    /// A function or a class that the code uses, or a JavaScript module that it calls at once.
    Name,
    /// A name that an R package offers to others.
    Export,
    /// A directory that is searched first from here on.
    SearchDir,
    /// A program that is run, with arguments that are not known.
    Program,
    /// The same, in the place of this one.
    Successor,
    /// An environment variable that is set: `NAME=VALUE`, or `NAME` if the value is computed.
    Variable,
    /// Only a run would show its name.
    Computed,
}

impl Language {
    /// By a file's extension.
    pub fn of_file(name: &str) -> Option<Self> {
        Some(match name.rsplit_once('.').map_or(name, |(_, extension)| extension) {
            "R" | "r" if name.contains('.') => Self::R,
            "jl" => Self::Julia,
            "js" | "cjs" | "mjs" => Self::Node,
            "rb" | "ru" | "Gemfile" => Self::Ruby,
            "pl" | "pm" if name.contains('.') => Self::Perl,
            "php" if name.contains('.') => Self::Php,
            _ => return None,
        })
    }

    /// By the name of a program in a `#!` line.
    pub fn of_program(name: &str) -> Option<Self> {
        Some(match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "Rscript" => Self::R,
            "julia" => Self::Julia,
            "node" | "nodejs" => Self::Node,
            "ruby" => Self::Ruby,
            "perl" => Self::Perl,
            "php" => Self::Php,
            _ => return None,
        })
    }
}

impl Outline {
    pub(super) fn push(&mut self, wanted: Wanted, name: &[u8], line: u32, when: When) {
        if self.imports.len() >= limits::OUTLINE_IMPORTS {
            self.is_cut = true;
            return;
        }
        let (wanted, name) = match name.len() {
            0..=limits::PATH_BYTES => (wanted, text::decode(name)),
            _ => (Wanted::Computed, String::new()),
        };
        self.imports.push(Import { wanted, name, line, when, is_fallback: false });
    }

    pub(super) fn note_change(&mut self, line: u32) {
        self.changes_search.get_or_insert(line);
    }

    /// Keeps only the surest use of each name.
    pub(super) fn drop_repeated_names(&mut self) {
        let mut surest = rustc_hash::FxHashMap::default();
        self.imports.retain(|import| {
            if !matches!(import.wanted, Wanted::Name | Wanted::Namespace) {
                return true;
            }
            let known = surest.entry((import.wanted, import.name.clone())).or_insert(None);
            let is_surer = known.is_none_or(|known| import.when < known);
            if is_surer {
                *known = Some(import.when);
            }
            is_surer
        });
        self.imports.shrink_to_fit();
    }
}

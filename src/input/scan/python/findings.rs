//! What the walk has found, and how it becomes a `PythonModule`.
//!
//! Until the walk ends, a finding has an offset instead of a line, and a certainty that takes for
//! granted that its function is called.

use rustc_hash::FxHashSet;

use super::bindings::Bindings;
use super::calls::Call;
use super::functions::{Functions, ScopeId};
use super::libraries::{self, Mentions};
use super::reach::Reach;
use super::statements::Code;
use super::tokens::{Token, TokenKind};
use crate::base::limits::{PYTHON_IMPORTS, PYTHON_NAMES, PYTHON_OPEN_NAMES, PYTHON_OPENS};
use crate::base::text::decode;
use crate::image::{LibraryOpen, PythonImport, PythonModule};

#[derive(Clone, Copy)]
pub struct Place {
    pub offset: u32,
    pub scope: ScopeId,
    /// Given that the scope runs.
    pub reach: Reach,
}

struct Open<'a> {
    place: Place,
    mentions: Mentions<'a>,
    variables: Vec<&'a [u8]>,
}

#[derive(Default)]
pub struct Findings<'a> {
    imports: Vec<(Place, PythonImport)>,
    opens: Vec<Open<'a>>,
    libraries: FxHashSet<&'a [u8]>,
    calls: FxHashSet<String>,
    /// An offset.
    computed_import: Option<u32>,
    pub is_cut: bool,
}

impl<'a> Findings<'a> {
    /// Returns whether there was room for it.
    pub fn import(&mut self, place: Place, module: &str, names: &[String]) -> bool {
        let has_room = self.has_room(self.imports.len(), PYTHON_IMPORTS);
        if has_room {
            self.imports.push((place, PythonImport::new(0, place.reach.import, module, names)));
        }
        has_room
    }

    pub fn computed_import(&mut self, offset: u32) {
        self.computed_import = Some(self.computed_import.map_or(offset, |first| first.min(offset)));
    }

    pub fn open(&mut self, place: Place, call: &Call<'_, 'a>) {
        if !self.has_room(self.opens.len(), PYTHON_OPENS) {
            return;
        }
        let mut open = Open { place, mentions: Mentions::default(), variables: Vec::new() };
        for argument in call.arguments() {
            for (at, token) in argument.iter().enumerate() {
                open.mentions.read(token);
                if is_plain_variable(argument, at) && open.variables.len() < PYTHON_OPEN_NAMES {
                    open.variables.push(token.text);
                }
            }
        }
        self.opens.push(open);
    }

    pub fn quoted_libraries(&mut self, statement: &[Token<'a>]) {
        let is_docstring = statement.iter().all(|token| token.kind == TokenKind::String);
        if is_docstring {
            return;
        }
        for name in statement.iter().filter_map(libraries::quoted) {
            if self.has_room(self.libraries.len(), PYTHON_NAMES) {
                self.libraries.insert(name);
            }
        }
    }

    pub fn call(&mut self, name: String) {
        if self.has_room(self.calls.len(), PYTHON_NAMES) {
            self.calls.insert(name);
        }
    }

    fn has_room(&mut self, len: usize, limit: usize) -> bool {
        self.is_cut |= len >= limit;
        len < limit
    }

    pub fn into_module(mut self, code: &Code<'a>, functions: &Functions<'a>) -> PythonModule {
        let mut scopes: Vec<_> = self.imports.iter().map(|(place, _)| place.scope).collect();
        scopes.extend(self.opens.iter().map(|open| open.place.scope));
        let reaches = functions.reaches(code, &scopes);
        let reach_of = |place: Place| place.reach.and(reaches[place.scope]);

        self.imports.sort_by_key(|(place, _)| place.offset);
        let mut imports = Vec::with_capacity(self.imports.len());
        let mut lines = Lines::new(code.source);
        for (place, mut import) in self.imports {
            import.line = lines.at(place.offset);
            import.certainty = reach_of(place).import;
            imports.push(import);
        }

        self.opens.sort_by_key(|open| open.place.offset);
        let variables = self.opens.iter().flat_map(|open| open.variables.iter().copied());
        let bindings = Bindings::find(code, variables);
        let mut opens = Vec::with_capacity(self.opens.len());
        let mut lines = Lines::new(code.source);
        for Open { place, mut mentions, variables } in self.opens {
            for binding in variables.iter().filter_map(|name| bindings.only(name)) {
                mentions.merge(&binding.value);
            }
            // The call may be sure, but not that it opens the library that is named.
            let is_named_surely = mentions.names.is_empty() || !mentions.has_choice;
            let named = if is_named_surely { Reach::ALWAYS } else { Reach::DEFERRED };
            opens.push(LibraryOpen {
                line: lines.at(place.offset),
                certainty: reach_of(place).and(named).open,
                is_global: mentions.is_global,
                names: mentions.names.into_iter().map(decode).collect(),
            });
        }

        let mut libraries: Vec<_> = self.libraries.into_iter().map(decode).collect();
        libraries.sort_unstable();
        let mut calls: Vec<_> = self.calls.into_iter().map(String::into_boxed_str).collect();
        calls.sort_unstable();
        PythonModule {
            imports,
            opens,
            libraries,
            computed_import: self.computed_import.map(|offset| Lines::new(code.source).at(offset)),
            calls,
            is_cut: self.is_cut || code.is_cut,
            text: None,
        }
    }
}

/// Whether a token is a name that is used as it is: not an attribute, called, indexed or a keyword.
fn is_plain_variable(argument: &[Token], at: usize) -> bool {
    argument[at].is_word()
        && !argument[..at].last().is_some_and(|previous| previous.is("."))
        && !argument.get(at + 1).is_some_and(|next| next.is_any(&[".", "(", "[", "="]))
}

/// Turns rising offsets into line numbers.
struct Lines<'a> {
    source: &'a [u8],
    offset: usize,
    line: u32,
}

impl<'a> Lines<'a> {
    fn new(source: &'a [u8]) -> Self {
        Self { source, offset: 0, line: 1 }
    }

    fn at(&mut self, offset: u32) -> u32 {
        let passed = &self.source[self.offset..offset as usize];
        self.line += memchr::memchr_iter(b'\n', passed).count() as u32;
        self.offset = offset as usize;
        self.line
    }
}

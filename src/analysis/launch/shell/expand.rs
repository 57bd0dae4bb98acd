//! Expands words into fields.

use super::field::{self, Field, Piece};
use super::machine::{DEFAULT_IFS, Shell};
use super::syntax::{Operator, Part, PartKind, Word};
use super::trace::Fault;
use crate::launch::command::Obstacle;
use facts::base::path;
use facts::base::text::{self, UNKNOWN};
use facts::base::wildcard::wildcard;

/// A word that is expanded but not yet split.
#[derive(Clone)]
pub struct Expansion {
    pub pieces: Vec<Piece>,
    /// The variable that is the whole word.
    variable: Option<String>,
}

impl Shell<'_> {
    /// With splitting and file name patterns, as for a command's arguments.
    pub(super) fn fields(&mut self, words: &[Word]) -> Vec<Field> {
        let expansions = self.expand_all(words);
        self.split_all(&expansions)
    }

    /// As one field, as for an assignment.
    pub(super) fn field(&mut self, word: &Word) -> Field {
        let Expansion { pieces, variable } = self.expand_word(word);
        Field { variable, ..Field::joined(&pieces) }
    }

    pub(super) fn expand_all(&mut self, words: &[Word]) -> Vec<Expansion> {
        words.iter().map(|word| self.expand_word(word)).collect()
    }

    pub(super) fn split_all(&mut self, expansions: &[Expansion]) -> Vec<Field> {
        let separators = self.state.get("IFS").unwrap_or(DEFAULT_IFS).to_owned();
        let mut fields = Vec::new();
        for Expansion { pieces, variable } in expansions {
            for field in field::split(pieces, &separators) {
                match self.files(&field) {
                    Some(files) => fields.extend(files.iter().map(|file| Field::exact(file))),
                    None => fields.push(Field { variable: variable.clone(), ..field }),
                }
            }
        }
        self.steps += fields.len() / 8;
        fields
    }

    fn expand_word(&mut self, word: &Word) -> Expansion {
        let mut pieces = Vec::new();
        self.expand(word, Piece::Literal, &mut pieces);
        // The default of `${rc:-0}` does not apply to a variable that holds a status.
        let variable = word.parameter().filter(|parameter| {
            matches!(parameter.operation, None | Some((Operator::Default { .. }, _)))
                && !parameter.is_indirect
        });
        Expansion { pieces, variable: variable.map(|parameter| parameter.name.clone()) }
    }

    /// `unquoted` makes the pieces of text that is written without quotes.
    pub(super) fn expand(
        &mut self,
        word: &Word,
        unquoted: fn(String) -> Piece,
        pieces: &mut Vec<Piece>,
    ) {
        let mut bytes = 0;
        for (position, Part { kind, is_quoted }) in word.0.iter().enumerate() {
            let result = if *is_quoted { Piece::Quoted } else { Piece::Expanded };
            let before = pieces.len();
            match kind {
                PartKind::Literal(text) if *is_quoted => pieces.push(Piece::Quoted(text.clone())),
                PartKind::Literal(text) if position == 0 && text.starts_with('~') => {
                    let (user, rest) = text.split_at(text.find('/').unwrap_or(text.len()));
                    let home = if user == "~" { self.state.get("HOME") } else { None };
                    pieces.push(Piece::Quoted(home.map_or(UNKNOWN.to_string(), str::to_owned)));
                    pieces.push(unquoted(rest.to_owned()));
                }
                PartKind::Literal(text) => pieces.push(unquoted(text.clone())),
                PartKind::Parameter(parameter) => {
                    self.expand_parameter(parameter, *is_quoted, pieces)
                }
                PartKind::Output(commands) => pieces.push(result(self.output_of(commands))),
                PartKind::Arithmetic(expression) => {
                    let expression = self.field(expression).text;
                    let value = self.calculate(&expression);
                    pieces.push(result(value.map_or(UNKNOWN.to_string(), |it| it.to_string())));
                }
                PartKind::Opaque => pieces.push(result(UNKNOWN.to_string())),
                PartKind::BadSubstitution(written) => {
                    let fault = self.needs_bash(written);
                    self.fail_fatally(fault);
                    pieces.push(result(UNKNOWN.to_string()));
                }
            }
            let added: usize = pieces[before..].iter().map(|piece| piece.text().len()).sum();
            bytes += added;
            self.steps += added / 256 + (pieces.len() - before) / 8;
            if !self.check_size(bytes) || !self.goes_on() {
                return pieces.truncate(before);
            }
        }
    }

    /// The fault of using `construct` in a shell that is not bash.
    pub(super) fn needs_bash(&self, construct: &str) -> Fault {
        let (shell, construct) = (self.dialect.name(), construct.to_owned());
        self.fault_of_script(Obstacle::BashSyntax { shell, construct })
    }

    /// The files that a field stands for. `None` if it stands for itself.
    fn files(&mut self, field: &Field) -> Option<Vec<String>> {
        if self.state.options.noglob || !field::is_pattern(&field.pattern) {
            return None;
        }
        let unknown_files = || Some(vec![field.text.replace(['*', '?'], &UNKNOWN.to_string())]);
        let absolute = self.absolute(&field.text);
        if !text::is_known(&absolute) {
            return unknown_files();
        }
        let Some(patterns) = field.patterns() else { return Some(vec![UNKNOWN.to_string()]) };
        let mut files: Vec<_> = patterns.iter().flat_map(|pattern| self.glob(pattern)).collect();
        files.sort();
        if files.is_empty() && self.may_appear(path::parent(&absolute)) {
            return unknown_files();
        }
        (!files.is_empty() || self.state.options.nullglob).then_some(files)
    }

    /// The paths that match, spelled as in the pattern.
    fn glob(&mut self, pattern: &str) -> Vec<String> {
        let tree = &self.files.tree.clone();
        let mut paths = vec![String::new()];
        for (position, part) in pattern.split('/').enumerate() {
            let separator = if position == 0 { "" } else { "/" };
            let mut longer = Vec::new();
            for path in &paths {
                let dir = format!("{path}{separator}");
                if !field::is_pattern(part) {
                    longer.push(dir + &part.replace('\\', ""));
                    continue;
                }
                let mut listed = 0;
                for (name, _) in tree.list(&self.absolute(&dir)) {
                    listed += 1;
                    if (!name.starts_with('.') || part.starts_with('.')) && wildcard(part, name) {
                        longer.push(format!("{dir}{name}"));
                    }
                }
                self.steps += 1 + listed / 16;
                if !self.goes_on() {
                    return Vec::new();
                }
            }
            paths = longer;
        }
        self.steps += paths.len();
        paths.retain(|path| {
            let path = self.absolute(path);
            tree.exists(&path) || tree.entry(&path).is_some()
        });
        paths
    }
}

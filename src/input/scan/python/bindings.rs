//! How often some names are bound in a file.
//!
//! A name that is bound once means the same thing wherever it is used, so no scopes are needed.
//! Parameters, loop variables and the like all count, and so does whatever may be a binding. This
//! makes tokens of the whole file, so it is done only for the few modules where it matters.

use rustc_hash::FxHashMap;

use super::libraries::Mentions;
use super::statements::{Code, Kind};
use super::tokens::{Token, TokenKind};
use crate::base::limits::PYTHON_TOKENS;

#[derive(Default)]
pub struct Binding<'a> {
    count: usize,
    /// A method has this name too. That hides the name only in the body of the class.
    pub is_method: bool,
    /// What the value says, if the binding is a plain assignment.
    pub value: Mentions<'a>,
}

pub struct Bindings<'a> {
    names: FxHashMap<&'a [u8], Binding<'a>>,
}

impl<'a> Bindings<'a> {
    pub fn find(code: &Code<'a>, wanted: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut bindings = Self { names: wanted.map(|name| (name, Binding::default())).collect() };
        if bindings.names.is_empty() {
            return bindings;
        }
        // The classes and functions around the current statement.
        let mut owners = Vec::new();
        let mut tokens = Vec::new();
        for (index, statement) in code.statements.iter().enumerate() {
            while owners.pop_if(|&mut (_, end)| end <= index).is_some() {}
            tokens.clear();
            tokens.extend(code.tokens(index).take(PYTHON_TOKENS));
            let in_class = matches!(owners.last(), Some((Kind::Class, _)));
            bindings.read(statement.kind, &tokens, in_class);
            if matches!(statement.kind, Kind::Class | Kind::Def) {
                owners.push((statement.kind, statement.next()));
            }
        }
        bindings
    }

    pub fn only(&self, name: &[u8]) -> Option<&Binding<'a>> {
        self.names.get(name).filter(|binding| binding.count == 1)
    }

    fn read(&mut self, kind: Kind, tokens: &[Token<'a>], in_class: bool) {
        let Some(first) = tokens.first() else { return };
        let value_start = if kind == Kind::Simple { value_start(tokens) } else { 0 };
        let binds_all = matches!(kind, Kind::Import | Kind::Case) || first.is("del");
        // Between `for` and `in`, and between `lambda` and its colon.
        let mut in_targets = false;
        // What follows `as` may be a tuple.
        let mut is_after_as = false;
        for (at, token) in tokens.iter().enumerate() {
            match token.text {
                b"for" | b"lambda" => in_targets = true,
                b"in" | b":" => in_targets = false,
                b"as" => is_after_as = true,
                _ => {}
            }
            if !token.is_word() {
                continue;
            }
            let Some(binding) = self.names.get_mut(token.text) else { continue };
            let previous = tokens[..at].last().map_or(&b""[..], |previous| previous.text);
            let next = tokens.get(at + 1).map_or(&b""[..], |next| next.text);
            let is_bound = match (previous, next) {
                (b"def", _) if in_class => {
                    binding.is_method = true;
                    false
                }
                (b"def" | b"class", _) | (_, b":=") => true,
                (b".", _) | (_, b"." | b"(" | b"[") => false,
                (b"(" | b"," | b"*", _) if kind == Kind::Def => true,
                _ => binds_all || in_targets || is_after_as || at < value_start,
            };
            binding.count += usize::from(is_bound);
            if is_bound && at == 0 && matches!(next, b"=" | b":") && binding.count == 1 {
                for token in &tokens[value_start..] {
                    binding.value.read(token);
                }
            }
        }
    }
}

/// The position behind the last `=`, `+=` or the like outside of brackets, or zero without one.
fn value_start(tokens: &[Token]) -> usize {
    let (mut start, mut depth) = (0, 0);
    for (at, token) in tokens.iter().enumerate() {
        match (token.kind, token.text) {
            (TokenKind::Open, _) => depth += 1,
            (TokenKind::Close, _) => depth -= 1,
            (_, b"==" | b"!=" | b"<=" | b">=") => {}
            (TokenKind::Operator, [.., b'=']) if depth == 0 => start = at + 1,
            _ => {}
        }
    }
    start
}

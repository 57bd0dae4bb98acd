//! The calls in one statement, and whether they happen whenever the statement runs.
//!
//! A call is unsure if the statement, or a bracket around the call, has an `if`, a `for` or a
//! `lambda` of its own, or an `and` or an `or` before the call. The `if` comes after the call that
//! it governs, so the brackets are judged in a pass of their own.

use super::tokens::{Token, TokenKind, dotted_len, items};
use crate::base::limits::PYTHON_ARGUMENT_TOKENS;

pub struct Call<'t, 'a> {
    /// A dotted name.
    pub callee: &'t [Token<'a>],
    /// The name is an attribute of some other expression, as in `FFI().dlopen(x)`.
    pub is_attribute: bool,
    pub is_sure: bool,
    /// What stands before the callee.
    before: &'t [Token<'a>],
    /// What follows the opening parenthesis.
    after: &'t [Token<'a>],
}

impl<'t, 'a> Call<'t, 'a> {
    /// The last part of the callee's name.
    pub fn last_name(&self) -> Token<'a> {
        self.callee[self.callee.len() - 1]
    }

    pub fn arguments(&self) -> Vec<&'t [Token<'a>]> {
        items(&self.after[..self.after.len().min(PYTHON_ARGUMENT_TOKENS)])
    }

    /// The argument that has this keyword or this position.
    pub fn argument(&self, position: usize, keyword: &str) -> Option<&'t [Token<'a>]> {
        for (at, argument) in self.arguments().into_iter().enumerate() {
            match argument {
                [name, equals, value @ ..] if equals.is("=") && name.is(keyword) => {
                    return Some(value);
                }
                [_, equals, ..] if equals.is("=") => {}
                _ if at == position => return Some(argument),
                _ => {}
            }
        }
        None
    }

    /// Whether the call has the form `class().method(...)`.
    pub fn is_method_of_new(&self, class: &str) -> bool {
        self.is_attribute
            && matches!(self.before, [.., name, open, _, _] if name.is(class) && open.is("("))
    }

    pub fn is_awaited(&self) -> bool {
        self.before.last().is_some_and(|token| token.is("await"))
    }

    /// The dotted name of the call whose first argument this call is.
    pub fn receiver(&self) -> &'t [Token<'a>] {
        let [before @ .., open] = self.before else { return &[] };
        if !open.is("(") || !before.last().is_some_and(Token::is_word) {
            return &[];
        }
        let mut start = before.len() - 1;
        while matches!(&before[..start], [.., word, dot] if word.is_word() && dot.is(".")) {
            start -= 2;
        }
        &before[start..]
    }
}

/// One level of brackets, or the statement itself.
#[derive(Clone, Copy)]
struct Level {
    is_conditional: bool,
    /// What follows may be skipped, because of an `and` or an `or`, or as it is an annotation.
    is_behind: bool,
}

/// `tokens` is a statement without the keyword of its header.
pub fn find<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<Call<'t, 'a>> {
    let mut conditionals = conditional_levels(tokens).into_iter();
    let is_optional = match tokens {
        [first, ..] if first.is("assert") => true,
        [first, second, ..] => first.is("type") && second.is_word(),
        _ => false,
    };
    let is_conditional = conditionals.next() == Some(true) || is_optional;
    let mut level = Level { is_conditional, is_behind: false };
    let mut outer_levels = Vec::new();
    let mut calls = Vec::new();
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let is_unsure = level.is_conditional || level.is_behind;
        let mut len = 1;
        match token.text {
            b"(" | b"[" | b"{" => {
                outer_levels.push(level);
                let is_conditional = conditionals.next() == Some(true) || is_unsure;
                level = Level { is_conditional, is_behind: false };
            }
            b")" | b"]" | b"}" => level = outer_levels.pop().unwrap_or(level),
            b"and" | b"or" => level.is_behind = true,
            b":" if outer_levels.is_empty() => level.is_behind = true,
            b"," | b"=" => level.is_behind = false,
            _ if token.is_word() => {
                len = dotted_len(&tokens[at..]);
                if tokens.get(at + len).is_some_and(|open| open.is("(")) {
                    let before = &tokens[..at];
                    calls.push(Call {
                        callee: &tokens[at..at + len],
                        is_attribute: before.last().is_some_and(|dot| dot.is(".")),
                        is_sure: !is_unsure,
                        before,
                        after: &tokens[at + len + 1..],
                    });
                }
            }
            _ => {}
        }
        at += len;
    }
    calls
}

/// For the statement and then for each opening bracket, whether it has an `if`, a `for` or a
/// `lambda` of its own.
fn conditional_levels(tokens: &[Token]) -> Vec<bool> {
    let mut levels = vec![false];
    let mut open = Vec::new();
    for token in tokens {
        match token.kind {
            TokenKind::Open => {
                open.push(levels.len());
                levels.push(false);
            }
            TokenKind::Close => {
                open.pop();
            }
            TokenKind::Word if matches!(token.text, b"if" | b"for" | b"lambda") => {
                levels[open.last().copied().unwrap_or(0)] = true;
            }
            _ => {}
        }
    }
    levels
}

//! The dotted names that the header of a `def` evaluates. Most functions are never called, so their
//! headers are not parsed.

use super::statements::Code;
use super::tokens::{Token, TokenKind, dotted_len};
use crate::base::limits::PYTHON_PARSED_TOKENS;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Default,
    /// It is not evaluated under `from __future__ import annotations`, nor from Python 3.14.
    Annotation,
}

/// A name such as `np.float`.
pub struct Mention<'a> {
    /// With its dots.
    pub tokens: Vec<Token<'a>>,
    pub place: Place,
}

pub fn mentions<'a>(code: &'a Code, header: usize) -> Vec<Mention<'a>> {
    let mut mentions = Vec::new();
    if memchr::memchr(b'.', code.text(header)).is_none() {
        return mentions;
    }
    let tokens: Vec<_> = code.tokens(header).take(PYTHON_PARSED_TOKENS).collect();
    let (mut at, mut depth, mut place) = (0, 0, Place::Annotation);
    while let Some(token) = tokens.get(at) {
        match token.kind {
            // What follows may be evaluated later, or only on some condition.
            TokenKind::Word if token.is_any(&["lambda", "if", "and", "or", "for"]) => {
                return Vec::new();
            }
            TokenKind::Open => depth += 1,
            TokenKind::Close => depth -= 1,
            _ if depth == 1 && token.is("=") => place = Place::Default,
            _ if depth == 0 || (depth == 1 && token.is(",")) => place = Place::Annotation,
            _ => {}
        }
        let len = dotted_len(&tokens[at..]);
        if len > 1 && at > 0 && !tokens[at - 1].is(".") {
            mentions.push(Mention { tokens: tokens[at..at + len].to_vec(), place });
        }
        at += len.max(1);
    }
    mentions
}

/// Whether it has a union of built-in types, such as `int | None`.
pub fn has_union(code: &Code, header: usize) -> bool {
    const TYPES: [&str; 9] =
        ["None", "bool", "bytes", "dict", "float", "int", "list", "str", "tuple"];
    if memchr::memchr(b'|', code.text(header)).is_none() {
        return false;
    }
    let tokens: Vec<_> = code.tokens(header).take(PYTHON_PARSED_TOKENS).collect();
    tokens
        .windows(3)
        .any(|it| it[1].is("|") && (it[0].is_any(&TYPES) || it[0].is("]")) && it[2].is_any(&TYPES))
}

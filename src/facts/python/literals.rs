//! The values of string and number literals.

use super::strings;
use super::syntax::Expr;
use super::tokens::{Token, Tokens, dotted_len};
use crate::base::limits::PYTHON_STRING_BYTES;
use crate::base::text::{UNKNOWN, decode};

pub fn number(token: Token) -> Expr {
    let value = str::from_utf8(token.text).ok().and_then(|text| text.parse().ok());
    value.map_or(Expr::UNKNOWN, Expr::Int)
}

/// Literals that stand side by side are one string.
pub fn string(tokens: &[Token]) -> Expr {
    let (mut text, mut parts) = (String::new(), Vec::new());
    if tokens.iter().map(|token| token.text.len()).sum::<usize>() > PYTHON_STRING_BYTES {
        return Expr::UNKNOWN;
    }
    for token in tokens {
        let prefix = token.text.iter().take_while(|byte| byte.is_ascii_alphabetic());
        let has = |letter: u8| prefix.clone().any(|byte| byte.to_ascii_lowercase() == letter);
        if has(b'b') || has(b't') {
            return Expr::UNKNOWN;
        }
        let contents = decode(strings::contents(token.text));
        let mut rest = contents.as_str();
        while let Some(at) = rest.find(|c| c == '\\' || (has(b'f') && matches!(c, '{' | '}'))) {
            text += &rest[..at];
            let mut chars = rest[at..].chars();
            match (chars.next(), chars.clone().next()) {
                (Some('\\'), _) if has(b'r') => text.push('\\'),
                (Some('\\'), _) => text.extend(escaped(chars.next())),
                (Some(brace), Some(next)) if brace == next => text.extend(chars.next()),
                _ => {
                    let (inside, after) = chars.as_str().split_once('}').unwrap_or_default();
                    parts.push(Expr::Str(std::mem::take(&mut text).into()));
                    // A brace or an open quote in a field hides its end.
                    let is_open = |quote| inside.matches(quote).count() % 2 == 1;
                    if inside.contains('{') || is_open('"') || is_open('\'') {
                        parts.push(Expr::UNKNOWN);
                        return Expr::Format(parts);
                    }
                    parts.push(field(inside));
                    chars = after.chars();
                }
            }
            rest = chars.as_str();
        }
        text += rest;
    }
    if parts.is_empty() {
        return Expr::Str(text.into());
    }
    parts.push(Expr::Str(text.into()));
    Expr::Format(parts)
}

fn escaped(letter: Option<char>) -> Option<char> {
    match letter? {
        '\n' => None,
        'n' => Some('\n'),
        't' => Some('\t'),
        plain @ ('\\' | '\'' | '"') => Some(plain),
        _ => Some(UNKNOWN),
    }
}

/// Only a field that is a dotted name is read.
fn field(inside: &str) -> Expr {
    let tokens: Vec<_> = Tokens::new(inside.as_bytes(), 0..inside.len()).take(16).collect();
    if dotted_len(&tokens) != tokens.len() {
        return Expr::UNKNOWN;
    }
    let mut names = tokens.iter().step_by(2).map(Token::name);
    let Some(first) = names.next() else { return Expr::UNKNOWN };
    names.fold(Expr::Name(first), |owner, name| Expr::Attribute(owner.into(), name))
}

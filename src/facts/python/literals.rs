//! The values of string and number literals.

use super::expressions::Parser;
use super::strings;
use super::syntax::Expr;
use super::tokens::{Token, Tokens};
use crate::base::limits::PYTHON_STRING_BYTES;
use crate::base::text::{UNKNOWN, decode};

pub fn number(token: Token) -> Expr {
    let value = str::from_utf8(token.text).ok().and_then(|text| text.parse().ok());
    value.map_or(Expr::Literal, Expr::Int)
}

/// Literals that stand side by side are one string.
pub fn string(tokens: &[Token]) -> Expr {
    let (mut text, mut parts) = (String::new(), Vec::new());
    if tokens.iter().map(|token| token.text.len()).sum::<usize>() > PYTHON_STRING_BYTES {
        return Expr::Literal;
    }
    for token in tokens {
        let prefix = token.text.iter().take_while(|byte| byte.is_ascii_alphabetic());
        let has = |letter: u8| prefix.clone().any(|byte| byte.to_ascii_lowercase() == letter);
        if has(b'b') || has(b't') {
            return Expr::Literal;
        }
        let contents = decode(strings::contents(token.text));
        let mut rest = contents.as_str();
        while let Some(at) = rest.find(|c| c == '\\' || (has(b'f') && matches!(c, '{' | '}'))) {
            text += &rest[..at];
            let mut chars = rest[at..].chars();
            match (chars.next(), chars.clone().next()) {
                (Some('\\'), _) if has(b'r') => text.push('\\'),
                (Some('\\'), Some(next)) if !is_escape(next) => text.push('\\'),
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

/// Before any other character a backslash stands for itself.
fn is_escape(letter: char) -> bool {
    letter.is_digit(8) || "\n\\'\"abfnrtvxNuU".contains(letter)
}

fn escaped(letter: Option<char>) -> Option<char> {
    match letter? {
        '\n' => None,
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        plain @ ('\\' | '\'' | '"') => Some(plain),
        _ => Some(UNKNOWN),
    }
}

/// A field with a conversion or a format is not read.
fn field(inside: &str) -> Expr {
    const MOST_TOKENS: usize = 32;
    let tokens: Vec<_> =
        Tokens::new(inside.as_bytes(), 0..inside.len()).take(MOST_TOKENS).collect();
    let mut parser = Parser::new(&tokens);
    match parser.expression() {
        Some(value) if parser.is_at_end() && tokens.len() < MOST_TOKENS => value,
        _ => Expr::UNKNOWN,
    }
}

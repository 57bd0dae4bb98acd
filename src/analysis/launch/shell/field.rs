//! The pieces that a word expands to, and how they are split into fields.

use super::choice::FIELD_BREAK;
use facts::base::text::{self, UNKNOWN};
use facts::base::wildcard::wildcard;

/// Longer values are not searched for a pattern, which takes quadratic time.
const MATCHED_BYTES: usize = 4096;
const MOST_PATTERNS: usize = 16;

#[derive(Clone)]
pub enum Piece {
    Quoted(String),
    /// Written without quotes: it may be a pattern, but is never split.
    Literal(String),
    /// The result of an unquoted expansion.
    Expanded(String),
    /// Between the arguments of `"$@"`.
    Break,
}

impl Piece {
    pub fn text(&self) -> &str {
        match self {
            Self::Quoted(text) | Self::Literal(text) | Self::Expanded(text) => text,
            Self::Break => " ",
        }
    }

    pub fn replace(&mut self, from: &str, to: &str) {
        if let Self::Quoted(text) | Self::Literal(text) | Self::Expanded(text) = self {
            *text = text.replace(from, to);
        }
    }
}

#[derive(Clone, Default)]
pub struct Field {
    pub text: String,
    /// The same, with what was quoted escaped.
    pub pattern: String,
    /// The variable that it is the whole value of.
    pub variable: Option<String>,
    /// No part of it stands outside quotes.
    pub is_quoted: bool,
}

impl Field {
    pub fn exact(text: &str) -> Self {
        let mut field = Self::default();
        field.push(text, true);
        field
    }

    /// All pieces as one field.
    pub fn joined(pieces: &[Piece]) -> Self {
        let mut field = Self::default();
        for piece in pieces {
            field.push(piece.text(), matches!(piece, Piece::Quoted(_)));
        }
        field
    }

    fn push(&mut self, text: &str, is_quoted: bool) {
        self.is_quoted = is_quoted && (self.is_quoted || self.text.is_empty());
        self.text.push_str(text);
        if !is_quoted {
            return self.pattern.push_str(text);
        } else if text.len() > MATCHED_BYTES {
            return self.pattern.push(UNKNOWN);
        }
        for c in text.chars() {
            if matches!(c, '*' | '?' | '[' | ']' | '\\' | '(' | '!' | '^' | '-') {
                self.pattern.push('\\');
            }
            self.pattern.push(c);
        }
    }

    /// The plain patterns that one with an `@(a|b)` in it stands for. `None` for the other
    /// extended patterns.
    pub fn patterns(&self) -> Option<Vec<String>> {
        let is_extended =
            |text: &str| ["@(", "*(", "?(", "+(", "!("].iter().any(|it| text.contains(it));
        if !is_extended(&self.pattern) {
            return Some(vec![self.pattern.clone()]);
        }
        let (before, rest) = self.pattern.split_once("@(")?;
        let (choices, after) = rest.split_once(')')?;
        if [before, choices, after].into_iter().any(is_extended)
            || choices.matches('|').count() >= MOST_PATTERNS
        {
            return None;
        }
        Some(choices.split('|').map(|choice| [before, choice, after].concat()).collect())
    }

    /// `None` if it cannot be known.
    pub fn matches(&self, text: &str) -> Option<bool> {
        if self.pattern == "*" {
            return Some(true);
        }
        let is_short = text.len().max(self.pattern.len()) <= MATCHED_BYTES;
        // dash takes the `^` for a member of the set, and bash for a negation.
        let is_portable = !self.pattern.contains("[^");
        if !(text::is_known(text) && text::is_known(&self.pattern) && is_short && is_portable) {
            return None;
        }
        Some(self.patterns()?.iter().any(|pattern| wildcard(pattern, text)))
    }
}

/// Whether a pattern has a wildcard that is not escaped.
pub fn is_pattern(pattern: &str) -> bool {
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '*' | '?' => return true,
            '@' | '+' | '!' if chars.as_str().starts_with('(') => return true,
            '[' => return chars.as_str().contains([']', '*', '?']),
            _ => {}
        }
    }
    false
}

/// Splits one word's pieces at the characters of `separators`, which is `$IFS`.
pub fn split(pieces: &[Piece], separators: &str) -> Vec<Field> {
    let mut fields = Vec::new();
    let mut current: Option<Field> = None;
    // Blanks and one other separator next to them make a single break.
    let mut follows_blank_break = false;
    for piece in pieces {
        match piece {
            Piece::Break => fields.extend(current.take()),
            Piece::Literal(text) => current.get_or_insert_default().push(text, false),
            Piece::Quoted(text) => {
                for (position, text) in text.split(FIELD_BREAK).enumerate() {
                    if position > 0 {
                        fields.extend(current.take());
                    }
                    current.get_or_insert_default().push(text, true);
                }
            }
            Piece::Expanded(text) if !text.is_empty() && !text::is_known(separators) => {
                current.get_or_insert_default().push(&UNKNOWN.to_string(), false);
            }
            Piece::Expanded(text) => {
                for c in text.chars() {
                    if c != FIELD_BREAK && !separators.contains(c) {
                        current.get_or_insert_default().push(c.encode_utf8(&mut [0; 4]), false);
                    } else if matches!(c, ' ' | '\t' | '\n' | FIELD_BREAK) {
                        follows_blank_break |= current.is_some();
                        fields.extend(current.take());
                    } else {
                        if current.is_some() || !follows_blank_break {
                            fields.push(current.take().unwrap_or_default());
                        }
                        follows_blank_break = false;
                    }
                }
            }
        }
    }
    fields.extend(current);
    fields
}

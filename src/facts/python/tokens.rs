//! The tokens of one statement. Comments and line breaks are left out, and an f-string is a single
//! token, so the code in its fields is not seen.

use std::ops::Range;
use std::rc::Rc;

use icu_normalizer::ComposingNormalizerBorrowed;

use super::strings::{self, is_word_byte};
use crate::base::text::decode;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    /// A name or a keyword.
    Word,
    Number,
    String,
    Open,
    Close,
    /// One character or one that is doubled, with any `=` that follows.
    Operator,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a [u8],
}

impl<'a> Token<'a> {
    pub fn is(&self, text: &str) -> bool {
        self.text == text.as_bytes()
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn is_word(&self) -> bool {
        self.kind == TokenKind::Word
    }

    /// Python takes a name in its NFKC form, so a full-width letter is the plain one.
    pub fn name(&self) -> Rc<str> {
        match str::from_utf8(self.text) {
            Ok(text) if text.is_ascii() => text.into(),
            _ => ComposingNormalizerBorrowed::new_nfkc().normalize(&decode(self.text)).into(),
        }
    }
}

pub struct Tokens<'a> {
    /// The source up to the end of the statement.
    source: &'a [u8],
    at: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(source: &'a [u8], span: Range<usize>) -> Self {
        Self { source: &source[..span.end], at: span.start }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let source = self.source;
        loop {
            match source.get(self.at)? {
                b' ' | b'\t' | b'\x0C' | b'\n' | b'\\' => self.at += 1,
                b'#' => self.at = strings::line_end(source, self.at),
                _ => break,
            }
        }
        let start = self.at;
        let (kind, end) = match source[start] {
            b'"' | b'\'' => (TokenKind::String, strings::string_end(source, start)),
            b'(' | b'[' | b'{' => (TokenKind::Open, start + 1),
            b')' | b']' | b'}' => (TokenKind::Close, start + 1),
            b'0'..=b'9' => (TokenKind::Number, number_end(source, start)),
            byte if is_word_byte(byte) => {
                let end = word_end(source, start);
                let is_before_quote = matches!(source.get(end), Some(b'"' | b'\''));
                if is_before_quote && strings::is_prefix(&source[start..end]) {
                    (TokenKind::String, strings::string_end(source, end))
                } else {
                    (TokenKind::Word, end)
                }
            }
            b',' | b'.' => (TokenKind::Operator, start + 1),
            byte @ (b'*' | b'/' | b'<' | b'>') if source.get(start + 1) == Some(&byte) => {
                let assigns = source.get(start + 2) == Some(&b'=');
                (TokenKind::Operator, start + 2 + usize::from(assigns))
            }
            _ if source.get(start + 1) == Some(&b'=') => (TokenKind::Operator, start + 2),
            _ => (TokenKind::Operator, start + 1),
        };
        self.at = end;
        Some(Token { kind, text: &source[start..end] })
    }
}

pub fn word_end(source: &[u8], at: usize) -> usize {
    at + source[at..].iter().take_while(|&&byte| is_word_byte(byte)).count()
}

fn number_end(source: &[u8], start: usize) -> usize {
    let mut end = word_end(source, start);
    if source.get(end) == Some(&b'.') {
        end = word_end(source, end + 1);
    }
    let is_hex = matches!(source.get(start + 1), Some(b'x' | b'X'));
    if !is_hex && matches!(source[end - 1..], [b'e' | b'E', b'+' | b'-', ..]) {
        end = word_end(source, end + 1);
    }
    // A keyword may follow without a blank, as in `1if a else b`.
    let starts_keyword = |&at: &usize| {
        ["if", "in", "is", "else", "for", "or", "and", "not"]
            .iter()
            .any(|it| source[at..end].starts_with(it.as_bytes()))
    };
    (start + 1..end).find(starts_keyword).unwrap_or(end)
}

/// The number of tokens in the dotted name, such as `os.path.join`, that `tokens` starts with.
pub fn dotted_len(tokens: &[Token]) -> usize {
    if !tokens.first().is_some_and(Token::is_word) {
        return 0;
    }
    let mut len = 1;
    while matches!(&tokens[len..], [dot, word, ..] if dot.is(".") && word.is_word()) {
        len += 2;
    }
    len
}

/// The items of a list with commas. It ends with the tokens, or at a bracket that it did not open.
pub fn items<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let mut items = Vec::new();
    let (mut start, mut end, mut depth) = (0, tokens.len(), 0);
    for (at, token) in tokens.iter().enumerate() {
        match token.kind {
            TokenKind::Open => depth += 1,
            TokenKind::Close if depth == 0 => {
                end = at;
                break;
            }
            TokenKind::Close => depth -= 1,
            _ if depth == 0 && token.is(",") => {
                items.push(&tokens[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    if start < end {
        items.push(&tokens[start..end]);
    }
    items
}

//! The tokens of one statement. Comments and line breaks are left out, and an f-string is a single
//! token, so the code in its fields is not seen.

use std::ops::Range;

use super::strings::{self, is_word_byte};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    /// A name or a keyword.
    Word,
    Number,
    String,
    Open,
    Close,
    /// One character, or one and the `=` that follows it.
    Operator,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a [u8],
    /// Its position in the source.
    pub offset: u32,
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

    /// The value of a string that has neither escapes nor fields.
    pub fn literal(&self) -> Option<&'a [u8]> {
        if self.kind != TokenKind::String {
            return None;
        }
        let contents = strings::contents(self.text);
        memchr::memchr2(b'\\', b'{', contents).is_none().then_some(contents)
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
            b'0'..=b'9' => (TokenKind::Number, word_end(source, start)),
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
            _ if source.get(start + 1) == Some(&b'=') => (TokenKind::Operator, start + 2),
            _ => (TokenKind::Operator, start + 1),
        };
        self.at = end;
        Some(Token { kind, text: &source[start..end], offset: start as u32 })
    }
}

pub fn word_end(source: &[u8], at: usize) -> usize {
    at + source[at..].iter().take_while(|&&byte| is_word_byte(byte)).count()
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

//! Splits JavaScript, PHP and R into words, strings and signs, without their comments.

use memchr::{memchr, memchr_iter, memmem};

use super::outline::Language;

const PAIRS: [&[u8]; 10] = [b"&&", b"||", b"??", b"?.", b"=>", b"::", b"->", b"<-", b"==", b"++"];
/// After one of these, a slash starts a regular expression.
const BEFORE_EXPRESSION: [&[u8]; 8] =
    [b"return", b"typeof", b"case", b"in", b"of", b"else", b"void", b"yield"];
/// Templates within templates. What lies deeper is taken for text.
const MOST_TEMPLATES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'s> {
    /// A name, a keyword or a number.
    Word(&'s [u8]),
    /// What lies between the quotes of a string without escapes or variables.
    Text(&'s [u8]),
    /// Any other literal.
    Value,
    Sign(&'s [u8]),
}

#[derive(Default)]
pub struct Tokens<'s> {
    pub list: Vec<Token<'s>>,
    /// One for each token.
    pub lines: Vec<u32>,
}

impl<'s> Tokens<'s> {
    /// Stops at the first line past the offset `enough` that starts outside all brackets.
    pub fn of(language: Language, source: &'s [u8], enough: usize) -> Self {
        let mut lexer = Lexer { language, source, at: 0 };
        if language == Language::Php {
            lexer.skip_markup();
        } else if source.starts_with(b"#!") {
            lexer.skip_past(b"\n");
        }
        let mut tokens = Self::default();
        let (mut line, mut counted, mut depth) = (1u32, 0, 0usize);
        while let Some(start) = lexer.skip_blanks() {
            let breaks = memchr_iter(b'\n', &source[counted..start]).count() as u32;
            if breaks > 0 && counted > enough && depth == 0 {
                break;
            }
            let token = lexer.token(tokens.list.last().copied(), 0);
            match token {
                Token::Sign(b"(" | b"[" | b"{") => depth += 1,
                Token::Sign(b")" | b"]" | b"}") => depth = depth.saturating_sub(1),
                _ => {}
            }
            (line, counted) = (line + breaks, start);
            tokens.list.push(token);
            tokens.lines.push(line);
        }
        tokens
    }

    pub fn before(&self, position: usize) -> Option<Token<'s>> {
        Some(self.list[position.checked_sub(1)?])
    }

    /// Whether the token names a member of what comes before it.
    pub fn is_member(&self, position: usize) -> bool {
        matches!(self.before(position), Some(Token::Sign(b"." | b"?." | b"->" | b"::" | b"$")))
    }
}

struct Lexer<'s> {
    language: Language,
    source: &'s [u8],
    at: usize,
}

impl<'s> Lexer<'s> {
    fn rest(&self) -> &'s [u8] {
        &self.source[self.at..]
    }

    fn skip_past(&mut self, mark: &[u8]) {
        let found = match mark {
            [byte] => memchr(*byte, self.rest()),
            _ => memmem::find(self.rest(), mark),
        };
        self.at = found.map_or(self.source.len(), |offset| self.at + offset + mark.len());
    }

    /// PHP prints whatever lies outside its tags.
    fn skip_markup(&mut self) {
        self.skip_past(b"<?");
        if self.rest().get(..3).is_some_and(|tag| tag.eq_ignore_ascii_case(b"php")) {
            self.at += 3;
        }
    }

    /// Returns where the next token starts.
    fn skip_blanks(&mut self) -> Option<usize> {
        loop {
            match (self.rest(), self.language) {
                ([], _) => return None,
                ([byte, ..], _) if byte.is_ascii_whitespace() => self.at += 1,
                ([b'#', ..], Language::R | Language::Php)
                | ([b'/', b'/', ..], Language::Node | Language::Php) => self.skip_past(b"\n"),
                ([b'/', b'*', ..], Language::Node | Language::Php) => {
                    self.at += 2;
                    self.skip_past(b"*/");
                }
                _ => return Some(self.at),
            }
        }
    }

    fn is_in_word(&self, byte: u8) -> bool {
        match byte {
            b'.' => self.language == Language::R,
            b'$' => self.language != Language::R,
            b'\\' => self.language == Language::Php,
            _ => byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii(),
        }
    }

    fn token(&mut self, before: Option<Token>, templates: usize) -> Token<'s> {
        let rest = self.rest();
        match (rest, self.language) {
            ([b'r' | b'R', b'"' | b'\'', ..], Language::R) => self.raw_string(),
            ([byte, ..], _) if self.is_in_word(*byte) => {
                let length = rest.iter().take_while(|byte| self.is_in_word(**byte)).count();
                self.at += length;
                Token::Word(&rest[..length])
            }
            ([quote @ (b'"' | b'\'' | b'`'), ..], _) => self.string(*quote, templates),
            ([b'/', ..], Language::Node) if starts_expression(before) => self.regular_expression(),
            ([b'<', b'<', b'<', ..], Language::Php) => self.here_document(),
            ([b'?', b'>', ..], Language::Php) => {
                self.skip_markup();
                Token::Sign(b";")
            }
            _ => {
                let length = if PAIRS.iter().any(|pair| rest.starts_with(pair)) { 2 } else { 1 };
                self.at += length;
                Token::Sign(&rest[..length])
            }
        }
    }

    fn string(&mut self, quote: u8, templates: usize) -> Token<'s> {
        let is_template = self.language == Language::Node && quote == b'`';
        let (start, mut is_plain) = (self.at + 1, true);
        self.at = start;
        loop {
            match self.rest() {
                [] => return Token::Value,
                // A quote that was misread must not swallow the file.
                [b'\n', ..] if self.language == Language::Node && !is_template => {
                    return Token::Value;
                }
                [byte, ..] if *byte == quote => break,
                [b'\\', _, ..] => (self.at, is_plain) = (self.at + 2, false),
                [b'$', b'{', ..] if is_template && templates < MOST_TEMPLATES => {
                    (self.at, is_plain) = (self.at + 2, false);
                    self.skip_substitution(templates + 1);
                }
                [b'$', ..] if self.language == Language::Php && quote == b'"' => {
                    (self.at, is_plain) = (self.at + 1, false);
                }
                _ => self.at += 1,
            }
        }
        self.at += 1;
        if is_plain { Token::Text(&self.source[start..self.at - 1]) } else { Token::Value }
    }

    fn skip_substitution(&mut self, templates: usize) {
        let (mut depth, mut before) = (1usize, None);
        while depth > 0 && self.skip_blanks().is_some() {
            before = Some(self.token(before, templates));
            match before {
                Some(Token::Sign(b"{")) => depth += 1,
                Some(Token::Sign(b"}")) => depth -= 1,
                _ => {}
            }
        }
    }

    fn regular_expression(&mut self) -> Token<'s> {
        let mut is_in_class = false;
        self.at += 1;
        loop {
            match self.rest() {
                [] | [b'\n', ..] => return Token::Value,
                [b'\\', _, ..] => self.at += 1,
                [b'/', ..] if !is_in_class => {
                    self.at += 1;
                    return Token::Value;
                }
                [b'[', ..] => is_in_class = true,
                [b']', ..] => is_in_class = false,
                _ => {}
            }
            self.at += 1;
        }
    }

    /// R's `r"(...)"`, with any of the three brackets and any number of hyphens.
    fn raw_string(&mut self) -> Token<'s> {
        let (quote, inside) = (self.rest()[1], &self.rest()[2..]);
        let hyphens = inside.iter().take_while(|byte| **byte == b'-').count();
        let bracket = match inside.get(hyphens) {
            Some(b'[') => b']',
            Some(b'{') => b'}',
            _ => b')',
        };
        self.skip_past(&[&[bracket], &inside[..hyphens], &[quote]].concat());
        Token::Value
    }

    fn here_document(&mut self) -> Token<'s> {
        let rest = &self.rest()[3..];
        let start = rest.iter().take_while(|byte| b" \"'".contains(byte)).count();
        let length = rest[start..].iter().take_while(|byte| self.is_in_word(**byte)).count();
        let label = &rest[start..start + length];
        loop {
            self.skip_past(b"\n");
            let indent = self.rest().iter().take_while(|byte| b" \t".contains(byte)).count();
            self.at += indent;
            if self.rest().is_empty() {
                return Token::Value;
            } else if self.rest().starts_with(label) {
                self.at += label.len();
                return Token::Value;
            }
        }
    }
}

fn starts_expression(before: Option<Token>) -> bool {
    match before {
        None => true,
        Some(Token::Sign(sign)) => !matches!(sign, b")" | b"]" | b"}" | b"++" | b"<"),
        Some(Token::Word(word)) => BEFORE_EXPRESSION.contains(&word),
        Some(Token::Text(_) | Token::Value) => false,
    }
}

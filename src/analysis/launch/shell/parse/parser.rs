//! The parser's position in the text: blanks, keywords, here-documents and errors.

use std::sync::{Arc, OnceLock};

use crate::launch::dialect::Dialect;
use crate::launch::shell::syntax::Word;
use facts::base::limits;

/// Why the parser cannot go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The shell refuses it too. The text says what is wrong.
    Invalid(String),
    Unknown,
    TooDeep,
}

pub(super) type Parsed<T> = Result<T, Refusal>;

pub(super) struct HereDocument {
    pub delimiter: String,
    pub strips_tabs: bool,
    pub is_quoted: bool,
    pub body: Arc<OnceLock<Word>>,
}

pub struct Parser<'a> {
    text: &'a str,
    pub(super) rest: &'a str,
    pub(super) dialect: Dialect,
    pub(super) depth: usize,
    /// Those that start after this line.
    pub(super) here_documents: Vec<HereDocument>,
    /// It has passed something that the shell may read differently, so an error may be its own.
    pub(super) is_unsure: bool,
    /// An offset into the text and its line, so that lines are counted only once.
    counted: (usize, u32),
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, dialect: Dialect) -> Self {
        Self {
            text,
            rest: text,
            dialect,
            depth: 0,
            here_documents: Vec::new(),
            is_unsure: dialect == Dialect::Other,
            counted: (0, 1),
        }
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    /// How many bytes are left.
    pub fn remaining(&self) -> usize {
        self.rest.len()
    }

    /// The line that the parser has reached.
    pub fn line(&mut self) -> u32 {
        // The end of a file is on its last line.
        let offset = (self.text.len() - self.rest.len()).min(self.text.len().saturating_sub(1));
        let (from, line) = if self.counted.0 <= offset { self.counted } else { (0, 1) };
        let breaks = memchr::memchr_iter(b'\n', &self.text.as_bytes()[from..offset]).count();
        self.counted = (offset, line + breaks as u32);
        self.counted.1
    }

    /// A parser for text that is cut out of this one's, such as what stands between backquotes.
    pub(super) fn inner<'t>(&mut self, text: &'t str) -> Parser<'t> {
        let counted = (0, self.line());
        Parser { depth: self.depth, counted, ..Parser::new(text, self.dialect) }
    }

    pub(super) fn is_dash(&self) -> bool {
        self.dialect == Dialect::Dash
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(token) else { return false };
        self.rest = rest;
        true
    }

    pub(super) fn next_char(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let c = chars.next()?;
        self.rest = chars.as_str();
        Some(c)
    }

    /// What has been consumed since `rest` was `before`.
    pub(super) fn since(&self, before: &'a str) -> &'a str {
        &before[..before.len() - self.rest.len()]
    }

    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= limits::SHELL_SYNTAX_DEPTH {
            return Err(Refusal::TooDeep);
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    pub(super) fn invalid(&self, what: String) -> Refusal {
        if self.is_unsure { Refusal::Unknown } else { Refusal::Invalid(what) }
    }

    /// The error for the token that comes next. `wanted` is what should have.
    pub(super) fn unexpected(&self, wanted: Option<&str>) -> Refusal {
        const OPERATORS: [&str; 10] = [";;", "&&", "||", ";", "&", "|", "(", ")", "<", ">"];
        let operator = OPERATORS.into_iter().find(|sign| self.rest.starts_with(sign));
        let found = if self.rest.is_empty() {
            "end of file".to_owned()
        } else if self.rest.starts_with('\n') {
            "end of line".to_owned()
        } else {
            let word = self.rest.chars().take_while(|c| !ends_word(*c)).take(40);
            format!("`{}`", operator.map_or_else(|| word.collect(), str::to_owned))
        };
        self.invalid(match wanted {
            Some(wanted) => format!("unexpected {found}, where `{wanted}` is expected"),
            None => format!("unexpected {found}"),
        })
    }

    pub(super) fn blanks(&mut self) {
        loop {
            if self.rest.starts_with("\\\n") {
                // The shell joins an operator that is split over two lines.
                let follows_operator = self.since(self.text).ends_with(['&', '|', ';', '<', '>']);
                self.eat("\\\n");
                self.is_unsure |=
                    follows_operator && self.rest.starts_with(['&', '|', ';', '<', '>']);
            } else if !self.eat(" ") && !self.eat("\t") {
                break;
            }
        }
        if self.rest.starts_with('#') {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
        }
    }

    /// Takes one line break, and the here-documents that follow it.
    pub(super) fn line_break(&mut self) -> bool {
        if !self.eat("\n") {
            return false;
        }
        for document in std::mem::take(&mut self.here_documents) {
            let start = self.line();
            if let Some(text) = self.take_document(&document)
                && let Some(body) = self.document_body(&text, document.is_quoted, start)
            {
                document.body.get_or_init(|| body);
            }
        }
        true
    }

    pub(super) fn lines(&mut self) {
        self.blanks();
        while self.line_break() {
            self.blanks();
        }
    }

    /// `None` if its delimiter never comes.
    fn take_document(&mut self, document: &HereDocument) -> Option<String> {
        let (mut text, mut is_continued) = (String::new(), false);
        while !self.rest.is_empty() {
            let (line, rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
            self.rest = rest;
            let line = if document.strips_tabs { line.trim_start_matches('\t') } else { line };
            if line == document.delimiter && !is_continued {
                return Some(text);
            }
            text.extend([line, "\n"]);
            let backslashes = line.len() - line.trim_end_matches('\\').len();
            is_continued = !document.is_quoted && backslashes % 2 == 1;
            // dash parses substitutions as it reads, so one that is left open hides the delimiter.
            let opens = line.matches(['(', '{']).count() > line.matches([')', '}']).count();
            let is_open = (opens && line.contains('$')) || line.matches('`').count() % 2 == 1;
            self.is_unsure |= !document.is_quoted && is_open;
            // bash also ends a document at `EOF)`.
            self.is_unsure |= line.starts_with(&document.delimiter);
        }
        self.is_unsure = true;
        None
    }

    fn document_body(&self, text: &str, is_quoted: bool, line: u32) -> Option<Word> {
        let mut body = Word::default();
        if is_quoted {
            body.push(text, true);
            return Some(body);
        }
        let mut inner =
            Parser { depth: self.depth, counted: (0, line), ..Parser::new(text, self.dialect) };
        inner.nested(|inner| inner.document(&mut body)).ok()?;
        Some(body)
    }

    pub(super) fn at_keyword(&self, keyword: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(keyword) else { return false };
        rest.trim_start_matches("\\\n").chars().next().is_none_or(ends_word)
    }

    pub(super) fn keyword(&mut self, keyword: &str) -> bool {
        self.blanks();
        self.at_keyword(keyword) && self.eat(keyword)
    }

    pub(super) fn expect_keyword(&mut self, keyword: &str) -> Parsed<()> {
        if self.keyword(keyword) { Ok(()) } else { Err(self.unexpected(Some(keyword))) }
    }

    pub(super) fn expect(&mut self, operator: &str) -> Parsed<()> {
        self.blanks();
        if self.eat(operator) { Ok(()) } else { Err(self.unexpected(Some(operator))) }
    }
}

pub(super) fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')')
}

impl Refusal {
    /// The same, without the claim that the shell agrees.
    pub fn doubted(self) -> Self {
        if self == Self::TooDeep { self } else { Self::Unknown }
    }
}

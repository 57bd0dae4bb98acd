//! Splits a module into statements and blocks, without making tokens.
//!
//! This is the only pass over all of the code. It skips to the next byte that can change where a
//! statement ends: a bracket, a quote, a comment, a backslash, a colon, a semicolon or a newline.
//! The result is a tree in a flat list: a header is followed by its block, and knows where that
//! ends. So `if a: b; c` gives the same three statements as it would on three lines.

use std::borrow::Cow;
use std::ops::Range;

use super::strings;
use super::tokens::{Tokens, word_end};
use crate::base::limits::{PYTHON_DEPTH, PYTHON_STATEMENTS};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// `import` or `from`.
    Import,
    Return,
    Raise,
    /// `break` or `continue`.
    Jump,
    Decorator,
    /// `global` or `nonlocal`.
    Global,
    /// Any other statement without a block.
    Simple,
    Def,
    Class,
    If,
    Elif,
    Else,
    Try,
    Except,
    Finally,
    With,
    Loop,
    Match,
    Case,
}

impl Kind {
    fn of(code: &[u8]) -> Self {
        let (word, rest) = code.split_at(word_end(code, 0));
        match word {
            b"import" | b"from" => Self::Import,
            b"return" => Self::Return,
            b"raise" => Self::Raise,
            b"break" | b"continue" => Self::Jump,
            b"" if rest.starts_with(b"@") => Self::Decorator,
            b"global" | b"nonlocal" => Self::Global,
            b"def" => Self::Def,
            b"class" => Self::Class,
            b"if" => Self::If,
            b"elif" => Self::Elif,
            b"else" => Self::Else,
            b"try" => Self::Try,
            b"except" => Self::Except,
            b"finally" => Self::Finally,
            b"with" => Self::With,
            b"for" | b"while" => Self::Loop,
            // This is a variable of that name, with its type.
            b"match" | b"case" if rest.starts_with(b":") => Self::Simple,
            b"match" => Self::Match,
            b"case" => Self::Case,
            b"lazy" if rest.starts_with(b" import ") || rest.starts_with(b" from ") => Self::Import,
            b"async" => match Tokens::new(rest, 0..rest.len().min(80)).next() {
                Some(second) if second.is("def") => Self::Def,
                Some(second) if second.is("with") => Self::With,
                Some(second) if second.is("for") => Self::Loop,
                _ => Self::Simple,
            },
            _ => Self::Simple,
        }
    }

    pub fn is_header(self) -> bool {
        use Kind::*;
        !matches!(self, Import | Return | Raise | Jump | Decorator | Global | Simple)
    }
}

#[derive(Clone, Copy)]
pub struct Statement {
    pub kind: Kind,
    start: u32,
    /// A header ends before its colon.
    end: u32,
    next: u32,
}

impl Statement {
    pub fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The index of the first statement after this one and its block.
    pub fn next(&self) -> usize {
        self.next as usize
    }
}

pub struct Code<'a> {
    /// Without a byte order mark, and with `\n` at the end of each line.
    pub source: Cow<'a, [u8]>,
    pub statements: Vec<Statement>,
    /// The rest of the source passed a limit.
    pub is_cut: bool,
}

impl<'a> Code<'a> {
    pub fn split(source: &'a [u8]) -> Self {
        Self::of_lines(plain_lines(source))
    }

    pub fn of_lines(source: Cow<'a, [u8]>) -> Self {
        let Code { statements, is_cut, .. } = Code::split_lines(&source);
        Self { source, statements, is_cut }
    }

    fn split_lines(source: &'a [u8]) -> Self {
        let statements = Vec::with_capacity((source.len() / 48).min(PYTHON_STATEMENTS));
        let is_cut = u32::try_from(source.len()).is_err();
        let mut code = Self { source: source.into(), statements, is_cut };
        // The indentation and the index of each header whose block has not ended.
        let mut headers: Vec<(usize, usize)> = Vec::new();
        let mut at = 0;
        while at < source.len() && !code.is_cut {
            let (indent, start) = indentation(source, at);
            if matches!(source.get(start), None | Some(b'\n' | b'#')) {
                at = strings::line_end(source, start) + 1;
                continue;
            }
            while let Some((_, header)) = headers.pop_if(|(outer, _)| *outer >= indent) {
                code.end_block(header);
            }
            let first = code.statements.len();
            at = code.push_line(source, start) + 1;
            if code.statements.get(first).is_some_and(|statement| statement.kind.is_header()) {
                headers.push((indent, first));
                code.is_cut |= headers.len() > PYTHON_DEPTH;
            }
        }
        for (_, header) in headers {
            code.end_block(header);
        }
        if code.is_cut {
            code.drop_last_block();
        }
        code
    }

    pub fn tokens(&self, index: usize) -> Tokens<'_> {
        Tokens::new(&self.source, self.statements[index].span())
    }

    pub fn text(&self, index: usize) -> &[u8] {
        &self.source[self.statements[index].span()]
    }

    /// The text of a statement with that of its block.
    pub fn whole_text(&self, index: usize) -> &[u8] {
        let last = self.statements[self.statements[index].next() - 1];
        &self.source[self.statements[index].span().start..last.span().end]
    }

    /// The statements under a header, at any depth.
    pub fn block(&self, header: usize) -> Range<usize> {
        header + 1..self.statements[header].next()
    }

    /// The statements of a range that are not in a block within it.
    pub fn siblings(&self, mut range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let index = range.next()?;
            range.start = self.statements[index].next();
            Some(index)
        })
    }

    /// Adds the statements of one logical line, and returns where it ends.
    fn push_line(&mut self, source: &[u8], mut at: usize) -> usize {
        let mut is_first = true;
        loop {
            let mut kind = Kind::of(&source[at..]);
            let end = statement_end(source, at, is_first && kind.is_header());
            let ending = source.get(end);
            // `match` and `case` are also ordinary names.
            if kind.is_header() && ending != Some(&b':') {
                kind = Kind::Simple;
            }
            if self.statements.len() == PYTHON_STATEMENTS {
                self.is_cut = true;
                return end;
            }
            let next = self.statements.len() as u32 + 1;
            self.statements.push(Statement { kind, start: at as u32, end: end as u32, next });
            if !matches!(ending, Some(b':' | b';')) {
                return end;
            }
            (at, is_first) = (indentation(source, end + 1).1, false);
            if matches!(source.get(at), None | Some(b'\n' | b'#')) {
                return strings::line_end(source, at);
            }
        }
    }

    fn end_block(&mut self, header: usize) {
        self.statements[header].next = self.statements.len() as u32;
    }

    /// Drops the compound statement that a limit fell in. Without its handlers, what a `try` does
    /// would seem to be sure.
    fn drop_last_block(&mut self) {
        let starts_one = |&index: &usize| {
            use Kind::*;
            !matches!(self.statements[index].kind, Elif | Else | Except | Finally)
        };
        let last = self.siblings(0..self.statements.len()).filter(starts_one).last();
        self.statements.truncate(last.unwrap_or(0));
    }
}

/// Drops a byte order mark and ends every line with `\n`, as Python does before it reads a file.
fn plain_lines(source: &[u8]) -> Cow<'_, [u8]> {
    let source = source.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(source);
    if memchr::memchr(b'\r', source).is_none() {
        return Cow::Borrowed(source);
    }
    let mut plain = Vec::with_capacity(source.len());
    let mut from = 0;
    for at in memchr::memchr_iter(b'\r', source) {
        plain.extend_from_slice(&source[from..at]);
        if source.get(at + 1) != Some(&b'\n') {
            plain.push(b'\n');
        }
        from = at + 1;
    }
    plain.extend_from_slice(&source[from..]);
    Cow::Owned(plain)
}

/// The width of the blanks at `at`, and the position behind them.
pub(super) fn indentation(source: &[u8], mut at: usize) -> (usize, usize) {
    let mut width = 0;
    while source[at..].starts_with(b"    ") {
        (width, at) = (width + 4, at + 4);
    }
    loop {
        match source.get(at) {
            Some(b' ') => width += 1,
            Some(b'\t') => width += 8 - width % 8,
            Some(b'\x0C') => width = 0,
            Some(b'\\') if source.get(at + 1) == Some(&b'\n') => at += 1,
            _ => return (width, at),
        }
        at += 1;
    }
}

const IS_PUNCTUATION: [bool; 256] = {
    let mut table = [false; 256];
    let mut rest: &[u8] = b"()[]{}\"'#\\:;\n";
    while let [byte, others @ ..] = rest {
        table[*byte as usize] = true;
        rest = others;
    }
    table
};

/// The position of the newline, the semicolon or the header's colon that ends a statement.
fn statement_end(source: &[u8], start: usize, is_header: bool) -> usize {
    let (mut at, mut depth) = (start, 0usize);
    // A colon may belong to a lambda since the previous colon.
    let mut after_colon = start;
    while let Some(rest) = source.get(at..) {
        let Some(len) = rest.iter().position(|&byte| IS_PUNCTUATION[usize::from(byte)]) else {
            break;
        };
        at += len;
        match source[at] {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            b'"' | b'\'' => at = strings::string_end(source, at) - 1,
            b'#' => at = strings::line_end(source, at) - 1,
            b'\\' => at += 1,
            b'\n' | b';' if depth == 0 => return at,
            b':' if depth == 0 && is_header => match source.get(at + 1) {
                Some(b'\n') => return at,
                Some(b'=') => {}
                _ if has_bare_lambda(source, after_colon..at) => after_colon = at + 1,
                _ => return at,
            },
            _ => {}
        }
        at += 1;
    }
    source.len()
}

/// Whether a span has a `lambda` outside of brackets.
fn has_bare_lambda(source: &[u8], span: Range<usize>) -> bool {
    let mut depth = 0;
    for token in Tokens::new(source, span) {
        match token.text {
            b"(" | b"[" | b"{" => depth += 1,
            b")" | b"]" | b"}" => depth -= 1,
            b"lambda" if depth == 0 => return true,
            _ => {}
        }
    }
    false
}

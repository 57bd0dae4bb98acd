//! Parses words: quotes, parameters and substitutions.

use std::sync::Arc;

use super::parser::{Parsed, Parser, Refusal, ends_word};
use crate::launch::shell::syntax::{Operator, Parameter, Part, PartKind, Word, name_len};

const OPERATORS: [(&str, Operator); 15] = [
    (":-", Operator::Default { colon: true }),
    ("-", Operator::Default { colon: false }),
    (":=", Operator::Assign { colon: true }),
    ("=", Operator::Assign { colon: false }),
    (":+", Operator::Alternative { colon: true }),
    ("+", Operator::Alternative { colon: false }),
    (":?", Operator::Demand { colon: true }),
    ("?", Operator::Demand { colon: false }),
    ("##", Operator::TrimPrefix { longest: true }),
    ("#", Operator::TrimPrefix { longest: false }),
    ("%%", Operator::TrimSuffix { longest: true }),
    ("%", Operator::TrimSuffix { longest: false }),
    ("//", Operator::Replace { all: true }),
    ("/", Operator::Replace { all: false }),
    (":", Operator::Slice),
];
/// The search for a closing parenthesis stops here, so that many open ones take linear time.
const GROUP_BYTES: usize = 2048;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Command,
    DoubleQuotes,
    Braces,
    /// The word of `"${name:-word}"`, where a single quote is an ordinary character.
    QuotedBraces,
    Arithmetic,
    /// A here-document, where a double quote is an ordinary character.
    Document,
}

impl<'a> Parser<'a> {
    /// `None` if no word starts here.
    pub(super) fn word(&mut self) -> Parsed<Option<Word>> {
        let (before, mut word) = (self.rest, Word::default());
        self.parts(&mut word, Within::Command)?;
        Ok((self.rest.len() < before.len()).then_some(word))
    }

    /// All that is left, as the body of a here-document.
    pub(super) fn document(&mut self, body: &mut Word) -> Parsed<()> {
        self.parts(body, Within::Document)
    }

    /// The length of the `( ... )` that comes next.
    fn group_len(&self) -> Parsed<usize> {
        let (mut depth, mut is_escaped) = (0, false);
        for (at, byte) in self.rest.bytes().enumerate().take(GROUP_BYTES) {
            match byte {
                _ if is_escaped => {}
                b'(' => depth += 1,
                b')' if depth == 1 => return Ok(at + 1),
                b')' => depth -= 1,
                _ => {}
            }
            is_escaped = !is_escaped && byte == b'\\';
        }
        Err(Refusal::Unknown)
    }

    /// Takes `(( ... ))`. `None` if something else comes next, such as `((a); b)`.
    pub(super) fn double_parentheses(&mut self) -> Parsed<Option<Word>> {
        if !self.rest.starts_with("((") {
            return Ok(None);
        }
        let (start, outer_len) = (self.rest, self.group_len()?);
        self.rest = &start[1..];
        let inner_len = self.group_len()?;
        self.rest = start;
        self.is_unsure |= start[..outer_len].contains(['\'', '`', '\n']);
        if inner_len + 2 != outer_len {
            self.is_unsure = true;
            return Ok(None);
        }
        let mut word = Word::default();
        let mut inner = self.inner(&start[2..outer_len - 2]);
        inner
            .nested(|inner| inner.parts(&mut word, Within::Arithmetic))
            .map_err(Refusal::doubted)?;
        self.rest = &start[outer_len..];
        Ok(Some(word))
    }

    fn parts(&mut self, word: &mut Word, within: Within) -> Parsed<()> {
        let is_quoted = !matches!(within, Within::Command | Within::Braces);
        loop {
            let Some(c) = self.rest.chars().next() else {
                return match within {
                    Within::Command | Within::Arithmetic | Within::Document => Ok(()),
                    Within::DoubleQuotes => Err(self.invalid("a `\"` is never closed".to_owned())),
                    // The others may have ended it sooner, at a character that they do not know.
                    _ if !self.dialect.has_arrays() => Err(Refusal::Unknown),
                    _ => Err(self.invalid("a `${` is never closed".to_owned())),
                };
            };
            let opens_group = within == Within::Command
                && !self.is_dash()
                && self.rest[c.len_utf8()..].starts_with('(');
            if opens_group && matches!(c, '<' | '>') {
                self.rest = &self.rest[2..];
                self.substitution()?;
                word.0.push(Part { kind: PartKind::Opaque, is_quoted: true });
                continue;
            }
            if within == Within::Command && ends_word(c) {
                return Ok(());
            }
            self.next_char();
            match c {
                '"' if within == Within::DoubleQuotes => return Ok(()),
                '"' if within == Within::Document => word.push("\"", true),
                '}' if matches!(within, Within::Braces | Within::QuotedBraces) => return Ok(()),
                '\\' => self.escape(word, within),
                '\'' if !is_quoted => {
                    let Some((text, rest)) = self.rest.split_once('\'') else {
                        return Err(self.invalid("a `'` is never closed".to_owned()));
                    };
                    word.push(text, true);
                    self.rest = rest;
                }
                '"' if self.eat("\"") => word.push("", true),
                '"' => self.nested(|parser| parser.parts(word, Within::DoubleQuotes))?,
                '`' => word.0.push(Part { kind: self.backquoted(is_quoted)?, is_quoted }),
                '$' if !is_quoted && self.eat("'") => self.escaped_string(word)?,
                '$' if !is_quoted && self.dialect.has_arrays() && self.rest.starts_with('"') => {}
                '$' => {
                    let kind = self.nested(|parser| parser.dollar(is_quoted))?;
                    word.0.push(Part { kind, is_quoted });
                }
                // An extended pattern, such as `@(a|b)`.
                '@' | '*' | '?' | '+' | '!' if opens_group => {
                    let (group, rest) = self.rest.split_at(self.group_len()?);
                    self.rest = rest;
                    if group.contains(['$', '"', '\'', '`', '\n']) {
                        self.is_unsure = true;
                        word.0.push(Part { kind: PartKind::Opaque, is_quoted });
                    } else {
                        word.push(&format!("{c}{group}"), false);
                    }
                }
                c => {
                    // bash pairs single quotes in there, although it keeps them.
                    self.is_unsure |= c == '\'' && within == Within::QuotedBraces;
                    word.push(c.encode_utf8(&mut [0; 4]), is_quoted);
                }
            }
        }
    }

    /// What follows a backslash.
    fn escape(&mut self, word: &mut Word, within: Within) {
        let escapable = match within {
            Within::Command | Within::Braces => None,
            Within::Document => Some("$`\\"),
            Within::QuotedBraces => Some("$`\"\\}"),
            Within::DoubleQuotes | Within::Arithmetic => Some("$`\"\\"),
        };
        match self.next_char() {
            None => word.push("\\", true),
            // The shell joins a keyword or a name that is split over two lines.
            Some('\n') => {
                self.is_unsure |= within == Within::Command && !self.rest.starts_with(ends_word);
            }
            Some(c) if escapable.is_some_and(|escapable| !escapable.contains(c)) => {
                word.push(&format!("\\{c}"), true);
            }
            Some(c) => word.push(c.encode_utf8(&mut [0; 4]), true),
        }
    }

    /// What follows `$'`. Only newer releases of dash know it.
    fn escaped_string(&mut self, word: &mut Word) -> Parsed<()> {
        let (mut text, mut is_known) = (String::new(), !self.is_dash());
        loop {
            match self.next_char().ok_or(Refusal::Unknown)? {
                '\'' => break,
                '\\' => match self.next_char().ok_or(Refusal::Unknown)? {
                    '\'' if self.is_dash() => return Err(Refusal::Unknown),
                    'n' => text.push('\n'),
                    't' => text.push('\t'),
                    c @ ('\\' | '\'' | '"') => text.push(c),
                    _ => is_known = false,
                },
                c => text.push(c),
            }
        }
        let kind = if is_known { PartKind::Literal(text) } else { PartKind::Opaque };
        word.0.push(Part { kind, is_quoted: true });
        Ok(())
    }

    fn backquoted(&mut self, is_quoted: bool) -> Parsed<PartKind> {
        let (start, mut text) = (self.rest, String::new());
        loop {
            match self.next_char() {
                None => return Err(self.invalid("a backquote is never closed".to_owned())),
                Some('`') => break,
                Some('\\') => match self.next_char() {
                    Some(c @ ('$' | '`' | '\\')) => text.push(c),
                    Some('"') if is_quoted => text.push('"'),
                    other => text.extend(['\\'].into_iter().chain(other)),
                },
                Some(c) => text.push(c),
            }
        }
        // The commands inside are numbered from the line of the opening backquote.
        let end = std::mem::replace(&mut self.rest, start);
        let mut inner = self.inner(&text);
        self.rest = end;
        match inner.nested(Parser::all_lines) {
            Ok(commands) => Ok(PartKind::Output(commands.into())),
            Err(Refusal::TooDeep) => Err(Refusal::TooDeep),
            Err(_) => Ok(PartKind::Opaque),
        }
    }

    /// What follows `$(`. Before release 5.2, bash only parsed it when it came to run it.
    fn substitution(&mut self) -> Parsed<PartKind> {
        let outer_documents = std::mem::take(&mut self.here_documents);
        let commands = self.list().and_then(|commands| self.expect(")").map(|()| commands));
        self.is_unsure |= !self.here_documents.is_empty();
        self.here_documents = outer_documents;
        match commands {
            Ok(commands) => Ok(PartKind::Output(commands.into())),
            Err(refusal) if self.is_dash() => Err(refusal),
            Err(refusal) => Err(refusal.doubted()),
        }
    }

    fn dollar(&mut self, is_quoted: bool) -> Parsed<PartKind> {
        if let Some(expression) = self.double_parentheses()? {
            return Ok(PartKind::Arithmetic(expression));
        } else if self.eat("(") {
            return self.substitution();
        } else if self.eat("{") {
            return self.braced(is_quoted);
        } else if self.dialect.has_arrays() && self.rest.starts_with('[') {
            self.is_unsure = true;
            return Ok(PartKind::Opaque);
        }
        let is_digit = self.rest.starts_with(|c: char| c.is_ascii_digit());
        let Some(name) = self.name(if is_digit { 1 } else { usize::MAX }) else {
            return Ok(PartKind::Literal("$".to_owned()));
        };
        let parameter = Parameter { name, index: None, is_indirect: false, operation: None };
        Ok(PartKind::Parameter(Arc::new(parameter)))
    }

    fn name(&mut self, longest: usize) -> Option<String> {
        let is_special = self.rest.starts_with(['@', '*', '#', '?', '-', '$', '!']);
        let len = if is_special { 1 } else { name_len(self.rest).min(longest) };
        let (name, rest) = self.rest.split_at(len);
        self.rest = rest;
        (!name.is_empty()).then(|| name.to_owned())
    }

    /// What follows `${`.
    fn braced(&mut self, is_quoted: bool) -> Parsed<PartKind> {
        let start = self.rest;
        let has_prefix =
            self.rest.get(1..).is_some_and(|rest| name_len(rest) > 0 || rest.starts_with('@'));
        let wants_length = has_prefix && self.eat("#");
        let is_indirect = has_prefix && self.eat("!");
        let name = self.name(usize::MAX);
        let mut index = None;
        if self.eat("[") {
            let len = self.rest.find([']', '[', '}', '\n']).unwrap_or(0);
            if self.rest[len..].starts_with(']') {
                index = Some(self.rest[..len].to_owned());
                self.rest = &self.rest[len + 1..];
            }
        }
        let operator = OPERATORS.into_iter().find(|(sign, _)| self.eat(sign)).map(|(_, it)| it);
        let takes_pattern = matches!(
            operator,
            Some(
                Operator::TrimPrefix { .. }
                    | Operator::TrimSuffix { .. }
                    | Operator::Replace { .. }
            )
        );
        let within =
            if is_quoted && !takes_pattern { Within::QuotedBraces } else { Within::Braces };
        // dash and BusyBox skip the character at which they give up on an expansion, even a quote.
        let is_foreign =
            matches!(operator, None | Some(Operator::Slice | Operator::Replace { .. }));
        if is_foreign && !self.dialect.has_arrays() {
            self.is_unsure |= name.is_none()
                || self.rest.starts_with(['\'', '"', '`', '\\', '$'])
                || (operator.is_some() && self.rest.starts_with('}'));
        }
        let mut word = Word::default();
        self.parts(&mut word, within)?;

        let is_modelled = operator.is_some() || word.0.is_empty();
        let is_bashs = is_indirect
            || index.is_some()
            || matches!(operator, Some(Operator::Slice | Operator::Replace { .. }))
            || matches!(self.since(start).trim_end_matches('}').chars().last(), Some('^' | ',') if !is_modelled);
        // Shells differ in where they end an expansion that they do not know.
        let written = self.since(start);
        let is_odd = name.is_none() || !is_modelled || (is_bashs && !self.dialect.has_arrays());
        self.is_unsure |=
            name.is_none() || (is_odd && written.contains(['\'', '"', '`', '\\', '\n', '$']));
        if self.is_dash() && is_bashs {
            return Ok(PartKind::BadSubstitution(format!("${{{written}")));
        }
        let operator = operator.or(wants_length.then_some(Operator::Length));
        match name {
            Some(name) if is_modelled => {
                let operation = operator.map(|operator| (operator, word));
                Ok(PartKind::Parameter(Arc::new(Parameter { name, index, is_indirect, operation })))
            }
            _ => Ok(PartKind::Opaque),
        }
    }
}

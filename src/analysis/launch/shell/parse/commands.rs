//! Parses lists, pipelines, simple commands and redirections.

use std::sync::Arc;

use super::braces;
use super::parser::{HereDocument, Parsed, Parser, Refusal};
use crate::launch::dialect::Dialect;
use crate::launch::shell::syntax::{
    Assignment, Command, Connector, DECLARERS, Redirection, RedirectionKind, Simple, Value, Word,
    is_name, name_len,
};

const CLOSERS: [&str; 8] = ["then", "else", "elif", "fi", "do", "done", "esac", "}"];

impl Parser<'_> {
    /// The commands up to the next line break that is inside none of them. A shell runs these
    /// before it reads on.
    pub fn next_line(&mut self) -> Result<Vec<Command>, Refusal> {
        let mut commands = Vec::new();
        self.lines();
        while !self.is_at_end() && !self.line_break() {
            let (command, is_separated) = self.list_item()?;
            commands.push(command);
            self.blanks();
            if !is_separated {
                return Err(self.unexpected(None));
            }
        }
        Ok(commands)
    }

    /// Parses all that is left.
    pub fn all_lines(&mut self) -> Result<Vec<Command>, Refusal> {
        let mut commands = Vec::new();
        while !self.is_at_end() {
            commands.extend(self.next_line()?);
        }
        Ok(commands)
    }

    pub(super) fn at_closer(&self) -> bool {
        CLOSERS.iter().any(|closer| self.at_keyword(closer))
    }

    fn at_arm_end(&self) -> bool {
        self.rest.starts_with(";;") || self.rest.starts_with(";&")
    }

    /// The commands inside another one. There may be none.
    pub(super) fn list(&mut self) -> Parsed<Vec<Command>> {
        let mut commands = Vec::new();
        loop {
            self.lines();
            if self.is_at_end()
                || self.rest.starts_with(')')
                || self.at_arm_end()
                || self.at_closer()
            {
                return Ok(commands);
            }
            let (command, is_separated) = self.list_item()?;
            commands.push(command);
            if !is_separated {
                return Ok(commands);
            }
        }
    }

    /// A command, and whether another may follow it.
    fn list_item(&mut self) -> Parsed<(Command, bool)> {
        let command = self.chain()?;
        if self.eat("&") {
            return Ok((Command::Background(Box::new(command)), true));
        }
        let is_at_line_end = self.is_at_end() || self.rest.starts_with('\n');
        Ok((command, is_at_line_end || (!self.at_arm_end() && self.eat(";"))))
    }

    fn chain(&mut self) -> Parsed<Command> {
        let first = self.pipeline()?;
        let mut later = Vec::new();
        loop {
            let connector = if self.eat("&&") {
                Connector::And
            } else if self.eat("||") {
                Connector::Or
            } else if later.is_empty() {
                return Ok(first);
            } else {
                return Ok(Command::Chain(Box::new(first), later));
            };
            self.lines();
            later.push((connector, self.pipeline()?));
        }
    }

    fn pipeline(&mut self) -> Parsed<Command> {
        let (mut is_negated, mut has_prefix) = (false, false);
        loop {
            if self.keyword("!") {
                is_negated = !is_negated;
            } else if self.dialect.has_arrays() && self.keyword("time") {
                self.keyword("-p");
            } else {
                break;
            }
            has_prefix = true;
        }
        // bash takes `!` and `time` with no command behind them.
        if has_prefix && (self.is_at_end() || self.rest.starts_with(['\n', ';', '&', ')'])) {
            return Err(Refusal::Unknown);
        }
        let mut stages = vec![self.nested(Self::command)?];
        self.blanks();
        while !self.rest.starts_with("||") && self.eat("|") {
            if self.dialect.has_arrays() {
                self.eat("&");
            }
            self.lines();
            stages.push(self.nested(Self::command)?);
            self.blanks();
        }
        let command = if stages.len() == 1 { stages.remove(0) } else { Command::Pipeline(stages) };
        Ok(if is_negated { Command::Not(Box::new(command)) } else { command })
    }

    pub(super) fn command(&mut self) -> Parsed<Command> {
        self.blanks();
        let Some(command) = self.compound()? else { return self.simple() };
        let mut redirections = Vec::new();
        while let Some(redirection) = self.redirection()? {
            redirections.push(redirection);
        }
        if redirections.is_empty() {
            return Ok(command);
        }
        Ok(Command::Redirected(Box::new(command), redirections))
    }

    fn simple(&mut self) -> Parsed<Command> {
        if self.at_closer() {
            return Err(self.unexpected(None));
        }
        let start = self.rest;
        let mut simple = Simple { line: self.line(), ..Simple::default() };
        loop {
            if let Some(redirection) = self.redirection()? {
                simple.redirections.push(redirection);
                continue;
            }
            let name = simple.words.first().map(Word::bare);
            let declares = name.flatten().is_some_and(|name| DECLARERS.contains(&name));
            if (name.is_none() || declares)
                && let Some(assignment) = self.assignment()?
            {
                let list =
                    if declares { &mut simple.declarations } else { &mut simple.assignments };
                list.push(assignment);
            } else if let Some(word) = self.word()? {
                self.push_expanded(word, &mut simple.words);
            } else {
                break;
            }
        }
        let written = self.since(start);
        if written.is_empty() {
            return Err(self.unexpected(None));
        }
        if !self.rest.starts_with('(') {
            return Ok(Command::Simple(simple));
        }
        // bash takes an array after `eval`, `let` and `alias` too, and dash a redirection anywhere.
        if (written.ends_with('=') && self.dialect.has_arrays()) || !simple.redirections.is_empty()
        {
            return Err(Refusal::Unknown);
        }
        match &simple.words[..] {
            [name] if simple.assignments.is_empty() => self.function(name),
            _ => Err(self.unexpected(None)),
        }
    }

    /// Adds a word, or the words that its braces stand for.
    pub(super) fn push_expanded(&self, word: Word, words: &mut Vec<Word>) {
        if self.dialect.has_arrays() {
            words.extend(braces::expand(word));
        } else {
            words.push(word);
        }
    }

    fn assignment(&mut self) -> Parsed<Option<Assignment>> {
        let (name, mut after) = self.rest.split_at(name_len(self.rest));
        if !is_name(name) {
            return Ok(None);
        }
        let has_arrays = self.dialect.has_arrays();
        let is_element = has_arrays && after.starts_with('[');
        if is_element {
            let Some(len) = subscript_len(after) else {
                self.is_unsure = true;
                return Ok(None);
            };
            after = &after[len..];
        }
        let appends = has_arrays && after.starts_with("+=");
        let Some(rest) = after[usize::from(appends)..].strip_prefix('=') else {
            self.is_unsure |= is_element;
            return Ok(None);
        };
        self.rest = rest;
        let value = if has_arrays && self.eat("(") {
            Value::Array(self.array()?)
        } else if is_element {
            Value::Element(self.word()?.unwrap_or_default())
        } else {
            Value::Scalar(self.word()?.unwrap_or_default())
        };
        Ok(Some(Assignment { name: name.to_owned(), appends, value }))
    }

    fn array(&mut self) -> Parsed<Vec<Word>> {
        let mut words = Vec::new();
        loop {
            self.lines();
            if self.eat(")") {
                return Ok(words);
            }
            let has_key = self.rest.starts_with('[');
            // bash goes on with the next line after an error in here.
            let word = self.word()?.ok_or(Refusal::Unknown)?;
            self.push_expanded(if has_key { Word::opaque() } else { word }, &mut words);
        }
    }

    fn redirection(&mut self) -> Parsed<Option<Redirection>> {
        use RedirectionKind::{Descriptor, Read, Text, Write};
        const SIGNS: [(&str, RedirectionKind); 12] = [
            ("<<<", Text),
            ("<<-", Text),
            ("<<", Text),
            ("<&", Descriptor),
            ("<>", Write { appends: true }),
            ("<", Read),
            ("&>>", Write { appends: true }),
            ("&>", Write { appends: false }),
            (">>", Write { appends: true }),
            (">&", Descriptor),
            (">|", Write { appends: false }),
            (">", Write { appends: false }),
        ];
        self.blanks();
        let (descriptor, signs) = self.rest.split_at(self.descriptor_len());
        let is_known = |sign: &str| match sign {
            "<<<" => self.dialect.has_arrays(),
            "&>" | "&>>" => !self.is_dash() && descriptor.is_empty(),
            _ => true,
        };
        let found = SIGNS.into_iter().find(|(sign, _)| signs.starts_with(sign) && is_known(sign));
        let Some((sign, mut kind)) = found else { return Ok(None) };
        let after = &signs[sign.len()..];
        if matches!(sign, "<" | ">") && after.starts_with('(') && !self.is_dash() {
            return Ok(None);
        }
        self.rest = after;
        self.blanks();
        let before = self.rest;
        if matches!(sign, "<<" | "<<-") && before.starts_with(['$', '`']) {
            return Err(Refusal::Unknown);
        }
        let Some(target) = self.word()? else { return Err(self.unexpected(None)) };
        if matches!(sign, "<<" | "<<-") {
            let written = self.since(before);
            self.is_unsure |= written.contains(['$', '`', '\n']);
            let body = Arc::default();
            kind = RedirectionKind::Document(Arc::clone(&body));
            self.here_documents.push(HereDocument {
                body,
                delimiter: written.replace(['"', '\'', '\\'], ""),
                strips_tabs: sign == "<<-",
                is_quoted: written.contains(['"', '\'', '\\']),
            });
        }
        let is_stdout = matches!(descriptor, "" | "1") && !sign.starts_with('<');
        let is_stdin = matches!(descriptor, "" | "0") && sign.starts_with('<');
        Ok(Some(Redirection { kind, is_stdout, is_stdin, target }))
    }

    /// The length of the `2` in `2>file`, or of the `{fd}` in bash's `{fd}>file`.
    fn descriptor_len(&self) -> usize {
        if self.dialect != Dialect::Dash
            && let Some(inside) = self.rest.strip_prefix('{')
            && inside[name_len(inside)..].starts_with('}')
        {
            return name_len(inside) + 2;
        }
        self.rest.bytes().take_while(u8::is_ascii_digit).count()
    }
}

/// The length of the `[...]` that `text` starts with, if it is short and closes on its line.
fn subscript_len(text: &str) -> Option<usize> {
    let mut depth = 0;
    for (at, byte) in text.bytes().enumerate().take(256) {
        match byte {
            b'[' => depth += 1,
            b']' if depth == 1 => return Some(at + 1),
            b']' => depth -= 1,
            b'\n' => break,
            _ => {}
        }
    }
    None
}

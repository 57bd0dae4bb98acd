//! Parses words: quotes, parameters and substitutions.

use super::parse::Parser;
use super::syntax::{Operator, Part, PartKind, Word, name_len};

const OPERATORS: [(&str, Operator); 15] = [
    (":-", Operator::Default { colon: true }),
    ("-", Operator::Default { colon: false }),
    (":=", Operator::Assign { colon: true }),
    ("=", Operator::Assign { colon: false }),
    (":+", Operator::Alternative { colon: true }),
    ("+", Operator::Alternative { colon: false }),
    (":?", Operator::Demand),
    ("?", Operator::Demand),
    ("##", Operator::TrimPrefix { longest: true }),
    ("#", Operator::TrimPrefix { longest: false }),
    ("%%", Operator::TrimSuffix { longest: true }),
    ("%", Operator::TrimSuffix { longest: false }),
    ("//", Operator::Replace { all: true }),
    ("/", Operator::Replace { all: false }),
    (":", Operator::Slice),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Command,
    DoubleQuotes,
    Braces,
}

impl<'a> Parser<'a> {
    /// `None` if no word starts here, or it does not end; nothing is consumed then.
    pub fn word(&mut self) -> Option<Word> {
        let (before, mut word) = (self.rest, Word::default());
        if self.parts(&mut word, Within::Command).is_none() {
            self.rest = before;
        }
        (self.rest.len() < before.len()).then_some(word)
    }

    fn next_char(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let c = chars.next()?;
        self.rest = chars.as_str();
        Some(c)
    }

    /// Takes `( ... )` and returns all of it.
    pub fn parenthesised(&mut self) -> Option<&'a str> {
        let mut depth = 0;
        let end = self.rest.find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        })?;
        let (group, rest) = self.rest.split_at_checked(end + 1)?;
        self.rest = rest;
        Some(group)
    }

    fn parts(&mut self, word: &mut Word, within: Within) -> Option<()> {
        let is_quoted = within == Within::DoubleQuotes;
        loop {
            let Some(c) = self.rest.chars().next() else {
                return (within == Within::Command).then_some(());
            };
            let opens_group =
                within == Within::Command && self.rest[c.len_utf8()..].starts_with('(');
            match (within, c) {
                (Within::DoubleQuotes, '"') | (Within::Braces, '}') => {
                    return self.next_char().map(drop);
                }
                (_, '<' | '>') if opens_group => {
                    self.next_char();
                    self.parenthesised()?;
                    word.0.push(Part { kind: PartKind::Opaque, is_quoted });
                    continue;
                }
                (Within::Command, ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')') => {
                    return Some(());
                }
                _ => self.next_char(),
            };
            match c {
                '\\' => match self.next_char()? {
                    '\n' => {}
                    c if is_quoted && !"$`\"\\".contains(c) => word.push(&format!("\\{c}"), true),
                    c => word.push(c.encode_utf8(&mut [0; 4]), true),
                },
                '\'' if !is_quoted => {
                    let (text, rest) = self.rest.split_once('\'')?;
                    word.push(text, true);
                    self.rest = rest;
                }
                '"' if self.eat("\"") => word.push("", true),
                '"' => self.nested(|parser| parser.parts(word, Within::DoubleQuotes))?,
                '`' => {
                    let end = self
                        .rest
                        .match_indices('`')
                        .find(|(at, _)| !self.rest[..*at].ends_with('\\'))?
                        .0;
                    let text = self.rest[..end].replace("\\`", "`");
                    self.rest = &self.rest[end + 1..];
                    let mut inner =
                        Parser { rest: &text, depth: self.depth, here_documents: Vec::new() };
                    word.0.push(Part {
                        kind: inner.nested(Parser::list).map_or(PartKind::Opaque, PartKind::Output),
                        is_quoted,
                    });
                }
                '$' => {
                    let kind = self.nested(|parser| parser.dollar(is_quoted))?;
                    word.0.push(Part { kind, is_quoted });
                }
                // An extended pattern, such as `@(a|b)`.
                '@' | '*' | '?' | '+' | '!' if opens_group => {
                    word.push(&format!("{c}{}", self.parenthesised()?), false)
                }
                c => word.push(c.encode_utf8(&mut [0; 4]), is_quoted),
            }
        }
    }

    fn dollar(&mut self, is_quoted: bool) -> Option<PartKind> {
        if self.rest.starts_with("((") {
            return self.parenthesised().map(|_| PartKind::Opaque);
        } else if self.eat("(") {
            return self.list().filter(|_| self.eat(")")).map(PartKind::Output);
        } else if self.eat("{") {
            return self.braced();
        } else if !is_quoted && self.eat("'") {
            let end =
                self.rest.match_indices('\'').find(|(at, _)| !self.rest[..*at].ends_with('\\'))?.0;
            let text = self.rest[..end].replace("\\n", "\n").replace("\\t", "\t");
            self.rest = &self.rest[end + 1..];
            return Some(PartKind::Literal(text));
        }
        let is_digit = self.rest.starts_with(|c: char| c.is_ascii_digit());
        Some(match self.name(if is_digit { 1 } else { usize::MAX }) {
            Some(name) => PartKind::Parameter { name, index: None, operation: None },
            None => PartKind::Literal("$".to_owned()),
        })
    }

    fn name(&mut self, longest: usize) -> Option<String> {
        let is_special = self.rest.starts_with(['@', '*', '#', '?', '-', '$', '!']);
        let (name, rest) =
            self.rest.split_at(if is_special { 1 } else { name_len(self.rest).min(longest) });
        self.rest = rest;
        (!name.is_empty()).then(|| name.to_owned())
    }

    fn braced(&mut self) -> Option<PartKind> {
        let has_prefix =
            self.rest.get(1..).is_some_and(|rest| name_len(rest) > 0 || rest.starts_with('@'));
        let wants_length = has_prefix && self.eat("#");
        let is_indirect = has_prefix && self.eat("!");
        let name = self.name(usize::MAX);
        let mut index = None;
        if self.eat("[") {
            let (inside, rest) = self.rest.split_once(']')?;
            (index, self.rest) = (Some(inside.to_owned()), rest);
        }
        let operator =
            OPERATORS.iter().find(|(sign, _)| self.eat(sign)).map(|(_, operator)| *operator);
        let mut word = Word::default();
        self.parts(&mut word, Within::Braces)?;
        let operator = operator.or(wants_length.then_some(Operator::Length));
        Some(match name {
            Some(name) if !is_indirect && (operator.is_some() || word.0.is_empty()) => {
                PartKind::Parameter {
                    name,
                    index,
                    operation: operator.map(|operator| (operator, word)),
                }
            }
            _ => PartKind::Opaque,
        })
    }
}

impl Word {
    fn push(&mut self, text: &str, is_quoted: bool) {
        match self.0.last_mut() {
            Some(Part { kind: PartKind::Literal(last), is_quoted: same }) if *same == is_quoted => {
                last.push_str(text)
            }
            _ => self.0.push(Part { kind: PartKind::Literal(text.to_owned()), is_quoted }),
        }
    }
}

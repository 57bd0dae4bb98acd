//! Parses commands. `None` means that the text is not understood; it is never an error.

use std::sync::Arc;

use super::syntax::{Assignment, Command, Part, PartKind, Simple, Value, Word, is_name, name_len};
use crate::base::limits;

const CLOSERS: [&str; 8] = ["then", "else", "elif", "fi", "do", "done", "esac", "}"];
pub const DECLARERS: [&str; 5] = ["export", "local", "declare", "typeset", "readonly"];

/// Like a shell, it keeps the commands before the first that it cannot parse.
pub fn parse(text: &str) -> Vec<Command> {
    let mut parser = Parser { rest: text, depth: 0, here_documents: Vec::new() };
    let mut commands = Vec::new();
    if parser.list_into(&mut commands).is_none() || !parser.rest.is_empty() {
        commands.push(Command::Unparsed);
    }
    commands
}

pub struct Parser<'a> {
    pub rest: &'a str,
    pub depth: usize,
    /// The delimiters of those that start after this line.
    pub here_documents: Vec<String>,
}

impl Parser<'_> {
    pub fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let parsed = if self.depth <= limits::SHELL_DEPTH { parse(self) } else { None };
        self.depth -= 1;
        parsed
    }

    fn blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest.starts_with('#') {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
        }
    }

    fn lines(&mut self) {
        self.blanks();
        while self.eat("\n") {
            for delimiter in std::mem::take(&mut self.here_documents) {
                while !self.rest.is_empty() {
                    let (line, rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
                    self.rest = rest;
                    if line.trim_start_matches('\t') == delimiter {
                        break;
                    }
                }
            }
            self.blanks();
        }
    }

    fn at_keyword(&self, keyword: &str) -> bool {
        let ends = |rest: &str| {
            rest.is_empty()
                || rest.starts_with([' ', '\t', '\n', ';', '&', '|', '(', ')', '<', '>'])
        };
        self.rest.strip_prefix(keyword).is_some_and(ends)
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.blanks();
        self.at_keyword(keyword) && self.eat(keyword)
    }

    fn list_until(&mut self, keyword: &str) -> Option<Vec<Command>> {
        self.list().filter(|_| self.keyword(keyword))
    }

    pub fn list(&mut self) -> Option<Vec<Command>> {
        let mut commands = Vec::new();
        self.list_into(&mut commands).map(|()| commands)
    }

    fn list_into(&mut self, commands: &mut Vec<Command>) -> Option<()> {
        loop {
            self.lines();
            let is_closed = self.rest.starts_with([')', ';'])
                || CLOSERS.iter().any(|closer| self.at_keyword(closer));
            if self.rest.is_empty() || is_closed {
                return Some(());
            }
            let command = self.chain()?;
            self.blanks();
            commands.push(if self.eat("&") {
                Command::Background(Box::new(command))
            } else {
                command
            });
            if !self.rest.starts_with(";;") && !self.rest.starts_with(";&") {
                self.eat(";");
            }
        }
    }

    fn chain(&mut self) -> Option<Command> {
        let (first, mut later) = (self.pipeline()?, Vec::new());
        loop {
            self.blanks();
            let on_success = self.eat("&&");
            if !on_success && !self.eat("||") {
                return Some(if later.is_empty() {
                    first
                } else {
                    Command::Chain(Box::new(first), later)
                });
            }
            self.lines();
            later.push((on_success, self.pipeline()?));
        }
    }

    fn pipeline(&mut self) -> Option<Command> {
        let is_negated = self.keyword("!");
        let mut stages = vec![self.nested(Self::command)?];
        self.blanks();
        while !self.rest.starts_with("||") && (self.eat("|&") || self.eat("|")) {
            self.lines();
            stages.push(self.nested(Self::command)?);
            self.blanks();
        }
        let command = if stages.len() == 1 { stages.pop()? } else { Command::Pipeline(stages) };
        Some(if is_negated { Command::Not(Box::new(command)) } else { command })
    }

    fn command(&mut self) -> Option<Command> {
        self.blanks();
        let command = if self.keyword("if") {
            self.conditional()?
        } else if self.keyword("for") || self.keyword("select") {
            self.for_loop()?
        } else if self.at_keyword("while") || self.at_keyword("until") {
            let until = !self.eat("while") && self.eat("until");
            Command::While {
                condition: self.list_until("do")?,
                until,
                body: self.list_until("done")?,
            }
        } else if self.keyword("case") {
            self.case()?
        } else if self.keyword("{") {
            Command::Group(self.list_until("}")?)
        } else if self.keyword("[[") {
            self.test()?
        } else if self.rest.starts_with("((") {
            self.parenthesised().map(|_| Command::Arithmetic)?
        } else if self.eat("(") {
            Command::Subshell(self.list().filter(|_| self.eat(")"))?)
        } else if self.keyword("function") {
            self.blanks();
            let name = self.word()?.bare()?.to_owned();
            return self.function(name);
        } else {
            return self.simple();
        };
        while self.redirection(&mut None)? {}
        Some(command)
    }

    fn conditional(&mut self) -> Option<Command> {
        let (condition, then) = (self.list_until("then")?, self.list()?);
        let otherwise = if self.keyword("elif") {
            vec![self.nested(Self::conditional)?]
        } else {
            self.keyword("else");
            self.list_until("fi")?
        };
        Some(Command::If { condition, then, otherwise })
    }

    fn for_loop(&mut self) -> Option<Command> {
        self.blanks();
        let counts = self.rest.starts_with("((");
        let name = if counts {
            self.parenthesised().map(|_| "_")?.to_owned()
        } else {
            self.word()?.bare()?.to_owned()
        };
        self.lines();
        let words = match counts {
            true => Some(vec![Word(vec![Part { kind: PartKind::Opaque, is_quoted: true }])]),
            false => self.keyword("in").then(|| self.words(Self::blanks)),
        };
        self.eat(";");
        self.lines();
        self.keyword("do").then_some(())?;
        Some(Command::For { name, words, body: self.list_until("done")? })
    }

    fn words(&mut self, between: fn(&mut Self)) -> Vec<Word> {
        std::iter::from_fn(|| {
            between(self);
            self.word()
        })
        .collect()
    }

    fn case(&mut self) -> Option<Command> {
        self.blanks();
        let (word, mut arms) = (self.word()?, Vec::new());
        self.lines();
        self.keyword("in").then_some(())?;
        loop {
            self.lines();
            if self.keyword("esac") {
                return Some(Command::Case { word, arms });
            }
            self.eat("(");
            let mut patterns = self.words(Self::blanks);
            while self.eat("|") {
                patterns.extend(self.words(Self::blanks));
            }
            self.eat(")").then_some(())?;
            arms.push((patterns, self.list()?));
            [";;&", ";;", ";&"].into_iter().any(|end| self.eat(end));
        }
    }

    fn test(&mut self) -> Option<Command> {
        let mut words = Vec::new();
        loop {
            self.lines();
            if self.keyword("]]") {
                return Some(Command::Test(words));
            }
            let sign =
                ["&&", "||", "(", ")", "<", ">", "|"].into_iter().find(|sign| self.eat(sign));
            words.push(sign.map(Word::literal).or_else(|| self.word())?);
        }
    }

    fn function(&mut self, name: String) -> Option<Command> {
        self.blanks();
        if self.eat("(") {
            self.blanks();
            self.eat(")").then_some(())?;
        }
        self.lines();
        Some(Command::Function { name, body: Arc::new(self.nested(Self::command)?) })
    }

    fn simple(&mut self) -> Option<Command> {
        let (mut simple, len) = (Simple::default(), self.rest.len());
        loop {
            if self.redirection(&mut simple.output)? {
                continue;
            }
            let declares = simple
                .words
                .first()
                .is_none_or(|word| word.bare().is_some_and(|name| DECLARERS.contains(&name)));
            let name = &self.rest[..name_len(self.rest)];
            let after = &self.rest[name.len()..];
            if declares && is_name(name) && (after.starts_with('=') || after.starts_with("+=")) {
                self.rest = after;
                let appends = self.eat("+");
                self.eat("=");
                let value = match self.eat("(") {
                    true => Value::Array(Some(self.words(Self::lines)).filter(|_| self.eat(")"))?),
                    false => Value::Scalar(self.word().unwrap_or_default()),
                };
                simple.assignments.push(Assignment { name: name.to_owned(), appends, value });
            } else if let Some(word) = self.word() {
                simple.words.push(word);
            } else if let ([name], true) = (&simple.words[..], self.rest.starts_with('(')) {
                return self.function(name.bare()?.to_owned());
            } else {
                let is_at_end =
                    self.rest.is_empty() || self.rest.starts_with(['\n', ';', '&', '|', ')']);
                return (self.rest.len() < len && is_at_end).then_some(Command::Simple(simple));
            }
        }
    }

    /// Whether there was one.
    fn redirection(&mut self, output: &mut Option<Word>) -> Option<bool> {
        self.blanks();
        let signs = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let is_stdout = matches!(&self.rest[..self.rest.len() - signs.len()], "" | "1");
        let sign = ["<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">&", ">|", ">"]
            .into_iter()
            .find(|sign| signs.starts_with(sign));
        let Some(sign) = sign.filter(|sign| !signs[sign.len()..].starts_with('(')) else {
            return Some(false);
        };
        self.rest = &signs[sign.len()..];
        self.blanks();
        let before = self.rest;
        let target = self.word()?;
        if matches!(sign, "<<" | "<<-") {
            self.here_documents
                .push(before[..before.len() - self.rest.len()].replace(['"', '\'', '\\'], ""));
        } else if is_stdout && !sign.starts_with('<') {
            *output = Some(target);
        }
        Some(true)
    }
}

//! Parses the commands that hold other commands.

use std::sync::Arc;

use super::parser::{Parsed, Parser, Refusal};
use crate::launch::shell::syntax::{Arm, ArmEnd, Command, Word, is_name};

impl Parser<'_> {
    /// `None` if a simple command starts here.
    pub(super) fn compound(&mut self) -> Parsed<Option<Command>> {
        let is_like_bash = self.dialect.has_arrays();
        let command = if self.keyword("if") {
            self.conditional()?
        } else if self.keyword("for") {
            self.for_loop()?
        } else if self.keyword("while") {
            self.while_loop(false)?
        } else if self.keyword("until") {
            self.while_loop(true)?
        } else if self.keyword("case") {
            self.case()?
        } else if self.keyword("{") {
            Command::Group(self.body_until("}")?)
        } else if !self.is_dash() && self.keyword("[[") {
            self.test()?
        } else if is_like_bash && let Some(expression) = self.double_parentheses()? {
            Command::Arithmetic(expression)
        } else if self.eat("(") {
            let body = self.body()?;
            self.expect(")")?;
            Command::Subshell(body)
        } else if !self.is_dash() && self.keyword("function") {
            self.blanks();
            self.is_unsure |= !is_like_bash;
            let name = self.word()?.ok_or(Refusal::Unknown)?;
            self.function(&name)?
        } else if is_like_bash && self.keyword("select") {
            let Command::For { name, body, .. } = self.for_loop()? else {
                return Err(Refusal::Unknown);
            };
            Command::For { name, words: Some(vec![Word::opaque()]), body }
        } else if self.at_keyword("!") || (is_like_bash && self.at_keyword("coproc")) {
            return Err(Refusal::Unknown);
        } else {
            return Ok(None);
        };
        Ok(Some(command))
    }

    /// A list of at least one command.
    fn body(&mut self) -> Parsed<Vec<Command>> {
        let commands = self.list()?;
        if commands.is_empty() { Err(self.unexpected(None)) } else { Ok(commands) }
    }

    fn body_until(&mut self, keyword: &str) -> Parsed<Vec<Command>> {
        let commands = self.body()?;
        self.expect_keyword(keyword)?;
        Ok(commands)
    }

    fn conditional(&mut self) -> Parsed<Command> {
        let condition = self.body_until("then")?;
        let then = self.body()?;
        let otherwise = if self.keyword("elif") {
            vec![self.nested(Self::conditional)?]
        } else if self.keyword("else") {
            self.body_until("fi")?
        } else {
            self.expect_keyword("fi")?;
            Vec::new()
        };
        Ok(Command::If { condition, then, otherwise })
    }

    fn while_loop(&mut self, until: bool) -> Parsed<Command> {
        let condition = self.body_until("do")?;
        Ok(Command::While { condition, until, body: self.body_until("done")? })
    }

    fn for_loop(&mut self) -> Parsed<Command> {
        self.blanks();
        if self.dialect.has_arrays() && self.rest.starts_with("((") {
            return self.counting_loop();
        }
        let Some(name) = self.word()? else { return Err(self.unexpected(None)) };
        let name = name.bare().ok_or(Refusal::Unknown)?.to_owned();
        self.lines();
        let mut words = None;
        if self.keyword("in") {
            let words = words.insert(Vec::new());
            self.blanks();
            while let Some(word) = self.word()? {
                self.push_expanded(word, words);
                self.blanks();
            }
        }
        Ok(Command::For { name, words, body: self.loop_body()? })
    }

    /// bash's `for ((...))` becomes a loop of unknown length, in which its counters are unknown.
    fn counting_loop(&mut self) -> Parsed<Command> {
        let header = self.double_parentheses()?.ok_or(Refusal::Unknown)?;
        let condition = vec![Command::Arithmetic(header)];
        Ok(Command::While { condition, until: false, body: self.loop_body()? })
    }

    fn loop_body(&mut self) -> Parsed<Vec<Command>> {
        self.blanks();
        self.eat(";");
        self.lines();
        if self.dialect.has_arrays() && self.keyword("{") {
            return self.body_until("}");
        }
        self.expect_keyword("do")?;
        self.body_until("done")
    }

    fn case(&mut self) -> Parsed<Command> {
        self.blanks();
        let Some(word) = self.word()? else { return Err(self.unexpected(None)) };
        self.lines();
        self.expect_keyword("in")?;
        let mut arms = Vec::new();
        loop {
            self.lines();
            if self.keyword("esac") {
                return Ok(Command::Case { word, arms });
            }
            let patterns = self.patterns()?;
            let body = self.list()?;
            let end = if self.eat(";;&") {
                ArmEnd::TestNext
            } else if self.eat(";&") {
                ArmEnd::RunNext
            } else if self.eat(";;") || self.at_keyword("esac") {
                ArmEnd::Leave
            } else {
                return Err(self.unexpected(Some(";;")));
            };
            if end != ArmEnd::Leave && !self.dialect.has_arrays() {
                return Err(Refusal::Unknown);
            }
            arms.push(Arm { patterns, body, end });
        }
    }

    fn patterns(&mut self) -> Parsed<Vec<Word>> {
        if self.is_at_end() {
            return Err(self.unexpected(Some("esac")));
        }
        self.eat("(");
        let mut patterns = Vec::new();
        loop {
            self.blanks();
            // dash takes any token for a pattern, even an operator.
            self.is_unsure |= !self.dialect.has_arrays()
                && self.rest.starts_with(['\n', ';', '&', '|', '(', ')', '<', '>']);
            let Some(pattern) = self.word()? else { return Err(self.unexpected(None)) };
            patterns.push(pattern);
            self.blanks();
            if !self.eat("|") {
                self.expect(")")?;
                return Ok(patterns);
            }
        }
    }

    /// What follows `[[`. bash has a grammar of its own in there, so no error is claimed.
    fn test(&mut self) -> Parsed<Command> {
        let mut words = Vec::new();
        loop {
            self.lines();
            if self.keyword("]]") {
                return Ok(Command::Test(words));
            }
            // To BusyBox it is a plain command, which may end sooner than this one.
            self.is_unsure |= !self.dialect.has_arrays();
            let word = if words.last().and_then(Word::bare) == Some("=~") {
                self.regular_expression()?
            } else if let Some(sign) =
                ["&&", "||", "(", ")", "<", ">"].into_iter().find(|sign| self.eat(sign))
            {
                Word::literal(sign)
            } else {
                self.word().map_err(Refusal::doubted)?.ok_or(Refusal::Unknown)?
            };
            words.push(word);
        }
    }

    /// Skips the right side of `=~`, where parentheses and `|` are part of the word.
    fn regular_expression(&mut self) -> Parsed<Word> {
        let mut depth = 0_usize;
        loop {
            self.word().map_err(Refusal::doubted)?;
            match self.rest.chars().next() {
                Some('(') => depth += 1,
                Some(')') if depth > 0 => depth -= 1,
                Some('|') => {}
                Some(_) if depth > 0 => {}
                _ => return Ok(Word::opaque()),
            }
            self.next_char();
        }
    }

    /// What follows a function's name.
    pub(super) fn function(&mut self, name: &Word) -> Parsed<Command> {
        self.blanks();
        if self.eat("(") {
            self.blanks();
            // After `function name`, bash takes a subshell for the body.
            if !self.eat(")") {
                let refusal = self.unexpected(Some(")"));
                return Err(if self.is_dash() { refusal } else { refusal.doubted() });
            }
        }
        let name = name.bare().ok_or(Refusal::Unknown)?.to_owned();
        if self.is_dash() && !is_name(&name) {
            return Err(self.invalid(format!("`{name}` is no name for a function")));
        }
        self.lines();
        Ok(Command::Function { name, body: Arc::new(self.nested(Self::command)?) })
    }
}

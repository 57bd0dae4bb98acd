//! Lua's calls, assignments and `if`.

use super::{Expression, MOST_NESTING, Statement};

/// From the loosest to the tightest.
const LEVELS: [&[&str]; 4] = [&["or"], &["and"], &["==", "~="], &[".."]];

struct Parser<'t> {
    rest: &'t str,
    depth: usize,
}

pub fn parse(text: &str) -> Option<Vec<Statement>> {
    let mut parser = Parser { rest: text, depth: 0 };
    let statements = parser.block()?;
    parser.rest.is_empty().then_some(statements)
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

impl<'t> Parser<'t> {
    fn blanks(&mut self) {
        loop {
            self.rest = self.rest.trim_start_matches(|c: char| c.is_whitespace() || c == ';');
            let Some(comment) = self.rest.strip_prefix("--") else { return };
            self.rest = comment;
            if self.long_text().is_none() {
                self.rest = comment.split_once('\n').map_or("", |(_, rest)| rest);
            }
        }
    }

    fn is_at(&mut self, token: &str) -> bool {
        self.blanks();
        let is_word = token.ends_with(is_in_name);
        self.rest.strip_prefix(token).is_some_and(|rest| !(is_word && rest.starts_with(is_in_name)))
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_there = self.is_at(token);
        self.rest = &self.rest[if is_there { token.len() } else { 0 }..];
        is_there
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    /// With the dots of `os.getenv`.
    fn name(&mut self) -> Option<&'t str> {
        self.blanks();
        let end = self.rest.find(|c| !is_in_name(c) && c != '.').unwrap_or(self.rest.len());
        let name = self.rest[..end].split("..").next().filter(|name| !name.is_empty())?;
        self.rest = &self.rest[name.len()..];
        Some(name)
    }

    /// `[==[ ... ]==]`
    fn long_text(&mut self) -> Option<&'t str> {
        let inside = self.rest.strip_prefix('[')?;
        let level = inside.chars().take_while(|c| *c == '=').count();
        let end = format!("]{}]", &inside[..level]);
        let (text, rest) = inside[level..].strip_prefix('[')?.split_once(&end)?;
        self.rest = rest;
        Some(text.strip_prefix('\n').unwrap_or(text))
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let parsed = if self.depth > MOST_NESTING { None } else { parse(self) };
        self.depth -= 1;
        parsed
    }

    fn block(&mut self) -> Option<Vec<Statement>> {
        let mut statements = Vec::new();
        while !["end", "else", "elseif"].iter().any(|word| self.is_at(word))
            && !self.rest.is_empty()
        {
            if self.eat("if") {
                statements.push(self.nested(Self::branches)?);
                continue;
            }
            self.eat("local");
            statements.push(match self.operand()? {
                Expression::Local(name) if self.eat("=") => {
                    Statement::Set(name, self.expression(0)?)
                }
                call @ Expression::Call(..) => Statement::Do(call),
                _ => return None,
            });
        }
        Some(statements)
    }

    /// What follows `if` or `elseif`.
    fn branches(&mut self) -> Option<Statement> {
        let condition = self.expression(0)?;
        self.expect("then")?;
        let then = self.block()?;
        if self.eat("elseif") {
            return Some(Statement::If(condition, then, vec![self.nested(Self::branches)?]));
        }
        let otherwise = if self.eat("else") { self.block()? } else { Vec::new() };
        self.expect("end")?;
        Some(Statement::If(condition, then, otherwise))
    }

    fn expression(&mut self, level: usize) -> Option<Expression> {
        let Some(signs) = LEVELS.get(level) else { return self.nested(Self::operand) };
        let left = self.expression(level + 1)?;
        let Some(sign) = signs.iter().find(|sign| self.eat(sign)) else { return Some(left) };
        let sides = [left, self.nested(|parser| parser.expression(level))?];
        Some(match *sign {
            ".." => Expression::Joined(sides.into()),
            "~=" => Expression::call("not", [Expression::call("==", sides)]),
            sign => Expression::call(sign, sides),
        })
    }

    fn operand(&mut self) -> Option<Expression> {
        if self.eat("not") {
            return Some(Expression::call("not", [self.nested(Self::operand)?]));
        } else if self.eat("(") {
            let inner = self.expression(0)?;
            return self.expect(")").map(|()| inner);
        } else if let Some(text) = self.text() {
            return Some(text);
        }
        let name = self.name()?;
        if let Some(text) = self.text() {
            return Some(Expression::call(name, [text]));
        } else if !self.eat("(") {
            let is_number = name.starts_with(|c: char| c.is_ascii_digit());
            return Some(if is_number || name == "true" {
                Expression::Text(name.to_owned())
            } else {
                Expression::Local(name.to_owned())
            });
        }
        let mut arguments = Vec::new();
        while !self.eat(")") {
            arguments.push(self.expression(0)?);
            self.eat(",");
        }
        Some(Expression::call(name, arguments))
    }

    fn text(&mut self) -> Option<Expression> {
        self.blanks();
        if let Some(text) = self.long_text() {
            return Some(Expression::Text(text.to_owned()));
        }
        let mut chars = self.rest.chars();
        let (quote, mut text) = (chars.next().filter(|c| matches!(c, '"' | '\''))?, String::new());
        loop {
            match chars.next()? {
                c if c == quote => break,
                '\\' => text.push(match chars.next()? {
                    'n' => '\n',
                    't' => '\t',
                    other => other,
                }),
                c => text.push(c),
            }
        }
        self.rest = chars.as_str();
        Some(Expression::Text(text))
    }
}

//! Tcl's commands, substitutions and `if`.

use super::{Expression, MOST_NESTING, Statement};

/// What ends the word that is being read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Until {
    Blank,
    Quote,
}

struct Parser<'t> {
    rest: &'t str,
    depth: usize,
}

pub fn parse(text: &str, depth: usize) -> Option<Vec<Statement>> {
    let (mut parser, mut statements) = (Parser { rest: text, depth }, Vec::new());
    loop {
        parser.rest = parser.rest.trim_start_matches(|c: char| c.is_whitespace() || c == ';');
        if parser.rest.is_empty() {
            return Some(statements);
        } else if parser.rest.starts_with('#') {
            parser.rest = parser.rest.split_once('\n').map_or("", |(_, rest)| rest);
            continue;
        }
        let words = parser.command()?;
        statements.push(match (literal(words.first()?)?, &words[1..]) {
            ("set", [name, value]) => Statement::Set(literal(name)?.to_owned(), value.clone()),
            ("if", rest) => branches(rest, depth + 1)?,
            _ => Statement::Do(call(&words)?),
        });
    }
}

fn literal(word: &Expression) -> Option<&str> {
    if let Expression::Text(text) = word { Some(text) } else { None }
}

/// The words that follow `if` or `elseif`.
fn branches(words: &[Expression], depth: usize) -> Option<Statement> {
    let words: Vec<_> =
        words.iter().filter(|word| literal(word) != Some("then")).cloned().collect();
    let [condition, then, rest @ ..] = &words[..] else { return None };
    let block = |word: &Expression| parse(literal(word).filter(|_| depth < MOST_NESTING)?, depth);
    let otherwise = match rest {
        [] => Vec::new(),
        [word, body] if literal(word) == Some("else") => block(body)?,
        [word, more @ ..] if literal(word) == Some("elseif") && depth < MOST_NESTING => {
            vec![branches(more, depth + 1)?]
        }
        _ => return None,
    };
    let condition = match literal(condition) {
        Some(text) => Parser { rest: text, depth }.whole_condition()?,
        None => condition.clone(),
    };
    Some(Statement::If(condition, block(then)?, otherwise))
}

/// A command under the name, and with the arguments, that it has in Lua.
fn call(words: &[Expression]) -> Option<Expression> {
    let texts: Vec<_> = words.iter().map(|word| literal(word).unwrap_or("$")).collect();
    Some(match texts[..] {
        ["module", "use", "-a" | "--append", ..] => {
            edit_path("append_path", "MODULEPATH", &words[3..])
        }
        ["module", "use", ..] => edit_path("prepend_path", "MODULEPATH", &words[2..]),
        ["module", "add", ..] => Expression::call("load", &words[2..]),
        ["module", verb, ..] => Expression::call(&verb.replace('-', "_"), &words[2..]),
        ["file", "join", ..] => Expression::call("pathJoin", &words[2..]),
        ["file", "exists", _] => Expression::call("exists", &words[2..]),
        ["file", "isdirectory", _] => Expression::call("isDir", &words[2..]),
        ["is-loaded", ..] => Expression::call("isloaded", &words[1..]),
        ["getenv", _] => Expression::call("os.getenv", &words[1..]),
        ["module-info", "mode"] => Expression::call("mode", []),
        ["module-info", "mode", _] => {
            Expression::call("==", [Expression::call("mode", []), words[2].clone()])
        }
        ["module-info", "name"] => Expression::call("myModuleFullName", []),
        ["info", "exists", name] => {
            let name = name.trim_start_matches(':').strip_prefix("env(")?.strip_suffix(')')?;
            Expression::call("is_set", [Expression::Text(name.to_owned())])
        }
        [name @ ("prepend-path" | "append-path" | "remove-path"), ..] => {
            path_call(&name.replace('-', "_"), &words[1..])?
        }
        [name, ..] => Expression::call(&name.replace('-', "_"), &words[1..]),
        [] => return None,
    })
}

fn edit_path(name: &str, variable: &str, entries: &[Expression]) -> Expression {
    Expression::call(name, [Expression::Text(variable.to_owned()), list(entries, ":")])
}

fn list(entries: &[Expression], separator: &str) -> Expression {
    let parts = entries.iter().flat_map(|it| [Expression::Text(separator.to_owned()), it.clone()]);
    Expression::Joined(parts.skip(1).collect())
}

fn path_call(name: &str, mut words: &[Expression]) -> Option<Expression> {
    let mut separator = ":";
    while let Some(option) = literal(words.first()?).filter(|word| word.starts_with('-')) {
        words = &words[1..];
        match option.split_once('=') {
            Some(("--delim", value)) => separator = value,
            None if matches!(option, "-d" | "--delim") => {
                separator = literal(words.split_off_first()?)?
            }
            None if option == "--duplicates" => {}
            _ => return None,
        }
    }
    let (variable, entries) = words.split_first()?;
    Some(Expression::call(
        name,
        [variable.clone(), list(entries, separator), Expression::Text(separator.to_owned())],
    ))
}

impl<'t> Parser<'t> {
    fn eat(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(token) else { return false };
        self.rest = rest;
        true
    }

    fn blanks(&mut self) {
        while [" ", "\t", "\r", "\\\n"].iter().any(|blank| self.eat(blank)) {}
    }

    /// The words up to the end of a line, a semicolon or a closing bracket.
    fn command(&mut self) -> Option<Vec<Expression>> {
        let mut words = Vec::new();
        self.blanks();
        while !self.rest.is_empty() && !self.rest.starts_with(['\n', ';', ']']) {
            words.push(self.word()?);
            self.blanks();
        }
        Some(words)
    }

    fn word(&mut self) -> Option<Expression> {
        if self.rest.starts_with('{') {
            return self.braced().map(|text| Expression::Text(text.to_owned()));
        }
        let until = if self.eat("\"") { Until::Quote } else { Until::Blank };
        let (mut parts, mut text) = (Vec::new(), String::new());
        loop {
            let mut chars = self.rest.chars();
            match (chars.next(), until) {
                (None, Until::Quote) => return None,
                (Some('"'), Until::Quote) => {
                    self.rest = chars.as_str();
                    break;
                }
                (None | Some(' ' | '\t' | '\r' | '\n' | ';' | ']'), Until::Blank) => break,
                (Some('$' | '['), _) => {
                    parts.extend([
                        Expression::Text(std::mem::take(&mut text)),
                        self.substitution()?,
                    ]);
                    continue;
                }
                (Some('\\'), _) => text.push(chars.next()?),
                (Some(c), _) => text.push(c),
            }
            self.rest = chars.as_str();
        }
        Some(if parts.is_empty() {
            Expression::Text(text)
        } else {
            Expression::Joined([parts, vec![Expression::Text(text)]].concat())
        })
    }

    fn braced(&mut self) -> Option<&'t str> {
        let (mut depth, mut is_escaped) = (0, false);
        for (at, byte) in self.rest.bytes().enumerate() {
            match byte {
                _ if is_escaped => {}
                b'{' => depth += 1,
                b'}' if depth == 1 => {
                    let text = &self.rest[1..at];
                    self.rest = &self.rest[at + 1..];
                    return Some(text);
                }
                b'}' => depth -= 1,
                _ => {}
            }
            is_escaped = !is_escaped && byte == b'\\';
        }
        None
    }

    /// `[command]`, `$name`, `${name}` or `$env(NAME)`.
    fn substitution(&mut self) -> Option<Expression> {
        if self.eat("[") {
            self.depth += 1;
            let words = if self.depth > MOST_NESTING { None } else { self.command() };
            self.depth -= 1;
            return call(&words.filter(|_| self.eat("]"))?);
        }
        self.eat("$");
        if self.rest.starts_with('{') {
            return self.braced().map(|name| Expression::Local(name.to_owned()));
        }
        self.eat("::");
        let end = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let (name, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        if !self.eat("(") {
            return Some(if name.is_empty() {
                Expression::Text("$".to_owned())
            } else {
                Expression::Local(name.to_owned())
            });
        }
        let (variable, rest) =
            self.rest.split_once(')').filter(|it| name == "env" && !it.0.contains('$'))?;
        self.rest = rest;
        Some(Expression::call("os.getenv", [Expression::Text(variable.to_owned())]))
    }

    fn whole_condition(&mut self) -> Option<Expression> {
        let condition = self.condition(0)?;
        self.rest.trim().is_empty().then_some(condition)
    }

    fn condition(&mut self, level: usize) -> Option<Expression> {
        const LEVELS: [&[&str]; 3] = [&["||"], &["&&"], &["==", "!=", "eq", "ne"]];
        self.depth += 1;
        if self.depth > 4 * MOST_NESTING {
            return None;
        }
        let left = if level < LEVELS.len() { self.condition(level + 1)? } else { self.operand()? };
        self.rest = self.rest.trim_start();
        let sign = LEVELS.get(level).and_then(|signs| signs.iter().find(|sign| self.eat(sign)));
        let result = match sign {
            None => left,
            Some(&"||") => Expression::call("or", [left, self.condition(level)?]),
            Some(&"&&") => Expression::call("and", [left, self.condition(level)?]),
            Some(&("==" | "eq")) => Expression::call("==", [left, self.condition(level + 1)?]),
            Some(_) => Expression::call(
                "not",
                [Expression::call("==", [left, self.condition(level + 1)?])],
            ),
        };
        self.depth -= 1;
        Some(result)
    }

    fn operand(&mut self) -> Option<Expression> {
        self.rest = self.rest.trim_start();
        if self.eat("!") {
            Some(Expression::call("not", [self.condition(usize::MAX)?]))
        } else if self.eat("(") {
            self.condition(0).filter(|_| self.eat(")"))
        } else if self.rest.starts_with(['$', '[']) {
            self.substitution()
        } else {
            self.word()
                .filter(|word| literal(word) != Some("") || !self.rest.starts_with([';', ']']))
        }
    }
}

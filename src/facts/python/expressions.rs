//! Parses expressions by recursive descent. Each function gives `None` for what is not Python.

use super::literals;
use super::syntax::{
    Argument, Clause, Comparison, Comprehension, Expr, Lambda, Name, Operator, Parameter,
};
use super::tokens::{Token, TokenKind};
use crate::base::limits::PYTHON_EXPRESSION_DEPTH;

pub struct Parser<'t, 'a> {
    rest: &'t [Token<'a>],
    depth: usize,
}

impl<'t, 'a> Parser<'t, 'a> {
    pub fn new(tokens: &'t [Token<'a>]) -> Self {
        Self { rest: tokens, depth: 0 }
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    /// The text of the next token, which is empty at the end.
    pub fn peek(&self) -> &'a [u8] {
        self.rest.first().map_or(b"", |token| token.text)
    }

    pub fn take(&mut self) -> Option<Token<'a>> {
        self.rest.split_off_first().copied()
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.peek() == text.as_bytes() && self.take().is_some()
    }

    pub fn expect(&mut self, text: &str) -> Option<()> {
        self.eat(text).then_some(())
    }

    pub fn name(&mut self) -> Option<Name> {
        self.take().filter(Token::is_word).map(|token| token.name())
    }

    /// Counts one more level of the tree, which the caller takes back when it is done.
    fn descend(&mut self) -> Option<()> {
        self.depth += 1;
        (self.depth <= PYTHON_EXPRESSION_DEPTH).then_some(())
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let depth = self.depth;
        self.descend()?;
        let parsed = parse(self);
        self.depth = depth;
        parsed
    }

    /// One expression, or a tuple without brackets.
    pub fn expressions(&mut self) -> Option<Expr> {
        if self.eat("yield") {
            let value = match self.peek() {
                b"" | b")" => Expr::None,
                _ if self.eat("from") => Expr::Starred(self.expression()?.into()),
                _ => self.nested(Self::expressions)?,
            };
            return Some(Expr::Yield(value.into()));
        }
        self.tuple_of(Self::expression)
    }

    /// What stands between `for` and `in`.
    pub fn targets(&mut self) -> Option<Expr> {
        self.tuple_of(|parser| match parser.eat("*") {
            true => Some(Expr::Starred(parser.operand()?.into())),
            false => parser.operand(),
        })
    }

    fn tuple_of(&mut self, item: fn(&mut Self) -> Option<Expr>) -> Option<Expr> {
        let first = item(self)?;
        if self.peek() != b"," {
            return Some(first);
        }
        let mut items = vec![first];
        while self.eat(",") && !matches!(self.peek(), b"" | b"=" | b")" | b"]" | b"in") {
            items.push(item(self)?);
        }
        Some(Expr::Tuple(items))
    }

    pub fn expression(&mut self) -> Option<Expr> {
        self.nested(|parser| {
            if parser.eat("lambda") {
                return parser.lambda();
            } else if parser.eat("*") {
                return Some(Expr::Starred(parser.expression()?.into()));
            }
            let value = parser.disjunction()?;
            match value {
                Expr::Name(name) if parser.eat(":=") => {
                    Some(Expr::Walrus(name, parser.expression()?.into()))
                }
                _ if parser.eat("if") => {
                    let condition = parser.disjunction()?;
                    parser.expect("else")?;
                    Some(Expr::Conditional([condition, value, parser.expression()?].into()))
                }
                _ => Some(value),
            }
        })
    }

    fn lambda(&mut self) -> Option<Expr> {
        let parameters = self.parameters_until(":")?;
        Some(Expr::Lambda(Lambda { parameters, body: self.expression()? }.into()))
    }

    /// Those of a `def`, which end with a parenthesis, or of a `lambda`, which end with a colon.
    pub fn parameters_until(&mut self, close: &str) -> Option<Vec<Parameter>> {
        let parameters = self.list_until(close, |parser| {
            let parameter = match parser.take()? {
                token if token.is("/") => return Some(None),
                token if token.is("*") && parser.peek() == b"," => Parameter::Rest(None),
                token if token.is("*") => Parameter::Rest(Some(parser.name()?)),
                token if token.is("**") => Parameter::Keywords(parser.name()?),
                token => Parameter::Named { name: token.name(), default: None },
            };
            if close != ":" && parser.eat(":") {
                parser.expression()?;
            }
            Some(Some(match parameter {
                Parameter::Named { name, .. } if parser.eat("=") => {
                    Parameter::Named { name, default: Some(parser.expression()?) }
                }
                other => other,
            }))
        })?;
        Some(parameters.into_iter().flatten().collect())
    }

    fn disjunction(&mut self) -> Option<Expr> {
        let left = self.conjunction()?;
        if !self.eat("or") {
            return Some(left);
        }
        Some(Expr::Or([left, self.nested(Self::disjunction)?].into()))
    }

    fn conjunction(&mut self) -> Option<Expr> {
        let left = self.negation()?;
        if !self.eat("and") {
            return Some(left);
        }
        Some(Expr::And([left, self.nested(Self::conjunction)?].into()))
    }

    fn negation(&mut self) -> Option<Expr> {
        if self.eat("not") {
            return Some(Expr::Not(self.nested(Self::negation)?.into()));
        }
        let left = self.binary(0)?;
        let mut others = Vec::new();
        while let Some(comparison) = self.comparison() {
            others.push((comparison, self.binary(0)?));
        }
        Some(if others.is_empty() { left } else { Expr::Compare(left.into(), others) })
    }

    fn comparison(&mut self) -> Option<Comparison> {
        let second = self.rest.get(1).map(|token| token.text);
        let (comparison, len) = match (self.peek(), second) {
            (b"==", _) => (Comparison::Equal, 1),
            (b"!=", _) => (Comparison::NotEqual, 1),
            (b"<", _) => (Comparison::Less, 1),
            (b"<=", _) => (Comparison::AtMost, 1),
            (b">", _) => (Comparison::Greater, 1),
            (b">=", _) => (Comparison::AtLeast, 1),
            (b"in", _) => (Comparison::In, 1),
            (b"not", Some(b"in")) => (Comparison::NotIn, 2),
            (b"is", Some(b"not")) => (Comparison::IsNot, 2),
            (b"is", _) => (Comparison::Is, 1),
            _ => return None,
        };
        self.rest = &self.rest[len..];
        Some(comparison)
    }

    /// Takes the operators that bind more tightly than `floor`.
    fn binary(&mut self, floor: u8) -> Option<Expr> {
        let depth = self.depth;
        let mut left = self.operand()?;
        while let Some((operator, strength)) = operator(self.peek()).filter(|it| it.1 > floor) {
            self.take();
            self.descend()?;
            left = Expr::Binary(operator, [left, self.binary(strength)?].into());
        }
        self.depth = depth;
        Some(left)
    }

    fn operand(&mut self) -> Option<Expr> {
        if matches!(self.peek(), b"-" | b"+" | b"~" | b"await") {
            let prefix = self.take()?;
            return Some(match (prefix.text, self.nested(Self::operand)?) {
                (b"-", Expr::Int(number)) => Expr::Int(-number),
                (b"-", inner) => Expr::Binary(Operator::Subtract, [Expr::Int(0), inner].into()),
                (b"await", inner) => Expr::Await(inner.into()),
                (_, inner) => Expr::Other(vec![inner]),
            });
        }
        let depth = self.depth;
        let mut value = self.atom()?;
        while matches!(self.peek(), b"." | b"(" | b"[") {
            self.descend()?;
            value = match self.take()?.text {
                b"." => Expr::Attribute(value.into(), self.name()?),
                b"(" => Expr::Call(value.into(), self.arguments()?),
                _ => Expr::Subscript(value.into(), self.subscript()?.into()),
            };
        }
        self.depth = depth;
        Some(value)
    }

    /// What follows the opening parenthesis of a call, with the closing one.
    pub fn arguments(&mut self) -> Option<Vec<Argument>> {
        self.list_until(")", |parser| {
            if parser.eat("**") {
                return Some(Argument::Keywords(parser.expression()?));
            } else if parser.rest.get(1).is_some_and(|second| second.is("=")) {
                let name = parser.name()?;
                parser.take();
                return Some(Argument::Keyword(name, parser.expression()?));
            }
            Some(Argument::Positional(parser.element()?))
        })
    }

    pub fn list_until<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if self.peek() != close.as_bytes() {
                self.expect(",")?;
            }
        }
        Some(items)
    }

    fn subscript(&mut self) -> Option<Expr> {
        let mut items = self.list_until("]", |parser| {
            let mut bounds = Vec::new();
            loop {
                let is_left_out = matches!(parser.peek(), b":" | b"," | b"]");
                bounds.push(if is_left_out { Expr::None } else { parser.expression()? });
                if !parser.eat(":") {
                    break;
                }
            }
            if bounds.len() == 1 {
                return bounds.pop();
            }
            bounds.extend((bounds.len() == 2).then_some(Expr::None));
            Some(Expr::Slice(<[Expr; 3]>::try_from(bounds).ok()?.into()))
        })?;
        if items.len() == 1 { items.pop() } else { Some(Expr::Tuple(items)) }
    }

    fn atom(&mut self) -> Option<Expr> {
        let strings = self.rest.iter().take_while(|token| token.kind == TokenKind::String).count();
        if strings > 0 {
            return Some(literals::string(self.rest.split_off(..strings)?));
        }
        let token = self.take()?;
        Some(match token.text {
            b"None" => Expr::None,
            b"True" => Expr::Bool(true),
            b"False" => Expr::Bool(false),
            b"(" => self.parenthesised()?,
            b"[" => Expr::List(self.list_until("]", Self::element)?),
            b"{" => self.braced()?,
            // It is `...`, or a number such as `.5`.
            b"." => {
                if self.take()?.is(".") {
                    self.expect(".")?;
                }
                Expr::Literal
            }
            _ if token.kind == TokenKind::Number => literals::number(token),
            _ if token.is_word() => Expr::Name(token.name()),
            _ => return None,
        })
    }

    fn parenthesised(&mut self) -> Option<Expr> {
        if self.eat(")") {
            return Some(Expr::Tuple(Vec::new()));
        }
        let inner = self.nested(Self::expressions)?;
        let inner = self.comprehension_of(inner)?;
        self.expect(")")?;
        Some(inner)
    }

    fn braced(&mut self) -> Option<Expr> {
        let (mut entries, mut items) = (Vec::new(), Vec::new());
        self.list_until("}", |parser| {
            if parser.eat("**") {
                entries.push((None, parser.expression()?));
                return Some(());
            }
            let key = parser.element()?;
            if !parser.eat(":") {
                items.push(key);
                return Some(());
            }
            let value = parser.expression()?;
            if matches!(parser.peek(), b"for" | b"async") {
                let pairs = parser.comprehension_of(Expr::Tuple(vec![key, value]))?;
                entries.push((None, pairs));
            } else {
                entries.push((Some(key), value));
            }
            Some(())
        })?;
        Some(if items.is_empty() { Expr::Dict(entries) } else { Expr::Set(items) })
    }

    /// An expression, or the whole comprehension that it starts.
    fn element(&mut self) -> Option<Expr> {
        let element = self.expression()?;
        let is_comprehension = matches!(self.peek(), b"for" | b"async");
        let element = self.comprehension_of(element)?;
        // The star makes `[a for a in b]` the list of what its generator gives.
        let is_in_brackets = is_comprehension && self.peek() != b")";
        Some(if is_in_brackets { Expr::Starred(element.into()) } else { element })
    }

    fn comprehension_of(&mut self, element: Expr) -> Option<Expr> {
        let (mut clauses, depth) = (Vec::new(), self.depth);
        while self.eat("for") || (self.eat("async") && self.eat("for")) {
            let target = self.nested(Self::targets)?;
            self.expect("in")?;
            let iterable = self.nested(Self::disjunction)?;
            self.descend()?;
            let mut conditions = Vec::new();
            while self.eat("if") {
                conditions.push(self.nested(Self::disjunction)?);
            }
            clauses.push(Clause { target, iterable, conditions });
        }
        self.depth = depth;
        if clauses.is_empty() {
            return Some(element);
        }
        Some(Expr::Comprehension(Comprehension { element, clauses }.into()))
    }
}

/// A binary operator, and how tightly it binds.
pub fn operator(text: &[u8]) -> Option<(Operator, u8)> {
    Some(match text {
        b"|" => (Operator::BitOr, 1),
        b"^" => (Operator::Other, 2),
        b"&" => (Operator::BitAnd, 3),
        b"<<" => (Operator::ShiftLeft, 4),
        b">>" => (Operator::Other, 4),
        b"+" => (Operator::Add, 5),
        b"-" => (Operator::Subtract, 5),
        b"/" => (Operator::Divide, 6),
        b"%" => (Operator::Modulo, 6),
        b"*" => (Operator::Multiply, 6),
        b"//" => (Operator::FloorDivide, 6),
        b"@" => (Operator::Other, 6),
        b"**" => (Operator::Power, 7),
        _ => return None,
    })
}

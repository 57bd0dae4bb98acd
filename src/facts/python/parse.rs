//! Parses one statement, without its block.

use super::expressions::{Parser, operator};
use super::imports::Import;
use super::statements::{Code, Kind};
use super::syntax::{Expr, Name, Operator, Parameter, Stmt};
use super::tokens::{Token, TokenKind};
use crate::base::limits::{PYTHON_PARSED_TOKENS, PYTHON_TOKENS};

pub fn parse(code: &Code, index: usize) -> Stmt {
    let kind = code.statements[index].kind;
    if kind == Kind::Import {
        let tokens: Vec<_> = code.tokens(index).take(PYTHON_TOKENS).collect();
        return Stmt::Import(Import::all_in(&tokens));
    }
    let tokens: Vec<_> = code.tokens(index).take(PYTHON_PARSED_TOKENS).collect();
    let mut parser = Parser::new(&tokens);
    let parsed = statement(kind, &tokens, &mut parser);
    match parsed.filter(|_| parser.is_at_end() && tokens.len() < PYTHON_PARSED_TOKENS) {
        Some(statement) => statement,
        None => Stmt::Unparsed(possible_targets(kind, &tokens)),
    }
}

/// The name of a `def`. Most functions are never called, so the rest is left to `parameters`.
pub fn defined_name(code: &Code, index: usize) -> Option<Name> {
    let mut words = code.tokens(index).skip_while(|token| token.is("async"));
    words.nth(1).map(|name| name.name())
}

pub fn parameters(code: &Code, index: usize) -> Option<Vec<Parameter>> {
    let tokens = code.tokens(index).take(PYTHON_PARSED_TOKENS);
    let tokens: Vec<_> = tokens.skip_while(|token| token.is("async")).skip(2).collect();
    let mut parser = Parser::new(&tokens);
    skip_type_parameters(&mut parser)?;
    parser.expect("(")?;
    parser.parameters_until(")")
}

fn skip_type_parameters(parser: &mut Parser) -> Option<()> {
    let mut depth = usize::from(parser.eat("["));
    while depth > 0 {
        match parser.take()?.kind {
            TokenKind::Open => depth += 1,
            TokenKind::Close => depth -= 1,
            _ => {}
        }
    }
    Some(())
}

fn statement(kind: Kind, tokens: &[Token], parser: &mut Parser) -> Option<Stmt> {
    if kind == Kind::Simple {
        return simple(parser);
    }
    let is_async = parser.eat("async");
    let keyword = parser.take()?;
    Some(match kind {
        Kind::Return if parser.is_at_end() => Stmt::Return(Expr::None),
        Kind::Return => Stmt::Return(parser.expressions()?),
        Kind::Raise if parser.is_at_end() => Stmt::Raise(None),
        Kind::Raise => {
            let exception = parser.expression()?;
            if parser.eat("from") {
                parser.expression()?;
            }
            Stmt::Raise(Some(exception))
        }
        Kind::Jump if keyword.is("break") => Stmt::Break,
        Kind::Jump => Stmt::Continue,
        Kind::Class => {
            let name = parser.name()?;
            skip_type_parameters(parser)?;
            Stmt::Class(name, if parser.eat("(") { parser.arguments()? } else { Vec::new() })
        }
        Kind::Loop if keyword.is("for") => {
            let target = parser.targets()?;
            parser.expect("in")?;
            Stmt::For(target, parser.expressions()?)
        }
        Kind::If | Kind::Elif | Kind::Loop | Kind::Match | Kind::Decorator => {
            Stmt::Expression(parser.expressions()?)
        }
        Kind::Case => Stmt::Expression(parser.expression().filter(is_plain_pattern)?),
        Kind::With => with(&tokens[1 + usize::from(is_async)..], parser)?,
        Kind::Except if parser.is_at_end() => Stmt::Except(None, None),
        Kind::Except => {
            parser.eat("*");
            let exceptions = parser.expressions()?;
            Stmt::Except(Some(exceptions), if parser.eat("as") { parser.name() } else { None })
        }
        Kind::Else | Kind::Try | Kind::Finally => Stmt::Pass,
        _ => return None,
    })
}

/// Whether a pattern only has literals and `_`, and so reads as an expression.
fn is_plain_pattern(pattern: &Expr) -> bool {
    match pattern {
        Expr::Binary(Operator::BitOr, choices) => choices.iter().all(is_plain_pattern),
        Expr::Name(name) => &**name == "_",
        other => matches!(other, Expr::None | Expr::Bool(_) | Expr::Int(_) | Expr::Str(_)),
    }
}

fn with(tokens: &[Token], parser: &mut Parser) -> Option<Stmt> {
    let item = |parser: &mut Parser| {
        let manager = parser.expression()?;
        Some((manager, if parser.eat("as") { Some(parser.expression()?) } else { None }))
    };
    // A parenthesis may hold all of the items, or only start the first.
    let mut trial = Parser::new(tokens);
    if trial.eat("(") && trial.list_until(")", item).is_some() && trial.is_at_end() {
        parser.take();
        return parser.list_until(")", item).map(Stmt::With);
    }
    let mut items = vec![item(parser)?];
    while parser.eat(",") {
        items.push(item(parser)?);
    }
    Some(Stmt::With(items))
}

fn simple(parser: &mut Parser) -> Option<Stmt> {
    if parser.eat("pass") {
        return Some(Stmt::Pass);
    } else if parser.eat("del") {
        return Some(Stmt::Delete(parser.expressions()?));
    } else if parser.eat("assert") {
        let mut parts = vec![parser.expression()?];
        if parser.eat(",") {
            parts.push(parser.expression()?);
        }
        return Some(Stmt::Assert(parts));
    }
    let mut value = parser.expressions()?;
    if parser.eat(":") {
        parser.expression()?;
        let given = if parser.eat("=") { Some(parser.expressions()?) } else { None };
        return Some(Stmt::Annotate(value, given));
    }
    if let Some((operator, _)) = parser.peek().strip_suffix(b"=").and_then(operator) {
        parser.take();
        return Some(Stmt::Augment(value, operator, parser.expressions()?));
    }
    let mut targets = Vec::new();
    while parser.eat("=") {
        targets.push(std::mem::replace(&mut value, parser.expressions()?));
    }
    Some(if targets.is_empty() { Stmt::Expression(value) } else { Stmt::Assign(targets, value) })
}

/// The words of a header, or those of any other statement that stand before its first `=`.
fn possible_targets(kind: Kind, tokens: &[Token]) -> Vec<Name> {
    let equals = tokens.iter().position(|token| token.is("=")).filter(|_| !kind.is_header());
    let words = tokens[..equals.unwrap_or(tokens.len())].iter().filter(|token| token.is_word());
    words.map(Token::name).collect()
}

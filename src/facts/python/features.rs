//! Syntax that only later versions of Python 3 know.

use derive_more::Display;

use super::statements::{Code, Kind};
use super::strings;
use super::tokens::{Token, TokenKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display)]
pub enum Feature {
    #[display("an assignment with :=")]
    Walrus,
    #[display("a match statement")]
    Match,
    #[display("| between types in an annotation")]
    Union,
    #[display("except*")]
    ExceptStar,
    #[display("a type statement")]
    TypeAlias,
    #[display("type parameters in brackets")]
    TypeParameters,
    #[display("an f-string whose field has the string's own quotes")]
    NestedQuotes,
    #[display("a t-string")]
    Template,
    #[display("except with several classes and no parentheses")]
    BareExceptList,
    #[display("a lazy import")]
    LazyImport,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Thoroughness {
    /// Only the first words of statements are looked at, which is cheap enough for any module.
    Statements,
    Tokens,
}

impl Feature {
    /// The minor version that brought it.
    pub fn since(self) -> u32 {
        match self {
            Self::Walrus => 8,
            Self::Match | Self::Union => 10,
            Self::ExceptStar => 11,
            Self::TypeAlias | Self::TypeParameters | Self::NestedQuotes => 12,
            Self::Template | Self::BareExceptList => 14,
            Self::LazyImport => 15,
        }
    }
}

/// The first statement that Python 3.`minor` cannot compile.
pub fn first_too_new(code: &Code, minor: u32, how: Thoroughness) -> Option<(usize, Feature)> {
    let is_too_new = |feature: &Feature| feature.since() > minor;
    for index in 0..code.statements.len() {
        let mut feature = of_statement(code, index).filter(is_too_new);
        if feature.is_none() && how == Thoroughness::Tokens {
            feature = code.tokens(index).filter_map(of_token).find(is_too_new);
        }
        if let Some(feature) = feature {
            return Some((index, feature));
        }
    }
    None
}

fn of_statement(code: &Code, index: usize) -> Option<Feature> {
    let (text, mut tokens) = (code.text(index), code.tokens(index));
    match code.statements[index].kind {
        Kind::Match if code.statements.get(index + 1)?.kind == Kind::Case => Some(Feature::Match),
        Kind::Import if text.starts_with(b"lazy") => Some(Feature::LazyImport),
        Kind::Def | Kind::Class => {
            let bracket = text.iter().find(|byte| matches!(byte, b'(' | b'['))?;
            (*bracket == b'[').then_some(Feature::TypeParameters)
        }
        Kind::Except => {
            let mut depth = 0;
            for (position, token) in tokens.enumerate() {
                depth += i32::from(token.kind == TokenKind::Open);
                depth -= i32::from(token.kind == TokenKind::Close);
                if position == 1 && token.is("*") {
                    return Some(Feature::ExceptStar);
                } else if depth == 0 && token.is(",") {
                    return Some(Feature::BareExceptList);
                }
            }
            None
        }
        Kind::Simple if text.starts_with(b"type ") => {
            let (name, next) = (tokens.nth(1)?, tokens.next()?);
            let is_name = name.is_word() && !name.is_any(&["in", "is", "and", "or", "if", "not"]);
            (is_name && next.is_any(&["=", "["])).then_some(Feature::TypeAlias)
        }
        _ => None,
    }
}

fn of_token(token: Token) -> Option<Feature> {
    if token.is(":=") {
        return Some(Feature::Walrus);
    } else if token.kind != TokenKind::String {
        return None;
    }
    let quote = token.text.iter().position(|byte| !byte.is_ascii_alphabetic())?;
    let has = |letter: u8| token.text[..quote].iter().any(|it| it.to_ascii_lowercase() == letter);
    if has(b't') {
        return Some(Feature::Template);
    }
    // An older Python ends an f-string where it would end a plain one.
    let literal = &token.text[quote..];
    (has(b'f') && strings::string_end(literal, 0) < literal.len()).then_some(Feature::NestedQuotes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_feature_is_refused_only_before_its_version() {
        for (source, feature) in [
            ("if (a := 1): pass", Feature::Walrus),
            ("match a:\n  case 1: pass", Feature::Match),
            ("try: pass\nexcept* A: pass", Feature::ExceptStar),
            ("type A = int", Feature::TypeAlias),
            ("def f[T](a: T): pass", Feature::TypeParameters),
            ("class A[T]: pass", Feature::TypeParameters),
            ("f\"{a[\"b\"]}\"", Feature::NestedQuotes),
            ("t'{a}'", Feature::Template),
            ("try: pass\nexcept A, B: pass", Feature::BareExceptList),
            ("lazy import a", Feature::LazyImport),
        ] {
            let code = Code::split(source.as_bytes());
            let found = |minor| first_too_new(&code, minor, Thoroughness::Tokens).map(|it| it.1);
            assert_eq!(found(feature.since() - 1), Some(feature), "{source}");
            assert_eq!(found(feature.since()), None, "{source}");
        }
    }

    #[test]
    fn what_only_looks_new_is_accepted() {
        let source = "match = 1\ntype = 2\ndef f(a=[]): pass\nclass A(B[T]): pass\n\
                      try: pass\nexcept (A, B): pass\nf\"{a['b']}\"\nf'''{a['b']}'''\nb = a[c:]";
        assert_eq!(first_too_new(&Code::split(source.as_bytes()), 7, Thoroughness::Tokens), None);
    }
}

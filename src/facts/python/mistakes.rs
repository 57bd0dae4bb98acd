//! Finds why Python 3 would refuse to compile a module.
//!
//! The parser only serves the evaluator, and may not know all that is valid. So only mistakes that
//! show in the tokens and the indentation are sure, and any other statement that it cannot parse
//! is merely suspect.

use derive_more::Display;

use super::features::Feature;
use super::parse::{parameters, parse};
use super::statements::{Code, Kind, indentation};
use super::strings;
use super::syntax::Stmt;
use super::tokens::{Token, TokenKind};
use crate::base::limits::PYTHON_EXPRESSION_DEPTH;

const HEADERS: [&str; 11] =
    ["class", "def", "elif", "else", "except", "finally", "for", "if", "try", "while", "with"];
const OTHER_KEYWORDS: [&str; 21] = [
    "and", "as", "assert", "async", "await", "break", "continue", "del", "from", "global",
    "import", "in", "is", "lambda", "nonlocal", "not", "or", "pass", "raise", "return", "yield",
];
/// These are keywords only at the start of a statement.
const SOFT_KEYWORDS: [&str; 4] = ["case", "lazy", "match", "type"];
/// What word processors and web pages put into code.
const TYPOGRAPHY: [char; 6] = ['\u{a0}', '‘', '’', '“', '”', '–'];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display)]
pub enum Mistake {
    #[display("it is saved as UTF-16")]
    Utf16,
    #[display("it has bytes that are not UTF-8, and declares no other coding")]
    NotUtf8,
    #[display("it has a typographic quote, dash or space outside a string")]
    Typography,
    #[display("it has the marks of a merge conflict")]
    MergeConflict,
    #[display("a bracket is not closed, or closes nothing")]
    Bracket,
    #[display("a string is not closed")]
    OpenString,
    #[display("a statement starts with an operator")]
    LeadingOperator,
    #[display("it uses print as a statement, which only Python 2 allows")]
    PrintStatement,
    #[display("two words follow each other without an operator or a comma")]
    NoOperator,
    #[display("the line that opens a block has no colon")]
    NoColon,
    #[display("a line is indented wrongly")]
    Indentation,
    #[display("it has {_0}, which Python only knows from 3.{}", _0.since())]
    TooNew(Feature),
    #[display("a statement cannot be parsed")]
    Unparsed,
}

/// With the index of its statement. A sure one comes before `Mistake::Unparsed`.
pub fn first_mistake(code: &Code) -> Option<(usize, Mistake)> {
    let count = code.statements.len();
    let mut suspect = None;
    let mut first_misplaced = misplaced(code, 0..count, Some((0, 0)));
    for index in 0..count {
        if let Some(mistake) = in_tokens(code, index) {
            return Some((index, mistake));
        }
        if code.statements[index].kind.is_header() {
            let block = code.block(index);
            let here = if block.is_empty() { Some(index) } else { misplaced(code, block, None) };
            first_misplaced = first_misplaced.into_iter().chain(here).min();
        }
        if suspect.is_none() && is_unparsed(code, index) {
            suspect = Some((index, Mistake::Unparsed));
        }
    }
    first_misplaced.map(|index| (index, Mistake::Indentation)).or(suspect)
}

fn in_tokens(code: &Code, index: usize) -> Option<Mistake> {
    let first = code.tokens(index).next()?;
    if ["<<<<<<<", "=======", ">>>>>>>"]
        .iter()
        .any(|it| code.text(index).starts_with(it.as_bytes()))
    {
        return Some(Mistake::MergeConflict);
    } else if first.kind == TokenKind::Operator && !first.is_any(&["*", "+", "-", "~", "@", "."]) {
        return Some(Mistake::LeadingOperator);
    }
    let (mut open, mut before, mut gap) = (Vec::new(), None::<Token>, None);
    for (position, token) in code.tokens(index).enumerate() {
        let Ok(text) = str::from_utf8(token.text) else {
            // The fields of an f-string may hold comments, in which any byte is allowed.
            return (token.is_word() || !token.text.contains(&b'#')).then_some(Mistake::NotUtf8);
        };
        match token.kind {
            TokenKind::Open => open.push(text),
            TokenKind::Close
                if !matches!(
                    (open.pop(), text),
                    (Some("("), ")") | (Some("["), "]") | (Some("{"), "}")
                ) =>
            {
                return Some(Mistake::Bracket);
            }
            TokenKind::String if !strings::is_closed(token.text) => {
                return Some(Mistake::OpenString);
            }
            TokenKind::Word if text.contains(TYPOGRAPHY) => return Some(Mistake::Typography),
            _ => {}
        }
        let follows_keyword = position == 1 && first.is_any(&SOFT_KEYWORDS);
        if gap.is_none() && !follows_keyword && before.is_some_and(|it| lacks_operator(it, token)) {
            let is_print = position == 1 && first.is("print");
            gap = Some(if is_print { Mistake::PrintStatement } else { Mistake::NoOperator });
        }
        before = Some(token);
    }
    if !open.is_empty() {
        return Some(Mistake::Bracket);
    } else if code.statements[index].kind == Kind::Simple && first.is_any(&HEADERS) {
        return Some(Mistake::NoColon);
    }
    gap
}

fn lacks_operator(left: Token, right: Token) -> bool {
    let is_name =
        |token: Token| token.is_word() && !token.is_any(&HEADERS) && !token.is_any(&OTHER_KEYWORDS);
    let is_literal = matches!(right.kind, TokenKind::Number | TokenKind::String);
    match left.kind {
        TokenKind::String => is_name(right) || right.kind == TokenKind::Number,
        TokenKind::Close | TokenKind::Number => is_name(right) || is_literal,
        _ => is_name(left) && (is_name(right) || is_literal),
    }
}

/// The first statement of a block that is not indented as the others are, or as `usual` says.
fn misplaced(
    code: &Code,
    block: std::ops::Range<usize>,
    mut usual: Option<(usize, usize)>,
) -> Option<usize> {
    for index in code.siblings(block) {
        if let Some(own) = indent_of(code, index)
            && *usual.get_or_insert(own) != own
        {
            return Some(index);
        }
    }
    None
}

/// The width of the blanks before a statement that starts its line, and their number. Python wants
/// both to agree, so that the width of a tab does not matter.
fn indent_of(code: &Code, index: usize) -> Option<(usize, usize)> {
    let before = &code.source[..code.statements[index].span().start];
    let count = before.iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let earlier = &before[..before.len() - count];
    let starts_line =
        earlier.is_empty() || (earlier.ends_with(b"\n") && !earlier.ends_with(b"\\\n"));
    starts_line.then(|| (indentation(&code.source, earlier.len()).0, count))
}

fn is_unparsed(code: &Code, index: usize) -> bool {
    // The parser gives up on a statement that nests too deeply, which takes as many tokens.
    let is_passed_over = code.tokens(index).nth(PYTHON_EXPRESSION_DEPTH).is_some()
        || code.tokens(index).next().is_none_or(|first| first.is("type"));
    match code.statements[index].kind {
        _ if is_passed_over => false,
        Kind::Case | Kind::Global => false,
        Kind::Def => parameters(code, index).is_none(),
        _ => match parse(code, index) {
            Stmt::Import(imports) => imports.is_empty(),
            statement => matches!(statement, Stmt::Unparsed(_)),
        },
    }
}

//! Decides the condition of an `if` for Linux.
//!
//! The logic has three values, as most conditions cannot be known, and is applied to two cases at
//! once: the module is imported, or it runs as `__main__`. A condition is read from left to right
//! with a stack of the parentheses that are open.

use super::imports::Aliases;
use super::reach::Reach;
use super::tokens::{Token, TokenKind, dotted_len, items};

/// In this order, `and` is the minimum and `or` the maximum.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Answer {
    No,
    Unknown,
    Yes,
}

impl Answer {
    fn not(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Unknown => Self::Unknown,
            Self::Yes => Self::No,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Truth {
    imported: Answer,
    as_main: Answer,
}

impl Truth {
    pub const TRUE: Self = Self { imported: Answer::Yes, as_main: Answer::Yes };
    pub const UNKNOWN: Self = Self { imported: Answer::Unknown, as_main: Answer::Unknown };
    const FALSE: Self = Self { imported: Answer::No, as_main: Answer::No };
    const IS_MAIN: Self = Self { imported: Answer::No, as_main: Answer::Yes };

    fn of(holds: bool) -> Self {
        if holds { Self::TRUE } else { Self::FALSE }
    }

    pub fn not(self) -> Self {
        Self { imported: self.imported.not(), as_main: self.as_main.not() }
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            imported: self.imported.min(other.imported),
            as_main: self.as_main.min(other.as_main),
        }
    }

    fn or(self, other: Self) -> Self {
        self.not().and(other.not()).not()
    }

    /// The reach of a branch under this condition, unless it is dead. One that runs only when the
    /// module is imported is deferred, as `Always` is taken to hold for a script too.
    pub fn reach(self) -> Option<Reach> {
        match (self.imported, self.as_main) {
            (Answer::No, Answer::No) => None,
            (Answer::Yes, Answer::Yes) => Some(Reach::ALWAYS),
            (_, Answer::Yes) => Some(Reach::AS_MAIN),
            _ => Some(Reach::DEFERRED),
        }
    }
}

/// The part of `a and b or c and d` that has been read.
struct Group {
    /// The alternatives before the last `or`.
    earlier: Truth,
    /// The operands since the last `or`.
    current: Truth,
    /// The next operand is behind `not`.
    is_negated: bool,
}

impl Group {
    const EMPTY: Self = Self { earlier: Truth::FALSE, current: Truth::TRUE, is_negated: false };

    fn push(&mut self, operand: Truth) {
        self.current = self.current.and(if self.is_negated { operand.not() } else { operand });
        self.is_negated = false;
    }

    fn truth(&self) -> Truth {
        self.earlier.or(self.current)
    }
}

pub fn decide(condition: &[Token], aliases: &Aliases) -> Truth {
    // These bind more loosely than `or` does.
    if condition.iter().any(|token| token.is_any(&["else", "lambda"])) {
        return Truth::UNKNOWN;
    }
    let mut group = Group::EMPTY;
    let mut outer_groups = Vec::new();
    let mut rest = condition;
    while let Some(token) = rest.first() {
        let mut len = 1;
        match token.text {
            b"not" => group.is_negated = !group.is_negated,
            b"and" => {}
            b"or" => group = Group { earlier: group.truth(), ..Group::EMPTY },
            b"(" => outer_groups.push(std::mem::replace(&mut group, Group::EMPTY)),
            b")" => {
                let Some(outer) = outer_groups.pop() else { return Truth::UNKNOWN };
                let inner = std::mem::replace(&mut group, outer).truth();
                // In `(a or b) == c` the parentheses are only the start of an operand.
                let tail = operand_len(&rest[1..]);
                group.push(if tail == 0 { inner } else { Truth::UNKNOWN });
                len += tail;
            }
            _ => {
                len = operand_len(rest);
                let operand = &rest[..len];
                if operand.is_empty() || is_collection(operand) {
                    return Truth::UNKNOWN;
                }
                group.push(test(operand, aliases).unwrap_or(Truth::UNKNOWN));
            }
        }
        rest = &rest[len..];
    }
    if condition.is_empty() { Truth::UNKNOWN } else { group.truth() }
}

/// The number of tokens before the next `and`, `or` or closing bracket at this depth.
fn operand_len(tokens: &[Token]) -> usize {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        match token.kind {
            TokenKind::Open => depth += 1,
            TokenKind::Close if depth == 0 => return at,
            TokenKind::Close => depth -= 1,
            TokenKind::Word if depth == 0 && token.is_any(&["and", "or"]) => return at,
            _ => {}
        }
    }
    tokens.len()
}

/// Whether the parentheses around an operand make a tuple or a generator, which is always true.
fn is_collection(operand: &[Token]) -> bool {
    let mut depth = 0;
    for token in operand {
        match token.kind {
            TokenKind::Open => depth += 1,
            TokenKind::Close => depth -= 1,
            _ if depth == 0 && token.is_any(&[",", "for"]) => return true,
            _ => {}
        }
    }
    false
}

/// An operand of `and`, `or` or `not`.
fn test(tokens: &[Token], aliases: &Aliases) -> Option<Truth> {
    match tokens {
        [constant] if constant.is_any(&["True", "1"]) => return Some(Truth::TRUE),
        [constant] if constant.is_any(&["False", "0", "None"]) => return Some(Truth::FALSE),
        _ if dotted_len(tokens) == tokens.len() => {
            let name = aliases.resolve(tokens);
            let last = name.rsplit('.').next().unwrap_or_default();
            // NumPy and many after it skip all their imports under `__NUMPY_SETUP__` or the like,
            // which only their own build script sets.
            let is_build_flag = last.starts_with("__") && last.ends_with("_SETUP__");
            return (last == "TYPE_CHECKING" || is_build_flag).then_some(Truth::FALSE);
        }
        _ => {}
    }
    let Some(at) = tokens.iter().position(|token| token.is_any(&["==", "!=", "in", "not"])) else {
        return affix_test(tokens, aliases);
    };
    let (left, operator, right) = (&tokens[..at], tokens[at], &tokens[at + 1..]);
    match (operator.text, right) {
        (b"==", _) => equals(left, right, aliases),
        (b"!=", _) => equals(left, right, aliases).map(Truth::not),
        (b"in", _) => is_in(left, right, aliases),
        (_, [second, right @ ..]) if second.is("in") => is_in(left, right, aliases).map(Truth::not),
        _ => None,
    }
}

fn equals(left: &[Token], right: &[Token], aliases: &Aliases) -> Option<Truth> {
    if let ([left], [right]) = (left, right) {
        let is_main = |name: &Token, value: &Token| {
            name.is("__name__") && value.literal() == Some(b"__main__")
        };
        if is_main(left, right) || is_main(right, left) {
            return Some(Truth::IS_MAIN);
        }
    }
    let (left, right) = (string(left, aliases)?, string(right, aliases)?);
    // Python 2 says `linux2`, and the version is not known here.
    (left != b"linux2" && right != b"linux2").then(|| Truth::of(left == right))
}

fn is_in(left: &[Token], right: &[Token], aliases: &Aliases) -> Option<Truth> {
    let Some(choices) = bracketed(right) else {
        let (part, whole) = (string(left, aliases)?, string(right, aliases)?);
        return Some(Truth::of(memchr::memmem::find(&whole, &part).is_some()));
    };
    // `("linux")` is a string, not a tuple.
    if let [open, only, _] = right
        && open.is("(")
    {
        let part = string(left, aliases)?;
        return Some(Truth::of(memchr::memmem::find(only.literal()?, &part).is_some()));
    }
    if left.iter().map(|token| token.text.len()).sum::<usize>() > MOST_STRING_BYTES {
        return None;
    }
    let mut truth = Truth::FALSE;
    for choice in choices {
        truth = truth.or(equals(left, choice, aliases).unwrap_or(Truth::UNKNOWN));
    }
    Some(truth)
}

/// A call of `startswith` or `endswith`.
fn affix_test(tokens: &[Token], aliases: &Aliases) -> Option<Truth> {
    let at = tokens.iter().position(|token| token.is_any(&["startswith", "endswith"]))?;
    let [subject @ .., _dot] = &tokens[..at] else { return None };
    let subject = string(subject, aliases)?;
    let arguments = bracketed(&tokens[at + 1..])?;
    let [argument] = arguments[..] else { return None };
    let mut holds = false;
    for affix in bracketed(argument).unwrap_or(arguments) {
        let affix = string(affix, aliases)?;
        let is_prefix = tokens[at].is("startswith");
        holds |= if is_prefix { subject.starts_with(&affix) } else { subject.ends_with(&affix) };
    }
    Some(Truth::of(holds))
}

/// The items of a tuple, a list or a set that takes up all of the tokens.
fn bracketed<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<Vec<&'t [Token<'a>]>> {
    let [open, inner @ .., _close] = tokens else { return None };
    let is_whole = open.kind == TokenKind::Open && operand_len(&tokens[1..]) == inner.len();
    is_whole.then(|| items(inner))
}

/// Longer expressions and literals are not tests of the platform. Bounding them keeps a test
/// against a long list linear.
const MOST_STRING_BYTES: usize = 64;

/// The value of a literal or of a name for the platform, after `.lower()` and slices like `[:3]`.
fn string(tokens: &[Token], aliases: &Aliases) -> Option<Vec<u8>> {
    let first = tokens.first().filter(|first| first.text.len() <= MOST_STRING_BYTES)?;
    let (value, mut rest) = match first.kind {
        // Bytes never equal a string.
        TokenKind::String if matches!(first.text[0], b'b' | b'B') => return None,
        TokenKind::String => (first.literal()?, &tokens[1..]),
        _ => platform_name(tokens, aliases)?,
    };
    let mut value = value.to_vec();
    loop {
        rest = match rest {
            [] => return Some(value),
            [dot, method, _, close, rest @ ..] if dot.is(".") && close.is(")") => {
                match method.text {
                    b"lower" => value.make_ascii_lowercase(),
                    b"upper" => value.make_ascii_uppercase(),
                    _ => return None,
                }
                rest
            }
            [open, colon, len, close, rest @ ..]
                if open.is("[") && colon.is(":") && close.is("]") =>
            {
                value.truncate(str::from_utf8(len.text).ok()?.parse().ok()?);
                rest
            }
            _ => return None,
        };
    }
}

/// The value on Linux of the name that the tokens start with, and the tokens behind it.
fn platform_name<'t, 'a>(
    tokens: &'t [Token<'a>],
    aliases: &Aliases,
) -> Option<(&'static [u8], &'t [Token<'a>])> {
    for len in [1, 3] {
        if len > dotted_len(tokens) {
            break;
        }
        let (name, rest) = tokens.split_at(len);
        match (aliases.resolve(name).as_str(), rest) {
            ("sys.platform", _) => return Some((b"linux", rest)),
            ("os.name", _) => return Some((b"posix", rest)),
            ("platform.system", [open, close, rest @ ..]) if open.is("(") && close.is(")") => {
                return Some((b"Linux", rest));
            }
            _ => {}
        }
    }
    None
}

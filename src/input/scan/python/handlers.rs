//! Which failures a `try` or a `with` survives.
//!
//! The handlers are asked in order, as Python asks them. A handler survives unless it surely raises
//! or exits. One that survives other exceptions still makes the block unsure, as such an exception
//! skips the rest of it.

use super::imports::Aliases;
use super::reach::Reach;
use super::statements::{Code, Kind};
use super::tokens::{Token, dotted_len, items};
use crate::base::limits::PYTHON_ARGUMENT_TOKENS;
use crate::image::Certainty;

const EXITS: [&str; 5] = ["sys.exit", "exit", "quit", "os._exit", "os.abort"];

/// Built-in exceptions that neither a missing module nor a missing library raises.
const UNRELATED: [&str; 12] = [
    "AssertionError",
    "AttributeError",
    "EOFError",
    "IndexError",
    "KeyError",
    "LookupError",
    "NameError",
    "StopIteration",
    "SystemExit",
    "TypeError",
    "ValueError",
    "ZeroDivisionError",
];

/// Any context manager can swallow an exception or make imports lazy. Those that do tend to say so
/// in their names, as `try_import` and `pytest.raises` do.
const FORGIVING_WORDS: [&str; 14] = [
    "catch", "error", "except", "fail", "guard", "ignor", "import", "lazy", "optional", "raises",
    "safe", "silen", "suppress", "try",
];

/// What a `try` or a `with` does to its block.
#[derive(Clone, Copy)]
pub struct Guard {
    /// For the first statement, which no earlier exception can skip.
    pub first: Reach,
    pub rest: Reach,
}

impl Guard {
    const NONE: Self = Self { first: Reach::ALWAYS, rest: Reach::ALWAYS };

    fn survive(&mut self, reach: Reach) {
        self.first = self.first.and(reach);
        self.rest = self.rest.and(reach).and(Reach::DEFERRED);
    }
}

/// Whether a handler catches a failure.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Catch {
    No,
    /// It names an exception that is not known.
    Maybe,
    /// It catches the usual cause, but leaves others to the next handler.
    Partly,
    Wholly,
}

impl Catch {
    fn when_survived(self) -> Certainty {
        match self {
            Self::No => Certainty::Always,
            Self::Maybe => Certainty::Deferred,
            Self::Partly | Self::Wholly => Certainty::Guarded,
        }
    }
}

#[derive(Clone, Copy)]
struct Caught {
    import: Catch,
    open: Catch,
}

impl Caught {
    /// Reads a list of exceptions. It gives nothing if only the user can cause them.
    fn read(tokens: &[Token]) -> Option<Self> {
        use Catch::*;
        if tokens.is_empty() {
            return Some(Self { import: Wholly, open: Wholly });
        }
        let mut caught = None;
        for (at, token) in tokens.iter().enumerate() {
            let is_qualifier = tokens.get(at + 1).is_some_and(|next| next.is("."));
            let (import, open) = match token.text {
                b"as" => break,
                _ if is_qualifier || !token.is_word() => continue,
                b"KeyboardInterrupt" => continue,
                b"Exception" | b"BaseException" | b"StandardError" => (Wholly, Wholly),
                b"ImportError" => (Wholly, No),
                b"ModuleNotFoundError" => (Partly, No),
                // An import fails in this way if the module opens a library.
                b"OSError" | b"IOError" | b"EnvironmentError" => (Maybe, Wholly),
                _ if token.is_any(&UNRELATED) => (No, No),
                _ => (Maybe, Maybe),
            };
            let earlier = caught.unwrap_or(Self { import: No, open: No });
            caught =
                Some(Self { import: earlier.import.max(import), open: earlier.open.max(open) });
        }
        caught
    }

    fn when_survived(self) -> Reach {
        Reach { import: self.import.when_survived(), open: self.open.when_survived() }
    }
}

/// `end` is the end of the block that the `try` is in.
pub fn of_try(code: &Code, header: usize, end: usize, aliases: &Aliases) -> Guard {
    let mut guard = Guard::NONE;
    // A failure that an earlier handler has given up on does not get to the later ones.
    let mut fatal = Reach::GUARDED;
    for clause in code.siblings(header..end).skip(1) {
        match code.statements[clause].kind {
            Kind::Except => {
                let exceptions: Vec<_> =
                    code.tokens(clause).skip(1).take(PYTHON_ARGUMENT_TOKENS).collect();
                let Some(caught) = Caught::read(&exceptions) else { continue };
                if !block_gives_up(code, clause, aliases) {
                    guard.survive(caught.when_survived().or(fatal));
                    continue;
                }
                if caught.import == Catch::Wholly {
                    fatal.import = Certainty::Always;
                }
                if caught.open == Catch::Wholly {
                    fatal.open = Certainty::Always;
                }
            }
            // Leaving a `finally` early discards the exception.
            Kind::Finally if may_leave(code, clause) => guard.survive(Reach::GUARDED),
            Kind::Finally | Kind::Else => {}
            _ => break,
        }
    }
    guard
}

pub fn of_with(header: &[Token], aliases: &Aliases) -> Guard {
    let mut guard = Guard::NONE;
    let mut at = 1;
    while at < header.len() {
        let len = dotted_len(&header[at..]);
        let is_target = header[at - 1].is("as");
        let name = aliases.resolve(&header[at..at + len]).to_ascii_lowercase();
        at += len.max(1);
        if name == "contextlib.suppress" || name == "suppress" {
            let arguments = header.get(at + 1..).unwrap_or_default();
            for exception in items(&arguments[..arguments.len().min(PYTHON_ARGUMENT_TOKENS)]) {
                if let Some(caught) = Caught::read(exception) {
                    guard.survive(caught.when_survived());
                }
                at += exception.len();
            }
        } else if !is_target
            && name != "warnings.catch_warnings"
            && FORGIVING_WORDS.iter().any(|word| name.contains(word))
        {
            guard.survive(Reach::DEFERRED);
        }
    }
    guard
}

/// Whether a statement raises or exits.
pub fn gives_up(code: &Code, index: usize, aliases: &Aliases) -> bool {
    let statement = code.statements[index];
    if statement.kind != Kind::Simple {
        return statement.kind == Kind::Raise;
    }
    // The name of every exit ends in one of two ways, which saves making tokens of most statements.
    let start = code.source[statement.span()].iter().take(32);
    let callee_len = start.take_while(|&&byte| !matches!(byte, b'(' | b' ')).count();
    let callee = &code.source[statement.span()][..callee_len];
    if !(callee.ends_with(b"it") || callee.ends_with(b"abort")) {
        return false;
    }
    let tokens: Vec<_> = code.tokens(index).take(4).collect();
    let (name, rest) = tokens.split_at(dotted_len(&tokens));
    rest.first().is_some_and(|open| open.is("(")) && EXITS.contains(&&*aliases.resolve(name))
}

/// Whether a statement that gives up does so with the status 0, as `sys.exit()` does.
pub fn reports_success(code: &Code, index: usize) -> bool {
    let tokens: Vec<_> = code.tokens(index).take(8).collect();
    let Some(open) = tokens.iter().position(|token| token.is("(")) else { return false };
    let is_exit = match &tokens[..open] {
        [.., name] if code.statements[index].kind == Kind::Raise => name.is("SystemExit"),
        [.., name] => !name.is("abort"),
        [] => false,
    };
    is_exit
        && match &tokens[open + 1..] {
            [close] => close.is(")"),
            [status, close] => status.is("0") && close.is(")"),
            _ => false,
        }
}

/// Whether a block surely raises or exits, by itself or in every branch of an `if` with an `else`.
fn block_gives_up(code: &Code, header: usize, aliases: &Aliases) -> bool {
    let mut all_branches_do = false;
    for index in code.siblings(code.block(header)) {
        if may_leave(code, index) {
            return false;
        }
        let branch_does = || code.siblings(code.block(index)).any(|i| gives_up(code, i, aliases));
        match code.statements[index].kind {
            Kind::If => all_branches_do = branch_does(),
            Kind::Elif => all_branches_do &= branch_does(),
            Kind::Else if all_branches_do && branch_does() => return true,
            _ if gives_up(code, index, aliases) => return true,
            _ => all_branches_do = false,
        }
    }
    false
}

/// Whether a statement or its block has a `return`, a `break` or a `continue` that leaves it.
fn may_leave(code: &Code, index: usize) -> bool {
    let mut loop_end = 0;
    let mut at = index;
    while at < code.statements[index].next() {
        let statement = code.statements[at];
        match statement.kind {
            Kind::Return => return true,
            Kind::Jump if at >= loop_end => return true,
            Kind::Loop => loop_end = loop_end.max(statement.next()),
            _ => {}
        }
        at = if statement.kind == Kind::Def { statement.next() } else { at + 1 };
    }
    false
}

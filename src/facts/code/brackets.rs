//! When each token is run, in the languages whose blocks are in brackets.
//!
//! A pair of brackets is as sure as the place where it opens, unless it is a body. Within it, a
//! keyword or an operator makes the rest of its statement or its operand depend on a condition.

use super::outline::Language;
use super::tokens::Token::{Sign, Text, Value, Word};
use super::tokens::{Token, Tokens};
use crate::base::when::When;

/// A body may follow the parentheses of these on the next line.
const HEADS: [&[u8]; 7] = [b"if", b"elseif", b"for", b"foreach", b"while", b"function", b"switch"];
const CONDITIONS: [&[u8]; 11] = [
    b"if", b"elseif", b"else", b"for", b"foreach", b"while", b"do", b"repeat", b"switch", b"catch",
    b"class",
];
/// R evaluates an argument only when the function asks for it. These always ask.
const R_WRAPPERS: [&[u8]; 6] = [
    b"suppressPackageStartupMessages",
    b"suppressMessages",
    b"suppressWarnings",
    b"invisible",
    b"local",
    b"system.time",
];
/// The functions whose names start so may never ask.
const R_DEFERRING: [&[u8]; 10] = [
    b"ifelse",
    b"quote",
    b"bquote",
    b"expression",
    b"substitute",
    b"on.exit",
    b"reactive",
    b"render",
    b"observe",
    b"eventReactive",
];

/// A pair of brackets, or the whole file.
struct Scope {
    parent: usize,
    /// That of the place where it opens, within its parent.
    place: When,
    /// That of being entered from there.
    entry: When,
}

struct Open {
    scope: usize,
    /// The position of its opening bracket.
    start: usize,
    is_block: bool,
    /// For a function's body, the position of the keyword or the arrow.
    function: Option<usize>,
    /// That of a function whose body is yet to come.
    coming_function: Option<(usize, When)>,
    /// The position among the open ones of what a `return` leaves.
    returns_to: usize,
    has_returned: bool,
    in_condition: bool,
    in_operand: bool,
}

impl Open {
    fn new(scope: usize, start: usize, is_block: bool, returns_to: usize) -> Self {
        Self {
            scope,
            start,
            is_block,
            function: None,
            coming_function: None,
            returns_to,
            has_returned: false,
            in_condition: false,
            in_operand: false,
        }
    }

    fn when(&self) -> When {
        let is_sure = !(self.has_returned || self.in_condition || self.in_operand);
        if is_sure { When::Always } else { When::OnUse }
    }

    fn end_statement(&mut self) {
        (self.in_condition, self.in_operand, self.coming_function) = (false, false, None);
    }
}

struct Walk<'t, 's> {
    language: Language,
    tokens: &'t Tokens<'s>,
    scopes: Vec<Scope>,
    here: Open,
    outer: Vec<Open>,
    /// The last token closed the parentheses of one of the `HEADS`.
    awaits_body: bool,
}

/// One for each token.
pub fn whens(language: Language, tokens: &Tokens) -> Vec<When> {
    let file = Scope { parent: 0, place: When::Always, entry: When::Always };
    let mut walk = Walk {
        language,
        tokens,
        scopes: vec![file],
        here: Open::new(0, 0, true, 0),
        outer: Vec::new(),
        awaits_body: false,
    };
    let places: Vec<_> = (0..tokens.list.len()).map(|position| walk.step(position)).collect();
    // Whether a function is called at once only shows at its end, so the scopes are summed up last.
    let mut totals = vec![When::Always; walk.scopes.len()];
    for (position, scope) in walk.scopes.iter().enumerate() {
        totals[position] = totals[scope.parent].max(scope.place).max(scope.entry);
    }
    places.into_iter().map(|(scope, when)| totals[scope].max(when)).collect()
}

impl Walk<'_, '_> {
    /// Returns the token's scope, and when it is run there.
    fn step(&mut self, position: usize) -> (usize, When) {
        let follows_head = std::mem::take(&mut self.awaits_body);
        if !follows_head && self.starts_statement(position) {
            self.here.end_statement();
        }
        let place = (self.here.scope, self.here.when());
        match self.tokens.list[position] {
            Word(_) if self.tokens.is_member(position) => {}
            Word(word) if CONDITIONS.contains(&word) => self.here.in_condition = true,
            Word(b"function") | Sign(b"\\") => self.begin_function(position),
            Sign(b"=>") if self.language == Language::Node => self.begin_function(position),
            Word(b"fn" | b"and" | b"or" | b"match") if self.language == Language::Php => {
                self.here.in_operand = true;
            }
            Word(b"return") => match self.outer.get_mut(self.here.returns_to) {
                Some(left) => left.has_returned = true,
                // What is returned is still worked out.
                None => self.here.has_returned |= place.1 != When::Always,
            },
            Sign(b"&&" | b"||" | b"??" | b"?" | b"?.") => self.here.in_operand = true,
            Sign(b"~") if self.language == Language::R => self.here.in_operand = true,
            // PHP's `if (...):` has no brackets, so its end is not looked for.
            Sign(b":") if follows_head && self.language == Language::Php => {
                self.here.has_returned = true;
            }
            Sign(b",") => (self.here.in_operand, self.here.coming_function) = (false, None),
            Sign(b";") => self.here.end_statement(),
            Sign(bracket @ (b"(" | b"[" | b"{")) => self.open(position, bracket),
            Sign(b")" | b"]" | b"}") => self.close(position),
            _ => {}
        }
        place
    }

    fn starts_statement(&self, position: usize) -> bool {
        let Tokens { list, lines } = self.tokens;
        if position == 0 || !self.here.is_block || lines[position] == lines[position - 1] {
            return false;
        }
        let is_complete = match list[position - 1] {
            Sign(b"}") => true,
            _ if self.language == Language::Php => false,
            Word(word) => !CONDITIONS.contains(&word),
            Text(_) | Value | Sign(b")" | b"]") => true,
            Sign(_) => false,
        };
        is_complete && matches!(list[position], Word(_) | Text(_))
    }

    fn begin_function(&mut self, position: usize) {
        self.here.coming_function = Some((position, self.here.when()));
        self.here.in_operand = true;
    }

    fn open(&mut self, position: usize, bracket: &[u8]) {
        let (before, is_block) = (self.tokens.before(position), bracket == b"{");
        let mut open = Open::new(self.scopes.len(), position, is_block, self.here.returns_to);
        let mut scope =
            Scope { parent: self.here.scope, place: self.here.when(), entry: When::Always };
        if is_block && let Some((keyword, place)) = self.here.coming_function.take() {
            (scope.place, scope.entry) = (place, When::OnUse);
            (open.function, open.returns_to) = (Some(keyword), self.outer.len() + 1);
        } else if self.language == Language::R {
            scope.entry = self.entry_in_r(before, is_block);
        } else if is_block && before == Some(Word(b"try")) {
            scope.entry = When::Guarded;
        } else if is_block && before == Some(Sign(b")")) && !self.here.in_condition {
            // It is the body of a method.
            (scope.entry, open.returns_to) = (When::OnUse, self.outer.len() + 1);
        }
        self.scopes.push(scope);
        self.outer.push(std::mem::replace(&mut self.here, open));
    }

    fn entry_in_r(&self, before: Option<Token>, is_block: bool) -> When {
        if is_block {
            let callee = self.tokens.before(self.here.start);
            let is_wrapped = matches!(callee, Some(Word(name)) if R_WRAPPERS.contains(&name));
            return if self.here.is_block || is_wrapped { When::Always } else { When::OnUse };
        }
        match before {
            Some(Word(b"try" | b"tryCatch")) => When::Guarded,
            Some(Word(name)) if R_DEFERRING.iter().any(|start| name.starts_with(start)) => {
                When::OnUse
            }
            _ => When::Always,
        }
    }

    fn close(&mut self, position: usize) {
        let Some(outer) = self.outer.pop() else { return };
        let closed = std::mem::replace(&mut self.here, outer);
        self.awaits_body = !closed.is_block
            && match self.tokens.before(closed.start) {
                Some(Word(word)) => HEADS.contains(&word),
                before => before == Some(Sign(b"\\")),
            };
        let is_called = match self.tokens.list[position + 1..] {
            [Sign(b")"), Sign(b"("), ..]
            | [Sign(b")"), Sign(b"."), Word(b"call" | b"apply"), ..] => {
                self.is_in_own_parentheses()
            }
            [Sign(b"("), ..] | [Sign(b"."), Word(b"call" | b"apply"), ..] => {
                let before = closed.function.and_then(|keyword| self.tokens.before(keyword));
                matches!(before, Some(Sign(b"(" | b"!" | b"=")))
            }
            _ => false,
        };
        if closed.function.is_some() && is_called && self.language == Language::Node {
            self.scopes[closed.scope].entry = When::Always;
        }
    }

    /// Whether the innermost parentheses only group, and are not those of a call.
    fn is_in_own_parentheses(&self) -> bool {
        let (start, lines) = (self.here.start, &self.tokens.lines);
        match self.tokens.before(start) {
            Some(Word(_) | Sign(b")" | b"]")) => lines[start - 1] != lines[start],
            _ => true,
        }
    }
}

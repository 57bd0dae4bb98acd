//! What a module's functions change, going by their text. Any of them may be called unseen.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use facts::python::{Code, Kind, Name, is_word_byte};

/// A function that may call more is taken to call all of its module.
const MOST_CALLED: usize = 48;
const MUTATORS: [&[u8]; 10] = [
    b"append",
    b"extend",
    b"insert",
    b"add",
    b"update",
    b"setdefault",
    b"pop",
    b"remove",
    b"clear",
    b"discard",
];

#[derive(Default)]
pub struct Writes {
    /// The attributes that are assigned anywhere but in an `__init__`.
    rebound: FxHashSet<Name>,
    /// Those of them whose owner is named like a class.
    rebound_on_class: FxHashSet<Name>,
    /// The variables and the attributes whose containers are changed.
    mutated: FxHashSet<Name>,
    /// It sets attributes whose names it computes.
    pub sets_any: bool,
}

impl Writes {
    /// Those of all of a module's functions.
    pub fn of(code: &Code) -> Self {
        let mut writes = Self::default();
        writes.add_all(code, 0..code.statements.len());
        writes
    }

    /// Those of one function, and of all in its module that it may call, going by their names.
    pub fn of_function(
        code: &Code,
        header: usize,
        functions: &FxHashMap<Name, Vec<usize>>,
    ) -> Self {
        let (mut writes, mut reached, mut next) = (Self::default(), vec![header], 0);
        while let Some(&function) = reached.get(next) {
            next += 1;
            writes.add_all(code, function..code.statements[function].next());
            let words =
                code.block(function).flat_map(|index| code.tokens(index)).filter(|it| it.is_word());
            for &called in
                words.filter_map(|it| functions.get(str::from_utf8(it.text).ok()?)).flatten()
            {
                if reached.len() == MOST_CALLED {
                    return Self::of(code);
                } else if !reached.contains(&called) {
                    reached.push(called);
                }
            }
        }
        writes
    }

    fn add_all(&mut self, code: &Code, statements: Range<usize>) {
        let (mut function_end, mut constructor_end) = (0, 0);
        for index in statements {
            let (statement, text) = (code.statements[index], code.text(index));
            if statement.kind == Kind::Def {
                function_end = function_end.max(statement.next());
                constructor_end =
                    if text.starts_with(b"def __init__(") { statement.next() } else { 0 };
            } else if index < function_end && statement.kind == Kind::Simple {
                self.add(text, index < constructor_end);
                self.sets_any |= text.starts_with(b"setattr(")
                    || text.starts_with(b"vars(")
                    || text
                        .split(|it| *it == b'.')
                        .nth(1)
                        .is_some_and(|it| it.starts_with(b"__dict__"));
            }
        }
    }

    fn add(&mut self, mut text: &[u8], is_in_constructor: bool) {
        loop {
            let len = text.iter().take_while(|&&byte| is_word_byte(byte) || byte == b'.').count();
            let (dotted, rest) = (&text[..len], text[len..].trim_ascii_start());
            let mut parts = dotted.rsplit(|byte| *byte == b'.');
            let (last, owner) = (parts.next().unwrap_or_default(), parts.next());
            let is_own = is_in_constructor && dotted.starts_with(b"self.");
            let name = |part: &[u8]| Name::from(String::from_utf8_lossy(part));
            match (rest, owner) {
                _ if is_own => {}
                ([b'[', ..], _) => drop(self.mutated.insert(name(last))),
                ([b'(', ..], Some(owner)) if MUTATORS.contains(&last) => {
                    self.mutated.insert(name(owner));
                }
                ([b'=' | b':' | b',', ..] | [_, b'=', ..], Some(owner)) => {
                    self.rebound.insert(name(last));
                    if owner != b"self"
                        && (owner == b"cls" || !owner.first().is_some_and(u8::is_ascii_lowercase))
                    {
                        self.rebound_on_class.insert(name(last));
                    }
                }
                _ => {}
            }
            match rest {
                [b',' | b'=', more @ ..] if more.contains(&b'=') && len > 0 && !is_call(more) => {
                    text = more.trim_ascii_start();
                }
                _ => return,
            }
        }
    }

    pub fn rebinds(&self, attribute: &str) -> bool {
        self.rebound.contains(attribute)
    }

    pub fn rebinds_on_class(&self, attribute: &str) -> bool {
        self.rebound_on_class.contains(attribute)
    }

    pub fn mutates(&self, name: &str) -> bool {
        self.mutated.contains(name)
    }
}

/// Whether a bracket comes before the first `=`, which is then no assignment's.
fn is_call(text: &[u8]) -> bool {
    text.iter().find(|byte| b"=([{'\"".contains(byte)) != Some(&b'=')
}

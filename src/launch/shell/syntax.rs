//! The part of the shell language that can bear on an environment or on what is started.

use std::sync::Arc;

#[derive(Debug, Default)]
pub struct Word(pub Vec<Part>);

#[derive(Debug)]
pub struct Part {
    pub kind: PartKind,
    pub is_quoted: bool,
}

#[derive(Debug)]
pub enum PartKind {
    Literal(String),
    Parameter {
        name: String,
        index: Option<String>,
        operation: Option<(Operator, Word)>,
    },
    Output(Vec<Command>),
    /// Arithmetic, a process substitution, or an expansion that is not modelled.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// With a colon, an empty value counts as unset.
    Default {
        colon: bool,
    },
    Assign {
        colon: bool,
    },
    Alternative {
        colon: bool,
    },
    Demand,
    TrimPrefix {
        longest: bool,
    },
    TrimSuffix {
        longest: bool,
    },
    Replace {
        all: bool,
    },
    Slice,
    Length,
}

#[derive(Debug)]
pub struct Assignment {
    pub name: String,
    pub appends: bool,
    pub value: Value,
}

#[derive(Debug)]
pub enum Value {
    Scalar(Word),
    Array(Vec<Word>),
}

#[derive(Debug, Default)]
pub struct Simple {
    /// Those before the command, and those that `export` and its kin take as arguments.
    pub assignments: Vec<Assignment>,
    pub words: Vec<Word>,
    /// Where its standard output goes instead.
    pub output: Option<Word>,
}

#[derive(Debug)]
pub enum Command {
    Simple(Simple),
    /// Each later command runs if the status so far is as given: success for `&&`.
    Chain(Box<Command>, Vec<(bool, Command)>),
    Not(Box<Command>),
    Pipeline(Vec<Command>),
    Background(Box<Command>),
    Group(Vec<Command>),
    Subshell(Vec<Command>),
    If {
        condition: Vec<Command>,
        then: Vec<Command>,
        otherwise: Vec<Command>,
    },
    /// Without words, it goes over the arguments.
    For {
        name: String,
        words: Option<Vec<Word>>,
        body: Vec<Command>,
    },
    While {
        condition: Vec<Command>,
        until: bool,
        body: Vec<Command>,
    },
    Case {
        word: Word,
        arms: Vec<(Vec<Word>, Vec<Command>)>,
    },
    Function {
        name: String,
        body: Arc<Command>,
    },
    /// `[[ ... ]]`
    Test(Vec<Word>),
    /// `(( ... ))`
    Arithmetic,
    /// The rest of the text could not be parsed.
    Unparsed,
}

impl Command {
    /// It sets a variable or decides where the script goes on, and does none of its work.
    pub fn only_steers(&self) -> bool {
        const STEERING: [&str; 7] =
            ["export", "set", "unset", "exit", "return", "break", "continue"];
        let steers = |name: &Word| name.bare().is_some_and(|name| STEERING.contains(&name));
        matches!(self, Self::Simple(simple) if simple.words.first().is_none_or(steers))
    }
}

impl Word {
    pub fn literal(text: &str) -> Self {
        Self(vec![Part { kind: PartKind::Literal(text.to_owned()), is_quoted: false }])
    }

    /// The word's text, if it is written without quotes or expansions.
    pub fn bare(&self) -> Option<&str> {
        match &self.0[..] {
            [Part { kind: PartKind::Literal(text), is_quoted: false }] => Some(text),
            _ => None,
        }
    }
}

pub fn is_name(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with(|c: char| c.is_ascii_digit())
        && name_len(text) == text.len()
}

pub fn name_len(text: &str) -> usize {
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

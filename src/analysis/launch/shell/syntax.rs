//! The part of the shell language that can bear on an environment or on what is started.

use std::sync::{Arc, OnceLock};

/// The builtins that take assignments as their arguments.
pub const DECLARERS: [&str; 5] = ["export", "local", "declare", "typeset", "readonly"];

#[derive(Clone, Debug, Default)]
pub struct Word(pub Vec<Part>);

#[derive(Clone, Debug)]
pub struct Part {
    pub kind: PartKind,
    pub is_quoted: bool,
}

#[derive(Clone, Debug)]
pub enum PartKind {
    Literal(String),
    Parameter(Arc<Parameter>),
    Output(Arc<[Command]>),
    Arithmetic(Word),
    /// A process substitution, or an expansion that is not modelled.
    Opaque,
    /// An expansion of bash's, as it is written. dash parses it, and stops when it gets there.
    BadSubstitution(String),
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    pub index: Option<String>,
    /// `${!name}`
    pub is_indirect: bool,
    pub operation: Option<(Operator, Word)>,
}

/// With `colon`, an empty value counts as unset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Default { colon: bool },
    Assign { colon: bool },
    Alternative { colon: bool },
    Demand { colon: bool },
    TrimPrefix { longest: bool },
    TrimSuffix { longest: bool },
    Replace { all: bool },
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
    /// `name[index]=word`
    Element(Word),
}

#[derive(Debug)]
pub struct Redirection {
    pub kind: RedirectionKind,
    pub is_stdout: bool,
    pub is_stdin: bool,
    pub target: Word,
}

#[derive(Clone, Debug)]
pub enum RedirectionKind {
    Read,
    Write {
        appends: bool,
    },
    /// To or from another descriptor.
    Descriptor,
    /// `<<<`
    Text,
    /// `<<`. The body follows the line, and stays unset if it cannot be parsed.
    Document(Arc<OnceLock<Word>>),
}

#[derive(Debug, Default)]
pub struct Simple {
    pub line: u32,
    /// Those before the command.
    pub assignments: Vec<Assignment>,
    pub words: Vec<Word>,
    /// The assignments that `export` and its kin take as arguments.
    pub declarations: Vec<Assignment>,
    pub redirections: Vec<Redirection>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connector {
    And,
    Or,
}

#[derive(Debug)]
pub struct Arm {
    pub patterns: Vec<Word>,
    pub body: Vec<Command>,
    pub end: ArmEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArmEnd {
    /// `;;`
    Leave,
    /// `;&`
    RunNext,
    /// `;;&`
    TestNext,
}

#[derive(Debug)]
pub enum Command {
    Simple(Simple),
    Chain(Box<Command>, Vec<(Connector, Command)>),
    Not(Box<Command>),
    Pipeline(Vec<Command>),
    Background(Box<Command>),
    Group(Vec<Command>),
    Subshell(Vec<Command>),
    Redirected(Box<Command>, Vec<Redirection>),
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
        arms: Vec<Arm>,
    },
    Function {
        name: String,
        body: Arc<Command>,
    },
    /// `[[ ... ]]`
    Test(Vec<Word>),
    /// `(( ... ))`
    Arithmetic(Word),
}

impl Word {
    pub fn literal(text: &str) -> Self {
        Self(vec![Part { kind: PartKind::Literal(text.to_owned()), is_quoted: false }])
    }

    pub fn opaque() -> Self {
        Self(vec![Part { kind: PartKind::Opaque, is_quoted: false }])
    }

    pub fn push(&mut self, text: &str, is_quoted: bool) {
        match self.0.last_mut() {
            Some(Part { kind: PartKind::Literal(last), is_quoted: same }) if *same == is_quoted => {
                last.push_str(text);
            }
            _ => self.0.push(Part { kind: PartKind::Literal(text.to_owned()), is_quoted }),
        }
    }

    /// The word's text, if it is written without quotes or expansions.
    pub fn bare(&self) -> Option<&str> {
        match &self.0[..] {
            [Part { kind: PartKind::Literal(text), is_quoted: false }] => Some(text),
            _ => None,
        }
    }

    /// The parameter that is the whole word, quoted or not.
    pub fn parameter(&self) -> Option<&Parameter> {
        match &self.0[..] {
            [Part { kind: PartKind::Parameter(parameter), .. }] => Some(parameter),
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

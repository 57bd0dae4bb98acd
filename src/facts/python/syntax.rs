//! Statements and expressions, in as much detail as can bear on what a module imports.

use std::rc::Rc;

use super::imports::Import;

pub type Name = Rc<str>;

/// A statement without its block.
pub enum Stmt {
    Import(Vec<Import>),
    Assign(Vec<Expr>, Expr),
    /// `a: int = b`, or the same without a value.
    Annotate(Expr, Option<Expr>),
    /// The condition, and the message if there is one.
    Assert(Vec<Expr>),
    /// `a += b` and the like.
    Augment(Expr, Operator, Expr),
    /// Also the condition of an `if` or a `while`, and a decorator.
    Expression(Expr),
    Return(Expr),
    Raise(Option<Expr>),
    Break,
    Continue,
    Delete(Expr),
    Class(Name, Vec<Argument>),
    /// The target and the iterable.
    For(Expr, Expr),
    /// Each context manager with its target.
    With(Vec<(Expr, Option<Expr>)>),
    /// The exceptions, and the name after `as`.
    Except(Option<Expr>, Option<Name>),
    /// It does nothing that matters here.
    Pass,
    /// It is not understood, and may bind any of these names.
    Unparsed(Vec<Name>),
}

pub enum Expr {
    Name(Name),
    None,
    Bool(bool),
    Int(i64),
    Str(Name),
    /// A literal whose value is not kept: a float, bytes, an ellipsis or a long string.
    Literal,
    /// The parts of an f-string.
    Format(Vec<Expr>),
    Tuple(Vec<Expr>),
    List(Vec<Expr>),
    Set(Vec<Expr>),
    /// A `**` entry has no key.
    Dict(Vec<(Option<Expr>, Expr)>),
    Comprehension(Box<Comprehension>),
    Lambda(Rc<Lambda>),
    Attribute(Box<Expr>, Name),
    Subscript(Box<Expr>, Box<Expr>),
    /// The start, the end and the step. One that is left out is `None`.
    Slice(Box<[Expr; 3]>),
    Call(Box<Expr>, Vec<Argument>),
    Starred(Box<Expr>),
    Not(Box<Expr>),
    And(Box<[Expr; 2]>),
    Or(Box<[Expr; 2]>),
    Binary(Operator, Box<[Expr; 2]>),
    Compare(Box<Expr>, Vec<(Comparison, Expr)>),
    /// The condition, the value if it holds, and the value if not.
    Conditional(Box<[Expr; 3]>),
    Walrus(Name, Box<Expr>),
    Await(Box<Expr>),
    /// `yield from a` is a yield of `*a`.
    Yield(Box<Expr>),
    /// Its value is not worked out, but these parts of it are evaluated.
    Other(Vec<Expr>),
}

/// A generator. In a display it is starred, and in a dictionary its elements are pairs.
pub struct Comprehension {
    pub element: Expr,
    pub clauses: Vec<Clause>,
}

/// One `for` of a comprehension.
pub struct Clause {
    pub target: Expr,
    pub iterable: Expr,
    pub conditions: Vec<Expr>,
}

pub struct Lambda {
    pub parameters: Vec<Parameter>,
    pub body: Expr,
}

pub enum Argument {
    /// It may be starred.
    Positional(Expr),
    Keyword(Name, Expr),
    /// `**a`.
    Keywords(Expr),
}

pub enum Parameter {
    Named {
        name: Name,
        default: Option<Expr>,
    },
    /// `*args`, or a bare `*`.
    Rest(Option<Name>),
    Keywords(Name),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    BitOr,
    BitAnd,
    Power,
    ShiftLeft,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    NotIn,
    Is,
    IsNot,
}

impl Expr {
    pub const UNKNOWN: Self = Self::Other(Vec::new());

    /// The last part of a dotted name.
    pub fn last_name(&self) -> Option<&str> {
        match self {
            Self::Name(name) | Self::Attribute(_, name) => Some(name),
            _ => None,
        }
    }
}

impl Argument {
    pub fn value(&self) -> &Expr {
        let (Self::Positional(value) | Self::Keyword(_, value) | Self::Keywords(value)) = self;
        value
    }
}

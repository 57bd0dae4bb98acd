//! The part of Tcl and of Lua in which Spack, EasyBuild and most people write modulefiles.
//!
//! Both are read into one small language, whose functions have Lmod's names.

mod lua;
mod tcl;

/// Blocks and brackets within one another. A deeper file is not understood.
const MOST_NESTING: usize = 32;

#[derive(Clone, Debug)]
pub enum Expression {
    Text(String),
    Local(String),
    Joined(Vec<Expression>),
    /// Operators are functions too: `not`, `and`, `or` and `==`.
    Call(String, Vec<Expression>),
}

#[derive(Debug)]
pub enum Statement {
    Do(Expression),
    Set(String, Expression),
    If(Expression, Vec<Statement>, Vec<Statement>),
}

impl Expression {
    fn call(name: &str, arguments: impl Into<Vec<Self>>) -> Self {
        Self::Call(name.to_owned(), arguments.into())
    }
}

/// `None` if the file has anything else.
pub fn parse(file: &str, text: &str) -> Option<Vec<Statement>> {
    if file.ends_with(".lua") { lua::parse(text) } else { tcl::parse(text, 0) }
}

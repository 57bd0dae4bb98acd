//! Python's syntax.
//!
//! Every module of an image is split into statements as its layer is read, which must keep up with
//! decompression. So `statements` looks only at brackets, strings, comments and indentation. A
//! statement is made into tokens and parsed only if it is an import, or when the model runs it.
//!
//! Any bytes are accepted. What cannot be parsed becomes a statement of which nothing is known.

#[cfg(test)]
mod ast_tests;
mod expressions;
mod features;
mod headers;
mod imports;
mod literals;
mod mistakes;
mod parse;
mod statements;
mod strings;
mod syntax;
mod tokens;

pub use features::{Feature, Thoroughness, first_too_new};
pub use headers::{Mention, Place, has_union, mentions};
pub use imports::Import;
pub use mistakes::{Mistake, first_mistake};
pub use parse::{defined_name, parameters, parse};
pub use statements::{Code, Kind};
pub use strings::{contents, is_word_byte};
pub use syntax::{
    Argument, Clause, Comparison, Comprehension, Expr, Lambda, Name, Operator, Parameter, Stmt,
};
pub use tokens::{Token, TokenKind, dotted_len};

//! Runs Python modules as far as can be known without running them, to learn what they import.
//!
//! Modules run in the order in which CPython would run them, with its `sys.path`. A value is either
//! known or unknown. Where a condition is known, only its branch runs, and what that imports is
//! sure. Where it is not, both run, and neither is sure. An import that is sure to fail raises, so
//! the handlers, flags and fall-backs around it take the way that they really would.
//!
//! Nothing here reports a fault. Each module is left with its `Need`s, which become edges, gaps and
//! further starts.

mod arguments;
mod blocks;
mod builtins;
mod calls;
mod command;
mod compile;
mod dispatch;
mod expressions;
mod files;
mod gaps;
mod handlers;
mod import;
mod lazy;
mod lookup;
mod machine;
mod methods;
mod misses;
mod opens;
mod operators;
mod rows;
mod scopes;
mod source;
mod spawns;
mod standard;
mod startup;
mod statements;
mod supply;
mod value;

pub use machine::Machine;

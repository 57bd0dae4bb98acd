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
mod attributes;
mod blocks;
mod builtins;
mod calls;
mod classes;
mod command;
mod compile;
mod containers;
mod declarations;
mod definitions;
mod dispatch;
mod effects;
mod exception;
mod expressions;
mod files;
mod functions;
mod gaps;
mod handlers;
mod heap;
mod helpers;
mod import;
mod lazy_imports;
mod lazy_packages;
mod lookup;
mod loops;
mod machine;
mod managers;
mod metadata;
mod methods;
mod misses;
mod names;
mod namespaces;
mod objects;
mod opens;
mod operators;
mod patterns;
mod quoted;
mod records;
mod rows;
mod scopes;
mod source;
mod spawns;
mod specs;
mod standard;
mod startup;
mod statements;
mod stores;
mod strings;
mod subscripts;
mod supply;
mod types;
mod value;
mod versions;
mod writes;
mod writing;

pub use machine::Machine;

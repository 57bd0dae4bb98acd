//! Evaluates shell scripts without running anything.
//!
//! It follows assignments, tests against the image's files, `source` and `exec`, and lists the
//! programs that would be started. What cannot be known, such as a program's output, is the
//! character `UNKNOWN`. Where a condition cannot be known, both branches are taken and merged.
//!
//! Two questions are answered for each program. Do all runs of the script get to it? `reach` keeps
//! track of that. Does its failure fail the script? `status` does. `ledger` puts the two together.

mod arithmetic;
mod branch;
mod builtins;
mod choice;
mod conda;
mod condition;
mod control;
mod declare;
mod directory;
mod exits;
mod expand;
mod field;
mod ledger;
mod loops;
mod machine;
mod merge;
mod modules;
mod parameter;
mod parse;
mod reach;
mod shared_map;
mod simple;
mod source;
mod state;
mod status;
mod subshell;
mod syntax;
mod trace;
mod utilities;

#[cfg(test)]
mod tests;

pub use machine::{Setup, Shell};
pub use trace::{Action, Event, Fault, GroupId, Invocation};

//! Evaluates shell scripts without running anything.
//!
//! It follows assignments, tests against the image's files, `source` and `exec`, and lists the
//! programs that would be started. What cannot be known, such as a program's output, is the
//! character `UNKNOWN`. Where a condition cannot be known, both branches are taken and merged.
//!
//! Two questions are answered for each program. Do all runs of the script get to it? `reach` keeps
//! track of that. Does its failure fail the script? `status` does. `ledger` puts the two together.

mod accounts;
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
mod filters;
mod getopt;
mod invoke;
mod ledger;
mod loops;
mod machine;
mod merge;
mod modulefile;
mod modules;
mod parameter;
mod parse;
mod reach;
mod redirect;
mod shared_map;
mod simple;
mod source;
mod start_up;
mod state;
mod status;
mod subshell;
mod syntax;
mod trace;
mod utilities;
mod wants;

#[cfg(test)]
mod tests;

pub use conda::Activation;
pub use machine::{Setup, Shell};
pub use start_up::StartUp;
pub use trace::{Action, Event, Fault, GroupId, Invocation};

//! Black-box tests of the `loadline` command, in one binary so that they link once.

#![allow(clippy::unwrap_used, clippy::print_stderr, reason = "test helpers fail by panicking")]

mod oracle;
mod support;

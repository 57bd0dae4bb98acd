//! Black-box tests of the `loadline` command, in one binary so that they link once.

#![allow(clippy::unwrap_used, clippy::print_stderr, reason = "test helpers fail by panicking")]

mod cache;
mod daemon;
mod gate;
mod inputs;
mod interface;
mod oracle;
mod push;
mod real_images;
mod registry;
mod servers;
mod support;

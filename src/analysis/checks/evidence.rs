//! What several rules need: who is hit by a fault, which other copies exist, and what to install.

mod barriers;
mod copies;
mod cuda;
mod distribution;
mod failures;
mod homes;
mod install;
pub mod installers;
mod misses;
mod modules;
mod nvidia;
mod pins;
mod winners;

pub use barriers::explain_barrier;
pub use copies::{
    Miss, hidden_copy, layer, preload, removal, suspect, unpreload, with_hidden_copy, with_removal,
};
pub use cuda::{about_compiler, cuda_cases, labels, mismatch_cases, prominence};
pub use failures::{
    asker, failure_case, failure_cases, fault_of_request, first_of_each_name, is_hosts, lack_cases,
    missed_name,
};
pub use homes::{copy_left_behind, open_barrier};
pub use install::{install, install_companion, install_program};
pub use misses::{report_imports, report_shortfalls};
pub use modules::build_with_same_python;
pub use pins::Pins;
pub use winners::{Winner, winners};

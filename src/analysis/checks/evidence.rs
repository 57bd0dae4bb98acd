//! What several rules need: who is hit by a fault, which other copies exist, and what to install.

mod barriers;
mod copies;
mod distribution;
mod failures;
mod gpu;
mod homes;
mod install;
pub mod installers;
mod misses;
mod modules;
mod nvidia;
mod pins;
mod vendors;
mod winners;

pub use barriers::explain_barrier;
pub use copies::{
    Miss, hidden_copy, layer, preload, removal, suspect, unpreload, with_hidden_copy, with_removal,
};
pub use failures::{
    asker, failure_case, failure_cases, fault_of_request, first_of_each_name, is_hosts, lack_cases,
    missed_name,
};
pub use gpu::{about_compiler, labels, mismatch_cases, prominence, user_cases};
pub use homes::{copy_left_behind, open_barrier};
pub use install::{install, install_companion, install_program};
pub use misses::{report_imports, report_shortfalls};
pub use modules::build_with_same_python;
pub use pins::Pins;
pub use vendors::{foreign_packages, foreign_programs};
pub use winners::{Winner, winners};

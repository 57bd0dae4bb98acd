//! What several rules need: who is hit by a fault, which other copies exist, and what to install.

mod copies;
mod cuda;
mod distribution;
mod failures;
mod files;
mod homes;
mod install;
pub mod installers;
mod lacks;
mod misses;
mod modules;
mod nvidia;
mod shortfalls;
mod winners;

pub use copies::{
    Miss, hidden_copy, preload, removal, suspect, unpreload, with_hidden_copy, with_removal,
};
pub use cuda::{compilers, fits, labels, of_compilers, of_cuda_files, users, uses_by_compiler};
pub use failures::{
    asker, fault_of_request, group, is_hosts, misses, of_failures, of_failures_as, severity,
};
pub use files::{of_files, unique};
pub use homes::{of_barrier, of_left_behind};
pub use install::{install, install_program};
pub use lacks::{lacks, of_lacks};
pub use misses::of_misses;
pub use modules::{meet, of_other_python, with_unmet};
pub use shortfalls::{Told, of_shortfalls};
pub use winners::{Winner, winners};

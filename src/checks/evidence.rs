//! What several rules need: who is hit by a fault, which other copies exist, and what to install.

mod copies;
mod cuda;
mod failures;
mod files;
mod install;
mod lacks;
mod modules;
mod winners;

pub use copies::{Miss, hidden_copy, preload, removal, suspect, with_hidden_copy, with_removal};
pub use cuda::{compilers, fits, labels, of_compilers, of_cuda_files, users, uses_by_compiler};
pub use failures::{
    asker, fault_of_request, group, is_hosts, misses, of_failures, of_failures_as, severity,
};
pub use files::{of_files, unique};
pub use install::{install, reinstall};
pub use lacks::{lacks, of_lacks};
pub use modules::{ModuleCause, pip, with_unmet};
pub use winners::{Winner, winners};

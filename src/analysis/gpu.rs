//! Whether an image's GPU code works on a GPU and a driver.
//!
//! `users` finds the files and compilers that use a GPU, and `mismatch` alone says how one of them
//! does not suit a machine. The rules report the mismatches on the target, and `support` grades those
//! on other machines for the matrix, so the two cannot disagree. All that differs between the makers
//! of GPUs lies in `nvidia` and `amd`, behind the questions of `platform`.

pub mod amd;
mod file;
mod fit;
mod holding;
mod matrix;
mod mismatch;
mod nvidia;
mod platform;
mod support;
mod users;

pub use file::GpuFile;
pub use fit::Fit;
pub use holding::Holding;
pub use matrix::{Cell, Compatibility, Matrix, Requirements, Row, Status};
pub use mismatch::{GpuHost, Mismatch, MismatchKind};
pub use nvidia::{
    Compiler, DriverNeed, MissingTool, driver_version, is_older, is_stub, release, require,
    toolkit_versions,
};
pub use platform::Platform;
pub use support::Support;
pub use users::{GpuUser, GpuUsers};

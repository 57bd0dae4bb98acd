//! Whether an image's CUDA code works on a GPU and a driver.
//!
//! `users` finds the files and compilers that use CUDA, and `mismatch` alone says how one of them
//! does not suit a machine. The rules report the mismatches on the target, and `support` grades those
//! on other machines for the matrix, so the two cannot disagree.

mod compiler;
mod driver;
mod file;
mod fit;
mod holding;
mod matrix;
mod mismatch;
mod release;
pub mod require;
mod search;
mod support;
mod tools;
mod users;

pub use compiler::Compiler;
pub use driver::{driver_version, is_older, is_stub};
pub use file::CudaFile;
pub use fit::Fit;
pub use holding::Holding;
pub use matrix::{Cell, CudaUse, Matrix, Requirements, Status};
pub use mismatch::{GpuHost, Mismatch, MismatchKind};
pub use release::{release, toolkit_versions};
pub use support::Support;
pub use tools::MissingTool;
pub use users::{CudaUser, CudaUsers, DriverNeed};

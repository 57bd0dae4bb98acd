//! Whether an image's CUDA code works on a GPU and a driver.

mod compiler;
mod driver;
mod file;
mod fit;
mod release;
pub mod require;
mod search;
mod support;
mod tools;
mod usage;

pub use compiler::Compiler;
pub use driver::{driver_version, forward_compat, is_older, is_stub};
pub use file::{CudaFile, DriverNeed, Reason, cuda_files};
pub use fit::Fit;
pub use release::release;
pub use support::{Cell, Holding, Matrix, Requirements, Status};
pub use tools::{MissingTool, Tools};
pub use usage::CudaUse;

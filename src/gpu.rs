//! Whether an image's CUDA code works on a GPU and a driver.

mod driver;
mod file;
mod fit;
pub mod require;
mod support;
mod usage;

pub use driver::{driver_version, forward_compat, is_older, is_stub};
pub use file::{CudaFile, DriverNeed, Reason, cuda_files};
pub use fit::Fit;
pub use support::{Cell, Holding, Matrix, Requirements, Status};
pub use usage::CudaUse;

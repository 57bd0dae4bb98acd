//! CUDA: its code, its compilers, and what they ask of NVIDIA's driver.

mod code;
mod compiler;
mod driver;
mod mismatch;
mod needs;
mod release;
pub mod require;
mod search;
mod tools;

pub use code::archs;
pub use compiler::Compiler;
pub use driver::{driver_version, is_older, is_stub, own_driver};
pub use mismatch::mismatches;
pub use needs::{DriverNeed, driver_needs};
pub use release::{release, toolkit_versions};
pub use tools::{MissingTool, Tools};

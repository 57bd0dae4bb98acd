//! ROCm. All of it but the kernel driver is in the image, so the image's own runtime decides what
//! loads, and the image's variables decide which GPU that runtime sees.

mod code;
mod files;
mod mismatch;
mod runtime;
mod variables;

pub use code::processors;
pub use files::{MissingFiles, archived_targets};
pub use mismatch::mismatches;
pub use runtime::{Hip, HipLack, Rocm, hip_release};
pub use variables::{Blindness, OVERRIDE};

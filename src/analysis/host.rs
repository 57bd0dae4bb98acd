//! Where an image is to run, and the files that describe such a place.

mod amd_smi;
mod column;
pub mod compat;
mod gpu;
mod kubernetes;
mod library;
mod machine;
pub mod mount;
mod placement;
mod probe;
mod profile;
mod read;
mod smi;
mod table;
mod target;

pub use column::{Column, columns};
pub use gpu::{Gpu, GpuArch};
pub use library::HostLibrary;
pub use machine::{HostMpi, Job};
pub use placement::Placement;
pub use probe::probe;
pub use read::targets;
pub use target::{Driver, Target};

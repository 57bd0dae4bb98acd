//! Where an image is to run, and the files that describe such a place.

mod column;
pub mod compat;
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
pub use library::HostLibrary;
pub use machine::{HostMpi, Job};
pub use placement::{Placement, is_nvidia_resource};
pub use probe::probe;
pub use read::targets;
pub use target::{Driver, Gpu, Target};

//! Reads how containers are deployed: Docker's options, Kubernetes' objects and Compose's services.

mod compose;
pub mod docker;
mod document;
mod kubernetes;
mod manifests;
mod supplies;
mod workload;

pub use manifests::{Manifests, refuse_unrendered};
pub use supplies::read_sources;
pub use workload::Workload;

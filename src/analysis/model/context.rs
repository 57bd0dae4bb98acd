//! What everything that loads a file in one analysis shares.

use std::sync::Arc;

use super::index::ImageIndex;
use super::vendor;
use crate::deployment::GpuRequest;
use crate::host::Target;
use crate::launch::{Container, Launch};
use crate::tables::{Runtime, Vendor};
use loader::{Environ, Loader};

#[derive(Clone, Copy)]
pub struct LoadContext<'s, 'a> {
    pub index: &'a ImageIndex<'a>,
    pub container: Container<'s>,
    pub loader: &'s Loader<'s>,
    pub launch: &'s Launch,
    /// What the container's main program runs with.
    pub environ: &'s Arc<Environ>,
    pub gpu_intent: GpuIntent,
    /// Whose GPUs the container would get.
    pub vendor: Vendor,
}

/// Why an image is taken to be meant for a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GpuIntent {
    None,
    /// It holds the libraries of CUDA or ROCm, which may have come along with a package.
    Libraries,
    /// Its environment asks for a GPU, or the user named one.
    Stated,
}

impl GpuIntent {
    pub fn of(index: &ImageIndex, target: &Target, environ: &Environ) -> Self {
        let asks =
            vendor::asks_for_nvidia(|name| environ.var(name)) || vendor::is_rocm_image(index);
        if target.runtime == Some(Runtime::None) {
            Self::None
        } else if asks
            || target.vendor().is_some()
            || index.options.deployed.deployment.gpu == GpuRequest::Any
        {
            Self::Stated
        } else if matches!(environ.var("NVIDIA_VISIBLE_DEVICES"), "void" | "none") {
            Self::None
        } else if index.survey.has_stem("libcudart")
            || index.survey.has_stem("libcublas")
            || index.vendor() == Vendor::Amd
        {
            Self::Libraries
        } else {
            Self::None
        }
    }
}

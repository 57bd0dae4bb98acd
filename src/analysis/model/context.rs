//! What everything that loads a file in one analysis shares.

use std::sync::Arc;

use super::index::ImageIndex;
use crate::deployment::GpuRequest;
use crate::host::Target;
use crate::launch::{Container, Launch};
use crate::tables::Runtime;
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
}

/// Why an image is taken to be meant for a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GpuIntent {
    None,
    /// It holds CUDA's libraries, which may have come along with a package.
    Libraries,
    /// Its environment asks for a GPU, or the user named one.
    Stated,
}

const GPU_VARIABLES: [&str; 4] =
    ["NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES", "NVIDIA_REQUIRE_CUDA", "CUDA_VERSION"];

impl GpuIntent {
    pub fn of(index: &ImageIndex, target: &Target, environ: &Environ) -> Self {
        let asks =
            GPU_VARIABLES.iter().any(|name| !matches!(environ.var(name), "" | "void" | "none"));
        if target.runtime == Some(Runtime::None) {
            Self::None
        } else if asks
            || target.wants_gpu()
            || index.options.deployed.deployment.gpu == GpuRequest::Nvidia
        {
            Self::Stated
        } else if matches!(environ.var("NVIDIA_VISIBLE_DEVICES"), "void" | "none") {
            Self::None
        } else if index.survey.has_stem("libcudart") || index.survey.has_stem("libcublas") {
            Self::Libraries
        } else {
            Self::None
        }
    }
}

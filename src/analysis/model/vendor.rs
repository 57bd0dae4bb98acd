//! Whose GPUs an image is made for, where no target says.

use super::index::ImageIndex;
use crate::tables::Vendor;
use facts::elf::HIP_RUNTIME;

const NVIDIA_VARIABLES: [&str; 4] =
    ["NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES", "NVIDIA_REQUIRE_CUDA", "CUDA_VERSION"];
const ROCM_VARIABLES: [&str; 3] = ["ROCM_PATH", "ROCM_HOME", "PYTORCH_ROCM_ARCH"];

pub(super) fn asks_for_nvidia<'v>(variable: impl Fn(&str) -> &'v str) -> bool {
    NVIDIA_VARIABLES.iter().any(|name| !matches!(variable(name), "" | "void" | "none"))
}

fn variable<'i>(index: &'i ImageIndex, name: &str) -> &'i str {
    index.image.config.variables().rfind(|(own, _)| *own == name).map_or("", |(_, value)| value)
}

/// Whether it was built on ROCm. AMD's base images set no variable, and Debian's MPI alone brings HIP.
pub(super) fn is_rocm_image(index: &ImageIndex) -> bool {
    let copies = index.survey.kin(HIP_RUNTIME);
    let is_named = ROCM_VARIABLES.iter().any(|name| !variable(index, name).is_empty());
    copies.iter().any(|file| is_named || file.starts_with("/opt/rocm"))
}

pub(super) fn of_image(index: &ImageIndex) -> Vendor {
    // Some packages carry a build for each vendor, so the greater part of the code decides.
    let (mut cuda, mut hip) = (0, 0);
    for file in &index.survey.files {
        let object = &file.object;
        if object.uses_cuda() {
            cuda += u128::from(object.size);
        } else if object.has_gpu_code()
            || (object.uses_hip() && !index.packages.is_from_distribution(&file.path))
        {
            hip += u128::from(object.size);
        }
    }
    let is_amds = if asks_for_nvidia(|name| variable(index, name)) {
        // One recipe often makes the images for both vendors, and leaves NVIDIA's variables in each.
        cuda == 0
            && hip > 0
            && index.survey.has_stem(HIP_RUNTIME)
            && !index.image.tree.exists("/usr/local/cuda")
    } else {
        is_rocm_image(index) || (hip > cuda && (cuda == 0 || index.survey.has_stem(HIP_RUNTIME)))
    };
    if is_amds { Vendor::Amd } else { Vendor::Nvidia }
}

//! Which runtimes an image is judged under.

use anyhow::{Result, ensure};

use super::index::ImageIndex;
use crate::host::Target;
use crate::tables::{Brand, Runtime, RuntimeRow};

/// The modes that the target's runtime stands for, or without one, those that are plausible for the
/// image. There is at least one, and the commonest comes first.
pub fn modes<'a>(index: &ImageIndex<'a>, target: &Target) -> Result<Vec<&'a RuntimeRow>> {
    let runtime = match target.runtime {
        None | Some(Runtime::Nvidia | Runtime::Docker | Runtime::Cdi) if is_jetson(target) => {
            Runtime::Jetson
        }
        Some(named) => named,
        None if target.gpus.is_empty() && is_for_jetson(index) => Runtime::Jetson,
        None if index.image.is_apptainers() => Runtime::Apptainer,
        None => Runtime::Nvidia,
    };
    let modes = index.tables.modes(runtime);
    ensure!(!modes.is_empty(), "the tables have no row for this runtime");
    Ok(modes)
}

fn is_jetson(target: &Target) -> bool {
    !target.gpus.is_empty() && target.gpus.iter().all(|gpu| gpu.brand == Some(Brand::Jetson))
}

/// Whether it comes from one of NVIDIA's images for Jetsons.
fn is_for_jetson(index: &ImageIndex) -> bool {
    let mut variables = index.image.config.env.iter();
    index.image.tree.exists("/etc/nv_tegra_release")
        || variables.any(|variable| variable.starts_with("NVIDIA_REQUIRE_JETPACK"))
}

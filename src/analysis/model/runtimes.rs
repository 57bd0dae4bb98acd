//! Which runtimes an image is judged under.

use anyhow::{Result, ensure};

use super::index::ImageIndex;
use crate::host::Target;
use crate::tables::{Runtime, RuntimeRow, Vendor};

/// Whose GPUs the target has, or else the image is made for.
pub fn vendor(index: &ImageIndex, target: &Target) -> Vendor {
    target.vendor().unwrap_or_else(|| index.vendor())
}

/// The modes that the target's runtime stands for, or without one, those that are plausible for the
/// image. There is at least one, and the commonest comes first.
pub fn modes<'a>(index: &ImageIndex<'a>, target: &Target) -> Result<Vec<&'a RuntimeRow>> {
    let vendor = vendor(index, target);
    let runtime = match target.runtime {
        None | Some(Runtime::Nvidia | Runtime::Docker | Runtime::Cdi) if target.is_jetson() => {
            Runtime::Jetson
        }
        Some(Runtime::Apptainer13) if vendor == Vendor::Nvidia => Runtime::Apptainer14,
        Some(named) => named,
        None if target.gpus.is_empty() && is_for_jetson(index) => Runtime::Jetson,
        None if index.image.is_enroots => Runtime::Enroot,
        None if index.image.is_apptainers() => Runtime::Apptainer,
        None => Runtime::Nvidia,
    };
    let modes = match vendor {
        _ if runtime == Runtime::None => index.tables.modes(runtime, Vendor::default()),
        // Only Apptainer mounts any library for AMD's GPUs.
        Vendor::Amd if !runtime.is_apptainer() => index.tables.modes(Runtime::Amd, vendor),
        _ => index.tables.modes(runtime, vendor),
    };
    ensure!(!modes.is_empty(), "the tables have no row for this runtime");
    Ok(modes)
}

/// Whether it comes from one of NVIDIA's images for Jetsons. Those for servers have the same
/// variables, but leave them empty.
fn is_for_jetson(index: &ImageIndex) -> bool {
    let is_sign = |(name, value): (&str, &str)| {
        name.starts_with("NVIDIA_REQUIRE_JETPACK") && !value.is_empty()
    };
    let mut variables = index.image.config.variables();
    index.image.tree.exists("/etc/nv_tegra_release")
        || (index.abi.name() == "arm64" && variables.any(is_sign))
}

//! The GPUs of AMD's kernel driver, which describes them in sysfs. No part of ROCm need be installed.

use std::fs;

use crate::host::gpu::GpuArch;
use crate::host::profile::HostGpu;
use crate::tables::Tables;
use facts::elf::{Features, Gfx};

const NODES: &str = "/sys/devices/virtual/kfd/kfd/topology/nodes";
/// `HSA_CAP_SRAM_EDCSUPPORTED` in the kernel's `kfd_sysfs.h`.
const SRAM_ECC: u32 = 0x0400_0000;

/// Each kind once. A node that cannot be read is a GPU that this user may not use.
pub fn gpus(tables: &Tables) -> Vec<HostGpu> {
    let nodes = fs::read_dir(NODES).into_iter().flatten().flatten();
    let texts = nodes.filter_map(|node| fs::read_to_string(node.path().join("properties")).ok());
    let mut gpus: Vec<_> = texts.filter_map(|text| gpu(&text, tables)).collect();
    gpus.sort();
    gpus.dedup();
    gpus
}

pub fn is_integrated(gpu: &HostGpu, tables: &Tables) -> bool {
    gpu.target.as_deref().and_then(GpuArch::of_gfx).is_some_and(|it| it.is_integrated(tables))
}

fn gpu(properties: &str, tables: &Tables) -> Option<HostGpu> {
    let value = |key: &str| {
        let mut pairs = properties.lines().filter_map(|line| line.split_once(' '));
        pairs.find(|(name, _)| *name == key)?.1.trim().parse::<u32>().ok()
    };
    let version = value("gfx_target_version")?;
    let chip = Gfx::from_version(version / 10_000, version / 100 % 100, version % 100)?;
    // Older kernels have the bit elsewhere, so its absence shows nothing. Each process chooses xnack.
    let sramecc = value("capability").is_some_and(|it| it & SRAM_ECC != 0).then_some(true);
    let target = GpuArch::Gfx(chip, Features { sramecc, xnack: None }).to_string();
    let generation = tables.amd_chip(chip).map_or("GPU", |row| &row.generation);
    Some(HostGpu {
        name: format!("AMD {generation}"),
        compute_capability: None,
        target: Some(target),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nodes_properties_give_its_target() {
        let tables = Tables::default().with_built_in().unwrap();
        let target = |text| gpu(text, &tables)?.target;
        let instinct = "simd_count 416\ngfx_target_version 90010\ncapability 1013424768\n";
        assert_eq!(target(instinct).as_deref(), Some("gfx90a:sramecc+"));
        assert_eq!(target("gfx_target_version 110501\n").as_deref(), Some("gfx1151"));
        assert_eq!(target("cpu_cores_count 64\ngfx_target_version 0\n"), None);
    }
}

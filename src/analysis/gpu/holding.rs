//! The GPU code that one file holds, by name.

use serde::Serialize;

use super::amd;
use super::file::GpuFile;
use super::platform::Platform;
use crate::model::Analysis;
use facts::elf::{CodeKind, FatBinaries, Placement};

/// One file's GPU code.
#[derive(Clone, Debug, Serialize)]
pub struct Holding {
    pub path: String,
    pub package: String,
    pub machine_code: Vec<String>,
    pub ptx: Vec<String>,
    pub fat_binaries: u32,
}

impl Holding {
    pub fn whole(analysis: &Analysis, file: &GpuFile) -> Self {
        match file.platform {
            Platform::Cuda { .. } => {
                Self::from_groups(file, file.object().fat_binaries.iter().collect())
            }
            Platform::Rocm(_) => Self::from_bundles(analysis, file),
        }
    }

    /// Without the relocatable code of libraries that were linked in, which may cover more.
    pub fn as_linked(analysis: &Analysis, file: &GpuFile) -> Self {
        let groups = file.object().fat_binaries.iter();
        let linked: Vec<_> =
            groups.filter(|group| group.placement != Placement::Relocatable).collect();
        match file.platform {
            Platform::Cuda { .. } if !linked.is_empty() => Self::from_groups(file, linked),
            _ => Self::whole(analysis, file),
        }
    }

    fn from_bundles(analysis: &Analysis, file: &GpuFile) -> Self {
        let groups = &file.object().bundles;
        let mut targets = amd::archived_targets(file.loaded, &analysis.tree);
        targets.extend(groups.iter().flat_map(|group| group.bundle.targets.iter().flatten()));
        targets.sort_unstable();
        targets.dedup();
        Self {
            path: file.loaded.real.clone(),
            package: file.label.clone(),
            machine_code: targets.iter().map(ToString::to_string).collect(),
            ptx: Vec::new(),
            fat_binaries: groups.iter().map(|group| group.count).sum(),
        }
    }

    fn from_groups(file: &GpuFile, groups: Vec<&FatBinaries>) -> Self {
        let names = |is_wanted: fn(CodeKind) -> bool| {
            let mut codes: Vec<_> = groups
                .iter()
                .flat_map(|group| &group.codes)
                .filter(|code| is_wanted(code.kind))
                .collect();
            codes.sort_by_key(|code| (code.arch, code.suffix));
            let mut names: Vec<_> = codes.iter().map(ToString::to_string).collect();
            names.dedup();
            names
        };
        Self {
            path: file.loaded.real.clone(),
            package: file.label.clone(),
            machine_code: names(|kind| kind == CodeKind::Machine),
            ptx: names(|kind| matches!(kind, CodeKind::Ptx(..))),
            fat_binaries: groups.iter().map(|group| group.count).sum(),
        }
    }
}

//! The GPU code that one file holds, by name.

use serde::Serialize;

use super::file::CudaFile;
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
    pub fn whole(file: &CudaFile) -> Self {
        Self::from_groups(file, file.object().gpu_code.iter().collect())
    }

    /// Without the relocatable code of libraries that were linked in, which may cover more.
    pub fn as_linked(file: &CudaFile) -> Self {
        let groups = file.object().gpu_code.iter();
        let linked: Vec<_> =
            groups.filter(|group| group.placement != Placement::Relocatable).collect();
        if linked.is_empty() { Self::whole(file) } else { Self::from_groups(file, linked) }
    }

    fn from_groups(file: &CudaFile, groups: Vec<&FatBinaries>) -> Self {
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

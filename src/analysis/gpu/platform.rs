//! The questions that each maker of GPUs answers in its own way.

use std::sync::Arc;

use super::amd::{self, Rocm};
use super::file::GpuFile;
use super::mismatch::{GpuHost, Mismatch};
use super::nvidia;
use super::users::GpuUser;
use crate::host::{Gpu, GpuArch};
use crate::model::{Analysis, Run};
use crate::tables::{Tables, Vendor};
use facts::base::version::Version;
use facts::elf::{Arch, Features};
use loader::Loaded;

/// What a process puts between a file and the GPU.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Platform {
    /// With the image's own driver, if the process gets that.
    Cuda {
        own_driver: Option<Version>,
    },
    Rocm(Arc<Rocm>),
}

/// A row of the matrix.
pub struct Generation<'t> {
    pub gpu: Gpu,
    pub name: &'t str,
    pub example: &'t str,
}

impl Platform {
    pub fn of(vendor: Vendor, analysis: &Analysis, run: &Run) -> Self {
        match vendor {
            Vendor::Nvidia => Self::Cuda { own_driver: nvidia::own_driver(analysis, &run.process) },
            Vendor::Amd => Self::Rocm(Arc::new(Rocm::of(analysis, run))),
        }
    }

    pub fn vendor(&self) -> Vendor {
        match self {
            Self::Cuda { .. } => Vendor::Nvidia,
            Self::Rocm(_) => Vendor::Amd,
        }
    }
}

/// Whose GPUs a file is for. One that serves both is taken to choose the one at hand.
pub fn vendor_of(loaded: &Loaded, at_hand: Vendor) -> Vendor {
    match (loaded.object.uses_hip(), loaded.object.uses_cuda()) {
        (true, true) => at_hand,
        (true, false) => Vendor::Amd,
        (false, _) => Vendor::Nvidia,
    }
}

/// For how many architectures a file has code.
pub fn breadth(file: &GpuFile) -> usize {
    match file.platform {
        Platform::Cuda { .. } => nvidia::archs(&file.object().fat_binaries).len(),
        Platform::Rocm(_) => amd::processors(&file.object().bundles).len(),
    }
}

/// How a user does not suit a machine whose GPUs are of its own vendor.
pub fn mismatches<'a>(host: GpuHost<'a>, user: GpuUser<'a>) -> Vec<Mismatch<'a>> {
    match user {
        GpuUser::File(file @ GpuFile { platform: Platform::Rocm(rocm), .. }) => {
            amd::mismatches(host, file, rocm)
        }
        _ => nvidia::mismatches(host, user),
    }
}

/// The GPUs that a matrix shows by default, the oldest first.
pub fn generations(vendor: Vendor, tables: &Tables) -> Vec<Generation<'_>> {
    let mut archs: Vec<_> = match vendor {
        Vendor::Nvidia => {
            let rows = tables.generations.iter().filter(|it| !it.tegra && it.arch >= Arch(50));
            rows.map(|row| GpuArch::Sm(row.arch)).collect()
        }
        Vendor::Amd => {
            let rows = tables.amd_chips.iter().filter(|row| row.example.is_some());
            rows.map(|row| GpuArch::Gfx(row.name, Features::default())).collect()
        }
    };
    archs.sort_unstable();
    archs.dedup();
    archs.into_iter().map(|arch| generation(Gpu::of_arch(arch), tables)).collect()
}

/// Its names are empty if the tables do not know the GPU.
pub fn generation(gpu: Gpu, tables: &Tables) -> Generation<'_> {
    let names = match gpu.arch {
        Some(GpuArch::Sm(arch)) => {
            tables.generation(arch).map(|it| (&it.name[..], &it.example[..]))
        }
        Some(GpuArch::Gfx(chip, _)) => {
            let row = tables.amd_chip(chip);
            row.map(|it| (&it.generation[..], it.example.as_deref().unwrap_or_default()))
        }
        None => None,
    };
    let (name, example) = names.unwrap_or_default();
    Generation { gpu, name, example }
}

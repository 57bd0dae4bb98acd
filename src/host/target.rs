//! A node's GPUs, its driver and its container runtime. Any of them may be unknown.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, bail};

use super::library::HostLibrary;
use super::machine::{Cpu, HostMpi, Job, Slurm};
use crate::base::version::Version;
use crate::elf::Arch;
use crate::tables::{Brand, Runtime, Tables};

#[derive(Clone, Debug, Default)]
pub struct Target {
    /// The name of the host's file, or of its nodes if the file has several kinds.
    pub host: Option<String>,
    pub gpus: Vec<Gpu>,
    pub driver: Option<Driver>,
    pub runtime: Option<Runtime>,
    /// What the host's profile says that it has.
    pub libraries: Vec<HostLibrary>,
    /// The names of the equal nodes that it stands for, if its file gives them.
    pub nodes: Vec<String>,
    pub cpu: Cpu,
    pub mpi: Option<HostMpi>,
    pub slurm: Option<Slurm>,
    pub job: Job,
}

impl Target {
    /// Whether the user said anything about where the image runs.
    pub fn is_stated(&self) -> bool {
        !self.gpus.is_empty() || self.driver.is_some() || self.runtime.is_some()
    }

    /// "NVIDIA H100 (sm_90), driver 550.54"
    pub fn hardware(&self) -> String {
        let mut parts: Vec<_> = self.gpus.iter().map(ToString::to_string).collect();
        parts.extend(self.driver.iter().map(|driver| format!("driver {driver}")));
        parts.extend((self.runtime == Some(Runtime::None)).then(|| "no GPU".to_owned()));
        parts.extend(self.cpu.level.map(|it| it.to_string()).or(self.cpu.architecture.clone()));
        parts.join(", ")
    }

    pub fn wants_gpu(&self) -> bool {
        (!self.gpus.is_empty() || self.driver.is_some()) && self.runtime != Some(Runtime::None)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu {
    pub name: String,
    /// `None` for a model that neither the tables nor the host's file give a capability for.
    pub arch: Option<Arch>,
    pub brand: Option<Brand>,
}

impl Gpu {
    /// From a model, `sm_90` or `9.0`.
    pub fn parse(text: &str, tables: &Tables) -> Result<Self> {
        let gpu = Self::named(text, None, tables);
        if gpu.arch.is_some() {
            return Ok(gpu);
        } else if let Some(arch) = parse_arch(text) {
            return Ok(Self::of_arch(arch));
        }
        let squeezed = |name: &str| name.to_lowercase().replace(' ', "");
        let names = tables.gpus.iter().flat_map(|model| &model.names);
        let nearest = names
            .map(|name| (strsim::damerau_levenshtein(&squeezed(name), &squeezed(text)), name))
            .min();
        let hint = nearest
            .filter(|(distance, _)| *distance <= 2)
            .map(|(_, name)| format!(" (did you mean {name}?)"));
        bail!(
            "unknown GPU `{text}`{}; give its compute capability instead, such as sm_90 or 9.0",
            hint.unwrap_or_default()
        )
    }

    pub fn of_arch(arch: Arch) -> Self {
        Self { name: arch.to_string(), arch: Some(arch), brand: None }
    }

    pub(super) fn named(name: &str, arch: Option<Arch>, tables: &Tables) -> Self {
        let model = tables.gpu_model(name);
        let brand =
            model.map(|model| model.brand).or(name.contains("GeForce").then_some(Brand::Geforce));
        Self { name: name.trim().to_owned(), arch: arch.or(model.map(|model| model.arch)), brand }
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.arch.filter(|arch| arch.to_string() != self.name) {
            Some(arch) => write!(f, "{} ({arch})", self.name),
            None => f.write_str(&self.name),
        }
    }
}

pub(super) fn parse_arch(text: &str) -> Option<Arch> {
    let text = text.to_lowercase().replace([' ', '_', '-'], "");
    let number =
        text.trim_start_matches("sm").trim_start_matches("compute").trim_end_matches(['a', 'f']);
    let digits = match number.split_once('.') {
        Some((major, minor)) if minor.len() == 1 => [major, minor].concat(),
        _ => number.to_owned(),
    };
    digits.parse().ok().filter(|number| (20..1000).contains(number)).map(Arch)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Driver {
    /// A branch alone stands for any release of it.
    pub version: Version,
    /// As it was given, with any suffix of a patched build.
    pub spelling: String,
    /// The CUDA version that the host says it supports.
    pub cuda: Option<Version>,
}

impl FromStr for Driver {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let spelling = text.trim().trim_start_matches(['r', 'R', 'v']);
        match Version::leading(spelling) {
            Some(version) if version.major() >= 100 => {
                Ok(Self { spelling: spelling.to_owned(), version, cuda: None })
            }
            Some(_) => Err(format!(
                "`{text}` looks like a CUDA version; a driver's is like 535 or 580.178.04"
            )),
            None => Err(format!("`{text}` is not a driver version such as 535 or 580.178.04")),
        }
    }
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelling)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gpus_are_named_freely() {
        let tables = Tables::default().with_built_in().unwrap();
        let arch =
            |name| Gpu::parse(name, &tables).ok().and_then(|gpu| gpu.arch).map(|arch| arch.0);
        for (name, expected) in [
            ("h100", 90),
            ("H 100", 90),
            ("NVIDIA A100-SXM4-80GB", 80),
            ("rtx3090", 86),
            ("GeForce RTX 3080 Ti", 86),
            ("rtx2080ti", 75),
            ("NVIDIA RTX A4000", 86),
            ("Quadro RTX 6000", 75),
            ("NVIDIA RTX 6000 Ada Generation", 89),
            ("Tesla V100-PCIE-32GB", 70),
            ("NVIDIA RTX PRO 6000 Blackwell Server Edition", 120),
            ("teslav100", 70),
            ("a1024gb", 86),
            ("gpu:h200nvl:4", 90),
            ("mig-3g.20gb", 80),
            ("SM_90a", 90),
            ("9.0", 90),
            ("12.0", 120),
            ("sm_130", 130),
        ] {
            assert_eq!(arch(name), Some(expected), "{name}");
        }
        for line in include_str!("../../testdata/tables/gpu-names.tsv").lines().skip(1) {
            let (name, expected) = line.split_once('\t').unwrap();
            assert_eq!(arch(name), expected.parse().ok(), "{name}");
        }
        for unknown in ["RTX 9090", "A10000", "h1000", "1g.10gb"] {
            assert_eq!(arch(unknown), None, "{unknown}");
        }
    }
}

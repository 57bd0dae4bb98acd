//! A node's GPUs, its driver and its container runtime. Any of them may be unknown.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::library::HostLibrary;
use super::machine::{Cpu, HostMpi, Job, Slurm};
use super::placement::Member;
use crate::tables::{Brand, Runtime, Tables};
use facts::base::version::Version;
use facts::elf::Arch;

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
    /// The same nodes, if they are those of a Kubernetes cluster.
    pub members: Arc<[Member]>,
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

    /// That of its CPU, if it is known.
    pub fn architecture(&self) -> Option<&str> {
        let implied = if self.cpu.level.is_some() {
            Some("amd64")
        } else if self.is_jetson() || self.runtime == Some(Runtime::Jetson) {
            Some("arm64")
        } else {
            None
        };
        self.cpu.architecture.as_deref().or(implied)
    }

    pub fn is_jetson(&self) -> bool {
        !self.gpus.is_empty() && self.gpus.iter().all(|gpu| gpu.brand == Some(Brand::Jetson))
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
    /// From a model, `sm_90` or `9.0`, or from several of them.
    pub fn parse(text: &str, tables: &Tables) -> Result<Vec<Self>> {
        let gpus = Self::named(text, None, tables);
        let Some(Self { name: text, .. }) = gpus.iter().find(|gpu| gpu.arch.is_none()) else {
            return Ok(gpus);
        };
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

    pub fn parse_all(names: &[String], tables: &Tables) -> Result<Vec<Self>> {
        let gpus: Result<Vec<_>> = names.iter().map(|name| Self::parse(name, tables)).collect();
        Ok(gpus?.concat())
    }

    pub fn of_arch(arch: Arch) -> Self {
        Self { name: arch.to_string(), arch: Some(arch), brand: None }
    }

    /// The GPUs in a name, which people and spreadsheets also write as `2x A100 + 2x H100`. There
    /// is at least one. `stated` is the compute capability that a host gives with the name.
    pub(super) fn named(name: &str, stated: Option<Arch>, tables: &Tables) -> Vec<Self> {
        let mut gpus: Vec<Self> = Vec::new();
        for part in name.split([',', ';', '+', '&', '/', '|']) {
            for gpu in Self::in_part(part, tables) {
                if gpus.iter().all(|known| (known.arch, known.brand) != (gpu.arch, gpu.brand)) {
                    gpus.push(gpu);
                }
            }
        }
        if gpus.len() > 1 {
            let unlisted = stated.filter(|arch| gpus.iter().all(|gpu| gpu.arch != Some(*arch)));
            gpus.extend(unlisted.map(Self::of_arch));
            return gpus;
        }
        let (arch, brand) = gpus.first().map_or((None, None), |gpu| (gpu.arch, gpu.brand));
        if let (Some(arch), None, None) = (arch.or(parse_arch(name)), brand, stated) {
            return vec![Self::of_arch(arch)];
        }
        let brand = brand.or(name.contains("GeForce").then_some(Brand::Geforce));
        vec![Self { name: name.trim().to_owned(), arch: stated.or(arch), brand }]
    }

    fn in_part(part: &str, tables: &Tables) -> Vec<Self> {
        let mut gpus = Vec::new();
        for model in tables.gpu_models(part) {
            let name = model.names.first().cloned().unwrap_or_default();
            gpus.push(Self { name, arch: Some(model.arch), brand: Some(model.brand) });
        }
        // Beside other words, a bare number is a memory, a count or a version.
        let is_bare = part.chars().all(|c| c.is_ascii_digit() || c == '.' || c == ' ');
        for word in part.to_lowercase().split_whitespace() {
            if word.starts_with("sm")
                || word.starts_with("compute")
                || (is_bare && word.contains('.'))
            {
                gpus.extend(parse_arch(word).map(Self::of_arch));
            }
        }
        // What is left may be a model that the tables lack, such as `Z900`, but not `x16` or `PCIe3.0`.
        let is_like_a_model = |word: &str| {
            let number = word.trim_start_matches(char::is_alphabetic);
            matches!(word.len() - number.len(), 1 | 2)
                && !word.starts_with(['x', 'X'])
                && number.chars().take_while(char::is_ascii_digit).count() > 1
        };
        let is_like_a_name =
            part.contains("RTX") || part.split([' ', ':', '-']).any(is_like_a_model);
        if gpus.is_empty() && is_like_a_name {
            gpus.push(Self { name: part.trim().to_owned(), arch: None, brand: None });
        }
        gpus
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
        let arch = |name| match Gpu::parse(name, &tables).as_deref() {
            Ok([gpu]) => gpu.arch.map(|arch| arch.0),
            Ok(several) => panic!("{name} is {several:?}"),
            Err(_) => None,
        };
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
        for line in include_str!("../../../testdata/tables/gpu-names.tsv").lines().skip(1) {
            let (name, expected) = line.split_once('\t').unwrap();
            assert_eq!(arch(name), expected.parse().ok(), "{name}");
        }
        for unknown in ["RTX 9090", "A10000", "h1000", "1g.10gb"] {
            assert_eq!(arch(unknown), None, "{unknown}");
        }
    }

    #[test]
    fn a_name_loses_none_of_its_gpus() {
        let tables = Tables::default().with_built_in().unwrap();
        for (name, expected) in [
            ("a100 h100", &[80, 90][..]),
            ("A100/H100", &[80, 90]),
            ("2x A100 + 2x H100", &[80, 90]),
            ("gpu:a100:2,gpu:h100:2", &[80, 90]),
            ("a10080gb and RTX 4090", &[80, 89]),
            ("t4_v100", &[75, 70]),
            ("sm_80 sm_90", &[80, 90]),
            ("8.0;9.0", &[80, 90]),
            ("a100 sm_90", &[80, 90]),
            ("A100/80GB", &[80]),
            ("A100-SXM4-80GB/PCIe3.0/x16, CUDA 12.4", &[80]),
        ] {
            let gpus = Gpu::parse(name, &tables).unwrap();
            let archs: Vec<_> = gpus.iter().map(|gpu| gpu.arch.unwrap().0).collect();
            assert_eq!(archs, expected, "{name}");
        }
        let error = Gpu::parse("A100 + Z900", &tables).unwrap_err();
        assert!(error.to_string().starts_with("unknown GPU `Z900`"), "{error}");
    }
}

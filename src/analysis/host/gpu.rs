//! A GPU, and the many ways in which people and tools name one.

use std::fmt;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex_lite::Regex;

use crate::tables::{AmdChip, Brand, GpuModel, Tables, Vendor, gpu_name};
use facts::elf::{Abi, Arch, Features, Gfx, GfxTarget, Processor};

/// A target with its features, whose `+` would otherwise part two GPUs.
static GFX: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i)\bgfx[0-9a-z]+(:(sramecc|xnack)[+-]?)*").ok());
static AMDS: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i)(^|[^a-z])(amd|radeon|instinct|gfx|(mi|rx) ?[0-9])").ok());
static RADEON: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i)radeon|(^|[^a-z])rx|\d{4} ?(xt|gre)").ok());
/// People leave out the series where the rest shows that it is a Radeon.
static WITHOUT_RX: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i)^ *(?:amd +)?(?:radeon +)?(\d{4} ?(?:xt|gre))").ok());

/// What code must be built for in order to run on a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GpuArch {
    Sm(Arch),
    Gfx(Gfx, Features),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu {
    pub name: String,
    pub vendor: Vendor,
    /// `None` for a model that neither the tables nor the host's file give one for.
    pub arch: Option<GpuArch>,
    pub brand: Option<Brand>,
    /// The only CPU that it comes with.
    pub cpu: Option<Abi>,
}

#[derive(Clone, Copy)]
enum Model<'t> {
    Nvidia(&'t GpuModel),
    Amd(&'t String, &'t AmdChip),
}

impl GpuArch {
    pub fn vendor(self) -> Vendor {
        match self {
            Self::Sm(_) => Vendor::Nvidia,
            Self::Gfx(..) => Vendor::Amd,
        }
    }

    /// Whether it is the small GPU that is a part of some CPUs.
    pub(super) fn is_integrated(self, tables: &Tables) -> bool {
        let Self::Gfx(chip, _) = self else { return false };
        tables.amd_chip(chip).is_some_and(|row| row.integrated)
    }

    /// From a target such as `gfx90a:xnack-`. No GPU is a generic target.
    pub(super) fn of_gfx(text: &str) -> Option<Self> {
        match text.to_lowercase().parse().ok()? {
            GfxTarget { processor: Processor::Chip(chip), features } => {
                Some(Self::Gfx(chip, features))
            }
            _ => None,
        }
    }

    /// From `sm_90` or `9.0`.
    pub(super) fn of_capability(text: &str) -> Option<Self> {
        let text = text.to_lowercase().replace([' ', '_', '-'], "");
        let number = text
            .trim_start_matches("sm")
            .trim_start_matches("compute")
            .trim_end_matches(['a', 'f']);
        let digits = match number.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => [major, minor].concat(),
            _ => number.to_owned(),
        };
        // A bare `942` is more likely AMD's target without its `gfx`.
        let end = if text.bytes().all(|byte| byte.is_ascii_digit()) { 200 } else { 1000 };
        digits.parse().ok().filter(|it| (20..end).contains(it)).map(|it| Self::Sm(Arch(it)))
    }
}

impl fmt::Display for GpuArch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sm(arch) => write!(f, "{arch}"),
            Self::Gfx(chip, features) => write!(f, "{chip}{features}"),
        }
    }
}

/// Whether the words of a name show that it is one of AMD's, whichever model that is.
pub(super) fn is_amds(name: &str) -> bool {
    // Lists of nodes name the CPU beside the GPU.
    let name = name.to_lowercase().replace("amd epyc", "").replace("amd ryzen", "");
    AMDS.as_ref().is_some_and(|it| it.is_match(&name))
}

impl Gpu {
    /// From a model, `sm_90`, `9.0` or `gfx942`, or from several of them.
    pub fn parse(text: &str, tables: &Tables) -> Result<Vec<Self>> {
        let gpus = Self::named(text, None, tables);
        let Some(Self { name: text, vendor, .. }) = gpus.iter().find(|gpu| gpu.arch.is_none())
        else {
            return Ok(gpus);
        };
        let squeezed = |name: &str| name.to_lowercase().replace(' ', "");
        let nearest = models(tables, *vendor == Vendor::Amd)
            .into_iter()
            .map(|(name, _)| (strsim::damerau_levenshtein(&squeezed(name), &squeezed(text)), name))
            .min();
        let hint = nearest
            .filter(|(distance, _)| *distance <= 2)
            .map(|(_, name)| format!(" (did you mean {name}?)"));
        let instead = match vendor {
            Vendor::Nvidia => "compute capability instead, such as sm_90 or 9.0",
            Vendor::Amd => "target instead, such as gfx942 or gfx90a:xnack-",
        };
        bail!("unknown GPU `{text}`{}; give its {instead}", hint.unwrap_or_default())
    }

    pub fn parse_all(names: &[String], tables: &Tables) -> Result<Vec<Self>> {
        let gpus: Result<Vec<_>> = names.iter().map(|name| Self::parse(name, tables)).collect();
        Ok(gpus?.concat())
    }

    pub fn of_arch(arch: GpuArch) -> Self {
        Self {
            name: arch.to_string(),
            vendor: arch.vendor(),
            arch: Some(arch),
            brand: None,
            cpu: None,
        }
    }

    fn unknown(name: &str) -> Self {
        let vendor = if is_amds(name) { Vendor::Amd } else { Vendor::Nvidia };
        Self { name: name.trim().to_owned(), vendor, arch: None, brand: None, cpu: None }
    }

    /// Its compute capability, if it is NVIDIA's.
    pub fn capability(&self) -> Option<Arch> {
        if let Some(GpuArch::Sm(arch)) = self.arch { Some(arch) } else { None }
    }

    /// Its chip, if it is AMD's.
    pub fn chip(&self) -> Option<(Gfx, Features)> {
        if let Some(GpuArch::Gfx(chip, features)) = self.arch {
            Some((chip, features))
        } else {
            None
        }
    }

    /// The GPUs in a name, which people and spreadsheets also write as `2x A100 + 2x H100`. There
    /// is at least one. `stated` is the architecture that a host gives with the name.
    pub(super) fn named(name: &str, stated: Option<GpuArch>, tables: &Tables) -> Vec<Self> {
        // AMD's names say little, so a stated target is all that counts.
        if let Some(arch @ GpuArch::Gfx(..)) = stated {
            return vec![Self { name: name.trim().to_owned(), ..Self::of_arch(arch) }];
        }
        let mut gpus = Self::all_in(name, tables);
        if gpus.len() > 1 {
            let unlisted = stated.filter(|arch| gpus.iter().all(|gpu| gpu.arch != Some(*arch)));
            gpus.extend(unlisted.map(Self::of_arch));
            return gpus;
        }
        let found = gpus.pop().unwrap_or_else(|| Self::unknown(name));
        let is_bare = match found.arch {
            Some(arch @ GpuArch::Gfx(..)) => name.trim().eq_ignore_ascii_case(&arch.to_string()),
            _ => found.brand.is_none() && stated.is_none(),
        };
        if let (Some(arch), true) = (found.arch.or(GpuArch::of_capability(name)), is_bare) {
            return vec![Self::of_arch(arch)];
        }
        let arch = stated.or(found.arch);
        vec![Self {
            name: name.trim().to_owned(),
            vendor: arch.map_or(found.vendor, GpuArch::vendor),
            arch,
            brand: found.brand.or(name.contains("GeForce").then_some(Brand::Geforce)),
            cpu: found.cpu,
        }]
    }

    /// Each kind once.
    fn all_in(name: &str, tables: &Tables) -> Vec<Self> {
        let targets = GFX.iter().flat_map(|pattern| pattern.find_iter(name));
        let of_target =
            |text| GpuArch::of_gfx(text).map_or_else(|| Self::unknown(text), Self::of_arch);
        let targets: Vec<_> = targets.map(|found| of_target(found.as_str())).collect();
        let rest = GFX.as_ref().map_or(name.into(), |pattern| pattern.replace_all(name, ""));
        let parts = rest.split([',', ';', '+', '&', '/', '|']);
        let mut found: Vec<_> = parts.flat_map(|part| Self::in_part(part, tables)).collect();
        // A target beside its model says more than the model does.
        let chip = |gpu: &Self| gpu.chip().map(|(chip, _)| chip);
        found.retain(|gpu| chip(gpu).is_none() || targets.iter().all(|it| chip(it) != chip(gpu)));
        let kind = |gpu: &Self| (gpu.arch, gpu.brand, gpu.cpu);
        let mut gpus: Vec<Self> = Vec::new();
        for gpu in found.into_iter().chain(targets) {
            if gpus.iter().all(|known| kind(known) != kind(&gpu)) {
                gpus.push(gpu);
            }
        }
        gpus
    }

    fn in_part(part: &str, tables: &Tables) -> Vec<Self> {
        // Some of NVIDIA's models go by a bare number, which a Radeon may have too.
        let only_amds = RADEON.as_ref().is_some_and(|it| it.is_match(part));
        let spelled = WITHOUT_RX.as_ref().map_or(part.into(), |it| it.replace(part, "RX $1"));
        let found = gpu_name::models(&models(tables, only_amds), &spelled);
        let mut gpus: Vec<_> = found.into_iter().map(Self::of_model).collect();
        // Beside other words, a bare number is a memory, a count or a version.
        let is_bare = part.chars().all(|c| c.is_ascii_digit() || c == '.' || c == ' ');
        for word in part.to_lowercase().split_whitespace() {
            if word.starts_with("sm")
                || word.starts_with("compute")
                || (is_bare && word.contains('.'))
            {
                gpus.extend(GpuArch::of_capability(word).map(Self::of_arch));
            }
        }
        // What is left may be a model that the tables lack, such as `Z900`, but not `x16` or `PCIe3.0`.
        let is_like_a_model = |word: &str| {
            let number = word.trim_start_matches(char::is_alphabetic);
            matches!(word.len() - number.len(), 1 | 2)
                && !word.starts_with(['x', 'X'])
                && number.chars().take_while(char::is_ascii_digit).count() > 1
        };
        let is_like_a_name = part.contains("RTX")
            || part.contains("RX ")
            || part.split([' ', ':', '-']).any(is_like_a_model);
        if gpus.is_empty() && is_like_a_name {
            gpus.push(Self::unknown(part));
        }
        gpus
    }

    fn of_model(model: Model) -> Self {
        match model {
            Model::Nvidia(row) => Self {
                name: row.names.first().cloned().unwrap_or_default(),
                brand: Some(row.brand),
                cpu: row.cpu(),
                ..Self::of_arch(GpuArch::Sm(row.arch))
            },
            Model::Amd(name, row) => {
                let arch = GpuArch::Gfx(row.name, Features::default());
                Self { name: name.clone(), ..Self::of_arch(arch) }
            }
        }
    }
}

/// Each model under each of its names.
fn models(tables: &Tables, only_amds: bool) -> Vec<(&String, Model<'_>)> {
    let mut models = Vec::new();
    for row in tables.gpus.iter().filter(|_| !only_amds) {
        models.extend(row.names.iter().map(|name| (name, Model::Nvidia(row))));
    }
    for row in &tables.amd_chips {
        models.extend(row.models.iter().map(|name| (name, Model::Amd(name, row))));
    }
    models
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.arch.filter(|arch| !self.name.contains(&arch.to_string())) {
            Some(arch) => write!(f, "{} ({arch})", self.name),
            None => f.write_str(&self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gpus_are_named_freely() {
        let tables = Tables::default().with_built_in().unwrap();
        let arch = |name| match Gpu::parse(name, &tables).as_deref() {
            Ok([gpu]) => gpu.capability().map(|arch| arch.0),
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
            ("RTX 3090 on TRX40", 86),
        ] {
            assert_eq!(arch(name), Some(expected), "{name}");
        }
        for line in include_str!("../../../testdata/tables/gpu-names.tsv").lines().skip(1) {
            let (name, expected) = line.split_once('\t').unwrap();
            assert_eq!(arch(name), expected.parse().ok(), "{name}");
        }
        for unknown in ["RTX 9090", "A10000", "h1000", "1g.10gb", "942"] {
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
            let archs: Vec<_> = gpus.iter().map(|gpu| gpu.capability().unwrap().0).collect();
            assert_eq!(archs, expected, "{name}");
        }
        let error = Gpu::parse("A100 + Z900", &tables).unwrap_err();
        assert!(error.to_string().starts_with("unknown GPU `Z900`"), "{error}");
    }

    #[test]
    fn amds_gpus_are_named_freely_too() {
        let tables = Tables::default().with_built_in().unwrap();
        for (name, expected) in [
            ("mi300x", "gfx942"),
            ("AMD_Instinct_MI325_OAM", "gfx942"),
            ("AMD Instinct MI250X/MI250", "gfx90a"),
            ("gpu:mi210:4", "gfx90a"),
            ("MI25", "gfx900"),
            ("rx7900xtx", "gfx1100"),
            ("7900xtx", "gfx1100"),
            ("Radeon 9070 XT", "gfx1201"),
            ("8xMI300X", "gfx942"),
            ("Radeon RX 6800M", "gfx1031"),
            ("AMD Radeon RX 5500", "gfx1012"),
            ("AMD Radeon AI PRO R9700", "gfx1201"),
            ("GFX1151", "gfx1151"),
            ("gfx1399", "gfx1399"),
            ("gfx90a:sramecc+:xnack-", "gfx90a:sramecc+:xnack-"),
            ("MI300X (gfx942:xnack+)", "gfx942:xnack+"),
            ("2x H100 + 2x MI300X", "sm_90 gfx942"),
        ] {
            let gpus = Gpu::parse(name, &tables).unwrap();
            let archs: Vec<_> = gpus.iter().map(|gpu| gpu.arch.unwrap().to_string()).collect();
            assert_eq!(archs.join(" "), expected, "{name}");
        }
        for unknown in ["MI900", "Radeon Graphics", "Radeon RX 5090", "gfx11", "gfx90a:xnack"] {
            let error = Gpu::parse(unknown, &tables).unwrap_err().to_string();
            assert!(error.contains("such as gfx942"), "{error}");
        }
    }
}

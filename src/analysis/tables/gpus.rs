//! GPU models and generations.

use derive_more::Display;
use serde::{Deserialize, Serialize};

use facts::base::version::Version;
use facts::elf::{Abi, Arch};

/// A maker of GPUs.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    Display,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Vendor {
    #[default]
    #[display("NVIDIA")]
    Nvidia,
    #[display("AMD")]
    Amd,
}

impl Vendor {
    /// What software is built with in order to use its GPUs.
    pub fn platform(self) -> &'static str {
        match self {
            Self::Nvidia => "CUDA",
            Self::Amd => "ROCm",
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Nvidia => Self::Amd,
            Self::Amd => Self::Nvidia,
        }
    }

    /// Whose GPUs, or parts of them, a resource of Kubernetes counts.
    pub fn of_resource(name: &str) -> Option<Self> {
        match name.split_once('/')? {
            ("nvidia.com", it) if it.starts_with("gpu") || it.starts_with("mig-") => {
                Some(Self::Nvidia)
            }
            ("amd.com", it) if it.starts_with("gpu") || it.contains("_nps") => Some(Self::Amd),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Generation {
    pub name: String,
    pub arch: Arch,
    /// A model or two, for the reader.
    pub example: String,
    pub first_driver: Option<Version>,
    /// The last branch that supports it.
    pub last_driver: Option<Version>,
    /// A Jetson, for which it is not confirmed that machine code for other GPUs runs.
    #[serde(default)]
    pub tegra: bool,
}

impl Generation {
    pub fn is_supported_by(&self, driver: &Version) -> bool {
        self.first_driver.as_ref().is_none_or(|first| first.major() <= driver.major())
            && self.last_driver.as_ref().is_none_or(|last| driver.major() <= last.major())
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GpuModel {
    pub names: Vec<String>,
    pub arch: Arch,
    pub brand: Brand,
    /// It only comes joined to a CPU of this architecture, as every Jetson does without saying so.
    pub cpu: Option<CpuArchitecture>,
}

impl GpuModel {
    pub fn cpu(&self) -> Option<Abi> {
        let of_jetson = Abi::from_oci("arm64").filter(|_| self.brand == Brand::Jetson);
        self.cpu.map(|CpuArchitecture(abi)| abi).or(of_jetson)
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct CpuArchitecture(Abi);

impl TryFrom<String> for CpuArchitecture {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Abi::from_oci(&name).map(Self).ok_or(format!("the architecture `{name}` is not known"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Brand {
    DataCenter,
    Workstation,
    Geforce,
    Titan,
    Jetson,
}

impl Brand {
    /// What `brand=` in a requirement may see; it depends on the model and the driver.
    pub fn spellings(self) -> &'static [&'static str] {
        match self {
            Self::DataCenter => &["tesla", "nvidia"],
            Self::Workstation => &["quadro", "quadrortx", "nvidiartx"],
            Self::Geforce => &["geforce", "geforcertx"],
            Self::Titan => &["titan", "titanrtx"],
            Self::Jetson => &["unknown", "nvidia"],
        }
    }

    /// Whether `cuda-compat` works on it. Only some workstation cards are certified.
    pub fn has_forward_compatibility(self) -> Option<bool> {
        match self {
            Self::DataCenter | Self::Jetson => Some(true),
            Self::Workstation => None,
            Self::Geforce | Self::Titan => Some(false),
        }
    }
}

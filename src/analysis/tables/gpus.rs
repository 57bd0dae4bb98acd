//! GPU models and generations.

use serde::{Deserialize, Serialize};

use facts::base::version::Version;
use facts::elf::Arch;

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

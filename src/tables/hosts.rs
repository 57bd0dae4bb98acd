//! What the host's driver consists of, and how each container runtime delivers it.

use serde::{Deserialize, Serialize};

use super::{Names, Source};
use crate::base::version::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Runtime {
    /// `docker run --gpus` with NVIDIA's hook
    #[value(aliases = ["hook", "nvidia", "legacy"])]
    Docker,
    /// The Container Device Interface: Podman, Kubernetes, Docker 29.2 and later
    #[value(aliases = ["podman"])]
    Cdi,
    /// `apptainer --nv` or `singularity --nv`
    #[value(aliases = ["singularity"])]
    Apptainer,
    /// Google Kubernetes Engine's mount at /usr/local/nvidia
    Gke,
    /// Docker under the Windows Subsystem for Linux
    #[value(aliases = ["wsl"])]
    Wsl2,
    /// No GPU and no driver
    None,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuntimeRow {
    pub name: Runtime,
    pub title: String,
    pub places: Option<Placement>,
    /// It runs `ldconfig` in the container.
    #[serde(default)]
    pub rebuilds_cache: bool,
    /// It reads `NVIDIA_DRIVER_CAPABILITIES`.
    #[serde(default)]
    pub reads_capabilities: bool,
    /// It reads `NVIDIA_REQUIRE_*`.
    #[serde(default)]
    pub enforces_requirements: bool,
    /// It prefers the image's `/usr/local/cuda/compat` to an older driver.
    #[serde(default)]
    pub uses_compat: bool,
    /// Sonames that it delivers; without this, every driver library.
    pub libraries: Option<Names>,
    #[serde(default)]
    pub leaves_out: Names,
    /// Other libraries of the host that it binds, which a host profile records.
    #[serde(default)]
    pub also: Vec<String>,
    /// Names without a version that it is sure to link.
    #[serde(default)]
    pub links: Names,
    #[serde(rename = "source")]
    _source: Source,
}

/// Where a runtime puts the driver's libraries.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Placement {
    /// The directory in which the image's distribution keeps its libraries.
    System,
    #[serde(untagged)]
    Directory(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Capability {
    Utility,
    Compute,
    Video,
    Graphics,
    Display,
    Ngx,
    Compat32,
}

impl Capability {
    pub const ALL: [(Self, &str); 7] = [
        (Self::Utility, "utility"),
        (Self::Compute, "compute"),
        (Self::Video, "video"),
        (Self::Graphics, "graphics"),
        (Self::Display, "display"),
        (Self::Ngx, "ngx"),
        (Self::Compat32, "compat32"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL.iter().find(|(capability, _)| *capability == self).map_or("", |(_, name)| name)
    }

    pub fn brings(self, other: Self) -> bool {
        self == other
            || matches!(
                (self, other),
                (Self::Video, Self::Compute) | (Self::Display, Self::Graphics)
            )
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DriverLibrary {
    /// Those that end in `.so` have the driver's version appended.
    pub sonames: Vec<String>,
    /// Without one, the hook does not deliver it.
    pub capability: Option<Capability>,
    /// Patterns for the functions that it has.
    #[serde(default)]
    pub symbols: Vec<String>,
    /// What the image must bring, beyond the C library.
    #[serde(default)]
    pub needs: Vec<String>,
    pub glibc: Option<Version>,
    #[serde(rename = "source")]
    _source: Source,
}

//! What the host's driver consists of, and how each container runtime delivers it.

use derive_more::Display;
use serde::{Deserialize, Serialize};

use super::{Names, Vendor};
use facts::base::version::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Runtime {
    /// NVIDIA's hook, as with `docker run --gpus` before Docker 29.2
    #[value(aliases = ["hook", "legacy"])]
    Docker,
    /// The Container Device Interface: Podman, Kubernetes, Docker 29.2 and later
    #[value(aliases = ["podman", "jit-cdi"])]
    Cdi,
    /// NVIDIA's toolkit in either of those two modes
    Nvidia,
    /// Any runtime that passes on the devices of AMD's GPUs, and mounts no library
    #[value(aliases = ["rocm"])]
    Amd,
    /// Apptainer or Singularity with --nv or --rocm, of any version
    #[value(aliases = ["singularity"])]
    Apptainer,
    /// Apptainer before 1.4, or SingularityCE. With --nv it is the same as 1.4
    #[value(name = "apptainer-1.3")]
    #[serde(rename = "apptainer-1.3")]
    Apptainer13,
    /// Apptainer before 1.5
    #[value(name = "apptainer-1.4")]
    #[serde(rename = "apptainer-1.4")]
    Apptainer14,
    /// Apptainer 1.5 or later
    #[value(name = "apptainer-1.5")]
    #[serde(rename = "apptainer-1.5")]
    Apptainer15,
    /// Google Kubernetes Engine's mount at /usr/local/nvidia
    Gke,
    /// Docker under the Windows Subsystem for Linux
    #[value(aliases = ["wsl"])]
    Wsl2,
    /// NVIDIA's runtime on a Jetson
    #[value(aliases = ["tegra", "csv"])]
    Jetson,
    /// enroot, as Slurm's pyxis plug-in starts it
    #[value(aliases = ["pyxis"])]
    Enroot,
    /// No GPU and no driver
    None,
}

impl Runtime {
    pub fn is_apptainer(self) -> bool {
        matches!(self, Self::Apptainer | Self::Apptainer13 | Self::Apptainer14 | Self::Apptainer15)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuntimeRow {
    pub name: Runtime,
    /// Whose GPUs it gives to a container.
    #[serde(default)]
    pub vendor: Vendor,
    pub title: String,
    /// Which of several with one title it is.
    pub versions: Option<String>,
    /// A name that stands for this runtime among others.
    pub part_of: Option<Runtime>,
    pub places: Option<Placement>,
    /// It runs `ldconfig` in the container.
    #[serde(default)]
    pub rebuilds_cache: bool,
    #[serde(default)]
    pub precedence: Precedence,
    /// It puts the directories of `ldconfig` on a library path that the image leaves empty.
    #[serde(default)]
    pub path_from_ldconfig: bool,
    /// The host's files have their sonames for names, and no driver version.
    #[serde(default)]
    pub mounts_by_soname: bool,
    /// It stops if the image has a link where it is to mount a file.
    #[serde(default)]
    pub refuses_links: bool,
    /// It reads `NVIDIA_DRIVER_CAPABILITIES`.
    #[serde(default)]
    pub reads_capabilities: bool,
    /// It mounts nothing without `NVIDIA_VISIBLE_DEVICES`, and by default only grants `utility`.
    #[serde(default)]
    pub must_be_asked: bool,
    /// It reads `NVIDIA_REQUIRE_*`.
    #[serde(default)]
    pub enforces_requirements: bool,
    /// It prefers the image's `/usr/local/cuda/compat` to an older driver.
    #[serde(default)]
    pub uses_compat: bool,
    /// It only does so for the host branches that the library's note lists.
    #[serde(default)]
    pub reads_compat_note: bool,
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
    /// Libraries of the platform that it is sure to mount besides the driver's.
    #[serde(default)]
    pub mounts: Vec<String>,
    /// The loaders for which it brings the driver's manifest.
    #[serde(default)]
    pub manifests: Vec<Api>,
}

impl RuntimeRow {
    /// What tells it from all others.
    pub fn label(&self) -> String {
        match &self.versions {
            Some(versions) => format!("{} {versions}", self.title),
            None => self.title.clone(),
        }
    }

    /// Whether it brings each name without a version that the host happens to have.
    pub fn takes_bare_names(&self) -> bool {
        !self.reads_capabilities
    }
}

/// Where the driver's directory comes when a runtime runs `ldconfig`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Precedence {
    /// On the command line, and so before all that the image configures.
    #[default]
    First,
    /// In files of `ld.so.conf.d`, among the image's own.
    Configured,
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
    /// The version that its build for x86-64 asks for.
    pub glibc: Option<Version>,
}

/// An interface whose loader finds the driver through a manifest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    #[display("OpenCL")]
    OpenCl,
    Vulkan,
    #[display("EGL")]
    Egl,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IcdLoader {
    pub api: Api,
    pub sonames: Names,
    /// A file that imports one of these asks the loader for a driver.
    pub functions: Vec<String>,
    /// The first of these that is set lists manifests or their directories, instead of `dirs`.
    pub variables: Vec<String>,
    /// A variable that lists drivers without a manifest.
    pub library_variable: Option<String>,
    /// A relative one starts at the directory of the loader.
    pub dirs: Vec<String>,
    /// Where conda's build looks instead.
    pub conda_dirs: Option<Vec<String>>,
    /// How the names of manifests end.
    pub extension: String,
    /// The usual place of the manifest for NVIDIA's driver, and the library that it names.
    pub manifest: String,
    pub library: String,
}

/// The programs that a runtime mounts with the driver.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DriverPrograms {
    pub names: Names,
    #[serde(default)]
    pub only_apptainer: bool,
}

//! The file that describes a GPU node. Users keep these, so every format must go on opening.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::library::HostLibrary;
use super::machine::{Cpu, HostMpi, Slurm};
use crate::tables::Runtime;
use facts::base::version::Version;

pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub format: u32,
    /// Absent under WSL, where the number shown is that of Windows' driver.
    pub driver: Option<String>,
    pub cuda: Option<Version>,
    pub runtime: Option<Runtime>,
    #[serde(default, rename = "gpu")]
    pub gpus: Vec<HostGpu>,
    #[serde(default, rename = "library")]
    pub libraries: Vec<HostLibrary>,
    #[serde(default, skip_serializing_if = "Cpu::is_unknown")]
    pub cpu: Cpu,
    pub mpi: Option<HostMpi>,
    pub slurm: Option<Slurm>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostGpu {
    pub name: String,
    pub compute_capability: Option<String>,
    /// For one of AMD's, such as `gfx90a:sramecc+:xnack-`.
    pub target: Option<String>,
}

/// A node as a table or a list of nodes shows it.
pub struct Node {
    /// Absent if the file does not give it.
    pub name: Option<String>,
    pub profile: Profile,
}

impl Profile {
    pub fn to_toml(&self) -> Result<String> {
        Ok(format!("# A GPU node, for `loadline check --host`.\n{}", toml::to_string(self)?))
    }
}

//! The file that describes a GPU node. Users keep these, so every format must go on opening.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::version::Version;
use crate::tables::Runtime;

pub const FORMAT: u32 = 1;

#[derive(Debug, Default, Serialize, Deserialize)]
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
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostGpu {
    pub name: String,
    pub compute_capability: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostLibrary {
    pub soname: String,
    /// The host also has it under its name without a version.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_bare_name: bool,
    #[serde(default)]
    pub needs: Vec<String>,
    /// The newest version of glibc that it asks for.
    pub glibc: Option<Version>,
    /// Its functions, separated by white space; recorded for those that programs link to.
    pub exports: Option<String>,
}

impl Profile {
    pub fn to_toml(&self) -> Result<String> {
        Ok(format!("# A GPU node, for `loadline check --host`.\n{}", toml::to_string(self)?))
    }
}

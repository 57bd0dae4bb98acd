//! The file that describes a GPU node. Users keep these, so every format must go on opening.

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use super::{Driver, Gpu, Target, parse_arch, smi};
use crate::base::version::Version;
use crate::tables::{Runtime, Tables};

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
    /// Reads a profile, or the pasted output of `nvidia-smi`.
    pub fn parse(text: &str) -> Result<Self> {
        let is_key = |line: &str| {
            line.split_once('=').is_some_and(|(key, _)| {
                ["format", "driver", "name"].contains(&key.trim().trim_matches('"'))
            })
        };
        if !text.lines().any(is_key) {
            return smi::parse(text);
        }
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let Header { format } = toml::from_str(text)?;
        ensure!(
            format == FORMAT,
            "it has format {format}, and this loadline reads format {FORMAT}; use a newer one"
        );
        Ok(toml::from_str(text)?)
    }

    pub fn to_toml(&self) -> Result<String> {
        Ok(format!("# A GPU node, for `loadline check --host`.\n{}", toml::to_string(self)?))
    }

    pub fn into_target(self, name: &str, tables: &Tables) -> Result<Target> {
        let driver = match (&self.driver, &self.cuda) {
            (Some(driver), _) => Some(driver.parse::<Driver>().map_err(|why| anyhow!(why))?),
            // The first branch that supports that CUDA version stands in for it.
            (None, Some(cuda)) => {
                let toolkits = tables.toolkits.iter().filter(|toolkit| toolkit.version <= *cuda);
                let branch = toolkits
                    .map(|toolkit| toolkit.driver.major())
                    .max()
                    .and_then(|n| Version::exact(&n.to_string()));
                branch.map(|version| Driver {
                    spelling: format!("{version} (for CUDA {cuda})"),
                    version,
                    cuda: None,
                })
            }
            (None, None) => None,
        };
        let mut gpus = Vec::new();
        for gpu in &self.gpus {
            let arch = gpu.compute_capability.as_ref().map(|text| {
                parse_arch(text)
                    .with_context(|| format!("`{text}` is not a compute capability such as 9.0"))
            });
            let gpu = Gpu::named(&gpu.name, arch.transpose()?, tables);
            if !gpus.contains(&gpu) {
                gpus.push(gpu);
            }
        }
        ensure!(driver.is_some() || !gpus.is_empty(), "it names neither a GPU nor a driver");
        let driver = driver.map(|driver| Driver { cuda: self.cuda, ..driver });
        Ok(Target {
            host: Some(name.to_owned()),
            gpus,
            driver,
            runtime: self.runtime,
            libraries: self.libraries,
        })
    }
}

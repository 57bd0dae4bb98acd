//! Reads a host file, in either of its forms, into a target.

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;

use super::profile::{FORMAT, Profile};
use super::{Driver, Gpu, Target, parse_arch, smi};
use crate::base::version::Version;
use crate::tables::Tables;

impl Profile {
    /// Reads a profile, or the pasted output of `nvidia-smi`.
    pub fn parse(text: &str) -> Result<Self> {
        if !text.lines().any(sets_profile_key) {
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

    pub fn into_target(self, name: &str, tables: &Tables) -> Result<Target> {
        let driver = match (&self.driver, &self.cuda) {
            (Some(driver), _) => Some(driver.parse::<Driver>().map_err(|why| anyhow!(why))?),
            (None, Some(cuda)) => first_driver_for(cuda, tables),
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

/// Whether a line sets one of a profile's keys, which no line from `nvidia-smi` does.
fn sets_profile_key(line: &str) -> bool {
    let Some((key, _)) = line.split_once('=') else { return false };
    ["format", "driver", "name"].contains(&key.trim().trim_matches('"'))
}

/// The first driver branch that supports a CUDA version. It stands in for an unknown driver.
fn first_driver_for(cuda: &Version, tables: &Tables) -> Option<Driver> {
    let toolkits = tables.toolkits.iter().filter(|toolkit| toolkit.version <= *cuda);
    let branch = toolkits.map(|toolkit| toolkit.driver.major()).max()?;
    let version = Version::exact(&branch.to_string())?;
    Some(Driver { spelling: format!("{version} (for CUDA {cuda})"), version, cuda: None })
}

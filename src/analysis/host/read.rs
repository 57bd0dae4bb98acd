//! Reads a host file, in any of its forms, into targets.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;

use super::gpu::{Gpu, GpuArch};
use super::profile::{FORMAT, Node, Profile};
use super::target::{Driver, Target};
use super::{amd_smi, kubernetes, smi};
use crate::tables::Tables;
use facts::base::text;
use facts::base::version::Version;
use facts::elf::Abi;

/// Reads a profile, the pasted output of a vendor's tool, or Kubernetes' nodes. Equal nodes make one target.
pub fn targets(text: &str, file: &str, tables: &Tables) -> Result<Vec<Target>> {
    let mut members = BTreeMap::new();
    let nodes = if text.trim_start().starts_with('{') && !amd_smi::is_json(text) {
        let (nodes, all): (Vec<_>, Vec<_>) = kubernetes::parse(text, tables)?.into_iter().unzip();
        members.extend(all.into_iter().map(|member| (member.name.clone(), member)));
        nodes
    } else if text.lines().any(sets_profile_key) {
        vec![Node { name: None, profile: Profile::parse(text)? }]
    } else {
        smi::parse(text, tables)?
    };
    let mut groups: Vec<(Profile, Vec<String>)> = Vec::new();
    for Node { name, mut profile } in nodes {
        let mut seen = std::collections::BTreeSet::new();
        profile.gpus.retain(|gpu| seen.insert(gpu.clone()));
        match groups.iter_mut().find(|(known, _)| *known == profile) {
            Some((_, names)) => names.extend(name),
            None => groups.push((profile, name.into_iter().collect())),
        }
    }
    let (mut targets, is_alone) = (Vec::<Target>::new(), groups.len() == 1);
    for (position, (profile, nodes)) in groups.into_iter().enumerate() {
        let mut name = match &nodes[..] {
            _ if is_alone => file.to_owned(),
            [] => format!("{file}, kind {}", position + 1),
            _ => text::list(&nodes, 2),
        };
        if targets.iter().any(|other| other.host.as_ref() == Some(&name)) {
            name += &format!(", kind {}", position + 1);
        }
        let members = nodes.iter().filter_map(|name| members.remove(name)).collect();
        targets.push(Target { nodes, members, ..profile.into_target(&name, tables)? });
    }
    Ok(targets)
}

impl Profile {
    fn parse(text: &str) -> Result<Self> {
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

    fn into_target(self, name: &str, tables: &Tables) -> Result<Target> {
        let driver = match (&self.driver, &self.cuda) {
            (Some(driver), _) => Some(driver.parse::<Driver>().map_err(|why| anyhow!(why))?),
            (None, Some(cuda)) => first_driver_for(cuda, tables),
            (None, None) => None,
        };
        let mut gpus = Vec::new();
        for gpu in &self.gpus {
            let capability = gpu.compute_capability.as_ref().map(|text| {
                GpuArch::of_capability(text)
                    .with_context(|| format!("`{text}` is not a compute capability such as 9.0"))
            });
            let target = gpu.target.as_ref().map(|text| {
                GpuArch::of_gfx(text)
                    .with_context(|| format!("`{text}` is not a target such as gfx942"))
            });
            for gpu in Gpu::named(&gpu.name, target.or(capability).transpose()?, tables) {
                if !gpus.contains(&gpu) {
                    gpus.push(gpu);
                }
            }
        }
        // A desktop's CPU brings a small GPU, which nobody computes on beside a card.
        let is_integrated = |gpu: &Gpu| gpu.arch.is_some_and(|it| it.is_integrated(tables));
        if !gpus.iter().all(is_integrated) {
            gpus.retain(|gpu| !is_integrated(gpu));
        }
        let says_anything = driver.is_some() || !gpus.is_empty() || self.runtime.is_some();
        ensure!(says_anything || !self.cpu.is_unknown(), "it names neither a GPU nor a driver");
        if let Some(name) = &self.cpu.architecture {
            ensure!(Abi::from_oci(name).is_some(), "the architecture `{name}` is not known");
        }
        let driver = driver.map(|driver| Driver { cuda: self.cuda, ..driver });
        Ok(Target {
            host: Some(name.to_owned()),
            gpus,
            driver,
            runtime: self.runtime,
            libraries: self.libraries,
            cpu: self.cpu,
            mpi: self.mpi.filter(|mpi| !mpi.libraries.is_empty()),
            slurm: self.slurm,
            ..Target::default()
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

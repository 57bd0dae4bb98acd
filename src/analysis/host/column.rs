//! The targets as a user counts them, each of which gets a verdict.

use serde::{Deserialize, Serialize};

use super::gpu::GpuArch;
use super::target::Target;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub hardware: String,
    /// The nodes that it stands for, if its file names them.
    pub nodes: Vec<String>,
    #[serde(skip)]
    pub host: Option<String>,
    /// Set if it is one of the several GPUs of `--gpu`, which are judged in one analysis.
    #[serde(skip)]
    pub gpu: Option<GpuArch>,
}

pub fn columns(targets: &[Target]) -> Vec<Column> {
    let mut columns = Vec::new();
    for target in targets {
        if target.host.is_some() || target.gpus.len() < 2 {
            columns.push(Column::for_target(target));
            continue;
        }
        for gpu in &target.gpus {
            let alone = Target { gpus: vec![gpu.clone()], ..target.clone() };
            columns.push(Column { gpu: gpu.arch, ..Column::for_target(&alone) });
        }
    }
    columns
}

impl Column {
    fn for_target(target: &Target) -> Self {
        let (hardware, host) = (target.hardware(), target.host.clone());
        let unnamed = if hardware.is_empty() { "any host" } else { &hardware };
        let name = host.clone().unwrap_or_else(|| unnamed.to_owned());
        Self { name, hardware, nodes: target.nodes.clone(), host, gpu: None }
    }

    /// Its name, with its hardware if that is not its name already.
    pub fn title(&self) -> String {
        match self.hardware.is_empty() || self.hardware == self.name {
            true => self.name.clone(),
            false => format!("{} ({})", self.name, self.hardware),
        }
    }
}

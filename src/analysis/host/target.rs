//! A node's GPUs, its driver and its container runtime. Any of them may be unknown.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::gpu::Gpu;
use super::library::HostLibrary;
use super::machine::{Cpu, HostMpi, Job, Slurm};
use super::placement::Member;
use crate::tables::{Brand, Runtime, Vendor};
use facts::base::version::Version;
use facts::elf::Abi;

#[derive(Clone, Debug, Default)]
pub struct Target {
    /// The name of the host's file, or of its nodes if the file has several kinds.
    pub host: Option<String>,
    pub gpus: Vec<Gpu>,
    /// It has GPUs of this vendor, though their model may be unknown.
    pub gpu_vendor: Option<Vendor>,
    pub driver: Option<Driver>,
    pub runtime: Option<Runtime>,
    /// What the host's profile says that it has.
    pub libraries: Vec<HostLibrary>,
    /// The names of the equal nodes that it stands for, if its file gives them.
    pub nodes: Vec<String>,
    /// The same nodes, if they are those of a Kubernetes cluster.
    pub members: Arc<[Member]>,
    pub cpu: Cpu,
    pub mpi: Option<HostMpi>,
    pub slurm: Option<Slurm>,
    pub job: Job,
}

impl Target {
    /// Whether the user said anything about where the image runs.
    pub fn is_stated(&self) -> bool {
        !self.gpus.is_empty() || self.driver.is_some() || self.runtime.is_some()
    }

    /// "NVIDIA H100 (sm_90), driver 550.54"
    pub fn hardware(&self) -> String {
        let mut parts: Vec<_> = self.gpus.iter().map(ToString::to_string).collect();
        parts.extend(self.driver.iter().map(|driver| format!("driver {driver}")));
        parts.extend((self.runtime == Some(Runtime::None)).then(|| "no GPU".to_owned()));
        parts.extend(self.cpu.level.map(|it| it.to_string()).or(self.cpu.architecture.clone()));
        parts.join(", ")
    }

    /// That of its CPU, if it is stated or follows from a GPU.
    pub fn architecture(&self) -> Option<Abi> {
        let stated = self.cpu.architecture.as_deref().or(self.cpu.level.map(|_| "amd64"));
        stated.and_then(Abi::from_oci).or_else(|| self.gpus.iter().find_map(|gpu| gpu.cpu))
    }

    /// Whose GPUs it has, if it is known to have any.
    pub fn vendor(&self) -> Option<Vendor> {
        let of_driver = self.driver.as_ref().map(|_| Vendor::Nvidia);
        let of_runtime = (self.runtime == Some(Runtime::Amd)).then_some(Vendor::Amd);
        let vendor = self.gpus.first().map(|gpu| gpu.vendor).or(self.gpu_vendor);
        vendor.or(of_runtime).or(of_driver).filter(|_| self.runtime != Some(Runtime::None))
    }

    /// GPUs of two vendors, or with two kinds of CPU, are not of one machine. Each then gets its own.
    pub fn into_machines(self) -> Vec<Self> {
        let kind = |gpu: &Gpu| (gpu.vendor, gpu.cpu);
        if self.gpus.iter().all(|gpu| kind(gpu) == kind(&self.gpus[0])) {
            return vec![self.without_foreign_driver()];
        }
        let machine = |gpu: &Gpu| {
            let alone = Self { gpus: vec![gpu.clone()], ..self.clone() }.without_foreign_driver();
            let name = self.host.as_ref().map(|host| format!("{host}, {}", gpu.name));
            Self { host: Some(name.unwrap_or_else(|| alone.hardware())), ..alone }
        };
        self.gpus.iter().map(machine).collect()
    }

    fn without_foreign_driver(mut self) -> Self {
        if self.vendor() == Some(Vendor::Amd) {
            self.driver = None;
        }
        self
    }

    pub fn is_jetson(&self) -> bool {
        !self.gpus.is_empty() && self.gpus.iter().all(|gpu| gpu.brand == Some(Brand::Jetson))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Driver {
    /// A branch alone stands for any release of it.
    pub version: Version,
    /// As it was given, with any suffix of a patched build.
    pub spelling: String,
    /// The CUDA version that the host says it supports.
    pub cuda: Option<Version>,
}

impl FromStr for Driver {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let spelling = text.trim().trim_start_matches(['r', 'R', 'v']);
        match Version::leading(spelling) {
            Some(version) if version.major() >= 100 => {
                Ok(Self { spelling: spelling.to_owned(), version, cuda: None })
            }
            Some(_) => Err(format!(
                "`{text}` looks like a CUDA version; a driver's is like 535 or 580.178.04"
            )),
            None => Err(format!("`{text}` is not a driver version such as 535 or 580.178.04")),
        }
    }
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelling)
    }
}

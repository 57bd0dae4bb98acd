//! What a node has besides its GPUs: a CPU, an MPI and Slurm.

use serde::{Deserialize, Serialize};

use super::library::HostLibrary;
use crate::tables::Pmi;
use facts::elf::CpuLevel;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cpu {
    /// As OCI or `uname -m` spells it.
    pub architecture: Option<String>,
    pub level: Option<CpuLevel>,
    /// In bytes.
    pub page_size: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostMpi {
    pub directory: String,
    /// MPI's own library comes first. The others are bound in with it.
    #[serde(default, rename = "library")]
    pub libraries: Vec<HostLibrary>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Slurm {
    /// What `srun` does without `--mpi`. Absent if that is a type which is not judged.
    pub default: Option<Pmi>,
    pub types: Vec<Pmi>,
}

/// How the user says that a job is started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Job {
    /// The host's MPI is mounted, and put first on the library path.
    pub binds_mpi: bool,
    /// The value of `srun --mpi`.
    pub srun: Option<Pmi>,
}

impl Cpu {
    pub fn is_unknown(&self) -> bool {
        *self == Self::default()
    }
}

/// Whether a directory holds the distribution's libraries, and not one product's.
pub fn is_system_dir(dir: &str) -> bool {
    let rest = dir.trim_start_matches("/usr");
    matches!(rest, "/lib" | "/lib64")
        || rest.strip_prefix("/lib/").is_some_and(|it| it.contains("-linux-") && !it.contains('/'))
}

//! MPI's libraries and launchers.

use std::collections::BTreeMap;

use derive_more::Display;
use serde::{Deserialize, Serialize};

use super::Names;

/// The libraries of one family can stand in for each other.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MpiFamily {
    #[display("MPICH")]
    Mpich,
    #[display("Open MPI")]
    OpenMpi,
}

/// How the processes of a job find each other: a value of `srun --mpi`.
#[derive(
    Clone,
    Copy,
    Debug,
    Display,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Pmi {
    #[display("none")]
    None,
    #[display("pmi2")]
    Pmi2,
    #[display("pmix")]
    #[value(aliases = ["pmix_v2", "pmix_v3", "pmix_v4", "pmix_v5", "pmix_v6"])]
    Pmix,
}

/// Each text completes "srun ...".
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobOutcome {
    #[display("works")]
    Works,
    #[display("starts every process as rank 0 of 1")]
    Splits,
    #[display("aborts the job")]
    Aborts,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MpiLibrary {
    pub family: MpiFamily,
    pub sonames: Names,
    /// The library must be linked to one of these, if any are given.
    #[serde(default)]
    pub needs: Names,
    /// It must define this symbol.
    pub defines: Option<String>,
    /// The image must have a file of this name.
    pub with_file: Option<String>,
    /// What is left out is not known.
    #[serde(default)]
    pub srun: BTreeMap<Pmi, JobOutcome>,
}

/// What a `starts` row says of an `mpirun`. The row's names are those of its real file.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MpiLauncher {
    pub family: MpiFamily,
    /// It is also any `mpirun` or `mpiexec` in a directory that has one of these.
    pub beside: Vec<String>,
    pub speaks: Pmi,
}

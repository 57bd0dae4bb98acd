//! What the rules look at.

use crate::finding::Finding;
use crate::gpu::{GpuUsers, Mismatch};
use crate::graph::Fault;
use crate::model::Analysis;

#[derive(Clone, Copy)]
pub struct CheckInput<'a> {
    pub analysis: &'a Analysis<'a>,
    pub users: &'a GpuUsers<'a>,
    /// How those users do not suit the target's GPUs and driver.
    pub mismatches: &'a [Mismatch<'a>],
    /// What an interactive shell changes; absent in trials.
    pub shell: Option<&'a ShellView>,
}

/// The findings with and without the start-up files of a shell.
pub struct ShellView {
    pub script: String,
    pub library_path: String,
    pub without: Vec<Finding>,
    pub with: Vec<Finding>,
}

impl CheckInput<'_> {
    /// A fault of the container as a whole.
    pub fn container(&self) -> Fault {
        Fault::at(self.analysis.container)
    }
}

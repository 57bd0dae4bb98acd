//! What the rules look at.

use crate::finding::{Finding, Problem};
use crate::gpu::{CudaFile, Tools};
use crate::graph::{Fault, Paths};
use crate::model::Analysis;

pub struct CheckInput<'a> {
    pub analysis: &'a Analysis<'a>,
    /// Rules only consult it to tell the likeliest story first.
    pub paths: &'a Paths<'a>,
    pub cuda_files: &'a [CudaFile<'a>],
    pub tools: &'a Tools<'a>,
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
    /// `None` if there is no fault.
    pub fn finding(
        &self,
        faults: impl IntoIterator<Item = Fault>,
        subject: &str,
        problem: Problem,
    ) -> Option<Finding> {
        Finding::new(self.paths, faults.into_iter().collect(), subject, problem)
    }

    /// A fault of the container as a whole.
    pub fn container(&self) -> Fault {
        Fault::at(self.analysis.container)
    }
}

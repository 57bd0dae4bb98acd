//! Everything that the user can say about how an image is to be judged.

use crate::graph::Severity;
use crate::host::Target;
use crate::launch::Override;
pub use crate::model::Expectation;
use crate::model::RunOptions;
use crate::policy::Policy;
use crate::tables::{Runtime, Tables};

#[derive(Clone, Debug)]
pub struct Options {
    pub env: Vec<Override>,
    /// More programs that must work.
    pub entries: Vec<String>,
    pub expectations: Vec<Expectation>,
    /// Directories that are filled at run time.
    pub mounts: Vec<String>,
    /// The SCIF app that is run.
    pub app: Option<String>,
    /// At least one; it may say nothing.
    pub targets: Vec<Target>,
    pub tables: Tables,
    pub fail_on: FailOn,
    pub policy: Policy,
}

impl Options {
    pub fn new(tables: Tables) -> Self {
        Self {
            env: Vec::new(),
            entries: Vec::new(),
            expectations: Vec::new(),
            mounts: Vec::new(),
            app: None,
            targets: vec![Target::default()],
            tables,
            fail_on: FailOn::Error,
            policy: Policy::default(),
        }
    }

    /// The part that bears on what happens in the image, rather than on what is made of it.
    pub fn run_options(&self, runtime: Option<Runtime>) -> RunOptions<'_> {
        RunOptions {
            env: &self.env,
            entries: &self.entries,
            expectations: &self.expectations,
            mounts: &self.mounts,
            app: self.app.as_deref(),
            runtime,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    Error,
    /// Errors, and gaps that leave the image unverified
    Unverified,
    Warning,
    Never,
}

impl FailOn {
    pub fn is_met_by(self, severity: Severity) -> bool {
        match self {
            Self::Error | Self::Unverified => severity >= Severity::Error,
            Self::Warning => severity >= Severity::Warning,
            Self::Never => false,
        }
    }
}

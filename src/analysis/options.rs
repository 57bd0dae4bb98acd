//! Everything that the user can say about how an image is to be judged.

use crate::deployment::{Container, Deployed, Deployment, Supplies};
use crate::graph::Severity;
use crate::host::Target;
use crate::launch::Override;
pub use crate::model::Expectation;
use crate::model::RunOptions;
use crate::policy::Policy;
use crate::tables::Tables;
use facts::image::Image;

#[derive(Clone, Debug)]
pub struct Options {
    /// The configuration's variables, which a container's own win over.
    pub env: Vec<Override>,
    /// At least one; it may say nothing.
    pub containers: Vec<Container>,
    /// What the command line says, which wins over each container.
    pub given: Deployment,
    pub supplies: Supplies,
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
            containers: vec![Container::default()],
            given: Deployment::default(),
            supplies: Supplies::new(),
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

    /// All that is said of one container: its platform's row, and then each source in turn.
    pub fn complete(&self, own: &Deployment) -> Deployment {
        let configured = Deployment { env: self.env.clone(), ..Deployment::default() };
        let stated = configured.amended(own).amended(&self.given);
        match stated.run_by.as_ref().and_then(|name| self.tables.run_by(name)) {
            Some(row) => row.deployment().amended(&stated),
            None => stated,
        }
    }

    /// The target as a container meets it.
    pub fn target_for(&self, image: &Image, deployment: &Deployment, target: &Target) -> Target {
        let row = deployment.run_by.as_ref().and_then(|name| self.tables.run_by(name));
        let runtime = target.runtime.or(row.and_then(|row| row.runtime));
        deployment.target_for(image, &Target { runtime, ..target.clone() })
    }

    /// The part that bears on what happens in the image, rather than on what is made of it.
    pub fn run_options<'a>(&'a self, deployed: &'a Deployed<'a>) -> RunOptions<'a> {
        RunOptions {
            deployed,
            entries: &self.entries,
            expectations: &self.expectations,
            mounts: &deployed.mounts,
            app: self.app.as_deref(),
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

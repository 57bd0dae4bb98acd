//! How one container is made from an image: what `docker run`, a Compose service or a pod says.

mod deployed;
mod refusal;
mod setting;
mod volumes;

use std::collections::BTreeMap;

use derive_more::Display;

pub use deployed::Deployed;
pub use refusal::Refusal;
pub use setting::Setting;
pub use volumes::{File, Source, Volume};

use crate::launch::Override;
use crate::tables::Vendor;
use facts::image::Node;

/// What is absent stays as the image has it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Deployment {
    pub manager: Manager,
    /// The name of a `run_by` row, which the other fields amend.
    pub run_by: Option<String>,
    /// Giving one also drops the image's `CMD`.
    pub entrypoint: Option<Vec<String>>,
    pub command: Option<Vec<String>>,
    /// `USER[:GROUP]`
    pub user: Option<String>,
    /// It takes the place of that user's group.
    pub group: Option<String>,
    pub more_groups: Vec<String>,
    /// Kubernetes' `runAsNonRoot`.
    pub refuses_root: bool,
    pub workdir: Option<String>,
    pub is_read_only: bool,
    pub env: Vec<Override>,
    /// Variables come from a source that could not be read.
    pub has_unknown_variables: bool,
    /// One such source. Unlike a Secret, a ConfigMap may well set a search path, and the user can give it.
    pub unread_config_map: Option<String>,
    pub volumes: Vec<Volume>,
    /// An empty one turns the image's off.
    pub health_check: Option<Vec<String>>,
    /// Probes and hooks.
    pub side_commands: Vec<SideCommand>,
    pub gpu: GpuRequest,
    /// Those that its manifest shows by itself.
    pub refusals: Vec<Refusal>,
}

/// One of the ways in which the user runs an image.
#[derive(Clone, Debug, Default)]
pub struct Container {
    pub name: Option<String>,
    pub deployment: Deployment,
}

/// The files of each volume whose source has been read.
pub type Supplies = BTreeMap<Volume, Node>;

/// Who has described a container.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Manager {
    /// Options or a configuration, which need not say all.
    #[default]
    User,
    Compose,
    Kubernetes,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GpuRequest {
    /// The target decides.
    #[default]
    Unstated,
    /// One of whichever vendor the target has.
    Any,
    Of(Vendor),
    None,
}

/// A command that is run in the container besides its own, and not through the entry point.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SideCommand {
    pub role: Role,
    pub argv: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display)]
#[display("{}", self.title())]
pub enum Role {
    HealthCheck,
    StartupProbe,
    LivenessProbe,
    ReadinessProbe,
    PostStart,
    PreStop,
    /// The title of the `run_by` row that needs it.
    Platform(String),
}

impl Role {
    pub fn title(&self) -> &str {
        match self {
            Self::HealthCheck => "the health check",
            Self::StartupProbe => "the startup probe",
            Self::LivenessProbe => "the liveness probe",
            Self::ReadinessProbe => "the readiness probe",
            Self::PostStart => "the postStart hook",
            Self::PreStop => "the preStop hook",
            Self::Platform(title) => title,
        }
    }
}

impl Deployment {
    /// Puts what `over` says in the place of this, as later options of `docker run` do.
    pub fn amended(mut self, over: &Self) -> Self {
        let over = over.clone();
        if over.entrypoint.is_some() {
            (self.entrypoint, self.command) = (over.entrypoint, None);
        }
        if over.user.is_some() {
            (self.user, self.group) = (over.user, None);
        }
        self.manager = self.manager.max(over.manager);
        self.run_by = over.run_by.or(self.run_by);
        self.command = over.command.or(self.command);
        self.group = over.group.or(self.group);
        self.more_groups.extend(over.more_groups);
        self.refuses_root |= over.refuses_root;
        self.workdir = over.workdir.or(self.workdir);
        self.is_read_only |= over.is_read_only;
        self.env.extend(over.env);
        self.has_unknown_variables |= over.has_unknown_variables;
        self.unread_config_map = over.unread_config_map.clone().or(self.unread_config_map);
        self.volumes.retain(|own| over.volumes.iter().all(|new| new.target != own.target));
        self.volumes.extend(over.volumes);
        self.health_check = over.health_check.or(self.health_check);
        self.side_commands.extend(over.side_commands);
        self.refusals.extend(over.refusals);
        if over.gpu != GpuRequest::Unstated {
            self.gpu = over.gpu;
        }
        self
    }

    /// Whether the user has said what the container runs.
    pub fn names_command(&self) -> bool {
        self.entrypoint.is_some() || self.command.is_some()
    }

    /// Whether it stands for a whole manifest or command line, and so has all of the container's mounts.
    pub fn lists_all_mounts(&self) -> bool {
        let is_spelled_out = self.names_command() || !self.volumes.is_empty();
        self.run_by.is_none() && (self.manager != Manager::User || is_spelled_out)
    }
}

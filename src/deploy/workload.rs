//! A container of a manifest.

use std::collections::{BTreeMap, BTreeSet};

use super::document::Object;
use analysis::deployment::{Deployment, Role, Setting};

#[derive(Clone, Debug, Hash)]
pub struct Workload {
    /// `NAMESPACE/KIND/NAME/CONTAINER`, or `PROJECT/SERVICE`.
    pub name: String,
    /// As `check` would take it.
    pub image: String,
    pub deployment: Deployment,
    /// The one that it asks for.
    pub architecture: Option<String>,
    /// The positions of the targets on which it can land.
    pub targets: BTreeSet<usize>,
    /// How many pods have it.
    pub copies: usize,
    pub file: String,
    pub lines: Lines,
}

/// The lines of a container's keys.
#[derive(Clone, Debug, Default, Hash)]
pub struct Lines(BTreeMap<String, u32>);

impl Lines {
    /// Those at and below this JSON pointer, by their last key.
    pub(super) fn of(object: &Object, pointer: &str) -> Self {
        let start = format!("{pointer}/");
        let own = object
            .lines
            .range(start.clone()..)
            .map_while(|(it, line)| Some((it.strip_prefix(&start)?, *line)));
        let direct = own.map(|(key, line)| (key.trim_start_matches("lifecycle/"), line));
        Self(
            direct
                .filter(|(key, _)| !key.contains('/'))
                .map(|(key, line)| (key.to_owned(), line))
                .collect(),
        )
    }

    /// That of a setting, or else of the image.
    pub fn line(&self, setting: Option<&Setting>) -> u32 {
        let keys: &[&str] = match setting {
            Some(Setting::Volume(_)) => &["volumeMounts", "volumes"],
            Some(Setting::Variable(_)) => &["env", "environment"],
            Some(Setting::User) => &["securityContext", "user"],
            Some(Setting::ReadOnly) => &["securityContext", "read_only"],
            Some(Setting::Directory) => &["workingDir", "working_dir"],
            Some(Setting::Entrypoint | Setting::Command) => &["entrypoint", "command", "args"],
            Some(Setting::Side(Role::HealthCheck)) => &["healthcheck"],
            Some(Setting::Side(Role::StartupProbe)) => &["startupProbe"],
            Some(Setting::Side(Role::LivenessProbe)) => &["livenessProbe"],
            Some(Setting::Side(Role::ReadinessProbe)) => &["readinessProbe"],
            Some(Setting::Side(Role::PostStart)) => &["postStart"],
            Some(Setting::Side(Role::PreStop)) => &["preStop"],
            Some(Setting::Side(Role::Platform(_))) | None => &[],
        };
        keys.iter()
            .chain(&["image", "build"])
            .find_map(|key| self.0.get(*key))
            .copied()
            .unwrap_or(1)
    }
}

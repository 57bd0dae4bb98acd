//! How a service or a workflow manager starts an image, and what it needs there.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Runtime, Tables};
use crate::deployment::{Deployment, Role, SideCommand, Source, Volume};
use crate::launch::Override;
use facts::base::path;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunBy {
    pub name: String,
    pub title: String,
    pub entrypoint: Option<Vec<String>>,
    pub command: Option<Vec<String>>,
    pub user: Option<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(default)]
    pub read_only: bool,
    /// Empty directories that any user can write to.
    #[serde(default)]
    pub scratch: Vec<String>,
    /// Directories that it fills.
    #[serde(default)]
    pub mounts: Vec<String>,
    /// The programs that it runs in the container.
    #[serde(default)]
    pub needs: Vec<String>,
    pub runtime: Option<Runtime>,
    #[serde(default)]
    pub refuses_index: bool,
}

impl RunBy {
    pub fn deployment(&self) -> Deployment {
        let volume = |source: Source| {
            move |dir: &String| Volume {
                target: path::clean(dir),
                source: source.clone(),
                is_read_only: false,
            }
        };
        let scratch =
            self.scratch.iter().map(volume(Source::Empty { mode: Some(0o777), uid: 0, gid: 0 }));
        let variable = |(name, value): (&String, &String)| Override {
            name: name.clone(),
            value: Some(value.clone()),
        };
        // With this argument, a shell or an interpreter is not taken to wait for a program.
        let need = |program: &String| SideCommand {
            role: Role::Platform(self.title.clone()),
            argv: vec![program.clone(), "--version".to_owned()],
        };
        Deployment {
            entrypoint: self.entrypoint.clone(),
            command: self.command.clone(),
            user: self.user.clone(),
            is_read_only: self.read_only,
            env: self.env.iter().map(variable).collect(),
            volumes: scratch.chain(self.mounts.iter().map(volume(Source::Unknown))).collect(),
            // No such platform reads Docker's health check.
            health_check: Some(Vec::new()),
            side_commands: self.needs.iter().map(need).collect(),
            ..Deployment::default()
        }
    }
}

impl Tables {
    pub fn run_by(&self, name: &str) -> Option<&RunBy> {
        self.platforms.iter().find(|row| row.name.eq_ignore_ascii_case(name))
    }
}

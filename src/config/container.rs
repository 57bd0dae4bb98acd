//! `[[container]]`: one of the ways in which the image is run.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use toml::Spanned;

use super::mistake::{Source, Text};
use super::{Readers, beside, platform, variables};
use crate::deploy::docker;
use analysis::deployment::{Container, Deployment, GpuRequest};
use analysis::tables::Tables;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a `name`")]
pub struct Table {
    name: Text,
    run_by: Option<Text>,
    entrypoint: Option<Vec<String>>,
    command: Option<Vec<String>>,
    user: Option<String>,
    #[serde(default)]
    groups: Vec<String>,
    workdir: Option<Text>,
    #[serde(default)]
    read_only: bool,
    #[serde(default)]
    volumes: Vec<Text>,
    #[serde(default)]
    tmpfs: Vec<Text>,
    #[serde(default)]
    env_files: Vec<Text>,
    #[serde(default)]
    env: BTreeMap<Text, Spanned<toml::Value>>,
    health_check: Option<Vec<String>>,
    gpu: Option<bool>,
}

pub fn resolve(
    all: &[Table],
    source: Source,
    tables: &Tables,
    read: &dyn Readers,
) -> Result<Vec<Container>> {
    let mut containers: Vec<Container> = Vec::new();
    for table in all {
        let name = source.check(&table.name, |name| {
            match containers.iter().any(|it| it.name.as_ref() == Some(name)) {
                true => Err("another container has this name"),
                false => Ok(name.clone()),
            }
        })?;
        containers.push(Container {
            name: Some(name),
            deployment: table.deployment(source, tables, read)?,
        });
    }
    Ok(containers)
}

impl Table {
    fn deployment(
        &self,
        source: Source,
        tables: &Tables,
        read: &dyn Readers,
    ) -> Result<Deployment> {
        let (mut volumes, mut env) = (Vec::new(), Vec::new());
        let base = source.file.parent().unwrap_or(Path::new(""));
        for written in &self.volumes {
            volumes.push(source.check(written, |text| docker::volume(text, base))?);
        }
        for written in &self.tmpfs {
            volumes.push(source.check(written, |text| docker::tmpfs(text))?);
        }
        for name in &self.env_files {
            env.extend(source.check(name, |name| read.variables(&beside(source.file, name)))?);
        }
        env.extend(variables(source, &self.env)?);
        Ok(Deployment {
            run_by: self
                .run_by
                .as_ref()
                .map(|it| source.check(it, |name| platform(name, tables)))
                .transpose()?,
            entrypoint: self.entrypoint.clone(),
            command: self.command.clone(),
            user: self.user.clone(),
            more_groups: self.groups.clone(),
            workdir: self
                .workdir
                .as_ref()
                .map(|it| source.check(it, |dir| docker::target(dir)))
                .transpose()?,
            is_read_only: self.read_only,
            env,
            volumes,
            health_check: self.health_check.clone(),
            gpu: match self.gpu {
                Some(true) => GpuRequest::Any,
                Some(false) => GpuRequest::None,
                None => GpuRequest::Unstated,
            },
            ..Deployment::default()
        })
    }
}

//! The options that `docker run` has too, with the same meaning.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use clap::Args;

use super::user_files::UserFiles;
use crate::config::{self, Readers};
use crate::deploy::docker;
use analysis::deployment::{Deployment, Volume};
use analysis::launch::Override;
use analysis::options::Options;
use facts::base::text;
use facts::image::health_command;

#[derive(Args, Debug)]
#[command(next_help_heading = "The container")]
pub struct ContainerArgs {
    /// Run this in the place of the image's ENTRYPOINT, and drop its CMD
    #[arg(long, value_name = "PROGRAM")]
    entrypoint: Option<String>,
    /// Set a variable; NAME alone passes on its value here
    #[arg(long, short, value_name = "NAME[=VALUE]", value_parser = parse_override)]
    env: Vec<Override>,
    /// Set the variables of a file with NAME=VALUE on each line
    #[arg(long, value_name = "FILE")]
    env_file: Vec<PathBuf>,
    /// The user, by name or by number
    #[arg(long, short, value_name = "USER[:GROUP]")]
    user: Option<String>,
    /// A further group of that user
    #[arg(long, value_name = "GROUP")]
    group_add: Vec<String>,
    /// The working directory
    #[arg(long, short, value_name = "DIR", value_parser = docker::target, visible_alias = "pwd")]
    workdir: Option<String>,
    /// The root file system is read-only
    #[arg(long)]
    read_only: bool,
    /// Mount a volume, or a path, which is read if this machine has it
    #[arg(long, value_name = "[SOURCE:]TARGET[:ro]", value_parser = |text: &str| docker::volume(text, Path::new("")))]
    volume: Vec<Volume>,
    /// Mount an empty directory
    #[arg(long, value_name = "TARGET[:OPTIONS]", value_parser = docker::tmpfs)]
    tmpfs: Vec<Volume>,
    /// A directory of the image that is added to at run time, or type=...,source=...,target=...
    #[arg(long, value_name = "DIR", value_parser = parse_mount)]
    mount: Vec<Mount>,
    /// A shell's line that takes the place of the image's HEALTHCHECK
    #[arg(long, value_name = "LINE")]
    health_cmd: Option<String>,
    /// The image's HEALTHCHECK is not run
    #[arg(long, conflicts_with = "health_cmd")]
    no_healthcheck: bool,
    /// Start it as this job system does: lambda, sagemaker, sagemaker-training, nextflow or pyxis
    #[arg(long, value_name = "SYSTEM")]
    run_by: Option<String>,
    /// Take only this [[container]] of the configuration
    #[arg(long, value_name = "NAME")]
    container: Option<String>,
}

#[derive(Clone, Debug)]
enum Mount {
    Addition(String),
    Dockers(Volume),
}

/// It is not marked as clap's `last`, since the image's own name may follow the `--` too.
#[derive(Args, Debug, Default)]
pub struct CommandArgs {
    /// Takes the place of the image's CMD. For a SIF, it is run as by `apptainer exec`
    #[arg(value_name = "-- COMMAND", help_heading = None)]
    words: Vec<String>,
}

impl CommandArgs {
    /// Without the `--`, a second image would be taken for a command. `arguments` are the program's.
    pub fn expect_separator(&self, arguments: &[OsString]) -> Result<()> {
        let after = arguments.iter().skip_while(|it| *it != "--").count().saturating_sub(1);
        let Some(word) = self.words.first().filter(|_| self.words.len() > after) else {
            return Ok(());
        };
        let is_mount = arguments
            .windows(2)
            .any(|pair| pair[0] == "-v" && pair[1].as_os_str() == word.as_str());
        let hint = if is_mount && word.contains(":/") {
            "-v is short for --verbose, so write --volume"
        } else {
            "put -- before a command, and use `loadline audit` for several images"
        };
        bail!("unexpected argument `{word}`; {hint}")
    }

    pub fn apply(&self, mut options: Options) -> Options {
        options.given.command = Some(self.words.clone()).filter(|it| !it.is_empty());
        options
    }
}

fn parse_override(text: &str) -> Result<Override, String> {
    let (name, value) = text.split_once('=').map_or_else(
        || (text, std::env::var(text).ok()),
        |(name, value)| (name, Some(value.to_owned())),
    );
    if name.is_empty() {
        Err("the variable has no name".to_owned())
    } else {
        Ok(Override { name: name.to_owned(), value })
    }
}

fn parse_mount(text: &str) -> Result<Mount, String> {
    match !text.starts_with('/') && text.contains('=') {
        true => docker::mount(text).map(Mount::Dockers),
        false => docker::target(text).map(Mount::Addition),
    }
}

impl ContainerArgs {
    pub fn apply(&self, options: &mut Options, files: &UserFiles) -> Result<()> {
        let (mut env, mut volumes) = (Vec::new(), [&self.volume[..], &self.tmpfs].concat());
        for file in &self.env_file {
            env.extend(files.variables(file)?);
        }
        env.extend_from_slice(&self.env);
        for mount in &self.mount {
            match mount {
                Mount::Addition(dir) => options.mounts.push(dir.clone()),
                Mount::Dockers(volume) => volumes.push(volume.clone()),
            }
        }
        for (position, Volume { target, .. }) in volumes.iter().enumerate() {
            ensure!(
                volumes[..position].iter().all(|it| it.target != *target),
                "{target} is mounted twice"
            );
        }
        let run_by = self.run_by.as_ref().map(|name| config::platform(name, &options.tables));
        let check = self
            .health_cmd
            .clone()
            .map(|line| health_command(&["CMD-SHELL".to_owned(), line], &[]));
        options.given = Deployment {
            run_by: run_by.transpose().map_err(|why| anyhow!(why))?,
            entrypoint: self
                .entrypoint
                .clone()
                .map(|it| Vec::from_iter(Some(it).filter(|it| !it.is_empty()))),
            user: self.user.clone().filter(|it| !it.is_empty()),
            more_groups: self.group_add.clone(),
            workdir: self.workdir.clone(),
            is_read_only: self.read_only,
            env,
            volumes,
            health_check: check.or(self.no_healthcheck.then(Vec::new)),
            ..Deployment::default()
        };
        if let Some(name) = &self.container {
            let names = text::list(options.containers.iter().filter_map(|it| it.name.as_ref()), 16);
            options.containers.retain(|it| it.name.as_ref() == Some(name));
            let names = if names.is_empty() { "none" } else { &names };
            ensure!(
                !options.containers.is_empty(),
                "the configuration has no container `{name}`; it has {names}"
            );
        }
        Ok(())
    }
}

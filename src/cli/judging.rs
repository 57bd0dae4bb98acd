//! The options that say how an image is run and judged.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::reading::parse_file;
use crate::knowledge::{Knowledge, Runtime};
use crate::options::{Expectation, FailOn, Options};
use crate::runtime::Override;
use crate::target::{Driver, Gpu, Profile, Target};

/// What every command that models the image's processes takes.
#[derive(Args)]
#[command(next_help_heading = "How the image is run")]
pub struct RunArgs {
    /// Set a variable, as `docker run` does; NAME alone passes on its value here
    #[arg(long, short, value_name = "NAME[=VALUE]", value_parser = parse_override)]
    env: Vec<Override>,
    /// Another program that must work
    #[arg(long, value_name = "PATH")]
    entry: Vec<String>,
    /// The container runtime [default: apptainer for a SIF, else docker]
    #[arg(long, ignore_case = true)]
    runtime: Option<Runtime>,
    /// A TOML file with more rows for the built-in tables
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Targets and verdict")]
pub struct JudgeArgs {
    /// A GPU to run on: h100, "RTX 3090", sm_90 or 9.0
    #[arg(long, value_name = "GPU", value_delimiter = ',')]
    gpu: Vec<String>,
    /// The host's driver: 535, 580.178.04 or 550.54.15-p2p
    #[arg(long, value_name = "VERSION")]
    driver: Option<Driver>,
    /// A profile from `loadline host`, or the pasted output of nvidia-smi
    #[arg(long, value_name = "FILE")]
    host: Vec<PathBuf>,
    /// The directory whose copy of a library must win
    #[arg(long, value_name = "SONAME=DIR")]
    expect: Vec<Expectation>,
    /// The least severity that makes the check fail [default: error]
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<FailOn>,
    #[command(flatten)]
    run: RunArgs,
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

pub fn knowledge(files: &[PathBuf]) -> Result<Knowledge> {
    let mut knowledge = Knowledge::default();
    for file in files {
        knowledge.append(parse_file(file, |text| Ok(toml::from_str(text)?))?);
    }
    knowledge.with_built_in()
}

impl RunArgs {
    pub fn options(&self) -> Result<Options> {
        Ok(Options {
            env: self.env.clone(),
            entries: self.entry.clone(),
            targets: vec![Target { runtime: self.runtime, ..Target::default() }],
            ..Options::new(knowledge(&self.rules)?)
        })
    }
}

impl JudgeArgs {
    pub fn options(&self) -> Result<Options> {
        let mut options = self.run.options()?;
        let knowledge = &options.knowledge;
        let gpus: Vec<_> =
            self.gpu.iter().map(|name| Gpu::parse(name, knowledge)).collect::<Result<_>>()?;
        let read = |file: &PathBuf| {
            parse_file(file, |text| {
                Profile::parse(text)?.into_target(&file.display().to_string(), knowledge)
            })
        };
        let hosts: Vec<_> = self.host.iter().map(read).collect::<Result<_>>()?;
        if !hosts.is_empty() {
            options.targets = hosts;
        }
        // Flags win over what a host's file says.
        for target in &mut options.targets {
            target.runtime = self.run.runtime.or(target.runtime);
            if !gpus.is_empty() {
                target.gpus.clone_from(&gpus);
            }
            if self.driver.is_some() {
                (target.driver, target.libraries) = (self.driver.clone(), Vec::new());
            }
        }
        options.expectations.clone_from(&self.expect);
        options.fail_on = self.fail_on.unwrap_or(options.fail_on);
        Ok(options)
    }
}

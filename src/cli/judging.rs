//! The options that say how an image is run and judged. Each wins over the configuration file.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::reading::parse_file;
use crate::config::{self, Readers};
use crate::host::{Driver, Gpu, Profile, Target};
use crate::launch::Override;
use crate::options::{Expectation, FailOn, Options};
use crate::policy::Ignore;
use crate::tables::{Runtime, Tables};

/// What every command that models the image's processes takes.
#[derive(Args)]
#[command(next_help_heading = "How the image is run")]
pub struct RunArgs {
    /// The configuration file [default: loadline.toml, if it is in this directory]
    #[arg(long, value_name = "FILE", env = "LOADLINE_CONFIG")]
    config: Option<PathBuf>,
    /// Read no configuration file
    #[arg(long)]
    no_config: bool,
    /// Set a variable, as `docker run` does; NAME alone passes on its value here
    #[arg(long, short, value_name = "NAME[=VALUE]", value_parser = parse_override)]
    env: Vec<Override>,
    /// Another program that must work, or python:MODULE for a module that must import
    #[arg(long, value_name = "PATH", value_parser = config::entry)]
    entry: Vec<String>,
    /// A directory of the image that is filled at run time
    #[arg(long, value_name = "DIR", value_parser = config::directory)]
    mount: Vec<String>,
    /// The container runtime [default: apptainer for a SIF, else nvidia]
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
    /// Accept findings: RULE, RULE:SUBJECT, or any of rule=ID,subject=NAME,path=GLOB,package=NAME
    #[arg(long, value_name = "WHAT", value_parser = config::parse_ignore)]
    ignore: Vec<Ignore>,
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

fn read_rules(file: &Path) -> Result<Tables> {
    parse_file(file, |text| Ok(toml::from_str(text)?))
}

fn read_host(file: &Path, tables: &Tables) -> Result<Target> {
    let name = file.display().to_string();
    parse_file(file, |text| Profile::parse(text)?.into_target(&name, tables))
}

fn rows(files: &[PathBuf]) -> Result<Tables> {
    let mut tables = Tables::default();
    for file in files {
        tables.append(read_rules(file)?);
    }
    Ok(tables)
}

pub fn tables(files: &[PathBuf]) -> Result<Tables> {
    rows(files)?.with_built_in()
}

impl RunArgs {
    fn config_file(&self) -> Option<&Path> {
        // A dangling link is a file that was meant to be read, so it is reported.
        let usual =
            Some(Path::new(config::FILE_NAME)).filter(|file| file.symlink_metadata().is_ok());
        self.config.as_deref().or(usual).filter(|_| !self.no_config)
    }

    pub fn options(&self) -> Result<Options> {
        let mut options = match self.config_file() {
            Some(file) => {
                let (rows, read) =
                    (rows(&self.rules)?, Readers { rules: read_rules, host: read_host });
                parse_file(file, |text| config::parse(file, text, rows, &read))?
            }
            None => Options::new(tables(&self.rules)?),
        };
        options.env.extend_from_slice(&self.env);
        options.entries.extend_from_slice(&self.entry);
        options.mounts.extend_from_slice(&self.mount);
        for target in &mut options.targets {
            config::restate(target, &[], None, self.runtime);
        }
        Ok(options)
    }
}

impl JudgeArgs {
    pub fn options(&self) -> Result<Options> {
        let mut options = self.run.options()?;
        let tables = &options.tables;
        let gpus: Vec<_> =
            self.gpu.iter().map(|name| Gpu::parse(name, tables)).collect::<Result<_>>()?;
        if !self.host.is_empty() {
            options.targets =
                self.host.iter().map(|file| read_host(file, tables)).collect::<Result<_>>()?;
        }
        for target in &mut options.targets {
            config::restate(target, &gpus, self.driver.as_ref(), self.run.runtime);
        }
        options.expectations.retain(|kept| self.expect.iter().all(|new| new.soname != kept.soname));
        options.expectations.extend_from_slice(&self.expect);
        options.fail_on = self.fail_on.unwrap_or(options.fail_on);
        options.policy.ignores.extend_from_slice(&self.ignore);
        Ok(options)
    }
}

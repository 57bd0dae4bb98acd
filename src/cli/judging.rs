//! The options that say how an image is run and judged. Each wins over the configuration file.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;

use super::container::ContainerArgs;
use super::output;
use super::user_files::UserFiles;
use crate::config::{self, Readers};
use crate::deploy;
use analysis::host::{Driver, Gpu, Job, Target};
use analysis::options::{Expectation, FailOn, Options};
use analysis::policy::Ignore;
use analysis::tables::{Pmi, Runtime, Tables, Vendor};
use facts::elf::CpuLevel;

/// What every command that models the image's processes takes.
#[derive(Args, Debug)]
#[command(next_help_heading = "How the image is run")]
pub struct RunArgs {
    /// The configuration file [default: loadline.toml, if it is in this directory]
    #[arg(long, value_name = "FILE", env = "LOADLINE_CONFIG")]
    config: Option<PathBuf>,
    /// Read no configuration file
    #[arg(long)]
    no_config: bool,
    /// Another program that must work, or python:MODULE for a module that must import
    #[arg(long, value_name = "PATH", value_parser = config::entry)]
    entry: Vec<String>,
    /// The SCIF app to run, as with `apptainer run --app`
    #[arg(long, value_name = "NAME")]
    app: Option<String>,
    /// The container runtime [default: apptainer for a SIF, enroot for its images, jetson for a Jetson or its images, else nvidia]
    #[arg(long, ignore_case = true)]
    runtime: Option<Runtime>,
    /// A TOML file with more rows for the built-in tables
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    #[command(flatten)]
    container: ContainerArgs,
}

#[derive(Args, Debug)]
#[command(next_help_heading = "Targets and verdict")]
pub struct JudgeArgs {
    /// A GPU to run on: h100, "RTX 3090", sm_90, 9.0, mi300x or gfx942
    #[arg(long, value_name = "GPU", value_delimiter = ',')]
    gpu: Vec<String>,
    /// NVIDIA's driver on the host: 535, 580.178.04 or 550.54.15-p2p
    #[arg(long, value_name = "VERSION")]
    driver: Option<Driver>,
    /// A profile from `loadline host`, the pasted output of nvidia-smi, rocminfo or amd-smi, or `kubectl get nodes -o json`
    #[arg(long, value_name = "FILE", visible_alias = "nodes")]
    host: Vec<PathBuf>,
    /// The level of the host's CPU: x86-64, x86-64-v2, x86-64-v3 or x86-64-v4
    #[arg(long, value_name = "LEVEL")]
    cpu: Option<CpuLevel>,
    /// The host's page size: 4K, 16K or 64K
    #[arg(long, value_name = "SIZE", value_parser = parse_page_size)]
    page_size: Option<u32>,
    /// The job is started by `srun --mpi=TYPE`
    #[arg(long, value_name = "TYPE")]
    srun: Option<Pmi>,
    /// The MPI of the --host profile is bound into the container, first on the library path
    #[arg(long)]
    bind_mpi: bool,
    /// The directory whose copy of a library must win
    #[arg(long, value_name = "SONAME=DIR")]
    expect: Vec<Expectation>,
    /// What makes the check fail: a least severity, or also an open gap [default: error]
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<FailOn>,
    /// Accept findings: RULE, RULE:SUBJECT, or any of rule=ID,subject=NAME,path=GLOB,package=NAME,repository=NAME
    #[arg(long, value_name = "WHAT", value_parser = config::parse_ignore)]
    ignore: Vec<Ignore>,
    #[command(flatten)]
    run: RunArgs,
}

fn parse_page_size(text: &str) -> Result<u32, String> {
    match text.to_lowercase().trim_end_matches(['i', 'b']) {
        "4k" | "4096" => Ok(4096),
        "16k" | "16384" => Ok(16_384),
        "64k" | "65536" => Ok(65_536),
        _ => Err("expected 4K, 16K or 64K".to_owned()),
    }
}

fn rows(paths: &[PathBuf], files: &UserFiles) -> Result<Tables> {
    let mut tables = Tables::default();
    for path in paths {
        tables.append(files.rules(path)?);
    }
    Ok(tables)
}

pub fn tables(paths: &[PathBuf], files: &UserFiles) -> Result<Tables> {
    rows(paths, files)?.with_built_in()
}

impl RunArgs {
    fn config_file(&self, files: &UserFiles) -> Option<&Path> {
        if self.no_config {
            return None;
        }
        self.config.as_deref().or(Some(Path::new(config::FILE_NAME)).filter(|it| files.has(it)))
    }

    pub fn options(&self, files: &UserFiles) -> Result<Options> {
        let mut options = match self.config_file(files) {
            Some(file) => {
                let rows = rows(&self.rules, files)?;
                files.parse(file, |text| config::parse(file, text, rows, files))?
            }
            None => Options::new(tables(&self.rules, files)?),
        };
        self.container.apply(&mut options, files)?;
        let configured = options.containers.iter().map(|it| &it.deployment);
        for deployment in configured.chain([&options.given]) {
            deploy::read_sources(deployment, &mut options.supplies)
                .iter()
                .for_each(|it| output::warn(it));
        }
        options.entries.extend_from_slice(&self.entry);
        options.app.clone_from(&self.app);
        for target in &mut options.targets {
            config::restate(target, &[], None, self.runtime);
        }
        Ok(options)
    }
}

impl JudgeArgs {
    pub fn options(&self, files: &UserFiles) -> Result<Options> {
        let mut options = self.run.options(files)?;
        let tables = &options.tables;
        let gpus = Gpu::parse_all(&self.gpu, tables)?;
        if !self.host.is_empty() {
            let targets = self.host.iter().map(|file| files.host(file, tables));
            options.targets = targets.collect::<Result<Vec<_>>>()?.concat();
        }
        for target in &mut options.targets {
            config::restate(target, &gpus, self.driver.as_ref(), self.run.runtime);
            target.cpu.level = self.cpu.or(target.cpu.level);
            target.cpu.page_size = self.page_size.or(target.cpu.page_size);
            target.job = Job { binds_mpi: self.bind_mpi, srun: self.srun };
            ensure!(
                target.mpi.is_some() || !self.bind_mpi,
                "--bind-mpi needs a --host profile that has an MPI; run `loadline host` after loading its module"
            );
        }
        ensure!(
            self.driver.is_none()
                || gpus.is_empty()
                || gpus.iter().any(|it| it.vendor == Vendor::Nvidia),
            "--driver is the version of NVIDIA's driver; leave it out for AMD's GPUs"
        );
        options.targets = options.targets.into_iter().flat_map(Target::into_machines).collect();
        options.expectations.retain(|kept| self.expect.iter().all(|new| new.soname != kept.soname));
        options.expectations.extend_from_slice(&self.expect);
        options.fail_on = self.fail_on.unwrap_or(options.fail_on);
        options.policy.ignores.extend_from_slice(&self.ignore);
        Ok(options)
    }
}

//! `loadline check`: reads an image, judges it and writes the report.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::Outcome;
use super::judging::JudgeArgs;
use super::reading::ReadArgs;
use super::reporting::ReportArgs;
use super::user_files::UserFiles;
use crate::input::source::registry::Pool;
use crate::options::Options;
use crate::policy::Baseline;
use crate::render::json;

pub const IMAGE_HELP: &str = "A SIF, an OCI layout or archive, a Docker archive (- for standard \
                              input), a directory, or the name of an image in an engine or a \
                              registry";

const EXAMPLES: &str = "\
Examples:
  loadline check image.sif
  loadline check app:latest --gpu h100 --driver 550
  loadline check app:new --base app:released
  loadline check app:latest --output html=report.html";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[arg(help = IMAGE_HELP)]
    image: String,
    /// Read IMAGE from a registry only if it starts with docker:// or oras://, or has a digest
    #[arg(long)]
    local: bool,
    /// Report only what is new since this JSON report
    #[arg(long, value_name = "REPORT")]
    baseline: Option<PathBuf>,
    /// Report only what is new since this image: the base image, or the last release
    #[arg(long, value_name = "IMAGE", conflicts_with = "baseline")]
    base: Option<String>,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    judge: JudgeArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let files = UserFiles::default();
    let (options, reporter) = (args.judge.options(&files)?, args.report.reporter(&files)?);
    let images = [&args.image].into_iter().chain(&args.base).map(String::as_str);
    let inputs = [files.paths(), Vec::from_iter(args.baseline.clone())].concat();
    reporter.spare(images.clone(), &inputs)?;

    let mut pool = Pool::for_arguments(images);
    let earlier = args.earlier(&pool, &options, &files)?;
    pool.takes_bare_names = !args.local;
    let mut report = args.read.judge(&args.image, &pool, &options)?;
    if let Some((name, baseline)) = earlier {
        report.compare(&name, &baseline)?;
    }
    reporter.write(&report)?;
    Ok(Outcome::of(report.passed()))
}

impl Args {
    /// What to compare with. It comes first, so that two images are never in memory together.
    fn earlier(
        &self,
        pool: &Pool,
        options: &Options,
        files: &UserFiles,
    ) -> Result<Option<(String, Baseline)>> {
        let is_piped =
            self.base.as_deref() == Some("-") || self.baseline.as_deref() == Some(Path::new("-"));
        ensure!(
            !(is_piped && self.image == "-"),
            "standard input can hold the image or what it is compared with, but not both"
        );
        Ok(match (&self.baseline, &self.base) {
            (Some(file), _) => {
                let baseline =
                    files.parse(file, |text| Baseline::parse(text, json::SCHEMA_VERSION))?;
                Some((file.display().to_string(), baseline))
            }
            (None, Some(base)) => {
                let report = self.read.judge(base, pool, options)?;
                Some((base.clone(), report.as_baseline()?))
            }
            (None, None) => None,
        })
    }
}

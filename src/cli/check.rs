//! `loadline check`: reads an image, judges it and writes the report.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::Outcome;
use super::container::CommandArgs;
use super::judging::JudgeArgs;
use super::reading::ReadArgs;
use super::reporting::ReportArgs;
use super::user_files::UserFiles;
use crate::platforms::Wanted;
use crate::render::json;
use analysis::policy::Baseline;
use analysis::report::Report;
use read::source::registry::Pool;

pub const IMAGE_HELP: &str = "A SIF, an OCI layout or archive, a Docker archive (- for standard \
                              input), a directory, or the name of an image in an engine or a \
                              registry. check, compat and inspect also take a wheel or an ELF file";

const EXAMPLES: &str = "\
Examples:
  loadline check image.sif
  loadline check app:latest --gpu h100 --driver 550
  loadline check app:latest --user 1000 --read-only -- python worker.py
  loadline check app:new --base app:released
  loadline check app:latest --output html=report.html";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[arg(help = IMAGE_HELP)]
    image: String,
    #[command(flatten)]
    pub command: CommandArgs,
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
    let (options, reporter) =
        (args.command.apply(args.judge.options(&files)?), args.report.reporter(&files)?);
    let images = [&args.image].into_iter().chain(&args.base).map(String::as_str);
    let inputs = [files.paths(), Vec::from_iter(args.baseline.clone())].concat();
    reporter.claim_outputs(images.clone(), &inputs)?;

    let is_piped =
        args.base.as_deref() == Some("-") || args.baseline.as_deref() == Some(Path::new("-"));
    ensure!(
        !(is_piped && args.image == "-"),
        "standard input can hold the image or what it is compared with, but not both"
    );
    let parse =
        |file: &PathBuf| files.parse(file, |text| Baseline::parse(text, json::SCHEMA_VERSION));
    let baseline = args.baseline.as_ref().map(parse).transpose()?;

    let (mut pool, named) = (Pool::for_arguments(images), args.read.platform.as_ref());
    pool.takes_bare_names = !args.local;
    let mut report =
        args.read.judge(&args.image, &Wanted::new(named, &options.targets), &pool, &options)?;
    if let Some((file, baseline)) = args.baseline.as_ref().zip(baseline) {
        compare(&mut report, &file.display().to_string(), &baseline)?;
    } else if let Some(base) = &args.base {
        pool.takes_bare_names = true;
        let earlier = args.read.judge(base, &Wanted::like(named, &report), &pool, &options)?;
        compare(&mut report, base, &as_baseline(&earlier)?)?;
    }
    reporter.write(&report)?;
    Ok(Outcome::of(report.passed()))
}

/// By way of JSON, so that `--base` and `--baseline` cannot come to differ.
fn as_baseline(report: &Report) -> Result<Baseline> {
    Baseline::parse(&json::render(report), json::SCHEMA_VERSION)
}

/// Sets aside the findings that `baseline` has too.
fn compare(report: &mut Report, name: &str, baseline: &Baseline) -> Result<()> {
    let now = as_baseline(report)?;
    report.accept_gaps_of(baseline);
    let ignored = report.ruling.ignored.iter().map(|ignored| &ignored.finding);
    report.comparison = Some(baseline.compare(name, &now, &mut report.findings, ignored));
    Ok(())
}

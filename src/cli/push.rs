//! `loadline push`: checks an image, and pushes it if it passes.

use anyhow::{Context, Result, anyhow};

use super::judging::JudgeArgs;
use super::reading::ReadArgs;
use super::reporting::ReportArgs;
use super::user_files::UserFiles;
use super::{Outcome, output};
use crate::platforms;
use crate::push::PinnedImage;
use read::scan::Verification;
use read::source::daemon::EngineKind;
use read::source::{Platforms, ReadOptions};

#[derive(clap::Args)]
pub struct Args {
    /// The name of an image in Docker or Podman, or a SIF file
    image: String,
    /// HOST/NAME:TAG, or oras://HOST/NAME:TAG for a SIF [default: the image's name]
    destination: Option<String>,
    /// The engine that holds the image [default: the first that does]
    #[arg(long, value_name = "ENGINE")]
    with: Option<EngineKind>,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    judge: JudgeArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let (files, chosen) = (UserFiles::default(), args.read.platform.as_ref());
    let (options, reporter) = (args.judge.options(&files)?, args.report.reporter(&files)?);
    reporter.claim_outputs([&*args.image].into_iter(), &files.paths())?;
    let network = args.read.network.network();
    let engines = args.with.as_ref().map_or(&EngineKind::ALL[..], std::slice::from_ref);
    let failure = || format!("cannot push {}", args.image);
    let pinned = PinnedImage::find(&args.image, args.destination.as_deref(), engines, &network)
        .with_context(failure)?;
    // Docker pushes every platform that it holds, unless one is chosen.
    let wanted = chosen.map_or(Platforms::Every, Platforms::Named);
    let report = args.read.with_options(wanted, |read| {
        let read =
            ReadOptions { verification: read.verification.max(Verification::DiffIds), ..read };
        platforms::judge(pinned.open(read)?, pinned.name(), read, &options)
    })?;
    reporter.write(&report)?;
    if !report.passed() {
        output::complain(&anyhow!("{} failed the check; nothing was pushed", args.image));
        return Ok(Outcome::Findings);
    }
    pinned.push(chosen, &network).with_context(failure)?;
    Ok(Outcome::Passed)
}

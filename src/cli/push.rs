//! `loadline push`: checks an image, and pushes it if it passes.

use anyhow::{Context, Result, anyhow};

use super::judging::JudgeArgs;
use super::progress::Bars;
use super::reading::ReadArgs;
use super::reporting::ReportArgs;
use super::{Outcome, output};
use crate::input::scan::Verification;
use crate::input::source::ReadOptions;
use crate::input::source::daemon::EngineKind;
use crate::pipeline;
use crate::push::PinnedImage;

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
    let (options, chosen) = (args.judge.options()?, args.read.platform.as_ref());
    let (network, cache) = (args.read.network.network(), args.read.cache());
    let reporter = args.report.reporter()?;
    let engines = args.with.as_ref().map_or(&EngineKind::ALL[..], std::slice::from_ref);
    let failure = || format!("cannot push {}", args.image);
    let pinned = PinnedImage::find(&args.image, args.destination.as_deref(), engines, &network)
        .with_context(failure)?;
    for platform in pinned.platforms(chosen) {
        let (platform, cache) = (platform.as_ref(), cache.as_ref());
        let image = pinned.read(ReadOptions {
            platform,
            network: &network,
            cache,
            verification: args.read.verification().max(Verification::DiffIds),
            progress: &Bars::default(),
        })?;
        let report = pipeline::judge(&image, &options)?;
        reporter.write(&report)?;
        if !report.passed() {
            output::complain(&anyhow!("{} failed the check; nothing was pushed", args.image));
            return Ok(Outcome::Findings);
        }
    }
    pinned.push(chosen, &network).with_context(failure)?;
    Ok(Outcome::Passed)
}

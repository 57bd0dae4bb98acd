//! `loadline check`

use anyhow::Result;

use super::judging::JudgeArgs;
use super::reading::ReadArgs;
use super::{Outcome, output};
use crate::pipeline;
use crate::report::text::Layout;
use crate::report::{json, text};

pub const IMAGE_HELP: &str = "A SIF, an OCI layout or archive, a Docker archive (- for standard input), a directory, or the name of an image in an engine or a registry";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = IMAGE_HELP)]
    image: String,
    /// The form of the report
    #[arg(long, default_value = "text")]
    format: Format,
    /// Also list notes, and every file that a finding concerns
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    judge: JudgeArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let options = args.judge.options()?;
    let report = pipeline::judge(&args.read.read(&args.image)?, &options)?;
    output::print(&match args.format {
        Format::Text => {
            text::render(&report, Layout { is_verbose: args.verbose, width: output::width() })
        }
        Format::Json => json::render(&report),
    })?;
    Ok(Outcome::of(report.passed()))
}

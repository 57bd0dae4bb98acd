//! The command line. This is the only module that prints.

mod access;
mod audit;
mod cache;
mod check;
mod container;
mod gate;
mod inspect;
mod judging;
mod manual;
mod outcome;
mod output;
mod plugin;
mod progress;
mod push;
mod reading;
mod reporting;
mod trace;
mod user_files;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use outcome::Outcome;

const EXAMPLES: &str = "\
Examples:
  loadline check image.sif
  docker save app:latest | loadline check -
  loadline check oci:build/app --gpu h100 --driver 550
  loadline ldd image.sif /usr/bin/python3
  loadline graph image.sif
  loadline why image.sif libnvrtc.so.11.2
  loadline explain 'no kernel image is available'

Exit status: 0 passed, 1 findings, 2 could not check.";

/// Says what will fail to load in a container image, why, and how to fix it
#[derive(Parser)]
#[command(name = "loadline", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Tell on standard error what is followed and what is not; twice, of every call too
    #[arg(long, global = true, action = clap::ArgAction::Count, display_order = 1000)]
    trace: u8,
}

#[derive(Subcommand)]
enum Command {
    /// Check an image
    Check(check::Args),
    /// Show what is in an image, and what it wastes
    Inspect(inspect::InspectArgs),
    /// Check many images against many nodes
    Audit(audit::Args),
    /// Show one program's libraries as a tree
    Ldd(inspect::LddArgs),
    /// List the programs, libraries and modules that the start loads
    Graph(inspect::GraphArgs),
    /// Show what leads to a library, a file or a Python module
    Why(inspect::WhyArgs),
    /// Show which GPUs and drivers an image runs on
    Compat(inspect::CompatArgs),
    /// Write a profile of this node, for `check --host`
    Host(inspect::HostArgs),
    /// Check an image, and push it if it passes
    Push(push::Args),
    /// Stand in front of a registry, and refuse pushes of broken images
    Gate(gate::Args),
    /// Show or empty the layer cache
    Cache(cache::Args),
    /// List the rules
    Rules(manual::RulesArgs),
    /// Show the page of a rule, or of the rule behind an error message
    Explain(manual::ExplainArgs),
    /// Print the JSON Schema of the report or of loadline.toml
    Schema(manual::SchemaArgs),
    /// Print a completion script for a shell
    Completions(manual::CompletionsArgs),
    /// Print the man page
    Man(manual::ManArgs),
}

/// Runs the `loadline` command. The first argument is the program's name.
///
/// The exit code is 0 for a pass, 1 for findings, and 2 if the image could not be checked.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> ExitCode {
    let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    let outcome = match (plugin::answer(&arguments), Cli::try_parse_from(&arguments)) {
        (Some(outcome), _) => outcome,
        (None, Ok(cli)) => {
            trace::start(cli.trace);
            dispatch(cli.command, &arguments)
        }
        (None, Err(error)) => {
            drop(error.print());
            return ExitCode::from(if error.use_stderr() { 2 } else { 0 });
        }
    };
    match outcome {
        Ok(Outcome::Passed) => ExitCode::SUCCESS,
        Ok(Outcome::Findings) => ExitCode::from(1),
        Ok(Outcome::Incomplete) => ExitCode::from(2),
        Err(error) => {
            output::complain(&error);
            ExitCode::from(2)
        }
    }
}

fn dispatch(command: Command, arguments: &[OsString]) -> Result<Outcome> {
    let given = match &command {
        Command::Check(args) => &args.command,
        Command::Inspect(args) => &args.command,
        Command::Ldd(args) => &args.command,
        Command::Graph(args) => &args.command,
        Command::Why(args) => &args.command,
        Command::Compat(args) => &args.command,
        _ => &container::CommandArgs::default(),
    };
    given.expect_separator(arguments)?;
    match command {
        Command::Check(args) => check::run(&args),
        Command::Inspect(args) => inspect::inspect(&args),
        Command::Audit(args) => audit::run(&args),
        Command::Ldd(args) => inspect::ldd(&args),
        Command::Graph(args) => inspect::graph(&args),
        Command::Why(args) => inspect::why(&args),
        Command::Compat(args) => inspect::compat(&args),
        Command::Host(args) => inspect::host(&args),
        Command::Push(args) => push::run(&args),
        Command::Gate(args) => gate::run(&args, arguments),
        Command::Cache(args) => cache::run(&args),
        Command::Rules(args) => manual::rules(&args),
        Command::Explain(args) => manual::explain(&args),
        Command::Schema(args) => manual::schema(&args),
        Command::Completions(args) => manual::completions(&args, Cli::command()),
        Command::Man(args) => manual::man(&args, Cli::command()),
    }
}

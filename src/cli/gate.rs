//! `loadline gate`: starts the gate, and logs what it decides.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::value_parser;
use reqwest::Url;

use super::Outcome;
use super::access::{CacheArgs, NetworkArgs};
use super::judging::JudgeArgs;
use crate::gate::{self, Mode, Observer, Record, Settings};
use crate::input::source::net::Identity;
use crate::pipeline;

#[derive(clap::Args)]
pub struct Args {
    /// The registry to stand in front of, such as http://127.0.0.1:5000
    #[arg(long, value_name = "URL")]
    upstream: String,
    /// Where to serve
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:5001")]
    listen: SocketAddr,
    /// Serve HTTPS, with the certificate chain in this PEM file
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The private key of --tls-cert
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Check and log every push, but refuse none
    #[arg(long)]
    log_only: bool,
    /// How many checks may run at once
    #[arg(long, value_name = "COUNT", default_value_t = 2, value_parser = value_parser!(u8).range(1..))]
    max_checks: u8,
    /// How long requests may take to finish after SIGTERM or SIGINT
    #[arg(long, value_name = "SECONDS", default_value_t = 25)]
    grace: u32,
    #[command(flatten)]
    judge: JudgeArgs,
    #[command(flatten)]
    network: NetworkArgs,
    #[command(flatten)]
    cache: CacheArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let options = args.judge.options()?;
    let files = args.tls_cert.as_ref().zip(args.tls_key.as_ref());
    gate::run(Settings {
        listen: args.listen,
        tls: files.map(|(chain, key)| Identity::read(chain, key)).transpose()?,
        upstream: origin(&args.upstream)?,
        network: args.network.network(),
        cache: args.cache.cache(),
        mode: if args.log_only { Mode::LogOnly } else { Mode::Enforce },
        checks_at_once: args.max_checks.into(),
        grace: Duration::from_secs(args.grace.into()),
        judge: Box::new(move |image| pipeline::judge(image, &options)),
        observer: Box::new(Log),
    })?;
    Ok(Outcome::Passed)
}

/// Not left to clap, whose complaint would quote a password.
fn origin(text: &str) -> Result<Url> {
    let is_origin = |url: &Url| {
        ["http", "https"].contains(&url.scheme())
            && url.as_str() == format!("{}/", url.origin().ascii_serialization())
    };
    text.parse()
        .ok()
        .filter(is_origin)
        .context("--upstream must be http[s]://HOST[:PORT], with no path and no login")
}

/// A log that cannot be written is no reason to stop serving.
struct Log;

impl Observer for Log {
    fn listening(&self, origin: &str) {
        drop(io::stderr().write_all(format!("loadline gate: listening on {origin}\n").as_bytes()));
    }

    fn decided(&self, record: &Record) {
        if let Ok(line) = serde_json::to_string(record) {
            drop(writeln!(io::stdout(), "{line}"));
        }
    }
}

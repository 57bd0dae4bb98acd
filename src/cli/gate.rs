//! `loadline gate`: starts the gate, and logs what it decides.

use std::ffi::OsString;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use bytesize::ByteSize;
use clap::value_parser;
use reqwest::Url;

use super::access::{CacheArgs, NetworkArgs};
use super::judging::JudgeArgs;
use super::user_files::UserFiles;
use super::{Outcome, output};
use crate::gate::{self, Checker, Mode, Observer, Record, Settings, Workers};
use read::scan::cache::Cache;
use read::source::net::Identity;
use read::source::registry::Server;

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
    /// The most memory that one check may take
    #[arg(long, value_name = "SIZE", default_value = "2GiB")]
    check_memory: ByteSize,
    /// The longest that one check may take
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = value_parser!(u32).range(1..))]
    check_time: u32,
    /// Do one task for the gate that started this process
    #[arg(long, hide = true)]
    worker: bool,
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

/// `arguments` are those that `args` was made from.
pub fn run(args: &Args, arguments: &[OsString]) -> Result<Outcome> {
    if args.worker {
        // A worker does not read the configuration again: it may have changed, or have been a pipe.
        let checker =
            |setup: &[u8]| args.checker(&postcard::from_bytes::<UserFiles>(setup)?.into_copy());
        return gate::work(args.cache.cache(), checker).map(|()| Outcome::Passed);
    }
    let files = UserFiles::default();
    let tls = args.tls_cert.as_ref().zip(args.tls_key.as_ref());
    gate::run(Settings {
        listen: args.listen,
        tls: tls.map(|(chain, key)| Identity::read(chain, key)).transpose()?,
        upstream: origin(&args.upstream)?,
        checker: args.checker(&files)?,
        workers: args.workers(arguments, &files)?,
        mode: if args.log_only { Mode::LogOnly } else { Mode::Enforce },
        checks_at_once: args.max_checks.into(),
        grace: Duration::from_secs(args.grace.into()),
        observer: Arc::new(Log),
    })?;
    Ok(Outcome::Passed)
}

impl Args {
    fn checker(&self, files: &UserFiles) -> Result<Checker> {
        Ok(Checker {
            options: self.judge.options(files)?,
            registry: Server::at(&origin(&self.upstream)?, &self.network.network())?,
            cache: self.cache.cache().map(Cache::taking_turns),
        })
    }

    /// `None` within a program that calls `loadline::run` with arguments of its own making, since
    /// nothing tells how to start that program as a worker.
    fn workers(&self, arguments: &[OsString], files: &UserFiles) -> Result<Option<Workers>> {
        if !std::env::args_os().eq(arguments.iter().cloned()) {
            output::warn("this gate is part of another program, so its checks have no bounds");
            return Ok(None);
        }
        Ok(Some(Workers {
            arguments: [&["gate".into(), "--worker".into()], &arguments[2..]].concat(),
            setup: postcard::to_stdvec(files)?,
            most_memory: self.check_memory,
            most_time: Duration::from_secs(self.check_time.into()),
        }))
    }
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

//! `loadline cache`: shows or empties the layer cache.

use anyhow::{Context, Result};
use bytesize::ByteSize;
use clap::Subcommand;

use super::access::CachePlace;
use super::{Outcome, output};
use facts::base::text;
use read::scan::cache::{Directory, Usage};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    place: CachePlace,
}

#[derive(Subcommand)]
enum Action {
    /// Show where the cache is, and how much it holds
    Info,
    /// Empty the cache
    Clean,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let root =
        args.place.root().context("there is no cache directory; name one with --cache-dir")?;
    let (limit, shown) = (args.place.cache_size, root.display());
    let cache = Directory::new(&root, limit.as_u64());
    let amount = |Usage { entries, bytes }| {
        format!("{}, {}", text::count(entries, "entry"), ByteSize(bytes))
    };
    output::print(&match args.action {
        Action::Info => {
            let usage = cache.usage().with_context(|| format!("cannot read {shown}"))?;
            format!("directory  {shown}\nholds      {}\nlimit      {limit}\n", amount(usage))
        }
        Action::Clean => {
            let removed = cache.clean().with_context(|| format!("cannot clean {shown}"))?;
            format!("removed {}\n", amount(removed))
        }
    })?;
    Ok(Outcome::Passed)
}

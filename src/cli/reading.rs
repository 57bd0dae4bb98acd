//! Reads the images that the command line names.

use anyhow::{Context, Result};
use clap::Args;

use super::access::{CacheArgs, NetworkArgs};
use super::progress::Bars;
use crate::deploy::docker;
use crate::platforms::{self, Wanted};
use analysis::host::Target;
use analysis::options::Options;
use analysis::report::Report;
use facts::image::{Image, Platform};
use read::scan::cache::Cache;
use read::scan::{Extent, Verification};
use read::source::registry::Pool;
use read::source::{self, Platforms, ReadOptions};

#[derive(Args)]
pub struct ReadArgs {
    /// Which image of an index to take [default: all for a verdict, otherwise linux/amd64]
    #[arg(long, value_name = "OS/ARCH")]
    pub platform: Option<Platform>,
    /// Read everything anew, and also verify each layer's diff_id and every block of a SIF in a registry
    #[arg(long)]
    verify: bool,
    /// Leave out this directory of a root; what it holds counts as unknown
    #[arg(long, value_name = "DIR", value_parser = docker::target)]
    exclude: Vec<String>,
    /// Also read the other file systems that are mounted below a root
    #[arg(long)]
    cross_file_systems: bool,
    #[command(flatten)]
    pub cache: CacheArgs,
    #[command(flatten)]
    pub network: NetworkArgs,
}

impl ReadArgs {
    pub fn verification(&self) -> Verification {
        if self.verify { Verification::Everything } else { Verification::Digests }
    }

    pub fn extent(&self) -> Extent {
        Extent { excluded: self.exclude.clone(), crosses_file_systems: self.cross_file_systems }
    }

    /// The cache cannot vouch for bytes that are to be verified.
    pub fn cache(&self) -> Option<Cache> {
        self.cache.cache().filter(|_| !self.verify)
    }

    /// Reads one platform, for a command that shows no more. That is the one which `target` would pull.
    pub fn read(&self, reference: &str, target: &Target) -> Result<Image> {
        let wanted = Wanted::new(self.platform.as_ref(), std::slice::from_ref(target));
        let platforms = match wanted.platforms() {
            Platforms::Every => Platforms::Usual,
            chosen => chosen,
        };
        self.with_options(platforms, |read| source::read(reference, read))
    }

    pub fn judge(
        &self,
        reference: &str,
        wanted: &Wanted,
        pool: &Pool,
        options: &Options,
    ) -> Result<Report> {
        self.with_options(wanted.platforms(), |read| {
            let sources = source::open(reference, pool, read);
            let sources = sources.with_context(|| source::cannot_read(reference))?;
            platforms::judge(sources, reference, read, options)
        })
    }

    pub fn with_options<T>(&self, platforms: Platforms, work: impl FnOnce(ReadOptions) -> T) -> T {
        work(ReadOptions {
            platforms,
            network: &self.network.network(),
            cache: self.cache().as_ref(),
            verification: self.verification(),
            progress: &Bars::default(),
            extent: Some(&self.extent()),
        })
    }
}

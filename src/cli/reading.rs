//! Reads what the command line names: images, and the user's own files.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::access::{CacheArgs, NetworkArgs};
use super::output::{self, Excerpt};
use super::progress::Bars;
use crate::base::limits;
use crate::image::{Image, Platform};
use crate::input::scan::Verification;
use crate::input::scan::cache::Cache;
use crate::input::source::{self, ReadOptions};

#[derive(Args)]
pub struct ReadArgs {
    /// Which image of an index to take [default: linux/amd64, or the only one]
    #[arg(long, value_name = "OS/ARCH")]
    pub platform: Option<Platform>,
    /// Read everything anew, and also verify each layer's diff_id and every block of a SIF
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    pub cache: CacheArgs,
    #[command(flatten)]
    pub network: NetworkArgs,
}

impl ReadArgs {
    pub fn verification(&self) -> Verification {
        if self.verify { Verification::Everything } else { Verification::Digests }
    }

    /// The cache cannot vouch for bytes that are to be verified.
    pub fn cache(&self) -> Option<Cache> {
        self.cache.cache().filter(|_| !self.verify)
    }

    pub fn read(&self, reference: &str) -> Result<Image> {
        let (network, cache) = (self.network.network(), self.cache());
        let progress = Bars::default();
        source::read(
            reference,
            ReadOptions {
                platform: self.platform.as_ref(),
                network: &network,
                cache: cache.as_ref(),
                verification: self.verification(),
                progress: &progress,
            },
        )
    }
}

/// Parses a text file as an editor or PowerShell may have saved it. `-` is standard input.
pub fn parse_file<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    parse_file_up_to(path, limits::KEPT_FILE_BYTES, parse)
}

pub fn parse_file_up_to<T>(
    path: &Path,
    most: u64,
    parse: impl FnOnce(&str) -> Result<T>,
) -> Result<T> {
    let read = || {
        let input: Box<dyn Read> = if path == Path::new("-") {
            Box::new(std::io::stdin())
        } else {
            Box::new(std::fs::File::open(path)?)
        };
        let mut bytes = Vec::new();
        input.take(most + 1).read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() as u64 <= most,
            "it is too large: the limit is {} MiB",
            most / limits::MIB
        );
        let (text, _, has_replacements) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(
            !text.contains('\0'),
            "it is not text in UTF-8, or in UTF-16 with a byte order mark"
        );
        if has_replacements {
            output::warn(&format!(
                "{} has bytes that are not UTF-8, and they were replaced; save it as UTF-8",
                path.display()
            ));
        }
        parse(&text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " "))
    };
    read().with_context(|| Excerpt(path.display().to_string()))
}

//! Reads what the command line names: images, and the user's own files.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::access::{CacheArgs, NetworkArgs};
use super::progress::Bars;
use crate::base::limits;
use crate::image::{Image, Platform};
use crate::input::source::{self, ReadOptions};

#[derive(Args)]
pub struct ReadArgs {
    /// Which image of an index to take [default: linux/amd64, or the only one]
    #[arg(long, value_name = "OS/ARCH")]
    pub platform: Option<Platform>,
    #[command(flatten)]
    pub cache: CacheArgs,
    #[command(flatten)]
    pub network: NetworkArgs,
}

impl ReadArgs {
    pub fn read(&self, reference: &str) -> Result<Image> {
        let (network, cache) = (self.network.network(), self.cache.cache());
        let progress = Bars::default();
        source::read(
            reference,
            ReadOptions {
                platform: self.platform.as_ref(),
                network: &network,
                cache: cache.as_ref(),
                progress: &progress,
            },
        )
    }
}

/// Marks an error whose message quotes one of the user's files.
#[derive(Debug, thiserror::Error)]
#[error("cannot use {0}")]
pub struct Excerpt(pub String);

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
        parse(&decoded(&bytes).replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " "))
    };
    read().with_context(|| Excerpt(path.display().to_string()))
}

fn decoded(bytes: &[u8]) -> String {
    let wide = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = bytes.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect();
        String::from_utf16_lossy(&units)
    };
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => wide(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => wide(u16::from_be_bytes),
        // What is not UTF-8 is most likely Latin-1, in a comment.
        _ => String::from_utf8(bytes.to_vec())
            .unwrap_or_else(|_| bytes.iter().map(|&byte| char::from(byte)).collect()),
    };
    text.trim_start_matches('\u{feff}').to_owned()
}

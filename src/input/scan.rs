//! One pass over each layer, giving its facts. Nothing else reads the bytes of an image's files.

pub mod cache;
mod compression;
mod content;
mod directory;
mod entries;
mod keep;
mod memory;
mod pipe;
mod python;
mod squashfs;
mod stream;
mod tar;

use std::io::Read;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use compression::Compression;
pub use squashfs::MAGIC as SQUASHFS_MAGIC;
pub use stream::{Scanned, scan_member};
pub use tar::{MemberKind, TarReader, is_tar};

use crate::base::digest::Digest;
use crate::base::read_at::Span;
use crate::image::Layer;
use cache::{Cache, Located, Place};

/// Each layer in flight has three threads and a few MiB of buffers.
const MOST_LAYERS_AT_ONCE: usize = 8;

/// Bytes that can be read from the start, more than once.
pub trait Blob: Send + Sync {
    fn open(&self) -> Result<Box<dyn Read + Send + '_>>;
}

impl Blob for Span {
    fn open(&self) -> Result<Box<dyn Read + Send + '_>> {
        Ok(Box::new(self.clone()))
    }
}

/// What vouches for a layer's bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Seal {
    /// The digest of the blob as it is stored.
    Stored(Digest),
    /// The digest of the tar after decompression: its `diff_id`.
    Unpacked(Digest),
}

impl Seal {
    pub fn digest(&self) -> &Digest {
        let (Self::Stored(digest) | Self::Unpacked(digest)) = self;
        digest
    }
}

/// A layer that is yet to be read.
pub enum LayerSource {
    Tar {
        blob: Box<dyn Blob>,
        size: u64,
        seal: Seal,
        place: Place,
    },
    Squashfs {
        data: Located,
        seal: Option<Seal>,
    },
    Directory(PathBuf),
    /// It was indexed as it passed by, in an archive that can only be read as a stream.
    Indexed {
        layer: Arc<Layer>,
        seal: Seal,
    },
    /// It came from the cache.
    Known {
        layer: Arc<Layer>,
        seal: Seal,
    },
}

impl LayerSource {
    pub fn seal(&self) -> Option<&Seal> {
        match self {
            Self::Tar { seal, .. } | Self::Indexed { seal, .. } | Self::Known { seal, .. } => {
                Some(seal)
            }
            Self::Squashfs { seal, .. } => seal.as_ref(),
            Self::Directory(_) => None,
        }
    }

    pub fn digest(&self) -> Option<&Digest> {
        self.seal().map(Seal::digest)
    }

    fn place(&self) -> Option<&Place> {
        match self {
            Self::Tar { place, .. } => Some(place),
            Self::Squashfs { data, .. } => Some(&data.place),
            Self::Directory(_) | Self::Indexed { .. } | Self::Known { .. } => None,
        }
    }

    fn scan(&self, progress: &dyn Progress) -> Result<Arc<Layer>> {
        let label = self.digest().map_or("files", Digest::short);
        Ok(Arc::new(match self {
            Self::Tar { blob, size, seal, .. } => {
                stream::scan_blob(&**blob, *size, seal, &*progress.bar(label, Some(*size)))?
            }
            Self::Squashfs { data, .. } => squashfs::scan(&data.span, self.digest(), progress)?,
            Self::Directory(root) => directory::scan(root, progress)?,
            Self::Indexed { layer, .. } | Self::Known { layer, .. } => {
                return Ok(Arc::clone(layer));
            }
        }))
    }
}

/// Hears how the reading goes.
pub trait Progress: Sync {
    /// A bar ends when it is dropped.
    fn bar(&self, label: &str, total_bytes: Option<u64>) -> Box<dyn Bar>;
}

pub trait Bar: Send + Sync {
    fn advance(&self, bytes: u64);
}

pub struct Silent;

impl Progress for Silent {
    fn bar(&self, _: &str, _: Option<u64>) -> Box<dyn Bar> {
        Box::new(Silent)
    }
}

impl Bar for Silent {
    fn advance(&self, _: u64) {}
}

/// Reads the layers side by side, the largest first, since it sets the wall time.
pub fn scan_layers(
    sources: &[LayerSource],
    cache: Option<&Cache>,
    progress: &dyn Progress,
) -> Result<Vec<Arc<Layer>>> {
    let first_copy = |index: usize| {
        let same = |other: &LayerSource| {
            other.digest().is_some() && other.digest() == sources[index].digest()
        };
        sources.iter().position(same).unwrap_or(index)
    };
    let mut queue: Vec<_> =
        (0..sources.len()).filter(|&index| first_copy(index) == index).collect();
    queue.sort_by_key(|&index| match &sources[index] {
        LayerSource::Tar { size, .. } => std::cmp::Reverse(*size),
        _ => std::cmp::Reverse(0),
    });
    let mut results: Vec<OnceLock<Result<Arc<Layer>>>> =
        sources.iter().map(|_| OnceLock::new()).collect();
    let (next, failed) = (AtomicUsize::new(0), AtomicBool::new(false));
    let work = || {
        while let Some(&index) = queue.get(next.fetch_add(1, Ordering::Relaxed)) {
            if failed.load(Ordering::Relaxed) {
                break;
            }
            let result = results[index].get_or_init(|| match cache {
                Some(cache) => cache.scan(&sources[index], progress),
                None => sources[index].scan(progress),
            });
            failed.fetch_or(result.is_err(), Ordering::Relaxed);
        }
    };
    let workers = rayon::current_num_threads().clamp(2, MOST_LAYERS_AT_ONCE).min(queue.len());
    std::thread::scope(|scope| (0..workers).for_each(|_| drop(scope.spawn(work))));
    memory::release_idle();
    cache.inspect(|cache| cache.trim());

    // In queue order, the first failure is the same on every run.
    let mut layers = vec![Arc::default(); sources.len()];
    for index in queue {
        let result = results[index].take().context("a layer was not read")?;
        layers[index] = match sources[index].digest() {
            Some(digest) => result.with_context(|| format!("layer {index} ({digest})"))?,
            None => result?,
        };
    }
    Ok((0..sources.len()).map(|index| Arc::clone(&layers[first_copy(index)])).collect())
}

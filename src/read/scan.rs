//! One pass over each layer, giving its facts. Nothing else reads the bytes of an image's files.

mod batch;
mod blob;
pub mod cache;
mod compression;
mod content;
mod directory;
mod entries;
mod gzip;
mod jar;
mod keep;
mod languages;
mod layer_source;
pub mod loose;
mod memory;
pub mod mounts;
mod pipe;
mod progress;
mod python;
mod rebuilt;
mod rpm;
mod settings;
mod squashfs;
mod stream;
mod tar;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};

pub use blob::{Blob, ExpectedDigest, Verification};
pub use compression::Compression;
pub use directory::{Extent, Walk};
pub use layer_source::LayerSource;
pub use progress::{Bar, Progress, Silent};
pub use python::archive::ZIP_MAGIC;
pub use rebuilt::RebuiltTar;
pub use squashfs::MAGIC as SQUASHFS_MAGIC;
pub use stream::{Scanned, scan_member};
pub use tar::{MemberKind, TarReader, is_tar};
pub use {
    gzip::{ParallelGzip, Plan as GzipPlan},
    rebuilt::pieces as tar_split_pieces,
};

use cache::Cache;
use facts::image::Layer;

/// Each layer in flight has four or five threads and a few MiB of buffers.
const MOST_LAYERS_AT_ONCE: usize = 8;

/// Reads the layers side by side, the largest first, since it sets the wall time.
pub fn scan_layers(
    sources: &[LayerSource],
    cache: Option<&Cache>,
    verification: Verification,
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
                Some(cache) => cache.scan(&sources[index], verification, progress),
                None => sources[index].scan(verification, progress),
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

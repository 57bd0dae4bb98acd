//! Remembers the facts of layers between runs.
//!
//! The cache is only ever a short cut: whatever goes wrong with it is a miss.

mod claims;
mod directory;
mod scratch;
mod stamp;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use directory::{Directory, Usage, make_private};
pub use stamp::{LocatedSpan, Location, Stamp};

use super::{Bar, Compression, ExpectedDigest, LayerSource, Progress, Verification};
use claims::Claims;
use facts::base::digest::{Algorithm, Digest, Hasher};
use facts::image::Layer;
use scratch::Scratch;

/// Changes with the source of the scanner: see `build.rs`.
const SCANNER: &str = env!("LOADLINE_SCANNER");

#[derive(Serialize)]
pub enum Key<'a> {
    /// The facts of a layer whose digest was verified.
    Layer(&'a ExpectedDigest),
    /// The facts of a wheel, or of a squashfs that has no digest.
    Volume(&'a Stamp),
    /// Present if the bytes with this stamp were seen to have this digest.
    Proof(&'a Stamp, &'a ExpectedDigest),
    /// The digest of a whole file.
    Content(&'a Stamp),
    /// The `diff_id` of the layer that engines export under this name, which is made of a digest.
    Exported(&'a str),
    /// What an engine's export said of the image with this ID, for this platform.
    Export(&'a Digest, &'a str),
}

impl Key<'_> {
    fn name(&self) -> Option<Digest> {
        Some(Digest::of(Algorithm::Sha256, &postcard::to_stdvec(&(SCANNER, self)).ok()?))
    }
}

pub struct Cache {
    store: Store,
    claims: Claims,
    /// It also waits for another process that is scanning the same layer.
    takes_turns: bool,
}

enum Store {
    Directory(Directory),
    Scratch(Scratch),
}

impl Cache {
    pub fn new(root: &Path, most_bytes: u64) -> Self {
        Self::in_store(Store::Directory(Directory::new(root, most_bytes)))
    }

    fn in_store(store: Store) -> Self {
        Self { store, claims: Claims::default(), takes_turns: false }
    }

    /// For processes that are sure to end, as the gate's are. Any other might hold a layer for ever.
    pub fn taking_turns(self) -> Self {
        Self { takes_turns: true, ..self }
    }

    /// One that ends with the process.
    pub fn scratch() -> io::Result<Self> {
        Ok(Self::in_store(Store::Scratch(Scratch::new()?)))
    }

    /// `loadline` in the user's cache directory, if there is one.
    pub fn default_root() -> Option<PathBuf> {
        use etcetera::BaseStrategy;
        Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("loadline"))
    }

    pub fn get<T: DeserializeOwned>(&self, key: &Key) -> Option<T> {
        let bytes = match &self.store {
            Store::Directory(directory) => directory.read(&key.name()?),
            Store::Scratch(scratch) => scratch.read(&key.name()?),
        };
        postcard::from_bytes(&bytes?).ok()
    }

    /// Whether there is an entry, which may yet prove damaged.
    pub fn has(&self, key: &Key) -> bool {
        key.name().is_some_and(|name| match &self.store {
            Store::Directory(directory) => directory.file(&name).exists(),
            Store::Scratch(scratch) => scratch.has(&name),
        })
    }

    /// Keeps the facts of a blob that passes by, if it is a whole layer.
    pub fn learn(&self, blob: &mut (dyn Read + Send)) {
        if let Some((digest, layer)) = super::stream::scan_upload(blob) {
            self.put(&Key::Layer(&ExpectedDigest::Stored(digest)), &layer);
            self.trim();
        }
    }

    pub fn put<T: Serialize>(&self, key: &Key, value: &T) {
        if let (Some(name), Ok(bytes)) = (key.name(), postcard::to_stdvec(value)) {
            drop(match &self.store {
                Store::Directory(directory) => directory.write(&name, &bytes),
                Store::Scratch(scratch) => scratch.write(name, &bytes),
            });
        }
    }

    /// Evicts what was used longest ago, until the cache is within its bound.
    pub fn trim(&self) {
        if let Store::Directory(directory) = &self.store {
            drop(directory.trim());
        }
    }

    /// The facts of a layer, which is scanned only if they are not known.
    pub(super) fn scan(
        &self,
        source: &LayerSource,
        verification: Verification,
        progress: &dyn Progress,
    ) -> Result<Arc<Layer>> {
        let (expected, location) = (source.expected_digest(), source.location());
        let key = match (expected, location) {
            _ if matches!(source, LayerSource::Known { .. }) => None,
            (Some(expected), _) => Some(Key::Layer(expected)),
            (None, Some(Location::File(stamp) | Location::Registry(stamp))) => {
                Some(Key::Volume(stamp))
            }
            (None, _) => None,
        };
        let Some(key) = key else { return source.scan(verification, progress) };
        let _claim = key.name().map(|name| self.claims.claim(name));
        let _turn = match (&self.store, key.name()) {
            (Store::Directory(directory), Some(name)) if self.takes_turns && !self.has(&key) => {
                directory.turn(&name).ok()
            }
            _ => None,
        };
        let proof = match (expected, location) {
            (Some(expected), Some(Location::File(stamp))) => Some(Key::Proof(stamp, expected)),
            _ => None,
        };
        // A local file can hold anything, whatever digest it is filed under.
        let is_proven = match (expected, location) {
            (None, _) | (_, Some(Location::Registry(_))) => true,
            _ => proof.as_ref().is_some_and(|proof| self.get::<()>(proof).is_some()),
        };
        let is_tar = matches!(source, LayerSource::Tar { .. });
        let will_do = |layer: &Arc<Layer>| {
            (!is_tar || verification.is_met_by(layer))
                && (is_proven || matches_expected_digest(source, progress))
        };
        let known = match source {
            LayerSource::Indexed { .. } => None,
            _ => self.get(&key).filter(will_do),
        };
        let layer = match known {
            Some(layer) => source.confirm().map(|()| layer)?,
            None => source.scan(verification, progress).inspect(|layer| self.put(&key, layer))?,
        };
        if !is_proven && let Some(proof) = proof {
            self.put(&proof, &());
        }
        Ok(layer)
    }
}

/// Hashes a layer without indexing it. Where this fails, a scan will say why.
fn matches_expected_digest(source: &LayerSource, progress: &dyn Progress) -> bool {
    match source {
        LayerSource::Tar { blob, size, expected, .. } => {
            blob.open().is_ok_and(|input| has_digest(input, *size, expected, progress))
        }
        LayerSource::Squashfs { data, expected: Some(expected) } => {
            has_digest(data.span.clone(), data.span.len(), expected, progress)
        }
        _ => false,
    }
}

fn has_digest(
    mut input: impl Read,
    size: u64,
    expected: &ExpectedDigest,
    progress: &dyn Progress,
) -> bool {
    let mut head = Vec::new();
    if input.by_ref().take(512).read_to_end(&mut head).is_err() {
        return false;
    }
    // Nothing is decompressed here, so a compressed blob cannot be compared with its `diff_id`.
    if matches!(expected, ExpectedDigest::Unpacked(_)) && Compression::from_magic(&head).is_some() {
        return false;
    }
    let digest = expected.digest();
    let bar = progress.bar(digest.short(), Some(size));
    let mut whole = head.as_slice().chain(input);
    hash(&mut whole, digest.algorithm(), &*bar).is_ok_and(|actual| actual == *digest)
}

/// The digest of all that is left in `input`.
pub fn hash(input: &mut dyn Read, algorithm: Algorithm, bar: &dyn Bar) -> io::Result<Digest> {
    let (mut hasher, mut buffer) = (Hasher::new(algorithm), vec![0; 256 * 1024]);
    while let len @ 1.. = super::pipe::fill(input, &mut buffer)? {
        hasher.update(&buffer[..len]);
        bar.advance(len as u64);
    }
    Ok(hasher.finish())
}

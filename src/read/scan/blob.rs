//! The bytes of a layer, and the digest that they must have.

use std::io::Read;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use facts::base::digest::Digest;
use facts::base::read_at::Span;

/// Bytes that can be read from the start, more than once.
pub trait Blob: Send + Sync {
    fn open(&self) -> Result<Box<dyn Read + Send + '_>>;

    /// Makes sure, without reading them, that the bytes can still be had.
    fn confirm(&self) -> Result<()> {
        Ok(())
    }
}

impl Blob for Span {
    fn open(&self) -> Result<Box<dyn Read + Send + '_>> {
        Ok(Box::new(self.clone()))
    }
}

/// The digest that a layer's bytes must have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ExpectedDigest {
    /// The digest of the blob as it is stored.
    Stored(Digest),
    /// The digest of the tar after decompression: its `diff_id`.
    Unpacked(Digest),
}

impl ExpectedDigest {
    pub fn digest(&self) -> &Digest {
        let (Self::Stored(digest) | Self::Unpacked(digest)) = self;
        digest
    }
}

/// How much is verified beyond the digests that manifests give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verification {
    Digests,
    /// Also each tar's `diff_id`, which takes hashing it after decompression.
    DiffIds,
    /// Also every block of a squashfs that is in a registry, or that has a digest.
    Everything,
}

impl Verification {
    /// Whether the facts from an earlier scan of a tar will do.
    pub fn is_met_by(self, layer: &facts::image::Layer) -> bool {
        self == Self::Digests || layer.diff_id.is_some()
    }
}

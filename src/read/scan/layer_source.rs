//! The forms in which a layer arrives, and which scanner reads each.

use std::sync::Arc;

use anyhow::Result;

use super::blob::{Blob, ExpectedDigest, Verification};
use super::cache::{LocatedSpan, Location};
use super::progress::Progress;
use super::squashfs::Blocks;
use super::{directory, loose, squashfs, stream};
use facts::base::digest::Digest;
use facts::image::Layer;

/// A layer that is yet to be read.
pub enum LayerSource {
    Tar {
        blob: Box<dyn Blob>,
        size: u64,
        expected: ExpectedDigest,
        location: Location,
    },
    Squashfs {
        data: LocatedSpan,
        expected: Option<ExpectedDigest>,
    },
    Directory(directory::Walk),
    Wheel(LocatedSpan),
    /// It was indexed as it passed by, in an archive that can only be read as a stream.
    Indexed {
        layer: Arc<Layer>,
        expected: ExpectedDigest,
    },
    /// The same for an archive that is itself the root, and has no digest.
    Root(Arc<Layer>),
    /// It came from the cache.
    Known {
        layer: Arc<Layer>,
        expected: ExpectedDigest,
    },
}

impl LayerSource {
    pub fn expected_digest(&self) -> Option<&ExpectedDigest> {
        match self {
            Self::Tar { expected, .. }
            | Self::Indexed { expected, .. }
            | Self::Known { expected, .. } => Some(expected),
            Self::Squashfs { expected, .. } => expected.as_ref(),
            Self::Directory(_) | Self::Wheel(_) | Self::Root(_) => None,
        }
    }

    pub fn digest(&self) -> Option<&Digest> {
        self.expected_digest().map(ExpectedDigest::digest)
    }

    /// Makes sure that a registry still has the layer, where its facts are known without it.
    pub fn confirm(&self) -> Result<()> {
        match self {
            Self::Tar { blob, .. } => blob.confirm(),
            Self::Squashfs { data, .. } => Ok(data.span.head(1).map(drop)?),
            _ => Ok(()),
        }
    }

    pub fn location(&self) -> Option<&Location> {
        match self {
            Self::Tar { location, .. } => Some(location),
            Self::Squashfs { data, .. } | Self::Wheel(data) => Some(&data.location),
            Self::Directory(_) | Self::Root(_) | Self::Indexed { .. } | Self::Known { .. } => None,
        }
    }

    pub(super) fn scan(
        &self,
        verification: Verification,
        progress: &dyn Progress,
    ) -> Result<Arc<Layer>> {
        let label = self.digest().map_or("files", Digest::short);
        Ok(Arc::new(match self {
            Self::Tar { blob, size, expected, .. } => {
                let bar = progress.bar(label, Some(*size));
                stream::scan_blob(&**blob, *size, expected, verification, &*bar)?
            }
            Self::Squashfs { data, .. } => {
                // Nothing else shows that a download was damaged. From a registry, which has checked
                // the digest, only the blocks that matter are fetched.
                let is_vouched_for =
                    self.digest().is_some() || matches!(data.location, Location::Registry(_));
                let reads_all = verification == Verification::Everything || !is_vouched_for;
                let blocks = if reads_all { Blocks::All } else { Blocks::Needed };
                squashfs::scan(&data.span, self.digest(), blocks, progress)?
            }
            Self::Wheel(data) => loose::wheel(&data.span)?,
            Self::Directory(walk) => directory::scan(walk, progress)?,
            Self::Indexed { layer, .. } | Self::Known { layer, .. } | Self::Root(layer) => {
                return Ok(Arc::clone(layer));
            }
        }))
    }
}

//! The forms in which a layer arrives, and which scanner reads each.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::blob::{Blob, Seal};
use super::cache::{Located, Place};
use super::progress::Progress;
use super::{directory, squashfs, stream};
use crate::base::digest::Digest;
use crate::image::Layer;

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

    pub(super) fn place(&self) -> Option<&Place> {
        match self {
            Self::Tar { place, .. } => Some(place),
            Self::Squashfs { data, .. } => Some(&data.place),
            Self::Directory(_) | Self::Indexed { .. } | Self::Known { .. } => None,
        }
    }

    pub(super) fn scan(&self, progress: &dyn Progress) -> Result<Arc<Layer>> {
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

//! The named files of an image, in a directory or an archive.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::oci::{Descriptor, Store};
use crate::scan::cache::LocatedSpan;
use crate::scan::{self, ExpectedDigest, LayerSource};
use facts::base::digest::Digest;
use facts::base::limits::{self, MIB};
use facts::base::path;
use facts::base::read_at::{ReadAt, Span};

pub trait Files {
    fn has(&self, name: &str) -> bool;
    fn document(&self, name: &str) -> Result<Vec<u8>>;
    /// `size` is what the manifest states.
    fn layer(&self, name: &str, expected: ExpectedDigest, size: Option<u64>)
    -> Result<LayerSource>;
}

/// Files that can be read at any offset.
pub trait Spans {
    fn locate(&self, name: &str) -> Result<LocatedSpan>;
}

impl<T: Spans> Files for T {
    fn has(&self, name: &str) -> bool {
        self.locate(name).is_ok()
    }

    fn document(&self, name: &str) -> Result<Vec<u8>> {
        document(&self.locate(name)?.span).with_context(|| name.to_owned())
    }

    fn layer(
        &self,
        name: &str,
        expected: ExpectedDigest,
        size: Option<u64>,
    ) -> Result<LayerSource> {
        layer(self.locate(name)?, expected, size)
    }
}

pub fn document(span: &Span) -> Result<Vec<u8>> {
    let limit = limits::DOCUMENT_BYTES;
    ensure!(
        span.len() <= limit,
        "it is larger than the limit of {} MiB for a manifest",
        limit / MIB
    );
    Ok(span.vec_at(0, span.len() as usize)?)
}

pub fn layer(
    data: LocatedSpan,
    expected: ExpectedDigest,
    size: Option<u64>,
) -> Result<LayerSource> {
    match (data.span.len(), size) {
        (len, Some(size)) if len < size => {
            bail!("it is cut short: {len} of {size} bytes are there")
        }
        (len, Some(size)) if len > size => bail!("it has {len} bytes where {size} are expected"),
        _ => {}
    }
    let head = data.span.head(512)?;
    Ok(if head.starts_with(scan::SQUASHFS_MAGIC) && !scan::is_tar(&head) {
        LayerSource::Squashfs { data, expected: Some(expected) }
    } else {
        LayerSource::Tar {
            size: data.span.len(),
            blob: Box::new(data.span),
            expected,
            location: data.location,
        }
    })
}

/// Follows the links between members of an archive, such as skopeo's `layer.tar`.
pub fn follow<'a>(name: &str, target_of: impl Fn(&str) -> Option<&'a String>) -> String {
    let mut name = path::clean(name);
    for _ in 0..limits::LINK_CHAIN {
        let Some(target) = target_of(&name) else { break };
        name = path::clean(&path::join(path::parent(&name), target));
    }
    name
}

pub struct DirectoryFiles(pub PathBuf);

impl Spans for DirectoryFiles {
    fn locate(&self, name: &str) -> Result<LocatedSpan> {
        let path = self.0.join(&path::clean(name)[1..]);
        ensure!(path.is_file(), "{name} is missing");
        Ok(LocatedSpan::of_file(File::open(&path).with_context(|| name.to_owned())?)?)
    }
}

/// The blobs of an OCI image layout.
pub struct Layout<'a>(pub &'a dyn Files);

fn blob_name(digest: &Digest) -> String {
    format!("blobs/{}/{}", digest.algorithm().name(), digest.hex())
}

impl Store for Layout<'_> {
    fn has(&self, digest: &Digest) -> bool {
        self.0.has(&blob_name(digest))
    }

    fn document(&self, descriptor: &Descriptor) -> Result<Vec<u8>> {
        self.0.document(&blob_name(&descriptor.digest))
    }

    fn layer(&self, descriptor: &Descriptor) -> Result<LayerSource> {
        let digest = &descriptor.digest;
        self.0.layer(
            &blob_name(digest),
            ExpectedDigest::Stored(digest.clone()),
            Some(descriptor.size),
        )
    }
}

/// Blobs that are named by their digests alone.
pub struct Flat<'a>(pub &'a dyn Files);

impl Store for Flat<'_> {
    fn has(&self, digest: &Digest) -> bool {
        self.0.has(&format!("{}.manifest.json", digest.hex()))
    }

    fn manifest(&self, descriptor: &Descriptor) -> Result<Vec<u8>> {
        self.0.document(&format!("{}.manifest.json", descriptor.digest.hex()))
    }

    fn document(&self, descriptor: &Descriptor) -> Result<Vec<u8>> {
        self.0.document(descriptor.digest.hex())
    }

    fn layer(&self, descriptor: &Descriptor) -> Result<LayerSource> {
        let expected = ExpectedDigest::Stored(descriptor.digest.clone());
        self.0.layer(descriptor.digest.hex(), expected, Some(descriptor.size))
    }
}

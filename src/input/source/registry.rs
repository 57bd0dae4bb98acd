//! Images in a registry: layers are streamed, and a SIF is read by ranges.

mod auth;
mod documents;
mod download;
pub mod listing;
mod login;
mod pool;
mod ranged;
mod repository;
mod retry;
mod server;

use anyhow::{Context, Result, ensure};

pub use auth::{Credentials, Unauthorized};
pub use pool::Pool;
pub use repository::{Manifest, NotFound, Repository};
pub use server::Server;

use super::name::{Name, Version};
use super::oci::{self, Descriptor, Document, Store};
use super::{ReadOptions, Source, sif};
use crate::base::digest::Digest;
use crate::base::limits;
use crate::image::{Platform, SourceKind};
use crate::input::scan::cache::Location;
use crate::input::scan::{ExpectedDigest, LayerSource};
use download::RemoteBlob;

pub fn open(name: &Name, pool: &Pool, options: ReadOptions) -> Result<Source> {
    let repository = pool.repository(&name.host, &name.repository, options.network)?;
    let Manifest { bytes, digest } =
        repository.manifest(&name.version.clone().unwrap_or_default())?;
    let document = Document::parse(&bytes)?;
    if let Some(listed) = &document.manifests {
        // Naming the platform that would be chosen spares the others' manifests, which count
        // against rate limits.
        let usual = Platform::new("linux", "amd64", None);
        let has_usual =
            listed.iter().filter_map(|entry| entry.platform.as_ref()).any(|p| usual.accepts(p));
        let platform = options.platform.or(has_usual.then_some(&usual));
        return oci::open(&repository, &bytes, SourceKind::Registry, None, platform);
    }
    match document.layers.iter().flatten().find(|layer| layer.is_sif()) {
        Some(layer) => open_sif(&repository, layer, digest, options),
        None => {
            ensure!(document.is_image(), "it is a signature or another artifact, not an image");
            open_image(&repository, &document, digest)
        }
    }
}

pub fn open_image(repository: &Repository, manifest: &Document, digest: Digest) -> Result<Source> {
    oci::from_manifest(repository, manifest, digest, SourceKind::Registry)
}

/// `digest` is that of the manifest.
pub fn open_sif(
    repository: &Repository,
    layer: &Descriptor,
    digest: Digest,
    options: ReadOptions,
) -> Result<Source> {
    let source = sif::open(&ranged::open(repository, layer)?, options);
    let source = source.with_context(|| format!("the SIF {}", layer.digest))?;
    let kind =
        if source.kind == SourceKind::Sif { SourceKind::RegistrySif } else { SourceKind::Registry };
    Ok(Source { kind, digest: Some(digest), ..source })
}

impl Store for Repository {
    fn has(&self, _: &Digest) -> bool {
        true
    }

    fn manifest(&self, descriptor: &Descriptor) -> Result<Vec<u8>> {
        Ok(Repository::manifest(self, &Version::Digest(descriptor.digest.clone()))?.bytes)
    }

    fn document(&self, descriptor: &Descriptor) -> Result<Vec<u8>> {
        let limit = limits::DOCUMENT_BYTES;
        ensure!(
            descriptor.size <= limit,
            "it is larger than the limit of {} MiB",
            limit / limits::MIB
        );
        let fetch = || self.head_of(descriptor, limit);
        match &self.documents {
            Some(documents) => documents.get(&descriptor.digest, descriptor.size, fetch),
            None => fetch(),
        }
    }

    fn layer(&self, descriptor: &Descriptor) -> Result<LayerSource> {
        let expected = ExpectedDigest::Stored(descriptor.digest.clone());
        if descriptor.media_type.contains("squashfs") {
            return Ok(LayerSource::Squashfs {
                data: ranged::open(self, descriptor)?,
                expected: Some(expected),
            });
        }
        let (blob, size) = (Box::new(RemoteBlob::new(self, descriptor)), descriptor.size);
        Ok(LayerSource::Tar {
            blob,
            size,
            expected,
            location: Location::Registry(self.stamp(descriptor)),
        })
    }
}

//! Images in a registry: layers are streamed, and a SIF is read by ranges.

mod auth;
mod content;
mod documents;
mod download;
pub mod listing;
mod login;
mod pool;
mod ranged;
mod repository;
mod retry;
mod server;

use anyhow::{Context, Result, bail, ensure};

pub use auth::{Credentials, Unauthorized};
pub use content::{Content, content};
pub use pool::Pool;
pub use repository::{Manifest, NotFound, Repository};
pub use server::Server;

use super::name::{Name, Version};
use super::oci::{self, Descriptor, Document, NotAnImage, Store};
use super::{ReadOptions, Source, index, sif};
use crate::scan::cache::Location;
use crate::scan::{ExpectedDigest, LayerSource};
use download::RemoteBlob;
use facts::base::digest::Digest;
use facts::base::limits;
use facts::image::SourceKind;

pub fn open(name: &Name, pool: &Pool, options: ReadOptions) -> Result<Vec<Source>> {
    let repository = pool.repository(&name.host, &name.repository, options.network)?;
    let Manifest { bytes, digest } =
        repository.manifest(&name.version.clone().unwrap_or_default())?;
    let document = Document::parse(&bytes)?;
    let sources = match content(&document, &repository)? {
        Content::Index(_) => {
            index::open(&repository, &bytes, SourceKind::Registry, None, options.platforms)?
        }
        Content::Image => vec![open_image(&repository, &document, digest.clone())?],
        Content::Sifs(layers) => open_sif(&repository, layers[0], &digest, options)?,
        Content::Artifact => {
            bail!(NotAnImage("it is a signature or another artifact, not an image"))
        }
    };
    let index_digest = Some(digest);
    Ok(sources.into_iter().map(|it| Source { index_digest: index_digest.clone(), ..it }).collect())
}

pub fn open_image(repository: &Repository, manifest: &Document, digest: Digest) -> Result<Source> {
    oci::from_manifest(repository, manifest, digest, SourceKind::Registry)
}

/// `digest` is that of the manifest.
pub fn open_sif(
    repository: &Repository,
    layer: &Descriptor,
    digest: &Digest,
    options: ReadOptions,
) -> Result<Vec<Source>> {
    let sources = sif::open(&ranged::open(repository, layer)?, options);
    let mut sources = sources.with_context(|| format!("the SIF {}", layer.digest))?;
    for source in &mut sources {
        let is_plain = source.kind == SourceKind::Sif;
        source.kind = if is_plain { SourceKind::RegistrySif } else { SourceKind::Registry };
        source.digest = Some(digest.clone());
    }
    Ok(sources)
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

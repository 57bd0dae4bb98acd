//! The manifests of OCI and Docker, and the image that one describes.

mod configuration;

use anyhow::{Context, Result, ensure};
use oci_spec::image as spec;
use serde::Deserialize;

pub use configuration::{ImageConfig, has_own_command, may_make_layer, spells};

use super::Source;
use crate::scan::LayerSource;
use facts::base::digest::Digest;
use facts::image::{Platform, SourceKind};

const NAME_ANNOTATIONS: [&str; 2] = [spec::ANNOTATION_REF_NAME, "io.containerd.image.name"];

/// A name stands for a signature, a chart, a build cache or the like.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotAnImage(pub &'static str);

/// Where the blobs of an image are.
pub trait Store {
    /// `docker save` lists every platform of an image, but holds only those that were pulled.
    fn has(&self, digest: &Digest) -> bool;
    /// A small blob; the caller verifies it.
    fn document(&self, descriptor: &Descriptor) -> Result<Vec<u8>>;
    /// A registry keeps manifests apart from blobs.
    fn manifest(&self, descriptor: &Descriptor) -> Result<Vec<u8>> {
        self.document(descriptor)
    }
    fn layer(&self, descriptor: &Descriptor) -> Result<LayerSource>;
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "spec::Descriptor")]
pub struct Descriptor {
    pub media_type: String,
    pub digest: Digest,
    pub size: u64,
    pub platform: Option<Platform>,
    pub names: Vec<String>,
}

impl Descriptor {
    pub fn is_image_config(&self) -> bool {
        let kinds = ["vnd.oci.image.config", "vnd.docker.container.image", "octet-stream"];
        kinds.iter().any(|kind| self.media_type.contains(kind))
    }

    /// BuildKit's cache is an index of such plain blobs.
    pub fn is_plain_blob(&self) -> bool {
        [".image.layer.", ".buildkit.cacheconfig."]
            .iter()
            .any(|kind| self.media_type.contains(kind))
    }

    pub fn is_file_system(&self) -> bool {
        ["tar", "squashfs"].iter().any(|kind| self.media_type.contains(kind))
    }

    pub fn is_sif(&self) -> bool {
        self.media_type.contains("vnd.sylabs.sif.layer")
    }
}

impl TryFrom<spec::Descriptor> for Descriptor {
    type Error = anyhow::Error;

    fn try_from(raw: spec::Descriptor) -> Result<Self> {
        let platform = |p: &spec::Platform| {
            Platform::new(
                &p.os().to_string(),
                &p.architecture().to_string(),
                p.variant().as_deref(),
            )
        };
        let name = |key: &&str| raw.annotations().as_ref()?.get(*key).cloned();
        Ok(Self {
            media_type: raw.media_type().to_string(),
            digest: raw.digest().to_string().parse()?,
            size: raw.size(),
            platform: raw.platform().as_ref().map(platform),
            names: NAME_ANNOTATIONS.iter().filter_map(name).collect(),
        })
    }
}

/// An index or a manifest: media types are too often absent or wrong to tell by.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Document {
    schema_version: Option<u32>,
    pub manifests: Option<Vec<Descriptor>>,
    pub config: Option<Descriptor>,
    pub layers: Option<Vec<Descriptor>>,
}

impl Document {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let document: Self = serde_json::from_slice(bytes).context("a manifest is malformed")?;
        ensure!(
            document.schema_version != Some(1),
            "it has a schema 1 manifest, which is not supported"
        );
        ensure!(
            document.manifests.is_none() || document.config.is_none(),
            "a manifest is also an index"
        );
        Ok(document)
    }

    /// Signatures, attestations and SBOMs are manifests too, but have no file system.
    pub fn is_image(&self) -> bool {
        let is_files = |layer: &Descriptor| {
            layer.is_file_system() || layer.media_type.contains("octet-stream")
        };
        let layers = self.layers.as_deref().unwrap_or_default();
        self.config.as_ref().is_some_and(Descriptor::is_image_config)
            && (layers.is_empty() || layers.iter().any(is_files))
    }
}

pub fn lists_nothing(index: &[u8]) -> bool {
    Document::parse(index).is_ok_and(|index| index.manifests.unwrap_or_default().is_empty())
}

/// Whether `wanted` is this name, its tag alone, or the name without its registry.
pub fn is_named(name: &str, wanted: &str) -> bool {
    let ends_with = |wanted: &str| {
        name.strip_suffix(wanted).is_some_and(|rest| rest.is_empty() || rest.ends_with([':', '/']))
    };
    ends_with(wanted) || ends_with(&format!("{wanted}:latest"))
}

pub fn fetch_config(store: &dyn Store, descriptor: &Descriptor) -> Result<Vec<u8>> {
    verified(store.document(descriptor), descriptor, "configuration")
}

pub fn verified(fetched: Result<Vec<u8>>, descriptor: &Descriptor, what: &str) -> Result<Vec<u8>> {
    let verify = |bytes: Vec<u8>| descriptor.digest.verify(&bytes).map(|()| bytes);
    fetched.and_then(verify).with_context(|| format!("the {what} {}", descriptor.digest))
}

pub fn from_manifest(
    store: &dyn Store,
    manifest: &Document,
    digest: Digest,
    kind: SourceKind,
) -> Result<Source> {
    let config = manifest.config.as_ref().context("its manifest names no configuration")?;
    let config = ImageConfig::parse(&fetch_config(store, config)?)?;
    let descriptors = manifest.layers.as_deref().unwrap_or_default();
    config.expect_layers(descriptors.len())?;
    let open = |(index, layer): (usize, &Descriptor)| {
        let is_encrypted = layer.media_type.ends_with("+encrypted");
        let source =
            if is_encrypted { Err(anyhow::anyhow!("it is encrypted")) } else { store.layer(layer) };
        source.with_context(|| format!("layer {index} ({})", layer.digest))
    };
    let layers = descriptors.iter().enumerate().map(open).collect::<Result<_>>()?;
    Ok(Source { digest: Some(digest), ..Source::new(kind, config, layers) })
}

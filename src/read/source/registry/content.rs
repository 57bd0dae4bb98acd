//! Tells what a manifest holds from its blobs, since whoever pushes it chooses the media types.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::repository::Repository;
use crate::scan::{self, Compression};
use crate::source::oci::{self, Descriptor, Document};
use crate::source::sif;
use facts::base::limits;

const SNIFFED_BYTES: u64 = 64 * 1024;
const TAR_BLOCK: u64 = 512;

pub enum Content<'a> {
    Index(&'a [Descriptor]),
    Image,
    /// At least one.
    Sifs(Vec<&'a Descriptor>),
    /// A signature, an attestation, a chart: nothing that a container runtime starts.
    Artifact,
}

pub fn content<'a>(document: &'a Document, repository: &Repository) -> Result<Content<'a>> {
    if let Some(children) = &document.manifests {
        return Ok(Content::Index(children));
    }
    let config = document.config.as_ref().context("it is neither a manifest nor an index")?;
    let layers = document.layers.as_deref().unwrap_or_default();
    ensure!(layers.len() <= limits::LAYERS, "it has more layers than the limit");
    let names_layers = names_layers(&oci::fetch_config(repository, config)?);
    // Apptainer goes by this media type, whatever else the manifest holds.
    let mut sifs: Vec<_> = layers.iter().filter(|layer| layer.is_sif()).collect();
    // Docker unpacks a layer that is typed as mere bytes, but cosign stores any file so.
    let is_typed = layers.is_empty() || layers.iter().any(Descriptor::is_file_system);
    if sifs.is_empty() && names_layers && config.is_image_config() && is_typed {
        return Ok(Content::Image);
    }
    let (mut has_files, mut has_other_data) = (false, false);
    for layer in layers.iter().filter(|layer| !layer.is_sif()) {
        let head = repository
            .head_of(layer, SNIFFED_BYTES)
            .with_context(|| format!("the layer {}", layer.digest))?;
        let is_files = is_file_system(&head, layer.size);
        has_files |= is_files;
        has_other_data |= !is_files;
        sifs.extend(sif::is_sif(&head).then_some(layer));
    }
    // A model's configuration names layers too. But no engine unpacks its weights, nor skips them
    // for the rest when no media type is an image's.
    let is_images = |layer: &Descriptor| layer.media_type.contains(".image.");
    let is_model = has_other_data && !layers.iter().any(is_images);
    let is_configured = config.is_image_config() || (names_layers && !is_model);
    Ok(match (is_configured && has_files, sifs.is_empty()) {
        (true, true) => Content::Image,
        (true, false) => bail!("it is both an image and a SIF"),
        (false, true) => Content::Artifact,
        (false, false) => Content::Sifs(sifs),
    })
}

/// Whether this is the configuration of an image. Like Go, it disregards what follows the first value.
fn names_layers(config: &[u8]) -> bool {
    let text = String::from_utf8_lossy(config);
    match serde_json::Deserializer::from_str(&text).into_iter::<Value>().next() {
        Some(Ok(Value::Object(fields))) => fields.keys().any(|key| oci::spells(key, "rootfs")),
        // Go reads some JSON that is refused here, such as half a surrogate pair.
        Some(Err(_)) => text.trim_start().starts_with('{'),
        _ => false,
    }
}

/// In doubt it is one, and the check will tell.
fn is_file_system(head: &[u8], size: u64) -> bool {
    let Some(compression) = Compression::from_magic(head) else {
        return scan::is_tar(head) || head.starts_with(scan::SQUASHFS_MAGIC);
    };
    let mut block = Vec::new();
    let decoded =
        compression.decode(head).and_then(|data| data.take(TAR_BLOCK).read_to_end(&mut block));
    let is_unfinished = (block.len() as u64) < TAR_BLOCK && (head.len() as u64) < size;
    decoded.is_err()
        || is_unfinished
        || scan::is_tar(&block)
        || Compression::from_magic(&block).is_some()
}

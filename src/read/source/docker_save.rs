//! The archive that `docker save` wrote before version 25, and that skopeo and crane still write.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::Source;
use super::files::Files;
use super::oci::{self, ImageConfig};
use crate::scan::ExpectedDigest;
use facts::base::digest::Digest;
use facts::base::{limits, path, text};
use facts::image::{Platform, SourceKind};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    config: String,
    repo_tags: Option<Vec<String>>,
    layers: Option<Vec<String>>,
}

pub fn open(files: &dyn Files, tag: Option<&str>, platform: Option<&Platform>) -> Result<Source> {
    let listed: Vec<Listed> = serde_json::from_slice(&files.document("manifest.json")?)
        .context("manifest.json is malformed")?;
    let names = text::list(listed.iter().flat_map(|image| image.repo_tags.iter().flatten()), 8);
    let mut images = Vec::new();
    for image in listed.iter().take(limits::MANIFESTS) {
        if tag
            .is_none_or(|tag| image.repo_tags.iter().flatten().any(|name| oci::is_named(name, tag)))
        {
            images.push((image, read_config(files, &image.config)?));
        }
    }
    if images.len() > 1
        && let Some(platform) = platform
    {
        images.retain(|(_, config)| {
            config.config.platform.as_ref().is_none_or(|p| platform.accepts(p))
        });
    }
    let (image, config) = match (images.pop(), images.is_empty(), tag) {
        (Some(only), true, _) => only,
        (Some(_), false, _) => bail!("it holds several images; add :TAG to choose among {names}"),
        (None, _, Some(tag)) => bail!("it has no image named {tag}; it has {names}"),
        (None, _, None) => bail!("manifest.json lists no such image"),
    };
    let layer_names = image.layers.as_deref().unwrap_or_default();
    config.expect_layers(layer_names.len())?;
    let mut layers = Vec::new();
    for (index, (name, diff_id)) in layer_names.iter().zip(&config.diff_ids).enumerate() {
        let layer = files.layer(name, ExpectedDigest::Unpacked(diff_id.clone()), None);
        layers.push(layer.with_context(|| format!("layer {index} ({diff_id})"))?);
    }
    Ok(Source::new(SourceKind::DockerArchive, config, layers))
}

/// The configuration is named after its digest, and vouches for the layers in turn.
fn read_config(files: &dyn Files, name: &str) -> Result<ImageConfig> {
    let bytes = files.document(name)?;
    let hex = path::file_name(name).trim_end_matches(".json").trim_start_matches("sha256:");
    if let Ok(digest) = format!("sha256:{hex}").parse::<Digest>() {
        digest.verify(&bytes).context("the image configuration")?;
    }
    ensure!(!bytes.is_empty(), "the image configuration is empty");
    ImageConfig::parse(&bytes)
}

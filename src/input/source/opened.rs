//! An image that has been found and opened, and the step that reads its layers into an `Image`.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::enroot;
use super::net::Network;
use crate::base::digest::Digest;
use crate::image::{self, Config, Image, LayerInfo, Merged, Origin, Platform, SourceKind};
use crate::input::scan::cache::Cache;
use crate::input::scan::{self, LayerSource, Progress, Verification};

/// How to read an image.
#[derive(Clone, Copy)]
pub struct ReadOptions<'a> {
    pub platform: Option<&'a Platform>,
    pub network: &'a Network,
    pub cache: Option<&'a Cache>,
    pub verification: Verification,
    pub progress: &'a dyn Progress,
}

/// An image whose layers are yet to be read.
pub struct Source {
    pub(super) kind: SourceKind,
    pub(super) digest: Option<Digest>,
    pub(super) config: Config,
    pub(super) layers: Vec<LayerSource>,
    /// What the configuration says of the layers' tars. It is empty without one.
    pub(super) diff_ids: Vec<Digest>,
    /// The build step of each layer, as far as the history tells.
    pub(super) steps: Vec<String>,
    pub(super) unread: Vec<String>,
}

impl Source {
    pub(super) fn of_one_layer(kind: SourceKind, layer: LayerSource) -> Self {
        let (config, layers) = (Config::default(), vec![layer]);
        let (diff_ids, steps, unread) = Default::default();
        Self { kind, digest: None, config, layers, diff_ids, steps, unread }
    }

    fn scan(&self, options: ReadOptions) -> Result<Vec<Arc<image::Layer>>> {
        scan::scan_layers(&self.layers, options.cache, options.verification, options.progress)
    }

    /// The same image, with no layer left to read.
    pub(super) fn scanned(mut self, options: ReadOptions) -> Result<Self> {
        let layers = self.scan(options)?;
        for (source, layer) in self.layers.iter_mut().zip(layers) {
            if let Some(expected) = source.expected_digest().cloned() {
                *source = LayerSource::Known { layer, expected };
            }
        }
        Ok(self)
    }

    fn verify_diff_ids(&self, layers: &[Arc<image::Layer>]) -> Result<()> {
        for (index, (layer, stated)) in layers.iter().zip(&self.diff_ids).enumerate() {
            // The digest of a squashfs layer is all that there is to verify.
            let Some(actual) = &layer.diff_id else { continue };
            ensure!(
                actual == stated,
                "its configuration gives layer {index} the diff_id {stated}, but the tar has \
                 {actual}, so Docker would refuse to pull it"
            );
        }
        Ok(())
    }

    /// That of its manifest, which changes whenever the image does.
    pub fn digest(&self) -> Option<&Digest> {
        self.digest.as_ref()
    }

    pub fn read(self, reference: &str, options: ReadOptions) -> Result<Image> {
        if let Some(platform) = &self.config.platform {
            ensure!(
                platform.os == "linux",
                "it is an image for {platform}; only Linux images can be checked"
            );
            if let Some(wanted) = options.platform.filter(|wanted| !wanted.accepts(platform)) {
                bail!("it is an image for {platform}, not {wanted}");
            }
        }
        let scanned = self.scan(options)?;
        if options.verification >= Verification::DiffIds {
            self.verify_diff_ids(&scanned)?;
        }
        let Merged { tree, removals, buried } = image::merge(scanned)?;
        let mut layers = Vec::new();
        for (index, layer) in self.layers.iter().enumerate() {
            let created_by = self.steps.get(index).filter(|step| !step.is_empty()).cloned();
            layers.push(LayerInfo { index, digest: layer.digest().cloned(), created_by });
        }
        let config = enroot::config(self.kind, &tree).unwrap_or(self.config);
        Ok(Image {
            origin: Origin {
                reference: reference.to_owned(),
                kind: self.kind,
                digest: self.digest,
            },
            config,
            layers,
            tree,
            removals,
            buried,
            unread: self.unread,
        })
    }
}

//! An image that has been found and opened, and the step that reads its layers into an `Image`.

use anyhow::{Result, bail, ensure};

use super::enroot;
use super::net::Network;
use crate::base::digest::Digest;
use crate::image::{self, Config, Image, LayerInfo, Merged, Origin, Platform, SourceKind};
use crate::input::scan::cache::Cache;
use crate::input::scan::{self, LayerSource, Progress};

/// How to read an image.
#[derive(Clone, Copy)]
pub struct ReadOptions<'a> {
    pub platform: Option<&'a Platform>,
    pub network: &'a Network,
    pub cache: Option<&'a Cache>,
    pub progress: &'a dyn Progress,
}

/// An image whose layers are yet to be read.
pub struct Source {
    pub(super) kind: SourceKind,
    pub(super) digest: Option<Digest>,
    pub(super) config: Config,
    pub(super) layers: Vec<LayerSource>,
    /// The build step of each layer, as far as the history tells.
    pub(super) steps: Vec<String>,
    pub(super) unread: Vec<String>,
}

impl Source {
    pub(super) fn of_one_layer(kind: SourceKind, layer: LayerSource) -> Self {
        let (config, layers) = (Config::default(), vec![layer]);
        Self { kind, digest: None, config, layers, steps: Vec::new(), unread: Vec::new() }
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
        let Merged { tree, removals, buried } =
            image::merge(scan::scan_layers(&self.layers, options.cache, options.progress)?)?;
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

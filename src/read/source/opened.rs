//! An image that has been found and opened, and the step that reads its layers into an `Image`.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::enroot;
use super::name::Name;
use super::net::Network;
use super::oci::ImageConfig;
use crate::scan::cache::Cache;
use crate::scan::{self, Extent, LayerSource, Progress, Verification};
use facts::base::digest::Digest;
use facts::base::secrets;
use facts::image::{self, Config, Image, LayerInfo, Merged, Origin, Platform, SourceKind};

/// Which images of an index are opened.
#[derive(Clone, Copy, Debug)]
pub enum Platforms<'a> {
    /// linux/amd64, or the only one. That is so on every machine, so that reports agree.
    Usual,
    /// This one, which it must have.
    Named(&'a Platform),
    /// These will do if it has them all. Otherwise every one is opened.
    Preferred(&'a [Platform]),
    /// All that are for Linux.
    Every,
}

impl<'a> Platforms<'a> {
    pub fn named(self) -> Option<&'a Platform> {
        if let Self::Named(platform) = self { Some(platform) } else { None }
    }

    /// Whether `platform` may be wanted of an index that offers `all`. What is not wanted is not
    /// fetched, since a registry counts each manifest against its limits.
    pub(super) fn may_want(self, platform: &Platform, all: &[&Platform]) -> bool {
        let usual = [Platform::usual()];
        let preferred = match self {
            Self::Named(named) => return named.accepts(platform),
            Self::Usual => &usual[..],
            Self::Preferred(preferred) => preferred,
            Self::Every => &[],
        };
        let is_offered = |wanted: &Platform| all.iter().any(|offered| wanted.accepts(offered));
        if !preferred.is_empty() && preferred.iter().all(is_offered) {
            return preferred.iter().any(|wanted| wanted.accepts(platform));
        }
        platform.is_linux() || !all.iter().any(|offered| offered.is_linux())
    }
}

/// How to read an image.
#[derive(Clone, Copy)]
pub struct ReadOptions<'a> {
    pub platforms: Platforms<'a>,
    pub network: &'a Network,
    pub cache: Option<&'a Cache>,
    pub verification: Verification,
    pub progress: &'a dyn Progress,
    /// For a root that is a directory.
    pub extent: Option<&'a Extent>,
}

/// An image whose layers are yet to be read.
pub struct Source {
    pub(super) kind: SourceKind,
    pub(super) digest: Option<Digest>,
    /// Of the index that it was chosen from, or of that index's entries under its name.
    pub(super) index_digest: Option<Digest>,
    pub(super) config: Config,
    pub(super) layers: Vec<LayerSource>,
    /// What the configuration says of the layers' tars. It is empty without one.
    pub(super) diff_ids: Vec<Digest>,
    /// The build step of each layer, as far as the history tells.
    pub(super) steps: Vec<String>,
    pub(super) unread: Vec<String>,
}

impl Source {
    pub(super) fn new(kind: SourceKind, config: ImageConfig, layers: Vec<LayerSource>) -> Self {
        let ImageConfig { config, diff_ids, steps } = config;
        let unread = Vec::new();
        Self { kind, digest: None, index_digest: None, config, layers, diff_ids, steps, unread }
    }

    pub(super) fn of_one_layer(kind: SourceKind, layer: LayerSource) -> Self {
        Self::new(kind, ImageConfig::default(), vec![layer])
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

    /// Changes whenever any platform under the image's name does.
    pub fn digest_of_name(&self) -> Option<&Digest> {
        self.index_digest.as_ref().or(self.digest())
    }

    pub fn platform(&self) -> Option<&Platform> {
        self.config.platform.as_ref()
    }

    pub fn layers(&self) -> &[LayerSource] {
        &self.layers
    }

    pub(super) fn expect_platform(&self, wanted: &Platform) -> Result<()> {
        match self.platform() {
            Some(own) if !wanted.accepts(own) => bail!("it is an image for {own}, not {wanted}"),
            _ => Ok(()),
        }
    }

    /// The blobs of its layers, if they are all tars.
    pub fn blobs(&self) -> Option<Vec<(Digest, u64)>> {
        let blob = |layer: &LayerSource| match layer {
            LayerSource::Tar { expected, size, .. } => Some((expected.digest().clone(), *size)),
            _ => None,
        };
        self.layers.iter().map(blob).collect()
    }

    /// Makes sure that its layers are still there, without reading them.
    pub fn confirm(&self) -> Result<()> {
        for (index, layer) in self.layers.iter().enumerate() {
            layer.confirm().with_context(|| format!("layer {index}"))?;
        }
        Ok(())
    }

    pub fn read(&self, reference: &str, options: ReadOptions) -> Result<Image> {
        if let Some(platform) = &self.config.platform {
            ensure!(
                platform.is_linux(),
                "it is an image for {platform}; only Linux images can be checked"
            );
        }
        if let Some(wanted) = options.platforms.named() {
            self.expect_platform(wanted)?;
        }
        let scanned = self.scan(options)?;
        if options.verification >= Verification::DiffIds {
            self.verify_diff_ids(&scanned)?;
        }
        let left_out = scanned.iter().flat_map(|layer| layer.left_out.clone()).collect();
        let Merged { tree, removals, buried } = image::merge(scanned)?;
        let mut layers = Vec::new();
        for (index, layer) in self.layers.iter().enumerate() {
            let created_by = self.steps.get(index).filter(|step| !step.is_empty());
            let created_by = created_by.map(|step| secrets::hide_in_build_step(step));
            layers.push(LayerInfo { index, digest: layer.digest().cloned(), created_by });
        }
        let of_enroot = enroot::config(self.kind, &tree);
        let is_enroots = of_enroot.is_some();
        Ok(Image {
            origin: Origin {
                reference: reference.to_owned(),
                kind: self.kind,
                repository: repository(reference, self.kind),
                is_in_index: self.kind == SourceKind::Registry
                    && self.index_digest.is_some()
                    && self.index_digest != self.digest,
                digest: self.digest.clone(),
            },
            config: of_enroot.unwrap_or_else(|| self.config.clone()),
            is_enroots,
            layers,
            tree,
            removals,
            buried,
            unread: self.unread.clone(),
            left_out,
        })
    }
}

fn repository(reference: &str, kind: SourceKind) -> Option<String> {
    if !matches!(kind, SourceKind::Registry | SourceKind::RegistrySif | SourceKind::Engine) {
        return None;
    }
    let name = reference.split_once("://").map_or(reference, |(_, name)| name);
    let Name { host, repository, .. } = name.trim_start_matches("docker-daemon:").parse().ok()?;
    Some(format!("{host}/{repository}"))
}

/// The image of a search that wanted one platform.
pub fn only(sources: Vec<Source>) -> Result<Source> {
    sources.into_iter().next().context("it holds no image")
}

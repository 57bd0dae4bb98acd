//! Checks every image that a manifest leads to.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};

use super::manifest::{self, Content};
use super::verdict::{Blocker, Verdict};
use crate::base::digest::{Algorithm, Digest};
use crate::base::limits;
use crate::image::Image;
use crate::input::scan::cache::Cache;
use crate::input::scan::{Silent, Verification};
use crate::input::source::name::Version;
use crate::input::source::net::Network;
use crate::input::source::oci::Descriptor;
use crate::input::source::registry::{self, NotFound, Repository};
use crate::input::source::{ReadOptions, Source};
use crate::render::Report;

/// Runs the checks on one image.
pub type Judge = dyn Fn(&Image) -> Result<Report> + Send + Sync;

pub struct Admission<'a> {
    pub repository: &'a Repository,
    pub reference: &'a str,
    pub network: &'a Network,
    pub cache: Option<&'a Cache>,
    pub judge: &'a Judge,
}

impl Admission<'_> {
    pub fn decide(&self, manifest: &[u8]) -> Result<Verdict> {
        self.follow(manifest, 0, &mut HashSet::new())
    }

    fn follow(&self, bytes: &[u8], depth: usize, seen: &mut HashSet<Digest>) -> Result<Verdict> {
        let (document, repository) = (manifest::parse(bytes)?, self.repository);
        let digest = Digest::of(Algorithm::Sha256, bytes);
        match manifest::content(&document, repository)? {
            Content::Artifact => Ok(Verdict::Artifact),
            Content::Index(children) => {
                ensure!(
                    depth < limits::INDEX_DEPTH,
                    "its indexes nest deeper than the limit of {depth}"
                );
                worst(children.iter().map(|child| {
                    let name = child
                        .platform
                        .as_ref()
                        .map_or_else(|| child.digest.to_string(), ToString::to_string);
                    self.follow_child(child, depth, seen)
                        .with_context(|| format!("its entry for {name}"))
                }))
            }
            Content::Image => {
                self.confirm(document.layers.iter().flatten())?;
                self.check(registry::open_image(repository, &document, digest)?)
            }
            Content::Sifs(layers) => worst(layers.into_iter().map(|layer| {
                self.confirm([layer])?;
                self.check(registry::open_sif(
                    repository,
                    layer,
                    digest.clone(),
                    self.read_options(),
                )?)
            })),
        }
    }

    /// The platform that the index states is no reason to skip a child: it can be pulled by digest.
    fn follow_child(
        &self,
        child: &Descriptor,
        depth: usize,
        seen: &mut HashSet<Digest>,
    ) -> Result<Verdict> {
        if !seen.insert(child.digest.clone()) {
            return Ok(Verdict::Artifact);
        }
        ensure!(seen.len() <= limits::MANIFESTS, "it lists more manifests than the limit");
        // BuildKit's cache is an index of plain blobs.
        let is_blob = [".image.layer.", ".buildkit.cacheconfig."]
            .iter()
            .any(|kind| child.media_type.contains(kind));
        match self.repository.manifest(&Version::Digest(child.digest.clone())) {
            Err(error) if is_blob && error.is::<NotFound>() => Ok(Verdict::Artifact),
            manifest => self.follow(&manifest?.bytes, depth + 1, seen),
        }
    }

    /// The cache serves all clients, and must not speak of a layer that this one cannot read.
    fn confirm<'l>(&self, layers: impl IntoIterator<Item = &'l Descriptor>) -> Result<()> {
        let confirm = |layer| {
            self.repository.confirm(layer).with_context(|| format!("the layer {}", layer.digest))
        };
        layers.into_iter().try_for_each(confirm)
    }

    fn check(&self, source: Source) -> Result<Verdict> {
        let image = source.read(self.reference, self.read_options())?;
        Ok(Blocker::of(&(self.judge)(&image)?, &image).map_or(Verdict::Passed, Verdict::Failed))
    }

    fn read_options(&self) -> ReadOptions<'_> {
        ReadOptions {
            platform: None,
            network: self.network,
            cache: self.cache,
            verification: Verification::DiffIds,
            progress: &Silent,
        }
    }
}

/// Stops at the first failure.
fn worst(verdicts: impl Iterator<Item = Result<Verdict>>) -> Result<Verdict> {
    let mut so_far = Verdict::Artifact;
    for verdict in verdicts {
        match verdict? {
            Verdict::Artifact => {}
            Verdict::Passed => so_far = Verdict::Passed,
            objection => return Ok(objection),
        }
    }
    Ok(so_far)
}

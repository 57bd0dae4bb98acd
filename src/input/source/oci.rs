//! Follows OCI and Docker indexes and manifests down to one image.

mod configuration;

use anyhow::{Context, Result, bail, ensure};
use oci_spec::image as spec;
use serde::Deserialize;

pub use configuration::{ImageConfig, spells};

use super::Source;
use crate::base::digest::Digest;
use crate::base::{limits, text};
use crate::image::{Platform, SourceKind};
use crate::input::scan::LayerSource;

const NAME_ANNOTATIONS: [&str; 2] = [spec::ANNOTATION_REF_NAME, "io.containerd.image.name"];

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
    names: Vec<String>,
}

impl Descriptor {
    pub fn is_image_config(&self) -> bool {
        let kinds = ["vnd.oci.image.config", "vnd.docker.container.image", "octet-stream"];
        kinds.iter().any(|kind| self.media_type.contains(kind))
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
            ["tar", "squashfs", "octet-stream"].iter().any(|k| layer.media_type.contains(k))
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

/// A manifest that the index leads to. It is absent if its blob is.
struct Candidate {
    descriptor: Descriptor,
    manifest: Option<Document>,
}

/// Chooses one image from an index, by tag and platform.
pub fn open(
    store: &dyn Store,
    index: &[u8],
    kind: SourceKind,
    tag: Option<&str>,
    platform: Option<&Platform>,
) -> Result<Source> {
    let mut listed = Document::parse(index)?.manifests.unwrap_or_default();
    let names: Vec<_> = listed.iter().filter_map(|entry| entry.names.last().cloned()).collect();
    let is_tagged =
        |entry: &Descriptor, tag: &str| entry.names.iter().any(|name| is_named(name, tag));
    if let Some(tag) = tag {
        listed.retain(|entry| is_tagged(entry, tag) || entry.digest.to_string() == tag);
        ensure!(
            !listed.is_empty(),
            "it has no image named {tag}; it has {}",
            if names.is_empty() { "no names".to_owned() } else { text::list(&names, 8) }
        );
    }
    let mut candidates = Vec::new();
    collect(store, listed, platform, 0, &mut { limits::MANIFESTS }, &mut candidates)?;
    let chosen = choose(candidates, platform, &names)?;
    let manifest = chosen
        .manifest
        .with_context(|| format!("the manifest {} is missing", chosen.descriptor.digest))?;
    from_manifest(store, &manifest, chosen.descriptor.digest, kind)
}

fn collect(
    store: &dyn Store,
    listed: Vec<Descriptor>,
    wanted: Option<&Platform>,
    depth: usize,
    budget: &mut usize,
    candidates: &mut Vec<Candidate>,
) -> Result<()> {
    ensure!(
        depth <= limits::INDEX_DEPTH,
        "its indexes nest deeper than the limit of {}",
        limits::INDEX_DEPTH
    );
    for mut descriptor in listed {
        *budget = budget.checked_sub(1).context("it lists more manifests than the limit")?;
        let is_attestation = descriptor.platform.as_ref().is_some_and(|p| p.os == "unknown");
        if is_attestation
            || candidates.iter().any(|known| known.descriptor.digest == descriptor.digest)
        {
            continue;
        }
        let is_unwanted =
            wanted.zip(descriptor.platform.as_ref()).is_some_and(|(w, p)| !w.accepts(p));
        if is_unwanted || !store.has(&descriptor.digest) {
            candidates.push(Candidate { descriptor, manifest: None });
            continue;
        }
        let mut document =
            Document::parse(&verified(store.manifest(&descriptor), &descriptor, "manifest")?)?;
        if let Some(children) = document.manifests.take() {
            collect(store, children, wanted, depth + 1, budget, candidates)?;
        } else if document.is_image() {
            if let (None, Some(config)) = (&descriptor.platform, &document.config) {
                let config =
                    fetch_config(store, config).and_then(|bytes| ImageConfig::parse(&bytes));
                descriptor.platform = config.ok().and_then(|config| config.config.platform);
            }
            candidates.push(Candidate { descriptor, manifest: Some(document) });
        }
    }
    Ok(())
}

/// Without `--platform`, linux/amd64 is preferred on every machine, so that reports agree.
fn choose(
    mut candidates: Vec<Candidate>,
    wanted: Option<&Platform>,
    names: &[String],
) -> Result<Candidate> {
    let offered = text::list(
        candidates.iter().filter_map(|c| Some(c.descriptor.platform.as_ref()?.to_string())),
        16,
    );
    let is_for = |candidate: &Candidate, platform: &Platform| {
        candidate.descriptor.platform.as_ref().is_none_or(|offered| platform.accepts(offered))
    };
    ensure!(!candidates.is_empty(), "it holds no runnable image");
    if let Some(wanted) = wanted {
        candidates.retain(|candidate| is_for(candidate, wanted));
        ensure!(!candidates.is_empty(), "it has no image for {wanted}; it has {offered}");
    }
    let mut prefer = |is_better: &dyn Fn(&Candidate) -> bool| {
        if candidates.iter().any(is_better) {
            candidates.retain(is_better);
        }
    };
    prefer(&|candidate| candidate.manifest.is_some());
    prefer(&|candidate| is_for(candidate, &Platform::new("linux", "amd64", None)));
    let variant = wanted.and_then(|wanted| wanted.variant.as_ref());
    prefer(&|candidate| {
        candidate.descriptor.platform.as_ref().is_some_and(|p| p.variant.as_ref() == variant)
    });
    // `docker save a:latest b:1.0` holds two images, not two versions of one.
    let repository =
        |name: &String| name.rsplit_once(':').map(|(repository, _)| repository.to_owned());
    if names.iter().all(|name| repository(name) == repository(&names[0])) {
        prefer(&|candidate| candidate.descriptor.names.iter().any(|name| name == "latest"));
    }
    let first = candidates.remove(0);
    if candidates.iter().any(|other| other.descriptor.platform != first.descriptor.platform) {
        bail!("it has images for {offered}; choose one with --platform");
    }
    // Of equals within one index, the specification takes the first.
    let is_other_image =
        |other: &Candidate| other.descriptor.names != first.descriptor.names || names.len() > 1;
    ensure!(
        !candidates.iter().any(is_other_image),
        "it holds several images; add :TAG to choose among {}",
        text::list(names, 8)
    );
    Ok(first)
}

pub fn fetch_config(store: &dyn Store, descriptor: &Descriptor) -> Result<Vec<u8>> {
    verified(store.document(descriptor), descriptor, "configuration")
}

fn verified(fetched: Result<Vec<u8>>, descriptor: &Descriptor, what: &str) -> Result<Vec<u8>> {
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
    let ImageConfig { config, steps, diff_ids } = config;
    Ok(Source { kind, digest: Some(digest), config, layers, diff_ids, steps, unread: Vec::new() })
}

//! Chooses images from an OCI or Docker index, by tag and platform.

use anyhow::{Context, Result, bail, ensure};

use super::oci::{self, Descriptor, Document, ImageConfig, NotAnImage, Store};
use super::opened::{Platforms, Source};
use facts::base::digest::{Algorithm, Digest};
use facts::base::{limits, text};
use facts::image::{Platform, SourceKind};

/// A manifest that the index leads to. It is absent if its blob is, or if it is not wanted.
struct Candidate {
    descriptor: Descriptor,
    manifest: Option<Document>,
}

struct Search<'a> {
    store: &'a dyn Store,
    platforms: Platforms<'a>,
    /// How many more entries may be looked at.
    budget: usize,
    candidates: Vec<Candidate>,
}

/// One image for each platform that is wanted, and at least one. The usual platform comes first.
pub fn open(
    store: &dyn Store,
    index: &[u8],
    kind: SourceKind,
    tag: Option<&str>,
    platforms: Platforms,
) -> Result<Vec<Source>> {
    let mut listed = Document::parse(index)?.manifests.unwrap_or_default();
    let names: Vec<_> = listed.iter().filter_map(|entry| entry.names.last().cloned()).collect();
    let is_tagged =
        |entry: &Descriptor, tag: &str| entry.names.iter().any(|name| oci::is_named(name, tag));
    if let Some(tag) = tag {
        listed.retain(|entry| is_tagged(entry, tag) || entry.digest.to_string() == tag);
        ensure!(
            !listed.is_empty(),
            "it has no image named {tag}; it has {}",
            if names.is_empty() { "no names".to_owned() } else { text::list(&names, 8) }
        );
    }
    let digests: String = listed.iter().map(|entry| entry.digest.hex()).collect();
    let index_digest = Digest::of(Algorithm::Sha256, digests.as_bytes());
    let mut search = Search { store, platforms, budget: limits::MANIFESTS, candidates: Vec::new() };
    search.collect(listed, 0)?;
    if matches!(kind, SourceKind::DockerArchive | SourceKind::Engine) {
        search.pass_over_those_not_pulled();
    }
    let chosen = search.choose(&names)?;

    let mut sources = Vec::new();
    for Candidate { descriptor: Descriptor { digest, platform, .. }, manifest } in &chosen {
        let manifest =
            manifest.as_ref().with_context(|| format!("the manifest {digest} is missing"))?;
        let mut source = oci::from_manifest(store, manifest, digest.clone(), kind);
        if let (Some(platform), true) = (platform, chosen.len() > 1) {
            source = source.with_context(|| format!("its image for {platform}"));
        }
        sources.push(Source { index_digest: Some(index_digest.clone()), ..source? });
    }
    Ok(sources)
}

impl Search<'_> {
    fn collect(&mut self, listed: Vec<Descriptor>, depth: usize) -> Result<()> {
        ensure!(
            depth <= limits::INDEX_DEPTH,
            "its indexes nest deeper than the limit of {}",
            limits::INDEX_DEPTH
        );
        self.budget = self
            .budget
            .checked_sub(listed.len())
            .context("it lists more manifests than the limit")?;
        let store = self.store;
        let held = listed.iter().filter(|entry| store.has(&entry.digest));
        let offered: Vec<_> = held.filter_map(|entry| entry.platform.as_ref()).collect();
        for entry in &listed {
            let mut descriptor = entry.clone();
            let is_attestation = entry.platform.as_ref().is_some_and(|it| it.os == "unknown");
            let is_known = self.candidates.iter().any(|it| it.descriptor.digest == entry.digest);
            if is_attestation || is_known || entry.is_plain_blob() {
                continue;
            }
            let is_wanted =
                entry.platform.as_ref().is_none_or(|it| self.platforms.may_want(it, &offered));
            if !is_wanted || !store.has(&entry.digest) {
                self.candidates.push(Candidate { descriptor, manifest: None });
                continue;
            }
            let mut document =
                Document::parse(&oci::verified(store.manifest(entry), entry, "manifest")?)?;
            if let Some(mut children) = document.manifests.take() {
                // The platforms of an image all go by its name.
                for child in &mut children {
                    child.names.clone_from(&entry.names);
                }
                self.collect(children, depth + 1)?;
            } else if document.is_image() {
                if let (None, Some(config)) = (&entry.platform, &document.config) {
                    let config =
                        oci::fetch_config(store, config).and_then(|it| ImageConfig::parse(&it));
                    descriptor.platform = config.ok().and_then(|config| config.config.platform);
                }
                self.candidates.push(Candidate { descriptor, manifest: Some(document) });
            }
        }
        Ok(())
    }

    /// An engine may keep the manifests of platforms of which it has pulled nothing.
    fn pass_over_those_not_pulled(&mut self) {
        let store = self.store;
        let is_pulled = |manifest: &Document| {
            let layers = manifest.layers.as_deref().unwrap_or_default();
            layers.is_empty() || layers.iter().any(|layer| store.has(&layer.digest))
        };
        if self.candidates.iter().filter_map(|it| it.manifest.as_ref()).any(is_pulled) {
            for candidate in &mut self.candidates {
                candidate.manifest.take_if(|manifest| !is_pulled(manifest));
            }
        }
    }

    fn choose(self, names: &[String]) -> Result<Vec<Candidate>> {
        let Self { mut candidates, platforms, .. } = self;
        ensure!(!candidates.is_empty(), NotAnImage("it holds no runnable image"));
        let offered = candidates.iter().filter_map(|it| it.descriptor.platform.as_ref());
        let offered = text::list(offered.map(ToString::to_string), 16);
        if let Some(wanted) = platforms.named() {
            candidates.retain(|candidate| candidate.is_for(wanted));
            ensure!(!candidates.is_empty(), "it has no image for {wanted}; it has {offered}");
        }
        let first = candidates.remove(best(&candidates, platforms, names, &offered)?);
        let mut chosen = vec![first];
        if matches!(platforms, Platforms::Usual | Platforms::Named(_)) {
            return Ok(chosen);
        }
        for candidate in candidates {
            let Descriptor { platform, names, .. } = &candidate.descriptor;
            // Of equals within one index, the specification takes the first.
            let is_new = chosen.iter().all(|known| known.descriptor.platform != *platform);
            if is_new
                && platform.as_ref().is_some_and(Platform::is_linux)
                && candidate.manifest.is_some()
                && *names == chosen[0].descriptor.names
            {
                chosen.push(candidate);
            }
        }
        Ok(chosen)
    }
}

impl Candidate {
    fn is_for(&self, platform: &Platform) -> bool {
        self.descriptor.platform.as_ref().is_none_or(|offered| platform.accepts(offered))
    }
}

/// The position of the candidate that is taken if only one is.
fn best(all: &[Candidate], platforms: Platforms, names: &[String], offered: &str) -> Result<usize> {
    let mut left: Vec<_> = (0..all.len()).collect();
    let mut prefer = |is_better: &dyn Fn(&Candidate) -> bool| {
        if left.iter().any(|&position| is_better(&all[position])) {
            left.retain(|&position| is_better(&all[position]));
        }
    };
    prefer(&|candidate| candidate.manifest.is_some());
    prefer(&|candidate| candidate.descriptor.platform.as_ref().is_none_or(Platform::is_linux));
    prefer(&|candidate| candidate.is_for(&Platform::usual()));
    let variant = platforms.named().and_then(|wanted| wanted.variant.as_ref());
    prefer(&|candidate| {
        candidate.descriptor.platform.as_ref().is_some_and(|it| it.variant.as_ref() == variant)
    });
    // `docker save a:latest b:1.0` holds two images, not two versions of one.
    let repository =
        |name: &String| name.rsplit_once(':').map(|(repository, _)| repository.to_owned());
    if names.iter().all(|name| repository(name) == repository(&names[0])) {
        prefer(&|candidate| candidate.descriptor.names.iter().any(|name| name == "latest"));
    }
    let first = &all[left[0]].descriptor;
    let mut rivals = left[1..].iter().map(|&position| &all[position].descriptor);
    let takes_one = matches!(platforms, Platforms::Usual | Platforms::Named(_));
    if takes_one && rivals.clone().any(|other| other.platform != first.platform) {
        bail!("it has images for {offered}; choose one with --platform");
    }
    ensure!(
        rivals.all(|other| other.names == first.names),
        "it holds several images; add :TAG to choose among {}",
        text::list(names, 8)
    );
    Ok(left[0])
}

//! Images in a local engine, Docker or Podman.

mod api;
mod endpoint;
mod inspection;
mod kind;
mod storage;

use std::collections::HashSet;
use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

pub use inspection::Inspection;
pub use kind::EngineKind;

use super::name::Name;
use super::net::{self, Network};
use super::oci::ImageConfig;
use super::streamed::Export;
use super::{Platforms, ReadOptions, Source, layered, opened, streamed};
use crate::scan::cache::{Cache, Key};
use crate::scan::{ExpectedDigest, LayerSource, Verification};
use api::Api;
use endpoint::Endpoint;
use facts::base::digest::Digest;
use facts::image::{Platform, SourceKind};
use storage::Storage;

const EXPORT: &str = "the engine's export";

pub struct Engine {
    pub kind: EngineKind,
    /// Without it, the engine is asked through its program.
    api: Option<Api>,
    /// Its directories may be those of this machine.
    is_local: bool,
}

/// An image that an engine holds.
pub struct LocalImage {
    pub engine: Engine,
    pub image: Inspection,
}

/// What only an export tells for certain.
#[derive(Serialize, Deserialize)]
struct ExportSummary {
    digests: Vec<ExpectedDigest>,
    history: inspection::History,
}

/// Asks each of these engines in turn.
pub fn find(name: &str, engines: &[EngineKind], network: &Network) -> Result<LocalImage> {
    name.parse::<Name>()?;
    let mut reasons = Vec::new();
    for &kind in engines {
        let Some(endpoint) = endpoint::of(kind)? else { continue };
        let found = Engine::new(kind, &endpoint, network)
            .and_then(|engine| Ok((engine.inspect(name)?, engine)));
        match found {
            Ok((Some(image), engine)) => return Ok(LocalImage { engine, image }),
            Ok((None, _)) => reasons.push(format!("{endpoint} has no such image")),
            Err(error) => reasons.push(format!("{endpoint} cannot be asked: {error:#}")),
        }
    }
    ensure!(
        !reasons.is_empty(),
        "no Docker or Podman engine was found; start one, or set DOCKER_HOST"
    );
    bail!(reasons.join("; "))
}

impl Engine {
    fn new(kind: EngineKind, endpoint: &Endpoint, network: &Network) -> Result<Self> {
        Ok(Self {
            kind,
            api: Api::new(endpoint, network)?,
            is_local: matches!(endpoint, Endpoint::Socket(_)),
        })
    }

    fn storage(&self) -> Option<Storage> {
        let api = self.api.as_ref().filter(|_| self.is_local && self.kind == EngineKind::Docker)?;
        serde_json::from_slice(&api.document("/info").ok()??).ok()
    }

    /// `name` must be a valid name or ID.
    pub fn inspect(&self, name: &str) -> Result<Option<Inspection>> {
        const MALFORMED: &str = "its description of the image is malformed";
        if let Some(api) = &self.api {
            let json = api.document(&format!("/images/{name}/json?manifests=1"))?;
            return json.map(|json| serde_json::from_slice(&json).context(MALFORMED)).transpose();
        }
        let output = self.command(&["inspect", name]).output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        if ["No such image", "image not known"].iter().any(|words| complaint.contains(words)) {
            return Ok(None);
        }
        ensure!(output.status.success(), "{}", net::quote(&complaint));
        Ok(serde_json::from_slice::<Vec<Inspection>>(&output.stdout).context(MALFORMED)?.pop())
    }

    fn export<T>(
        &self,
        id: &str,
        read: impl FnOnce(&mut (dyn Read + Send)) -> Result<T>,
    ) -> Result<T> {
        if let Some(api) = &self.api {
            return read(&mut api.stream(&format!("/images/{id}/get"))?);
        }
        let mut child =
            self.command(&["save", id]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (mut archive, errors) =
            child.stdout.take().zip(child.stderr.take()).context("it has no output")?;
        let complaint = std::thread::spawn(|| io::read_to_string(errors).unwrap_or_default());
        let result = read(&mut archive);
        // A closed pipe ends a program that is still writing.
        drop(archive);
        match (child.wait()?.success(), complaint.join().unwrap_or_default()) {
            (false, complaint) if !complaint.is_empty() => Err(anyhow!(net::quote(&complaint))),
            _ => result,
        }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.kind.program());
        command.arg("image").args(arguments).stdin(Stdio::null());
        command
    }
}

impl LocalImage {
    /// Reads by ID, so a name that moves meanwhile changes nothing.
    pub fn open(&self, options: ReadOptions) -> Result<Vec<Source>> {
        let held = self.image.platforms();
        let mut wanted = match options.platforms {
            Platforms::Usual => vec![self.image.platform()],
            Platforms::Named(platform) => vec![platform.clone()],
            several => {
                let offered: Vec<_> = held.iter().collect();
                held.iter().filter(|it| several.may_want(it, &offered)).cloned().collect()
            }
        };
        wanted.sort_by_key(|platform| *platform != Platform::usual());
        wanted.iter().map(|platform| self.open_platform(platform, options)).collect()
    }

    fn open_platform(&self, platform: &Platform, options: ReadOptions) -> Result<Source> {
        let own = self.image.platform();
        // The description is of one platform, though the engine may hold more.
        let cache = options.cache.filter(|_| platform.accepts(&own));
        let own_name = own.to_string();
        let key = Key::Export(&self.image.id, &own_name);
        let recalled = || self.recall(cache?, &key, options.verification);
        if let Some(source) = recalled() {
            return Ok(source);
        }
        let stored = self.engine.storage().map(|it| it.read(&self.image.id, platform, options));
        let source = match stored {
            Some(Ok(source)) => source,
            _ => {
                let read = |cache| self.read_export(platform, cache, options).context(EXPORT);
                // An export that was left early counts on the cache, which may have lost a layer.
                match read(cache)?.or_else(recalled) {
                    Some(source) => source,
                    None => read(None)?.context(EXPORT)?,
                }
            }
        };
        source.expect_platform(platform)?;
        if let Some(cache) = cache {
            let digests =
                source.layers.iter().filter_map(LayerSource::expected_digest).cloned().collect();
            let (steps, has_own_command) = (source.steps.clone(), source.config.has_own_command);
            let history = inspection::History { steps, has_own_command };
            cache.put(&key, &ExportSummary { digests, history });
        }
        let digest = Some(self.image.id.clone());
        Ok(Source { kind: SourceKind::Engine, digest, index_digest: None, ..source })
    }

    /// `None` if it was left early, with all layers in the cache.
    fn read_export(
        &self,
        platform: &Platform,
        cache: Option<&Cache>,
        options: ReadOptions,
    ) -> Result<Option<Source>> {
        let mut export = cache.map(|cache| {
            let is_wanted =
                |id: &&Digest| !digests_of(id).iter().any(|it| cache.has(&Key::Layer(it)));
            let wanted: HashSet<_> =
                self.image.diff_ids().iter().filter(is_wanted).cloned().collect();
            // With some layers known, the export need not be read as far as its manifest.
            let is_enough = !wanted.is_empty()
                && wanted.len() < self.image.diff_ids().len()
                && self.history().is_some();
            Export {
                cache,
                verification: options.verification,
                wanted: is_enough.then_some(wanted),
            }
        });
        let read = |input: &mut (dyn Read + Send)| {
            streamed::read(input, None, export.as_mut(), options.progress)
        };
        let files = self.engine.export(&self.image.id.to_string(), read)?;
        if export.is_some_and(|export| export.is_done()) {
            return Ok(None);
        }
        let options = ReadOptions { platforms: Platforms::Named(platform), ..options };
        opened::only(layered::open(&files, SourceKind::Engine, None, None, options)?).map(Some)
    }

    /// The image without an export, if every layer is known.
    fn recall(&self, cache: &Cache, key: &Key, verification: Verification) -> Option<Source> {
        let known = |expected: ExpectedDigest| {
            let layer: Arc<_> = cache.get(&Key::Layer(&expected))?;
            verification.is_met_by(&layer).then_some(LayerSource::Known { layer, expected })
        };
        let diff_ids = self.image.diff_ids().to_vec();
        let (layers, history) = match cache.get(key) {
            Some(ExportSummary { digests, history }) => {
                (digests.into_iter().map(known).collect::<Option<_>>()?, history)
            }
            None => {
                let layers =
                    diff_ids.iter().rev().map(|id| digests_of(id).into_iter().find_map(known));
                // The top layer is the likeliest to be new, and then the others need not be loaded.
                let mut layers: Vec<_> = layers.collect::<Option<_>>()?;
                layers.reverse();
                (layers, self.history()?)
            }
        };
        let mut config = self.image.config().ok()?;
        config.has_own_command = history.has_own_command;
        let config = ImageConfig { config, diff_ids, steps: history.steps };
        let digest = Some(self.image.id.clone());
        Some(Source { digest, ..Source::new(SourceKind::Engine, config, layers) })
    }

    fn history(&self) -> Option<inspection::History> {
        let history = self
            .engine
            .api
            .as_ref()?
            .document(&format!("/images/{}/history", self.image.id))
            .ok()??;
        inspection::history(&history, self.image.diff_ids().len())
    }
}

/// What a layer may be filed under: an uncompressed blob has the digest of its tar.
fn digests_of(diff_id: &Digest) -> [ExpectedDigest; 2] {
    [ExpectedDigest::Unpacked(diff_id.clone()), ExpectedDigest::Stored(diff_id.clone())]
}

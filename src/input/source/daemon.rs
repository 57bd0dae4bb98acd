//! Images in a local engine, Docker or Podman.

mod api;
mod endpoint;
mod inspection;
mod kind;

use std::io::{self, Read};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

pub use inspection::Inspection;
pub use kind::EngineKind;

use super::name::Name;
use super::net::{self, Network};
use super::{ReadOptions, Source, layered, streamed};
use crate::image::{Platform, SourceKind};
use crate::input::scan::cache::{Cache, Key};
use crate::input::scan::{ExpectedDigest, LayerSource};
use api::Api;
use endpoint::Endpoint;

pub struct Engine {
    pub kind: EngineKind,
    /// Without it, the engine is asked through its program.
    api: Option<Api>,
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
    steps: Vec<String>,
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
        Ok(Self { kind, api: Api::new(endpoint, network)? })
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
    pub fn open(&self, options: ReadOptions) -> Result<Source> {
        let own = self.image.platform();
        let platform = options.platform.unwrap_or(&own);
        // The description is of one platform, though the engine may hold more.
        let cache = options.cache.filter(|_| platform.accepts(&own));
        let own_name = own.to_string();
        let key = Key::Export(&self.image.id, &own_name);
        if let Some(source) = cache.and_then(|cache| self.recall(cache, &key)) {
            return Ok(source);
        }
        let source = self.read_export(platform, options).context("the engine's export")?;
        if let Some(cache) = cache {
            let digests =
                source.layers.iter().filter_map(LayerSource::expected_digest).cloned().collect();
            cache.put(&key, &ExportSummary { digests, steps: source.steps.clone() });
        }
        Ok(Source { kind: SourceKind::Engine, digest: Some(self.image.id.clone()), ..source })
    }

    fn read_export(&self, platform: &Platform, options: ReadOptions) -> Result<Source> {
        let read = |input: &mut (dyn Read + Send)| {
            streamed::read(input, None, options.cache, options.progress)
        };
        let files = self.engine.export(&self.image.id.to_string(), read)?;
        layered::open(
            &files,
            SourceKind::Engine,
            None,
            None,
            ReadOptions { platform: Some(platform), ..options },
        )
    }

    /// The image without an export, if every layer is known.
    fn recall(&self, cache: &Cache, key: &Key) -> Option<Source> {
        let known = |expected: ExpectedDigest| {
            Some(LayerSource::Known { layer: cache.get(&Key::Layer(&expected))?, expected })
        };
        let (layers, steps) = match cache.get(key) {
            Some(ExportSummary { digests, steps }) => {
                (digests.into_iter().map(known).collect::<Option<_>>()?, steps)
            }
            None => {
                // An uncompressed blob has the digest of its tar.
                let ids = self.image.diff_ids().iter();
                let layers = ids.map(|id| {
                    known(ExpectedDigest::Unpacked(id.clone()))
                        .or_else(|| known(ExpectedDigest::Stored(id.clone())))
                });
                (layers.collect::<Option<_>>()?, self.steps()?)
            }
        };
        let (digest, config) = (Some(self.image.id.clone()), self.image.config().ok()?);
        Some(Source { kind: SourceKind::Engine, digest, config, layers, steps, unread: Vec::new() })
    }

    fn steps(&self) -> Option<Vec<String>> {
        let history = self
            .engine
            .api
            .as_ref()?
            .document(&format!("/images/{}/history", self.image.id))
            .ok()??;
        inspection::steps(&history, self.image.diff_ids().len())
    }
}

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
pub use kind::Brand;

use super::name::Name;
use super::net::{self, Network};
use super::{Request, Source, layered, streamed};
use crate::image::{Platform, SourceKind};
use crate::input::scan::cache::{Cache, Key};
use crate::input::scan::{LayerSource, Seal};
use api::Api;
use endpoint::Endpoint;

pub struct Engine {
    pub brand: Brand,
    /// Without it, the engine is asked through its program.
    api: Option<Api>,
}

/// An image that an engine holds.
pub struct Held {
    pub engine: Engine,
    pub image: Inspection,
}

/// What only an export tells for certain.
#[derive(Serialize, Deserialize)]
struct Recipe {
    seals: Vec<Seal>,
    steps: Vec<String>,
}

/// Asks each engine of these brands in turn.
pub fn find(name: &str, brands: &[Brand], network: &Network) -> Result<Held> {
    name.parse::<Name>()?;
    let mut reasons = Vec::new();
    for &brand in brands {
        let Some(endpoint) = endpoint::of(brand)? else { continue };
        let found = Engine::new(brand, &endpoint, network)
            .and_then(|engine| Ok((engine.inspect(name)?, engine)));
        match found {
            Ok((Some(image), engine)) => return Ok(Held { engine, image }),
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
    fn new(brand: Brand, endpoint: &Endpoint, network: &Network) -> Result<Self> {
        Ok(Self { brand, api: Api::new(endpoint, network)? })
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
        let mut command = Command::new(self.brand.program());
        command.arg("image").args(arguments).stdin(Stdio::null());
        command
    }
}

impl Held {
    /// Reads by ID, so a name that moves meanwhile changes nothing.
    pub fn open(&self, request: Request) -> Result<Source> {
        let own = self.image.platform();
        let platform = request.platform.unwrap_or(&own);
        // The description is of one platform, though the engine may hold more.
        let cache = request.cache.filter(|_| platform.accepts(&own));
        let own_name = own.to_string();
        let key = Key::Export(&self.image.id, &own_name);
        if let Some(source) = cache.and_then(|cache| self.recall(cache, &key)) {
            return Ok(source);
        }
        let source = self.read_export(platform, request).context("the engine's export")?;
        if let Some(cache) = cache {
            let seals = source.layers.iter().filter_map(LayerSource::seal).cloned().collect();
            cache.put(&key, &Recipe { seals, steps: source.steps.clone() });
        }
        Ok(Source { kind: SourceKind::Engine, digest: Some(self.image.id.clone()), ..source })
    }

    fn read_export(&self, platform: &Platform, request: Request) -> Result<Source> {
        let read = |input: &mut (dyn Read + Send)| {
            streamed::read(input, None, request.cache, request.progress)
        };
        let files = self.engine.export(&self.image.id.to_string(), read)?;
        layered::open(
            &files,
            SourceKind::Engine,
            None,
            None,
            Request { platform: Some(platform), ..request },
        )
    }

    /// The image without an export, if every layer is known.
    fn recall(&self, cache: &Cache, key: &Key) -> Option<Source> {
        let known =
            |seal: Seal| Some(LayerSource::Known { layer: cache.get(&Key::Layer(&seal))?, seal });
        let (layers, steps) = match cache.get(key) {
            Some(Recipe { seals, steps }) => {
                (seals.into_iter().map(known).collect::<Option<_>>()?, steps)
            }
            None => {
                // An uncompressed blob has the digest of its tar.
                let ids = self.image.diff_ids().iter();
                let layers = ids.map(|id| {
                    known(Seal::Unpacked(id.clone())).or_else(|| known(Seal::Stored(id.clone())))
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

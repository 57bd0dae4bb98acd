//! A registry in memory, whose every answer a test can replace.

use std::collections::HashMap;
use std::fs;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Request, Response, Server};
use crate::support::{Format, Image, digest};

/// Is given the request, and a way to get the usual answer.
type Interceptor = dyn Fn(&Request, &dyn Fn() -> Response) -> Response + Send + Sync;

/// The blobs of an image.
pub struct Stored {
    pub manifest: Value,
    pub blobs: HashMap<String, Vec<u8>>,
}

impl Stored {
    pub fn of(image: &Image) -> Self {
        let layout = image.write(Format::OciLayout);
        let files = fs::read_dir(layout.path().join("blobs/sha256")).unwrap();
        let blobs = files.map(|file| fs::read(file.unwrap().path()).unwrap());
        let mut blobs: HashMap<_, _> = blobs.map(|blob| (digest(&blob), blob)).collect();
        let index: Value =
            serde_json::from_slice(&fs::read(layout.path().join("index.json")).unwrap()).unwrap();
        let manifest = blobs.remove(index["manifests"][0]["digest"].as_str().unwrap()).unwrap();
        Self { manifest: serde_json::from_slice(&manifest).unwrap(), blobs }
    }

    /// A configuration and one layer, each with its media type.
    pub fn artifact(config: (&str, &[u8]), layer: (&str, &[u8])) -> Self {
        let describe = |(kind, blob): (&str, &[u8])| json!({ "mediaType": kind, "digest": digest(blob), "size": blob.len() });
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": "application/vnd.oci.image.manifest.v1+json",
            "config": describe(config),
            "layers": [describe(layer)],
        });
        Self { manifest, blobs: [config.1, layer.1].map(|blob| (digest(blob), blob.into())).into() }
    }

    pub fn sif(bytes: &[u8]) -> Self {
        let config = ("application/vnd.sylabs.sif.config.v1+json", &b"{}"[..]);
        Self::artifact(config, ("application/vnd.sylabs.sif.layer.v1.sif", bytes))
    }

    /// Each child comes with its `OS/ARCH`.
    pub fn index(children: &[(&Self, &str)]) -> Self {
        let describe = |(child, platform): &(&Self, &str)| {
            let (os, architecture) = platform.split_once('/').unwrap();
            json!({
                "mediaType": child.manifest["mediaType"],
                "digest": child.digest(),
                "size": child.bytes().len(),
                "platform": { "os": os, "architecture": architecture },
            })
        };
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": "application/vnd.oci.image.index.v1+json",
            "manifests": children.iter().map(describe).collect::<Vec<_>>(),
        });
        Self { manifest, blobs: HashMap::new() }
    }

    /// The manifest's.
    pub fn bytes(&self) -> Vec<u8> {
        self.manifest.to_string().into()
    }

    pub fn digest(&self) -> String {
        digest(&self.bytes())
    }

    pub fn config(&self) -> &[u8] {
        &self.blobs[self.manifest["config"]["digest"].as_str().unwrap()]
    }

    pub fn layers(&self) -> Vec<String> {
        let layers = self.manifest["layers"].as_array().unwrap();
        layers.iter().map(|layer| layer["digest"].as_str().unwrap().into()).collect()
    }
}

#[derive(Default)]
struct State {
    /// By what follows the repository in the path, such as `manifests/v1`.
    content: Mutex<HashMap<String, Vec<u8>>>,
    interceptor: Mutex<Option<Arc<Interceptor>>>,
}

/// Has one repository, `team/app`.
pub struct Registry {
    pub server: Server,
    state: Arc<State>,
}

impl Registry {
    pub fn start() -> Self {
        let state = Arc::new(State::default());
        let shared = Arc::clone(&state);
        let server = Server::start(move |request| {
            let interceptor = shared.interceptor.lock().unwrap().clone();
            let usual = || answer(&mut shared.content.lock().unwrap(), request);
            interceptor.map_or_else(usual, |interceptor| interceptor(request, &usual))
        });
        Self { server, state }
    }

    /// With `image` as `v1`.
    pub fn holding(image: &Image) -> (Self, Stored) {
        let (registry, stored) = (Self::start(), Stored::of(image));
        registry.put("v1", &stored);
        (registry, stored)
    }

    pub fn put_blobs(&self, stored: &Stored) {
        let blobs =
            stored.blobs.iter().map(|(digest, blob)| (format!("blobs/{digest}"), blob.clone()));
        self.state.content.lock().unwrap().extend(blobs);
    }

    pub fn put(&self, tag: &str, stored: &Stored) {
        self.put_blobs(stored);
        let names =
            [tag, &stored.digest()].map(|name| (format!("manifests/{name}"), stored.bytes()));
        self.state.content.lock().unwrap().extend(names);
    }

    pub fn get(&self, name: &str) -> Option<Vec<u8>> {
        self.state.content.lock().unwrap().get(name).cloned()
    }

    pub fn intercept(
        &self,
        with: impl Fn(&Request, &dyn Fn() -> Response) -> Response + Send + Sync + 'static,
    ) {
        *self.state.interceptor.lock().unwrap() = Some(Arc::new(with));
    }

    pub fn host(&self) -> &str {
        &self.server.address
    }

    pub fn reference(&self, tag: &str) -> String {
        format!("docker://{}/team/app:{tag}", self.host())
    }

    /// Which of these layers were asked for since the last call.
    pub fn downloads(&self, stored: &Stored) -> Vec<String> {
        let log = self.server.take_log();
        stored
            .layers()
            .into_iter()
            .filter(|layer| log.iter().any(|request| request.gets(layer)))
            .collect()
    }
}

fn answer(content: &mut HashMap<String, Vec<u8>>, request: &Request) -> Response {
    let name = request.path().strip_prefix("/v2/team/app/").unwrap_or_default();
    let upload = format!(
        "http://{}/v2/team/app/blobs/uploads/1?_state=a%3D",
        request.header("host").unwrap()
    );
    match (&*request.method, name.starts_with("blobs/uploads/")) {
        ("POST", true) if request.target.contains("mount=") => Response::new(201),
        ("POST" | "PATCH", true) => {
            content.entry("upload".into()).or_default().extend(&request.body);
            Response::new(202).with("location", upload)
        }
        ("PUT", true) => {
            let blob =
                [content.remove("upload").unwrap_or_default(), request.body.clone()].concat();
            content.insert(format!("blobs/{}", digest(&blob)), blob);
            Response::new(201)
        }
        ("PUT", false) => {
            content.insert(format!("manifests/{}", digest(&request.body)), request.body.clone());
            content.insert(name.into(), request.body.clone());
            Response::new(201).with("docker-content-digest", digest(&request.body))
        }
        _ => content.get(name).map_or_else(not_found, |bytes| serve(bytes, request)),
    }
}

fn not_found() -> Response {
    Response::new(404)
        .body(json!({ "errors": [{ "code": "UNKNOWN", "message": "no such thing" }] }).to_string())
}

fn serve(bytes: &[u8], request: &Request) -> Response {
    let Some((first, last)) =
        request.header("range").and_then(|range| range["bytes=".len()..].split_once('-'))
    else {
        return Response::ok(bytes).with("docker-content-digest", digest(bytes));
    };
    let part = &bytes[first.parse().unwrap()..=last.parse().unwrap()];
    Response::new(206)
        .body(part)
        .with("content-range", format!("bytes {first}-{last}/{}", bytes.len()))
}

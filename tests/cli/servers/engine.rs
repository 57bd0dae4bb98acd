//! Answers on a socket as Docker does.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Response, Server, Stored};
use crate::support::{Format, Image, digest};

/// Holds one image, under any name that ends in `app:v1`.
pub struct Engine {
    pub server: Server,
    held: Arc<Mutex<Held>>,
    directory: TempDir,
}

#[derive(Clone, Default)]
pub struct Held {
    pub inspection: Value,
    pub history: Value,
    pub export: Vec<u8>,
    pub info: Value,
}

impl Held {
    fn of(image: &Image, format: Format) -> Self {
        let stored = Stored::of(image);
        let config: Value = serde_json::from_slice(stored.config()).unwrap();
        let inspection = json!({
            "Id": digest(stored.config()),
            "Os": config["os"],
            "Architecture": config["architecture"],
            "Config": config["config"],
            "RootFS": { "Layers": config["rootfs"]["diff_ids"] },
        });
        let step = |step: &Value| json!({ "CreatedBy": step["created_by"].as_str().unwrap_or(""), "Size": 1 });
        let history = config["history"].as_array().unwrap().iter().rev().map(step).collect();
        Self {
            inspection,
            history,
            info: Value::Null,
            export: fs::read(image.write(format).path()).unwrap(),
        }
    }
}

impl Engine {
    pub fn holding(image: &Image) -> Self {
        let (directory, held) = (
            tempfile::tempdir().unwrap(),
            Arc::new(Mutex::new(Held::of(image, Format::DockerArchive))),
        );
        let shared = Arc::clone(&held);
        let server = Server::at_socket(&directory.path().join("docker.sock"), move |request| {
            let Held { inspection, history, export, info } = shared.lock().unwrap().clone();
            if request.path() == "/info" {
                return Response::ok(info.to_string());
            }
            let (name, verb) = request.path()["/images/".len()..].rsplit_once('/').unwrap();
            match verb {
                _ if !name.ends_with("app:v1") && inspection["Id"] != name => Response::new(404),
                "json" => Response::ok(inspection.to_string()),
                "history" => Response::ok(history.to_string()),
                _ => Response::ok(export),
            }
        });
        Self { server, held, directory }
    }

    /// Replaces the image, and the format that it is exported in.
    pub fn hold(&self, image: &Image, format: Format) {
        self.edit(|held| *held = Held::of(image, format));
    }

    pub fn edit<T>(&self, edit: impl FnOnce(&mut Held) -> T) -> T {
        edit(&mut self.held.lock().unwrap())
    }

    pub fn id(&self) -> String {
        self.edit(|held| held.inspection["Id"].as_str().unwrap().into())
    }

    /// For `DOCKER_HOST`.
    pub fn host(&self) -> &str {
        &self.server.address
    }

    /// Also a place for a test's own files.
    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// Since the last call.
    pub fn exports(&self) -> usize {
        self.server.take_log().iter().filter(|request| request.path().ends_with("/get")).count()
    }
}

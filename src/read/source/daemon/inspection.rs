//! What an engine says of an image without exporting it.

use anyhow::Result;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Value, json};

use crate::source::oci::{ImageConfig, has_own_command, may_make_layer};
use facts::base::digest::Digest;
use facts::image::{Config, Platform};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Inspection {
    #[serde(deserialize_with = "image_id")]
    pub id: Digest,
    os: String,
    architecture: String,
    variant: Option<String>,
    created: Option<String>,
    config: Option<Value>,
    #[serde(rename = "RootFS")]
    root_fs: RootFs,
    /// Only containerd's image store has these.
    manifests: Option<Vec<Value>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct RootFs {
    layers: Option<Vec<Digest>>,
}

/// Podman leaves out the algorithm.
fn image_id<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Digest, D::Error> {
    let id = String::deserialize(deserializer)?;
    id.parse().or_else(|_| format!("sha256:{id}").parse()).map_err(de::Error::custom)
}

impl Inspection {
    pub fn platform(&self) -> Platform {
        Platform::new(&self.os, &self.architecture, self.variant.as_deref())
    }

    /// Every platform that the engine holds under this ID.
    pub fn platforms(&self) -> Vec<Platform> {
        let held = |manifest: &Value| {
            let is_held = manifest["Kind"] == "image" && manifest["Available"] == true;
            let field =
                |name: &str| manifest["ImageData"]["Platform"][name].as_str().filter(|_| is_held);
            Some(Platform::new(field("os")?, field("architecture")?, field("variant")))
        };
        let all: Vec<_> = self.manifests.iter().flatten().filter_map(held).collect();
        if all.is_empty() { vec![self.platform()] } else { all }
    }

    pub(super) fn diff_ids(&self) -> &[Digest] {
        self.root_fs.layers.as_deref().unwrap_or_default()
    }

    pub(super) fn config(&self) -> Result<Config> {
        let Self { os, architecture, variant, created, config, .. } = self;
        let whole = json!({
            "os": os, "architecture": architecture, "variant": variant, "config": config,
            "created": created, "rootfs": { "type": "layers" },
        });
        Ok(ImageConfig::parse(whole.to_string().as_bytes())?.config)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Step {
    created_by: String,
    size: i64,
}

/// What only an image's history tells.
#[derive(Serialize, Deserialize)]
pub struct History {
    /// The build step of each layer.
    pub steps: Vec<String>,
    pub has_own_command: bool,
}

/// The engine's history does not say which steps made a layer, so this is `None` unless all the
/// steps that can have are needed to account for the layers.
pub fn history(document: &[u8], layers: usize) -> Option<History> {
    let mut all: Vec<Step> = serde_json::from_slice(document).ok()?;
    all.reverse();
    let has_own_command = has_own_command(all.iter().map(|step| step.created_by.as_str()));
    all.retain(|step| step.size > 0 || may_make_layer(&step.created_by));
    let steps: Vec<_> = all.into_iter().map(|step| step.created_by).collect();
    (steps.len() == layers).then_some(History { steps, has_own_command })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_given_only_when_certain() {
        let document = json!([
            { "CreatedBy": "/bin/sh -c #(nop)  ENV A=1", "Size": 0 },
            { "CreatedBy": "WORKDIR /app", "Size": 0 },
            { "CreatedBy": "ADD rootfs.tar /", "Size": 9 },
        ]);
        let document = document.to_string().into_bytes();
        assert_eq!(history(&document, 2).unwrap().steps, ["ADD rootfs.tar /", "WORKDIR /app"]);
        assert!(history(&document, 1).is_none());
    }
}

//! Reads a pushed manifest strictly.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use read::source::oci::{self, Document};

/// The fields that decide what a manifest means.
const FIELDS: [&str; 8] =
    ["config", "digest", "fsLayers", "layers", "manifests", "mediaType", "schemaVersion", "size"];

/// Refuses a document that a registry or an engine could read differently than the gate does.
pub fn parse(bytes: &[u8]) -> Result<Document> {
    let json: Value = serde_json::from_slice(bytes).context("the manifest is not JSON")?;
    ensure!(json.is_object(), "the manifest is not a JSON object");
    ensure!(json.get("fsLayers").is_none(), "it has a schema 1 manifest, which is not supported");
    let listed =
        ["layers", "manifests"].into_iter().filter_map(|list| json[list].as_array()).flatten();
    let keys = [&json, &json["config"]]
        .into_iter()
        .chain(listed)
        .filter_map(Value::as_object)
        .flat_map(|o| o.keys());
    for key in keys {
        if let Some(field) = FIELDS.iter().find(|&field| key != field && oci::spells(key, field)) {
            bail!("the manifest spells `{field}` as `{key}`");
        }
    }
    let document = Document::parse(bytes)?;
    ensure!(
        document.manifests.is_none() || document.layers.is_none(),
        "a manifest is also an index"
    );
    Ok(document)
}

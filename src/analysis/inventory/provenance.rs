//! What an image says of where it comes from.

use std::collections::BTreeMap;

use serde::Serialize;

use facts::base::secrets;
use facts::image::Image;

const APPTAINER_LABELS: &str = "/.singularity.d/labels.json";
const DATE_LABELS: [&str; 2] = ["org.label-schema.build-date", "org.opencontainers.image.created"];
const BASE_LABELS: [&str; 2] =
    ["org.label-schema.usage.singularity.deffile.from", "org.opencontainers.image.base.name"];

#[derive(Clone, Debug, Serialize)]
pub struct Provenance {
    /// Of all its files, unpacked.
    pub bytes: u64,
    /// As its builder spells the time.
    pub created: Option<String>,
    /// The image that it was built from.
    pub base: Option<String>,
    pub labels: BTreeMap<String, String>,
}

impl Provenance {
    pub fn of(image: &Image) -> Self {
        let mut labels = image.config.labels.clone();
        if let Some(text) = image.tree.text(APPTAINER_LABELS).filter(|_| image.is_singularity()) {
            labels.extend(serde_json::from_str::<BTreeMap<_, _>>(text).unwrap_or_default());
        }
        for (name, value) in &mut labels {
            *value = if secrets::is_secret_name(name) {
                secrets::HIDDEN.to_owned()
            } else {
                secrets::hide(value)
            };
        }
        let first = |names: [&str; 2]| names.iter().find_map(|name| labels.get(*name).cloned());
        let mut bytes = 0u64;
        image.tree.walk(|_, node| bytes = bytes.saturating_add(node.size));
        // Apptainer joins the words of its date with underscores.
        let created =
            image.config.created.clone().or_else(|| Some(first(DATE_LABELS)?.replace('_', " ")));
        Self { bytes, created, base: first(BASE_LABELS), labels }
    }
}

//! The ConfigMaps and Secrets of an input. Of a Secret, only the keys are kept.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    ConfigMap,
    Secret,
}

/// Each key with its value, if that is known.
pub type Keys = BTreeMap<String, Option<Arc<[u8]>>>;

/// By kind and name, and then by namespace.
#[derive(Default)]
pub struct Stores(BTreeMap<(Kind, String), BTreeMap<Option<String>, Keys>>);

impl Stores {
    /// Does nothing with any other object.
    pub fn add(&mut self, object: &Value) {
        let kind = match object["kind"].as_str() {
            Some("ConfigMap") => Kind::ConfigMap,
            Some("Secret") => Kind::Secret,
            _ => return,
        };
        let mut keys = Keys::new();
        for field in ["data", "stringData", "binaryData"] {
            for (key, value) in object[field].as_object().into_iter().flatten() {
                let bytes = match (kind, field, value.as_str()) {
                    (Kind::ConfigMap, "data", Some(text)) => Some(text.as_bytes().into()),
                    (Kind::ConfigMap, _, Some(text)) => {
                        BASE64_STANDARD.decode(text).ok().map(Arc::from)
                    }
                    _ => None,
                };
                keys.insert(key.clone(), bytes);
            }
        }
        // One without keys is there for a controller to fill.
        if let Some(name) = object["metadata"]["name"].as_str().filter(|_| !keys.is_empty()) {
            let namespace = object["metadata"]["namespace"].as_str().map(str::to_owned);
            self.0.entry((kind, name.to_owned())).or_default().insert(namespace, keys);
        }
    }

    pub fn append(&mut self, other: Self) {
        for (name, namespaces) in other.0 {
            self.0.entry(name).or_default().extend(namespaces);
        }
    }

    /// An object without a namespace gets the one that it is applied in, which may be any.
    pub fn find(&self, kind: Kind, namespace: &Option<String>, name: &str) -> Option<&Keys> {
        let all = self.0.get(&(kind, name.to_owned()))?;
        let only = all.values().next().filter(|_| all.len() == 1 && namespace.is_none());
        all.get(namespace).or(all.get(&None)).or(only)
    }
}

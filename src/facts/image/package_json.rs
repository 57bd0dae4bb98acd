//! The parts of a `package.json` that say what Node loads and what npm runs.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PackageJson {
    pub name: Option<String>,
    pub main: Exports,
    pub exports: Exports,
    pub imports: Exports,
    pub scripts: BTreeMap<String, String>,
    pub dependencies: BTreeMap<String, String>,
    pub optional_dependencies: BTreeMap<String, String>,
}

/// A target, as the fields `exports` and `imports` nest them.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Exports {
    #[default]
    Nothing,
    Path(String),
    FirstOf(Vec<Exports>),
    /// By subpath or by condition. The order of conditions counts.
    Map(IndexMap<String, Exports>),
    /// Some old packages say `"main": false`.
    Flag(bool),
}

impl PackageJson {
    /// Node and npm take a byte order mark.
    pub fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()
    }
}

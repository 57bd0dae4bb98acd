//! What an inventory of an image mentions.

use serde::Deserialize;

use super::Names;

/// Python packages that say what an environment is for, besides those for a GPU.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Frameworks {
    pub names: Names,
}

/// Where a package manager keeps its downloads.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PackageCache {
    pub manager: String,
    /// Shell patterns. `~` is any home directory, and `{conda}` any conda prefix.
    pub dirs: Vec<String>,
    /// What the step that installs should do.
    pub advice: String,
}

//! Lists of patterns in the tables.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};
use serde::Deserialize;

use facts::base::wildcard::wildcard;

/// Shell patterns for names without slashes.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Names(pub Vec<String>);

impl Names {
    pub fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| wildcard(pattern, name))
    }
}

/// Patterns for paths: `*` stays within a name, `**` spans directories, `{a,b}` is either.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Globs {
    globs: Vec<Glob>,
    /// Most rows never apply, so they are never compiled.
    compiled: OnceLock<GlobSet>,
}

impl Globs {
    pub fn matches(&self, path: &str) -> bool {
        let compile = || GlobSet::new(&self.globs).unwrap_or_default();
        !self.globs.is_empty() && self.compiled.get_or_init(compile).is_match(path)
    }

    pub fn is_empty(&self) -> bool {
        self.globs.is_empty()
    }
}

impl TryFrom<Vec<String>> for Globs {
    type Error = globset::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        let globs = patterns
            .iter()
            .map(|pattern| GlobBuilder::new(pattern).literal_separator(true).build());
        Ok(Self { globs: globs.collect::<Result<_, _>>()?, compiled: OnceLock::new() })
    }
}

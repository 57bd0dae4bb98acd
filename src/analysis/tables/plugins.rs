//! Which programs load which files, and which files nothing is expected to load.

use serde::Deserialize;

use super::{Globs, Spot};

/// Files that a host program loads with `dlopen`. Hosts that export the symbols their plug-ins
/// use are found without a row.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plugin {
    #[serde(default)]
    pub files: Globs,
    /// A library that defines one of these is a plug-in wherever it lies.
    #[serde(default)]
    pub defines: Vec<String>,
    /// The one nearest to the plug-in is taken.
    pub hosts: Globs,
    /// What the host has loaded by then, relative to its own directory. Absent ones are skipped.
    #[serde(default)]
    pub loaded: Vec<String>,
    /// The host binds functions at their first call.
    #[serde(default)]
    pub lazy: bool,
    /// Files that say which plug-ins the host loads when it starts. Such a one is as important as its host.
    #[serde(default)]
    pub configuration: Vec<Spot>,
    /// The word before a plug-in's name in them.
    pub directive: Option<String>,
    /// The words before a pattern for more such files.
    #[serde(default)]
    pub includes: Vec<String>,
    /// Their value is the file to read in their place. An empty one stands for the first argument.
    #[serde(default)]
    pub configuration_options: Vec<String>,
    /// Where a relative name may start, besides the directory of the first file.
    #[serde(default)]
    pub roots: Vec<Spot>,
}

/// Files whose faults are only worth a note.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Extras {
    pub files: Globs,
    /// They are not for this image at all, and do not count as copies of a library either.
    #[serde(default)]
    pub foreign: bool,
    /// The names are common words, which say nothing of a program on `PATH` or a Python package.
    #[serde(default)]
    pub incidental: bool,
}

//! Which package has a library, and which tools install into a home directory.

use serde::Deserialize;

use super::Names;

/// A Debian package that is to be advised in place of the one that the indexes name.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DebianPackage {
    pub stems: Names,
    /// `{so}` stands for the soname's number.
    pub name: String,
    /// It only holds where `os-release` has this `ID`.
    pub os: Option<String>,
}

/// The packages that have a library, where no index is at hand.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LibraryProvider {
    pub sonames: Names,
    pub pip: Option<String>,
    pub conda: Option<String>,
    pub apk: Option<String>,
    pub rpm: Option<String>,
}

/// A tool that installs programs below the home directory, unless a variable says otherwise.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HomeInstall {
    pub tool: String,
    /// Relative to the home directory.
    pub dir: String,
    pub variable: String,
    /// A value for it.
    pub instead: String,
}

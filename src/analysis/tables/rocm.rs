//! AMD's chips, what each release of HIP loads, and the libraries of ROCm.

use serde::{Deserialize, Deserializer};

use super::{Globs, Names, Range};
use facts::base::version::Version;
use facts::elf::{Gfx, Processor};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AmdChip {
    #[serde(deserialize_with = "parsed")]
    pub name: Gfx,
    pub generation: String,
    /// A model, for the reader. A chip with one is a row of the matrix.
    pub example: Option<String>,
    /// The generic target whose code it runs too.
    #[serde(default, deserialize_with = "some_parsed")]
    pub generic: Option<Processor>,
    /// The releases of HIP that know that it does.
    #[serde(default)]
    pub generic_in: Range,
    #[serde(default)]
    pub models: Vec<String>,
    /// The ids of its PCI devices, separated by white space.
    #[serde(default)]
    pub devices: String,
    /// It is a part of a desktop's or a laptop's CPU.
    #[serde(default)]
    pub integrated: bool,
}

/// The first release of HIP that loads bundles of one kind.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HipFormat {
    /// The version of a compressed bundle's header.
    pub compression: Option<u8>,
    pub code_version: Option<u8>,
    #[serde(default)]
    pub spirv: bool,
    pub since: Version,
    /// The last release that was run and failed. Of those in between it was only read.
    pub seen_to_fail: Version,
}

/// A build of HIP that was patched to load the code of a similar chip.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HipFallback {
    /// Where that build has its runtime.
    pub files: Globs,
    pub versions: Range,
    #[serde(deserialize_with = "all_parsed")]
    pub code: Vec<Gfx>,
    #[serde(deserialize_with = "all_parsed")]
    pub on: Vec<Gfx>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RocmLibrary {
    pub title: String,
    /// File names up to `.so`.
    pub stems: Names,
    /// Its package in AMD's repositories.
    pub package: String,
    /// Frameworks link to it, but only call it for a feature that the GPU may not have.
    #[serde(default)]
    pub sideline: bool,
    /// The chips on which frameworks call such a library at all, if that is known.
    pub called_on: Option<Names>,
    /// The first that admits its release counts.
    #[serde(default)]
    pub kernel_files: Vec<KernelFiles>,
}

impl RocmLibrary {
    pub fn kernel_files_of(&self, soname: &str) -> Option<&KernelFiles> {
        let version = Version::of_soname(soname);
        self.kernel_files.iter().find(|row| row.versions.admits(version.as_ref()))
    }
}

/// The kernels that a library reads from a directory. `{gfx}` stands for the chip.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KernelFiles {
    /// Of the number in the soname.
    #[serde(default)]
    pub versions: Range,
    /// If it is set, it names the only directory.
    pub variable: String,
    /// Patterns that start at the library's directory. The first that exists is taken, or else the last.
    pub dirs: Vec<String>,
    pub subdirectory: Subdirectory,
    pub files: Vec<WantedFile>,
    /// The functions whose calls need them.
    pub calls: Names,
}

/// When a library enters a subdirectory that is named after the chip, if there is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subdirectory {
    Always,
    UnlessNamed,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WantedFile {
    /// Patterns, of which one must fit a file. The first is named if none does.
    pub any: Vec<String>,
    /// It is only wanted if a file fits this pattern.
    pub beside: Option<String>,
}

fn parsed<'de, D: Deserializer<'de>, T: std::str::FromStr<Err = String>>(
    deserializer: D,
) -> Result<T, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
}

fn some_parsed<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Processor>, D::Error> {
    parsed(deserializer).map(Some)
}

fn all_parsed<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Gfx>, D::Error> {
    let names = Vec::<String>::deserialize(deserializer)?;
    names.iter().map(|name| name.parse().map_err(serde::de::Error::custom)).collect()
}

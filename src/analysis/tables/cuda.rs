//! Toolkits, the drivers that they need, and the libraries that they consist of.

use serde::Deserialize;

use super::Names;
use facts::base::path;
use facts::base::version::Version;
use facts::elf::Arch;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Toolkit {
    pub version: Version,
    /// The first driver that has all of its features and can compile its PTX.
    pub driver: Version,
    pub ptx: Version,
    /// The GPUs that its compilers know. Empty if that is unknown.
    #[serde(default)]
    pub targets: Vec<Arch>,
    /// The same for NVRTC, where they differ.
    pub nvrtc_targets: Option<Vec<Arch>>,
}

/// A major version within which any driver from `driver` on runs any toolkit.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Family {
    pub major: u32,
    pub driver: Version,
}

/// The host branches that `cuda-compat` of one branch is made for, if its file does not say.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Compat {
    pub branch: u32,
    pub hosts: Vec<u32>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DriverFunctions {
    pub since: Version,
    /// Separated by white space.
    pub names: String,
}

/// One of NVIDIA's libraries. In package names, `{X}` and `{Y}` stand for the CUDA version and
/// `{so}` for the soname's number.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Component {
    pub title: String,
    /// File names up to `.so`. Rows elsewhere name a library by its stem without `lib`.
    pub stems: Names,
    /// Empty for a product whose sonames do not follow the toolkit.
    #[serde(default)]
    pub releases: Vec<Release>,
    /// The soname's number is the toolkit's major and minor version.
    #[serde(default)]
    pub follows_minor: bool,
    /// Frameworks link to it, but only call it for a feature that the GPU may not have.
    #[serde(default)]
    pub sideline: bool,
    pub apt: String,
    /// Exceptions to `apt`, by the soname's number.
    #[serde(default)]
    pub apt_for: std::collections::BTreeMap<String, String>,
    pub conda: String,
    /// For CUDA 11 and 12; from 13 on, toolkit wheels have no `-cu{X}`.
    pub pip: Option<String>,
    /// What to give to pip from CUDA 13 on, where that rule and the soname do not tell.
    pub pip_13: Option<String>,
    /// Relative to `site-packages`.
    #[serde(default)]
    pub wheel_dirs: Vec<String>,
    /// Relative to the toolkit's root, besides `lib64` and `lib`.
    #[serde(default)]
    pub toolkit_dirs: Vec<String>,
}

/// The toolkits whose library has this number after `.so.`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub so: String,
    pub from: Version,
    pub to: Version,
}

impl Component {
    /// The name of its wheel, without a suffix for CUDA.
    pub fn wheel(&self) -> Option<&str> {
        Some(self.pip.as_ref()?.trim_end_matches("-cu{X}"))
    }

    pub fn release(&self, soname: &str) -> Option<Release> {
        let (_, number) = path::split_soname(soname)?;
        let listed = self.releases.iter().find(|release| release.so == number).cloned();
        listed.or_else(|| {
            // Before 10.1, every soname did.
            let version =
                Version::exact(number).filter(|version| version.part(1).is_some())?.major_minor();
            let is_old = !self.releases.is_empty()
                && (Version::new(7, 0)..Version::new(10, 1)).contains(&version);
            (self.follows_minor || is_old).then(|| Release {
                so: number.to_owned(),
                from: version.clone(),
                to: version,
            })
        })
    }

    /// The soname's number under a toolkit. With only a major given, its newest toolkit is meant.
    pub fn number_under(&self, cuda: &Version) -> Option<String> {
        if self.follows_minor {
            return cuda.part(1).map(|_| cuda.major_minor().to_string());
        }
        let has = |release: &&Release| {
            release.from.compare_shared(cuda).is_le() && release.to.major() >= cuda.major()
        };
        self.releases.iter().rfind(has).map(|release| release.so.clone())
    }
}

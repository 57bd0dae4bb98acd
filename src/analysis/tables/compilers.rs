//! What packages need in order to compile at run time, and where they look for it.

use serde::Deserialize;

use super::{Condition, Spot};
use facts::base::version::Version;
use facts::base::when::When;
use facts::elf::Arch;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tool {
    CCompiler,
    CxxCompiler,
    Ninja,
    PythonHeaders,
    /// `vector_types.h` and its kin, which NVRTC needs from 12.2 on.
    CudaHeaders,
    /// `cuda.h`.
    DriverHeader,
    Nvcc,
    Hipcc,
    Ptxas,
    Nvlink,
    Nvrtc,
    Nvvm,
    Libdevice,
    /// The CUDA runtime, where a package asks it which architectures there are.
    Cudart,
    Ldconfig,
    /// The driver's library, where a package looks for it in order to link against it.
    Driver,
}

impl Tool {
    /// The only maker with whose GPUs it is of any use.
    pub fn vendor(self) -> Option<super::Vendor> {
        match self {
            Self::CCompiler | Self::CxxCompiler | Self::Ninja | Self::PythonHeaders => None,
            Self::Hipcc => Some(super::Vendor::Amd),
            _ => Some(super::Vendor::Nvidia),
        }
    }
}

/// What a tool is called, and what installs it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolRow {
    pub name: Tool,
    pub title: String,
    /// The subject of findings about it.
    pub file: String,
    /// Where a package looks for it, unless its row says otherwise.
    #[serde(default)]
    pub search: Vec<Spot>,
    /// `{python}` stands for the interpreter's version, and `{X}` and `{Y}` for CUDA's.
    #[serde(default)]
    pub apt: Vec<String>,
    #[serde(default)]
    pub dnf: Vec<String>,
    #[serde(default)]
    pub apk: Vec<String>,
    pub conda: Option<String>,
    /// The wheel for CUDA 11 and 12, and the one from 13 on.
    pub pip: Option<[String; 2]>,
}

/// One tool, as one package needs it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolNeed {
    pub tool: Tool,
    #[serde(default)]
    pub when: When,
    /// Without any, and without the tool's own, it is a library that the package has loaded.
    #[serde(default)]
    pub search: Vec<Spot>,
    /// The first of these that is set or exists is `{root}`, whether or not it has the tool.
    #[serde(default)]
    pub roots: Vec<Spot>,
    /// It is not needed if one of these holds.
    #[serde(default)]
    pub unless: Vec<Condition>,
    /// A file of the maker's own wheel. Other builds, which do not list it, look elsewhere.
    pub shipped_with: Option<String>,
    /// Where those builds are known to look. Without any, they are not judged.
    #[serde(default)]
    pub repackaged: Vec<Spot>,
    /// It only serves the GPUs from and below these.
    pub from_arch: Option<Arch>,
    pub below_arch: Option<Arch>,
    #[serde(default)]
    pub output: Output,
    /// For a GPU that is newer than the compiler, the package asks for the newest that it knows.
    #[serde(default)]
    pub caps_arch: bool,
}

/// What a package hands to the driver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Output {
    #[default]
    MachineCode,
    Ptx,
    /// The tool only has to be there.
    Nothing,
}

/// A library of which a package needs at least the release that it was built with.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NotOlder {
    /// A name such as `cudnn`.
    pub library: String,
    /// Without one, it is the least version that the package asks of the library's wheel.
    pub least: Option<Version>,
    #[serde(default)]
    pub when: When,
    /// A variable that turns the check off.
    pub unless_set: Option<String>,
}

impl ToolNeed {
    pub fn always(tool: Tool) -> Self {
        Self {
            tool,
            when: When::Always,
            search: Vec::new(),
            roots: Vec::new(),
            unless: Vec::new(),
            shipped_with: None,
            repackaged: Vec::new(),
            from_arch: None,
            below_arch: None,
            output: Output::MachineCode,
            caps_arch: false,
        }
    }

    pub fn serves(&self, arch: Arch) -> bool {
        self.from_arch.is_none_or(|from| from <= arch)
            && self.below_arch.is_none_or(|below| arch < below)
    }
}

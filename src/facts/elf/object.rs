//! The record of one ELF file, which is all that later stages know of it.

use serde::{Deserialize, Serialize};

use super::abi::Abi;
use super::bundle::Bundles;
use super::cpu::CpuLevel;
use super::fatbin::FatBinaries;
use super::gfx::Processor;
use super::layout::{Flaw, Stack};
use super::ldso::LoaderBuild;
use super::notes::DlopenNote;
use super::symbols::{Exports, Import, VersionNeed};
use crate::base::version::Version;

/// The stems of the three libraries that make up AMD's runtime. The last loads and compiles its code.
pub const HIP_RUNTIME: &str = "libamdhip64";
pub const HSA_RUNTIME: &str = "libhsa-runtime64";
pub const COMGR: &str = "libamd_comgr";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Object {
    pub abi: Abi,
    pub kind: Kind,
    pub size: u64,
    pub interpreter: Option<String>,
    pub stack: Stack,
    /// Why glibc would refuse to map the file.
    pub flaw: Option<Flaw>,
    /// What its note demands. A file without one may still use later instructions.
    pub cpu_level: CpuLevel,
    /// The largest pages in which its segments can be mapped, if those are less than 64 KiB.
    pub largest_page: Option<u32>,
    /// The largest pages that the jemalloc inside it accepts, if that could be read.
    pub jemalloc_page: Option<u32>,
    /// The size of its thread-local variables, if they must lie in the block that a thread starts with.
    pub static_tls: Option<u64>,
    pub is_dynamic: bool,
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub rpath: Option<String>,
    pub runpath: Option<String>,
    pub binds_now: bool,
    pub skips_default_dirs: bool,
    pub version_needs: Vec<VersionNeed>,
    pub imports: Vec<Import>,
    pub exports: Exports,
    /// Whole library names in the file's data, which it may pass to `dlopen`.
    pub library_strings: Vec<String>,
    /// Dotted names in the data of a file that imports Python modules, which may be among them.
    pub module_strings: Vec<String>,
    pub dlopen_notes: Vec<DlopenNote>,
    pub fat_binaries: Vec<FatBinaries>,
    pub bundles: Vec<Bundles>,
    /// If kpack has moved its bundles into archives: where HIP looks for those.
    pub kpack_paths: Option<Vec<String>>,
    /// For the HIP and HSA runtimes: what they can run code on, or load code for.
    pub known_processors: Vec<Processor>,
    /// For comgr: it was built without its translator of SPIR-V.
    pub lacks_spirv: bool,
    /// It has the stems from which a portable program makes the name of CUDA's driver, and no whole name.
    pub computes_driver_name: bool,
    /// The major version of the CUDA runtime whose code is inside this file.
    pub cuda_runtime: Option<u32>,
    /// The toolkit whose compiler is inside this file, as in `ptxas`, NVRTC and NVVM.
    pub cuda_compiler: Option<Version>,
    /// The release of NCCL whose code is inside this file.
    pub nccl: Option<Version>,
    /// For the `libcuda` of `cuda-compat`: the host branches that its note lists.
    pub compat_hosts: Option<Vec<u32>>,
    /// It imports NumPy's C interface, and was compiled against the headers of NumPy 1.
    pub needs_numpy_1: bool,
    /// The `NODE_MODULE_VERSION` of Node itself, or of an add-on that is tied to one.
    pub node_abi: Option<u32>,
    /// Set when the file is glibc's loader.
    pub loader: Option<LoaderBuild>,
    /// Set for a library that the host will supply: patterns for the symbols it is taken to have.
    pub stand_in: Option<Vec<String>>,
}

impl Object {
    pub fn is_program(&self) -> bool {
        // libc.so.6 and libcap.so.2 can be run, but are libraries.
        let is_runnable_library = self.interpreter.is_some() && self.soname.is_none();
        matches!(self.kind, Kind::Executable | Kind::PositionIndependent)
            || (self.kind == Kind::Shared && is_runnable_library)
    }

    pub fn is_library(&self) -> bool {
        self.kind == Kind::Shared && self.is_dynamic && !self.is_program()
    }

    pub fn has_gpu_code(&self) -> bool {
        !self.fat_binaries.is_empty() || !self.bundles.is_empty() || self.kpack_paths.is_some()
    }

    pub fn uses_gpu(&self) -> bool {
        self.uses_cuda() || self.uses_hip()
    }

    /// Whether it has code for AMD's GPUs, or is linked to the HIP runtime.
    pub fn uses_hip(&self) -> bool {
        !self.bundles.is_empty()
            || self.kpack_paths.is_some()
            || self.needed.iter().any(|name| name.starts_with(HIP_RUNTIME))
    }

    /// Whether it has code for NVIDIA's GPUs, or holds or is linked to the CUDA runtime.
    pub fn uses_cuda(&self) -> bool {
        !self.fat_binaries.is_empty()
            || self.cuda_runtime.is_some()
            || self.needed.iter().any(|name| name.starts_with("libcudart"))
    }

    pub fn version_need(&self, import: &Import) -> Option<&VersionNeed> {
        self.version_needs.get(usize::from(import.version?))
    }

    pub fn imports(&self, name: &str) -> bool {
        self.imports.iter().any(|import| import.name == name)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    Shared,
    Executable,
    PositionIndependent,
    /// An object file, a kernel module or a core dump.
    Unloadable,
}

//! The driver's libraries that an image holds itself: stubs, whole drivers and `cuda-compat`.

use crate::base::path;
use crate::base::version::Version;
use crate::elf::Object;
use crate::graph::Doubt;
use crate::host::mount::CUDA_DRIVER;
use crate::host::{Driver, Gpu};
use crate::loader::Loaded;
use crate::model::Analysis;
use crate::tables::Tables;

const COMPAT_DIR: &str = "/usr/local/cuda/compat";
/// The start-up script of NGC's images links this onto the path if a trial with it succeeds.
const NGC_COMPAT_DIR: &str = "/usr/local/cuda/compat/lib.real";
/// NVIDIA's stubs take 70 KB, and WSL's small loader imports `dlopen`.
const STUB_BYTES: u64 = 1 << 20;

/// A library that only exists to be linked against: it has a driver library's name and functions,
/// but no way to reach the kernel.
pub fn is_stub(tables: &Tables, file: &str, object: &Object) -> bool {
    let soname = object.soname.as_deref().unwrap_or(path::file_name(file));
    let is_driver = tables.driver_library(soname).is_some();
    let is_hollow = match soname {
        CUDA_DRIVER => object.needed.is_empty(),
        _ if is_driver => !["dlopen", "ioctl", "open", "open64", "syscall"]
            .iter()
            .any(|name| object.imports(name)),
        // The toolkit's other libraries have stubs too, but nothing in them tells as much.
        _ => tables.component(soname).is_some() && file.contains("/stubs/"),
    };
    is_hollow
        && object.stand_in.is_none()
        && object.size < STUB_BYTES
        && version_in_name(file).is_none()
}

fn version_in_name(file: &str) -> Option<Version> {
    Version::exact(path::split_soname(path::file_name(file))?.1)
        .filter(|version| version.major() >= 100)
}

/// The version of a driver library that the image holds.
pub fn driver_version(loaded: &Loaded) -> Option<Version> {
    let names = std::iter::once(&loaded.real)
        .chain(&loaded.object.needed)
        .chain(&loaded.object.library_strings);
    names.filter(|_| loaded.object.stand_in.is_none()).find_map(|name| version_in_name(name))
}

/// The newer user space that would be taken from the image's `cuda-compat`.
pub struct ForwardCompat {
    pub version: Version,
    /// Whether every GPU in question is known to allow it.
    pub is_allowed: bool,
}

impl ForwardCompat {
    pub fn doubt(&self) -> Doubt {
        Doubt::ForwardCompat { version: self.version.clone(), is_allowed: self.is_allowed }
    }
}

pub fn forward_compat(analysis: &Analysis, driver: &Driver, gpus: &[Gpu]) -> Option<ForwardCompat> {
    let newer_in = |dir: &str| {
        let files = analysis.tree.glob(&format!("{dir}/libcuda.so.*"));
        let version = files.iter().find_map(|file| version_in_name(file));
        version.filter(|version| version.major() > driver.version.major())
    };
    let by_runtime = newer_in(COMPAT_DIR).filter(|_| analysis.runtime.uses_compat);
    let allows: Vec<_> = gpus.iter().map(|gpu| gpu.brand?.has_forward_compatibility()).collect();
    let is_allowed = by_runtime.is_some()
        && !allows.is_empty()
        && allows.iter().all(|allows| *allows == Some(true));
    let version = by_runtime.or_else(|| newer_in(NGC_COMPAT_DIR))?;
    (!allows.contains(&Some(false))).then_some(ForwardCompat { version, is_allowed })
}

/// Whether a driver is known to be older than a version; a branch alone may be any release of it.
pub fn is_older(driver: &Version, least: &Version) -> bool {
    driver.compare_shared(least).is_lt()
}

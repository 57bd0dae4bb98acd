//! The driver's libraries that an image holds itself: stubs, whole drivers and `cuda-compat`.

use crate::graph::Doubt;
use crate::host::compat::{BranchFit, Compat};
use crate::host::mount::CUDA_DRIVER;
use crate::host::{Driver, Gpu};
use crate::model::Analysis;
use crate::tables::Tables;
use facts::base::path;
use facts::base::version::Version;
use facts::elf::Object;
use loader::{Loaded, Process, Via};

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
        _ => file.contains("/stubs/") && tables.component(soname).is_some(),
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

/// The driver's user space that a process gets: the image's own if the image itself makes that win.
/// Where only the runtime does, the host's counts, and `forward_compat` casts doubt on it.
pub fn driver_of(analysis: &Analysis, process: &Process) -> Option<Version> {
    let host = &analysis.target.driver.as_ref()?.version;
    let is_runtimes = |loaded: &Loaded| {
        let mut chosen = analysis.mounted.compat.iter();
        loaded.via == Via::Cache && chosen.any(|compat| compat.file == loaded.real)
    };
    let winner = process.named(CUDA_DRIVER).map(|id| &*process.objects[id]);
    let own = winner.filter(|loaded| !is_runtimes(loaded)).and_then(driver_version);
    Some(own.filter(|own| own.major() > host.major()).unwrap_or_else(|| host.clone()))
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
    let by_runtime = analysis.mounted.compat.as_ref();
    let by_script = || {
        let compat = Compat::in_directory(&analysis.tree, NGC_COMPAT_DIR)?;
        (compat.version.major() > driver.version.major()).then_some(compat)
    };
    let compat = by_runtime.cloned().or_else(by_script)?;
    let fit = compat.fit(analysis.index.tables, driver);
    let allows: Vec<_> = gpus.iter().map(|gpu| gpu.brand?.has_forward_compatibility()).collect();
    if allows.contains(&Some(false)) || matches!(fit, BranchFit::Refused(_)) {
        return None;
    }
    let is_allowed = by_runtime.is_some()
        && fit == BranchFit::Fits
        && !allows.is_empty()
        && !allows.contains(&None);
    Some(ForwardCompat { version: compat.version, is_allowed })
}

/// Whether a driver is known to be older than a version; a branch alone may be any release of it.
pub fn is_older(driver: &Version, least: &Version) -> bool {
    driver.compare_shared(least).is_lt()
}

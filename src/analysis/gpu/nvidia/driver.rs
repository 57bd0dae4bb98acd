//! The driver's libraries that an image holds itself: stubs, whole drivers and `cuda-compat`.

use crate::graph::Doubt;
use crate::host::compat::{BranchFit, Compat};
use crate::host::mount::{self, CUDA_DRIVER};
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
    if loaded.object.stand_in.is_some() {
        return None;
    }
    let mut names = std::iter::once(&loaded.real)
        .chain(&loaded.object.needed)
        .chain(&loaded.object.library_strings);
    names.find_map(|name| version_in_name(name))
}

/// The version of the image's own driver, if the image itself makes that win in a process. Where
/// only the runtime does, the host's counts, and `compat_doubt` casts doubt on it.
pub fn own_driver(analysis: &Analysis, process: &Process) -> Option<Version> {
    let winner = &process.objects[process.named(CUDA_DRIVER)?];
    let mut chosen = analysis.mounted.compat.iter();
    if winner.via == Via::Cache && chosen.any(|compat| compat.file == winner.real) {
        return None;
    }
    driver_version(winner)
}

/// The doubt that a host's driver is too old, if the image's `cuda-compat` may bring branch `least`.
pub fn compat_doubt(
    analysis: &Analysis,
    driver: &Driver,
    gpus: &[Gpu],
    least: Option<&Version>,
) -> Option<Doubt> {
    let Analysis { tree, runtime, given, .. } = analysis;
    let is_mounted = runtime.places.is_some() && mount::is_asked(runtime, &given.environ);
    let by_runtime = if is_mounted { Compat::chosen(tree, runtime, driver) } else { None };
    let is_by_runtime = by_runtime.is_some();
    let compat = by_runtime.or_else(|| {
        let by_script = Compat::in_directory(tree, NGC_COMPAT_DIR);
        by_script.filter(|compat| compat.version.major() > driver.version.major())
    })?;
    let fit = compat.fit(analysis.index.tables, driver);
    let allows: Vec<_> = gpus.iter().map(|gpu| gpu.brand?.has_forward_compatibility()).collect();
    let is_too_old = least.is_some_and(|least| compat.version.major() < least.major());
    if is_too_old || allows.contains(&Some(false)) || matches!(fit, BranchFit::Refused(_)) {
        return None;
    }
    let is_allowed =
        is_by_runtime && fit == BranchFit::Fits && !allows.is_empty() && !allows.contains(&None);
    Some(Doubt::ForwardCompat { version: compat.version, is_allowed })
}

/// Whether a driver is known to be older than a version; a branch alone may be any release of it.
pub fn is_older(driver: &Version, least: &Version) -> bool {
    driver.compare_shared(least).is_lt()
}

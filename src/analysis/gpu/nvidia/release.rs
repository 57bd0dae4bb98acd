//! The release of one of NVIDIA's libraries, which its soname does not tell.

use crate::model::Analysis;
use facts::base::path;
use facts::base::version::Version;
use loader::Loaded;

/// From its own bytes, the name of its file, or the package that it came in.
pub fn release(analysis: &Analysis, library: &Loaded) -> Option<Version> {
    let (index, soname) = (analysis.index, library.soname());
    let major = Version::of_soname(soname)?.major();
    let in_bytes = if soname.starts_with("libnccl") { library.object.nccl.clone() } else { None };
    let in_name = Version::of_soname(path::file_name(&library.real));
    // A framework that bundles the library has a version of its own.
    let stem = path::library_stem(soname).trim_start_matches("lib").split('_').next()?;
    let wheel = index.tables.component(soname).and_then(|component| component.wheel());
    let mut owners = index.packages.owners(&library.real);
    let owner = owners
        .find(|it| it.name.contains(stem) || wheel.is_some_and(|wheel| it.name.starts_with(wheel)));
    let packaged = owner.and_then(|package| Version::leading(&package.version));
    let mut releases = [in_bytes, in_name, packaged].into_iter().flatten();
    releases.find(|release| release.major() == major && release.part(2).is_some())
}

/// What the environment and then the installed toolkit say of the image's CUDA.
pub fn toolkit_versions(analysis: &Analysis) -> impl Iterator<Item = Version> + use<> {
    let stated = Version::leading(analysis.environ().var("CUDA_VERSION"));
    let toolkit = analysis.tree.real_path("/usr/local/cuda");
    stated.into_iter().chain(toolkit.strip_prefix("/usr/local/cuda-").and_then(Version::leading))
}

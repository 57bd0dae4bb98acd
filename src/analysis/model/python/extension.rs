//! Which native files are extension modules, going by their names and their symbols.

use super::tags::Build;
use facts::image::{Content, Node};

/// A library, or a file that is named like one and cannot be loaded.
pub fn is_native(file_name: &str, node: &Node) -> bool {
    match node.content() {
        Some(Content::Elf(object)) => object.is_library(),
        Some(Content::DamagedElf(_) | Content::Data(_)) => file_name.ends_with(".so"),
        _ => false,
    }
}

/// The module's name and the build of a native file, if it is an extension.
pub fn as_extension<'n>(
    file_name: &'n str,
    node: &Node,
    is_at_top: bool,
) -> Option<(&'n str, Build)> {
    let object = node.object();
    if let Some((stem, build)) = variant_of(file_name) {
        return object?.exports.has(&format!("PyInit_{stem}")).then_some((stem, build));
    }
    let (stem, build) = Build::of_extension(file_name)?;
    // Any library can be called `x.so`, but only a module has a function to start it. At the top,
    // where a module counts as a whole package, `abi3` in the name is no proof either.
    let is_untagged = file_name.len() == stem.len() + ".so".len();
    if is_untagged || (is_at_top && file_name.ends_with(".abi3.so") && object.is_some()) {
        let exports = &object?.exports;
        let starters = ["PyInit_", "PyModExport_", "init"];
        if !starters.iter().any(|prefix| exports.has(&format!("{prefix}{stem}"))) {
            return None;
        }
    }
    Some((stem, Build { abi: object.map(|object| object.abi).or(build.abi), ..build }))
}

/// The `MPI` of `MPI.openmpi.cpython-311-x86_64-linux-gnu.so`, and its build.
pub fn variant_of(file_name: &str) -> Option<(&str, Build)> {
    let (stem, rest) = file_name.split_once('.')?;
    if rest.matches('.').count() != 2 {
        return None;
    }
    Some((stem, Build::of_extension(rest)?.1))
}

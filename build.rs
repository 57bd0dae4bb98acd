//! Names this build and its scanner, so that neither an audit nor the layer cache goes on from what
//! another one found.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

/// Everything that decides what a `Layer` holds, or how it is serialised.
const SCANNER: &[&str] = &[
    "src/code",
    "src/code.rs",
    "src/elf",
    "src/elf.rs",
    "src/image/jar.rs",
    "src/image/layer.rs",
    "src/image/package_json.rs",
    "src/image/python.rs",
    "src/image/script_text.rs",
    "src/base/limits.rs",
    "src/base/path.rs",
    "src/base/read_at.rs",
    "src/input/scan",
    "src/input/scan.rs",
    "src/input/source/daemon",
    "src/input/source/daemon.rs",
    "src/python/imports.rs",
    "src/python/statements.rs",
    "src/python/strings.rs",
    "src/python/tokens.rs",
    "src/base/text.rs",
    "src/base/version.rs",
];

/// Everything that decides a verdict.
const BUILD: &[&str] = &["src", "rules", "Cargo.lock"];

fn main() -> io::Result<()> {
    for (name, paths) in [("LOADLINE_SCANNER", SCANNER), ("LOADLINE_BUILD", BUILD)] {
        let mut hasher = DefaultHasher::new();
        // A release also fixes the versions of the crates that parse.
        env!("CARGO_PKG_VERSION").hash(&mut hasher);
        for path in paths {
            println!("cargo::rerun-if-changed={path}");
            hash(Path::new(path), &mut hasher)?;
        }
        println!("cargo::rustc-env={name}={:016x}", hasher.finish());
    }
    Ok(())
}

fn hash(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        fs::read(path)?.hash(hasher);
        return Ok(());
    }
    let mut children = fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
    children.sort_by_key(fs::DirEntry::file_name);
    children.iter().try_for_each(|child| hash(&child.path(), hasher))
}

//! Names this build and its scanner, so that neither an audit nor the layer cache goes on from what
//! another one found.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let (name, paths): (&str, &[&str]) = match env!("CARGO_PKG_NAME") {
        // Everything that decides what a `Layer` holds, or how it is serialised.
        "loadline-read" => ("LOADLINE_SCANNER", &[".", "../facts"]),
        // Everything that decides a verdict.
        _ => ("LOADLINE_BUILD", &["src", "rules", "Cargo.lock"]),
    };
    let mut hasher = DefaultHasher::new();
    // A release also fixes the versions of the crates that parse.
    env!("CARGO_PKG_VERSION").hash(&mut hasher);
    for path in paths {
        println!("cargo::rerun-if-changed={path}");
        hash(Path::new(path), &mut hasher)?;
    }
    println!("cargo::rustc-env={name}={:016x}", hasher.finish());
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

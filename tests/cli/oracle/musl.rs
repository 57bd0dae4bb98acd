//! The host's musl loader, and its output.

use std::fs;

use super::case::{Case, Listing};
use super::jail;
use crate::support::{Layer, MUSL_LOADER};

pub const PATH_FILE: &str = "/etc/ld-musl-x86_64.path";

/// The real loader: a file as on Alpine, or a link as on Debian.
pub fn base(like_alpine: bool) -> Layer {
    let loader = fs::read(MUSL_LOADER).expect("musl's loader, from the package musl");
    let layer = Layer::new().dir("/usr/lib");
    if like_alpine {
        layer
            .executable(MUSL_LOADER, loader)
            .symlink("/lib/libc.musl-x86_64.so.1", "ld-musl-x86_64.so.1")
    } else {
        layer
            .symlink("/lib", "usr/lib")
            .executable("/usr/lib/x86_64-linux-musl/libc.so", loader)
            .symlink(&format!("/usr{MUSL_LOADER}"), "x86_64-linux-musl/libc.so")
    }
}

/// Runs the loader as `ldd` does, which carries on past any failure.
pub fn list(case: &Case) -> Listing {
    // In this mode `$ORIGIN` comes from the argument, and not from /proc/self/exe.
    let program = case.draft.tree.resolve(&case.entrypoint).unwrap();
    let output = jail::run(case, &[], &[MUSL_LOADER, "--list", &program]).stdout;
    let mut listing = Listing::default();
    for line in output.lines() {
        if let Some(error) = line.strip_prefix("Error loading shared library ") {
            listing.missing.insert(error.split_once(": ").unwrap().0.into());
        } else if let Some((name, found)) = line.split_once(" => ") {
            let path = found.rsplit_once(" (").unwrap().0;
            // musl lists a file for another machine, and refuses it only when it relocates.
            if output.contains(&format!("{path}: unsupported relocation type")) {
                listing.stopped_at = Some(name.trim().into());
                break;
            }
            listing.loaded.push(path.into());
        }
    }
    listing
}

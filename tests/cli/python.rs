//! How Python applications are followed: where modules are found, and which imports happen.

mod code;
mod effects;
mod endings;
mod launchers;
mod lazy;
mod libraries;
mod names;
mod refusals;
mod search_path;
mod starts;
mod twins;
mod versions;

use crate::support::*;

const NO_MODULE: &str = "missing-module";

/// It runs `/app/main.py`.
fn application(source: &str) -> Image {
    Image::python().file("/app/main.py", source).workdir("/app").cmd(&["python3", "main.py"])
}

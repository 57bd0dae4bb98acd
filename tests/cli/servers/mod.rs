//! Registries, engines and gates for tests to talk to, all on loopback or a socket of their own.

mod engine;
mod gate;
mod http;
mod real;
mod registry;

pub use engine::Engine;
pub use gate::Gate;
pub use http::{Fault, Request, Response, Server, send};
pub use real::{Authority, Distribution, DockerImage, Logins, sif};
pub use registry::{Registry, Stored};

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::{Elf, Image, Layer, Loadline};

pub const USER: &str = "alice";
pub const PASSWORD: &str = "hunter2-secret";
/// `USER:PASSWORD` in base64.
pub const BASIC: &str = "YWxpY2U6aHVudGVyMi1zZWNyZXQ=";
pub const MISSING_SYMBOL: &str = "cudaMallocAsync";

/// An old CUDA runtime hides the one that has `cudaMallocAsync`.
pub fn shadowed() -> Image {
    fixed().env("LD_LIBRARY_PATH", "/opt/old:/opt/new")
}

/// The same layers as `shadowed`, in working order.
pub fn fixed() -> Image {
    const CUDART: &str = "libcudart.so.11.0";
    let old = Elf::library(CUDART).defines("cudaMalloc");
    let new = old.clone().defines(MISSING_SYMBOL);
    let libraries = Layer::new()
        .file(&format!("/opt/old/{CUDART}"), old)
        .file(&format!("/opt/new/{CUDART}"), new)
        .created_by("COPY cuda /opt");
    let app = Elf::program().needs(CUDART).calls(MISSING_SYMBOL).bind_now();
    let app = Layer::new().executable("/app", app).created_by("COPY app /");
    Image::glibc()
        .layer(libraries)
        .layer(app)
        .entrypoint(&["/app"])
        .env("LD_LIBRARY_PATH", "/opt/new")
}

/// Bytes that do not compress.
pub fn noise(len: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    std::iter::repeat_with(|| random.u8(..)).take(len).collect()
}

/// `loadline check IMAGE --format json`.
pub fn check(image: &str, arguments: &[&str]) -> Loadline {
    Loadline::new(&[&["check", image, "--format", "json"], arguments].concat())
}

/// Writes a stand-in for a program.
pub fn script(directory: &Path, name: &str, body: &str) {
    let (path, text) = (directory.join(name), directory.join(format!("{name}.txt")));
    fs::write(&text, format!("#!/bin/sh\n{body}\n")).unwrap();
    // Written by another process: a descriptor that this one held open could leak into a fork of
    // another test, and make the file too busy to run.
    crate::support::tool(std::process::Command::new("cp").arg(&text).arg(&path));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

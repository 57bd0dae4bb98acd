//! Builds ELF files, layers and images at test time, and runs `loadline` on them.
//! Needs only `cc` for x86-64: no Docker, no root, and none of the host's libraries.
//!
//! ```ignore
//! let app = Elf::program().needs("libfoo.so.1");
//! let image = Image::glibc().layer(Layer::new().executable("/app", app)).entrypoint(&["/app"]);
//! assert_eq!(image.check(&[]).only("missing-library").subject, "libfoo.so.1");
//! ```

#![allow(dead_code, unused_imports, reason = "a toolbox: not every tool is in use")]

mod base;
mod cuda;
mod elf;
mod image;
mod layer;
mod ldcache;
mod link;
mod managed;
mod packages;
mod report;
mod rocm;
mod run;
mod shorthand;
mod snapshot;
mod tree;

pub use cuda::fat_binary;
pub use elf::{Elf, GLIBC_LOADER, MUSL_LOADER};
pub use image::{Compression, Format, Image, StoredImage, digest};
pub use layer::Layer;
pub use ldcache::ld_so_cache;
pub use managed::{class, jar, jar_with};
pub use packages::{SITE, TAG, Wheel};
pub use report::{Finding, Library, Report};
pub use rocm::{bundle, compressed_bundle};
pub use run::{Loadline, Outcome, loadline, tool};
pub use shorthand::{APP, LIBRARY_PATH, SYSTEM, text_file};
pub use tree::Tree;

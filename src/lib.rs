//! A container image linter and CUDA ABI checker.
//!
//! loadline reads a Docker, OCI or Singularity image without running or unpacking it, works out
//! what the dynamic loader and the GPU driver will do, and says what will fail.
//!
//! ```text
//! input -> image -> launch -> loader -> model -> graph -> checks -> fix -> render
//! ```
//!
//! Bytes are read once, in `input`; all that follows is a function of the facts found there.
//! Modules import only from those before them in the list below. `docs/architecture.md` has more.
//!
//! The library's interface is that of the command: [`run`] takes its arguments, and
//! `--format json` gives results that programs can rely on.

mod base;

mod elf;

mod python;

mod code;

mod image;

mod input;

mod loader;

mod graph;

mod tables;

mod packages;

mod host;

mod launch;

mod model;

mod gpu;

mod inventory;

mod finding;

mod checks;

mod recipe;

mod fix;

mod policy;

mod options;

mod config;

mod render;

mod pipeline;

mod platforms;

mod audit;

mod gate;

mod push;

mod cli;

#[cfg(any(test, fuzzing))]
pub mod fuzz;

pub use cli::run;

//! A container image linter and CUDA ABI checker.
//!
//! loadline reads a Docker, OCI or Singularity image without running or unpacking it, works out
//! what the dynamic loader and the GPU driver will do, and says what will fail.
//!
//! This crate has the commands and the formats. The work is done by the crates in `src/read`,
//! `src/facts`, `src/loader` and `src/analysis`, which `docs/architecture.md` describes.
//!
//! The library's interface is that of the command: [`run`] takes its arguments, and
//! `--format json` gives results that programs can rely on.

mod audit;
mod cli;
mod config;
mod deploy;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod gate;
mod platforms;
mod push;
mod render;

pub use cli::run;

//! For each rule, a failing case for each of its causes, and near misses that pass.

mod broken_entrypoint;
mod conflicting_wheels;
mod cpu_fallback;
mod damaged_elf;
mod driver_in_image;
mod driver_not_delivered;
mod driver_stub;
mod driver_too_old;
mod foreign_extension;
mod host_library_mismatch;
mod host_refused;
mod incomplete_image;
mod jit_only;
mod missing_compiler;
mod missing_library;
mod missing_symbol;
mod missing_symbol_version;
mod mixed_cuda;
mod no_kernel_image;
mod ptx_too_new;
mod shell_environment;
mod unexpected_copy;
mod unknown_environment;
mod unknown_target;
mod unloadable_library;
mod unreachable_library;

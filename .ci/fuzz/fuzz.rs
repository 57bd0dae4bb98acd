//! Runs the target of `src/fuzz.rs` that `LOADLINE_FUZZ` names.

#![no_main]

use std::sync::LazyLock;

use loadline::fuzz::{FuzzTarget, TARGETS};

static TARGET: LazyLock<FuzzTarget> = LazyLock::new(|| {
    let wanted = std::env::var("LOADLINE_FUZZ").unwrap_or_default();
    TARGETS.iter().find(|(name, _)| *name == wanted).expect("LOADLINE_FUZZ names no target").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));

//! Compares `loadline` with the real loaders and unpackers on random images.
//!
//! `LOADLINE_ORACLE_CASES` sets how many seeds each test tries, and `LOADLINE_ORACLE_SEED` the
//! first. The loader tests expect an x86-64 Debian or Ubuntu host with the `musl` package:
//!
//! ```text
//! LOADLINE_ORACLE_CASES=1000 cargo test --test cli oracle -- --ignored --nocapture
//! ```

mod case;
mod compare;
mod dice;
mod draft;
mod generate;
mod glibc;
mod jail;
mod libraries;
mod merge;
mod musl;
mod places;
mod seeds;
mod stack;
mod unpack;

use case::Libc;

#[test]
#[ignore = "needs root, for chroot"]
fn agrees_with_glibc() {
    seeds::try_each("glibc", |seed| Some(compare::with_loader(Libc::Glibc, seed)));
}

#[test]
#[ignore = "needs root and musl"]
fn agrees_with_musl() {
    seeds::try_each("musl", |seed| Some(compare::with_loader(Libc::Musl, seed)));
}

#[test]
#[ignore = "needs root and Docker"]
fn merges_like_docker() {
    seeds::try_each("docker", |seed| merge::compare(unpack::Unpacker::Docker, seed));
}

#[test]
#[ignore = "needs root and umoci"]
fn merges_like_umoci() {
    seeds::try_each("umoci", |seed| merge::compare(unpack::Unpacker::Umoci, seed));
}

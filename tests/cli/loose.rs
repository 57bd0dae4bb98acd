//! A wheel or a single ELF file in the place of an image.

use std::io::{Cursor, Write};

use tempfile::TempDir;
use zip::write::SimpleFileOptions;

use crate::cache::let_files_settle;
use crate::support::*;

const NO_CODE: &str = "no-kernel-image";

struct Loose(TempDir, &'static str);

impl Loose {
    fn new(name: &'static str, bytes: impl Into<Vec<u8>>) -> Self {
        let dir = TempDir::new().unwrap();
        std::fs::write(dir.path().join(name), bytes.into()).unwrap();
        Self(dir, name)
    }

    fn wheel(files: &[(&str, Elf)]) -> Self {
        Self::new("engine-1.0-py3-none-any.whl", zipped(files))
    }

    fn run(&self, command: &str, arguments: &[&str]) -> Outcome {
        let file = self.0.path().join(self.1);
        loadline(&[&[command, file.to_str().unwrap()], arguments].concat())
    }

    fn check(&self, arguments: &[&str]) -> Report {
        self.run("check", &[&["--format", "json"], arguments].concat()).report()
    }
}

#[test]
fn a_wheel_is_cached_until_it_is_overwritten() {
    let (wheel, cache) =
        (Loose::wheel(&[("engine/_a.so", Elf::module())]), TempDir::new().unwrap());
    let file = wheel.0.path().join(wheel.1);
    let check = || {
        let_files_settle();
        wheel.run("check", &["--cache-dir", cache.path().to_str().unwrap()])
    };
    check().assert_code(0);
    assert_eq!(std::fs::read_dir(cache.path().join("layers")).unwrap().count(), 1);
    check().assert_code(0);
    std::fs::write(&file, &std::fs::read(&file).unwrap()[..500]).unwrap();
    check().assert_code(2);
}

fn zipped(files: &[(&str, Elf)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, bytes: &[u8]| {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    };
    files.iter().for_each(|(name, elf)| add(name, &elf.build()));
    let record: String = files.iter().map(|(name, _)| format!("{name},,\n")).collect();
    add("engine-1.0.dist-info/WHEEL", b"Wheel-Version: 1.0\n");
    add("engine-1.0.dist-info/METADATA", b"Name: engine\nVersion: 1.0\nRequires-Dist: torch\n");
    add("engine-1.0.dist-info/RECORD", record.as_bytes());
    zip.finish().unwrap().into_inner()
}

fn extension(codes: &str) -> Elf {
    Elf::module().needs("libtorch.so").needs("libcudart.so.12").kernels(codes)
}

#[test]
fn only_the_gpu_code_and_the_driver_of_a_wheel_are_judged() {
    let wheel = Loose::wheel(&[("engine/_C.so", extension("sm_80"))]);
    let report = wheel.check(&["--gpu", "a100", "--driver", "550"]);
    report.assert_empty();
    report.assert_verdict("unverified").gap("no-environment");
    wheel.check(&["--gpu", "h100"]).error(NO_CODE, "/engine/_C.so").assert_mentions("engine 1.0");
    wheel.check(&["--gpu", "a100", "--driver", "470"]).error("driver-too-old", "libcudart.so.12");
    wheel.check(&["--gpu", "mi300x"]).error(NO_CODE, "/engine/_C.so");
    wheel.check(&["--gpu", "gh200"]).error_of("unfit-cpu");
    wheel.run("compat", &[]).assert_stdout("engine 1.0 has no code for it");
    wheel.run("inspect", &[]).assert_stdout("Ampere (sm_80 sm_86)");
    wheel.run("graph", &[]).assert_code(2).assert_stderr("is no image");
}

#[test]
fn of_several_builds_in_a_wheel_one_is_enough() {
    let wheel = Loose::wheel(&[
        ("engine/libengine_cuda118.so", extension("sm_70 sm_80")),
        ("engine/libengine_cuda128.so", extension("sm_80 sm_120")),
        ("engine/libengine_rocm64.so", Elf::module().hip_kernels("gfx942")),
    ]);
    wheel.check(&["--gpu", "v100,RTX 5090,mi300x"]).assert_quiet();
    wheel.check(&["--gpu", "h100"]).error_of(NO_CODE);
    wheel.check(&["--gpu", "mi250"]).error_of(NO_CODE);
}

#[test]
fn a_wheel_that_was_built_without_its_gpu_code() {
    let wheel = Loose::wheel(&[("engine/_C.so", Elf::module())]);
    wheel.check(&[]).assert_empty();
    wheel.check(&["--gpu", "h100"]).warning("cpu-fallback", wheel.1);
}

#[test]
fn a_single_file() {
    let program = Loose::new("solver", Elf::program().needs("libabsent.so").kernels("sm_90"));
    program.check(&["--gpu", "h100"]).assert_empty();
    program.check(&["--gpu", "a100"]).error(NO_CODE, "/solver");
    let library = Loose::new("libk.so", Elf::library("libk.so").hip_kernels("gfx11-generic"));
    library.check(&["--gpu", "gfx1101"]).assert_empty();
    library.check(&["--gpu", "mi300x"]).error(NO_CODE, "/libk.so");
    library.run("compat", &[]).assert_stdout("gfx1151 RDNA 3.5");
}

#[test]
fn a_damaged_file_is_refused_with_its_cause() {
    let whole = zipped(&[("engine/_C.so", extension("sm_80"))]);
    let mut flipped = whole.clone();
    flipped[200] ^= 0xff;
    let mut for_gpu = extension("sm_80").build();
    for_gpu[18] = 224;
    for (bytes, cause) in [
        (for_gpu, "bare code for a GPU"),
        (whole[..whole.len() / 2].to_vec(), "damaged or incomplete zip file"),
        (flipped, "engine/_C.so"),
        (jar(&[]), "no wheel"),
        (extension("sm_80").build()[..300].to_vec(), "damaged ELF file"),
    ] {
        Loose::new("file", bytes).run("check", &[]).assert_code(2).assert_stderr(cause);
    }
}

#[test]
fn a_program_that_looks_for_amds_code_has_none_itself() {
    let own = env!("CARGO_BIN_EXE_loadline");
    let report = loadline(&["check", own, "--gpu", "h100", "--format", "json"]).report();
    assert!(report.errors().is_empty(), "{report}");
}

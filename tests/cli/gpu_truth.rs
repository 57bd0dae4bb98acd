//! Predictions from bytes alone, against what an H200 did. See `testdata/gpu-truth`.

use std::fs;

use crate::support::*;

const DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/gpu-truth");
const TARGET: [&str; 4] = ["--gpu", "h200", "--driver", "580.178.04"];
const CUDA: &str = "libcuda.so.1";
const GKE: &str = "/usr/local/nvidia/lib64";
const CUDART_FUNCTIONS: &str = "cudaGetErrorName cudaGetLastError cudaLaunchKernel cudaMalloc \
    cudaMemcpy __cudaGetKernel __cudaLaunchKernel __cudaPopCallConfiguration \
    __cudaPushCallConfiguration __cudaRegisterFatBinary __cudaRegisterFatBinaryEnd \
    __cudaRegisterFunction __cudaUnregisterFatBinary";
const CPP_FUNCTIONS: &str =
    "__cxa_guard_abort __cxa_guard_acquire __cxa_guard_release __gxx_personality_v0";

fn defining(library: Elf, version: &str, functions: &str) -> Elf {
    functions.split_whitespace().fold(library, |elf, name| elf.defines_versioned(name, version))
}

/// The real program, with stand-ins for the libraries that it is linked to.
fn image(program: &str) -> Image {
    let cudart = |soname| defining(Elf::library(soname), soname, CUDART_FUNCTIONS);
    let libc = defining(Elf::library("libc.so.6"), "GLIBC_2.2.5", "__cxa_atexit dlopen printf")
        .defines_version("GLIBC_2.9")
        .defines_versioned("__libc_start_main", "GLIBC_2.34");
    let libraries = Layer::new()
        .library("/lib/x86_64-linux-gnu", libc)
        .library(SYSTEM, cudart("libcudart.so.12"))
        .library(SYSTEM, cudart("libcudart.so.13"))
        .library(SYSTEM, defining(Elf::library("libstdc++.so.6"), "CXXABI_1.3", CPP_FUNCTIONS))
        .library(SYSTEM, defining(Elf::library("libgcc_s.so.1"), "GCC_3.0", "_Unwind_Resume"));
    Image::glibc().layer(libraries).app(fs::read(format!("{DIRECTORY}/bin/{program}")).unwrap())
}

#[test]
fn every_program_is_judged_as_the_gpu_judged_it() {
    let results = fs::read_to_string(format!("{DIRECTORY}/results.tsv")).unwrap();
    let rows: Vec<_> = results.lines().skip(1).map(|row| row.split_once('\t').unwrap()).collect();
    assert_eq!(rows.len(), 25);
    for (program, verdict) in rows {
        let expected = match verdict.split(' ').next().unwrap() {
            "0" => None,
            "209" if program.contains("two-units") => Some(("warning", "no-kernel-image")),
            "209" | "500" => Some(("error", "no-kernel-image")),
            "222" => Some(("error", "ptx-too-new")),
            other => panic!("{program} has the unknown verdict {other}"),
        };
        let report = image(program).check(&TARGET);
        let findings = report.findings.iter().filter(|finding| finding.severity != "note");
        let judged: Vec<_> = findings.map(|finding| (&*finding.severity, &*finding.rule)).collect();
        assert_eq!(judged, Vec::from_iter(expected), "{program}: {report}");
    }
}

#[test]
fn running_through_ptx_is_a_note() {
    for program in ["cu124-ptx52", "cu124-ptx90a", "cu124-sass80-ptx80-rdc"] {
        image(program).check(&TARGET).note("jit-only", "sm_90");
    }
    for program in ["cu124-sass90-ptx80-compressed", "cu124-sass90-rdc", "cu132-sass90-ptx90"] {
        image(program).check(&TARGET).assert_empty();
    }
}

/// With the driver in a directory of its own, as on the machine that gave the verdicts.
fn check_with(layer: Layer, path: [&str; 2]) -> Report {
    let image = image("cu124-sass90").layer(layer).env(LIBRARY_PATH, &path.join(":"));
    image.check(&[&TARGET[..], &["--runtime", "gke"]].concat())
}

#[test]
fn the_stub_before_the_driver() {
    let stub = Layer::new().library("/x", Elf::driver_stub());
    check_with(stub, ["/x", GKE]).error("driver-stub", CUDA);
}

#[test]
fn the_stub_after_the_driver() {
    check_with(Layer::new().library("/x", Elf::driver_stub()), [GKE, "/x"]).assert_empty();
}

#[test]
fn the_stub_under_its_usual_name() {
    check_with(Layer::new().file("/x/libcuda.so", Elf::driver_stub()), ["/x", GKE]).assert_empty();
}

#[test]
fn older_compat_before_the_driver() {
    let report = check_with(Layer::driver("/compat", "575.57.08"), ["/compat", GKE]);
    report.error("driver-in-image", CUDA).assert_mentions("803");
}

#[test]
fn an_empty_file_before_the_driver() {
    let report = check_with(Layer::new().file("/x/libcuda.so.1", ""), ["/x", GKE]);
    report.error("driver-in-image", CUDA).assert_mentions("empty");
}

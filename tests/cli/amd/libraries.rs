//! What ROCm's libraries need beside themselves.

use super::NO_CODE;
use crate::support::*;

const ROCBLAS: &str = "librocblas.so.4";
const INDEX: &str = "TensileLibrary_lazy_gfx942.dat";

fn kernels_in(dir: &str) -> Layer {
    let names =
        [INDEX, "TensileLibrary_Type_SS_Dijk_gfx942.dat", "TensileLibrary_Type_SS_Dijk_gfx942.co"];
    names.iter().fold(Layer::new(), |layer, name| layer.file(&format!("{dir}/{name}"), "data"))
}

fn calling(function: &str) -> Image {
    let rocblas = Elf::library(ROCBLAS).defines(function).hip_kernels("gfx90a gfx942");
    Image::hip("6.4", Elf::program().needs(ROCBLAS).calls(function)).library(SYSTEM, rocblas)
}

#[test]
fn rocblas_reads_its_kernels_from_beside_itself() {
    let dir = format!("{SYSTEM}/rocblas/library");
    let whole = calling("rocblas_sgemm").layer(kernels_in(&dir));
    whole.check(&["--gpu", "mi300x"]).assert_empty();
    whole.check(&["--gpu", "mi250"]).error(NO_CODE, "TensileLibrary_lazy_gfx90a.dat");
    whole.check(&["--gpu", "mi100"]).error(NO_CODE, &format!("{SYSTEM}/{ROCBLAS}"));
    let without_code = whole.without(&format!("{dir}/TensileLibrary_Type_SS_Dijk_gfx942.co"));
    without_code.check(&["--gpu", "mi300x"]).error(NO_CODE, "*gfx942*.co");
    calling("rocblas_sscal").check(&["--gpu", "mi300x"]).note(NO_CODE, INDEX);
}

#[test]
fn without_any_kernel_files_no_target_is_needed() {
    let report = calling("rocblas_sgemm").check(&[]);
    report.error(NO_CODE, "TensileLibrary_lazy_gfx*.dat").assert_mentions("any GPU");
    let dir = format!("{SYSTEM}/rocblas/library");
    calling("rocblas_sgemm").layer(kernels_in(&dir)).check(&[]).assert_empty();
}

#[test]
fn a_library_that_is_not_split_reads_no_archive() {
    let image = Image::with_bundle("6.4", "gfx942");
    image.check(&["--gpu", "mi300x", "--env", "ROCM_KPACK_PATH=/absent.kpack"]).assert_empty();
}

#[test]
fn kernels_that_lie_elsewhere_get_a_fix_that_works() {
    let image = calling("rocblas_sgemm").layer(kernels_in("/opt/kernels"));
    let report = image.check(&["--gpu", "mi300x"]);
    let finding = report.error(NO_CODE, INDEX);
    finding.assert_lines(&["ENV ROCBLAS_TENSILE_LIBPATH=/opt/kernels"]);
    image.check_with_fix(finding, &["--gpu", "mi300x"]).assert_empty();
}

#[test]
fn hip_opens_comgr_by_name() {
    let hip = Elf::hip_runtime("6.4").opens("libamd_comgr.so.3");
    let image = Image::glibc().library(SYSTEM, hip).app(Elf::program().hip_kernels("gfx942"));
    image.check(&[]).error("missing-library", "libamd_comgr.so.3");
    image.libraries(SYSTEM, &["libamd_comgr.so.3"]).check(&[]).assert_empty();
}

#[test]
fn apptainer_binds_some_of_the_hosts_libraries() {
    let image = Image::hip("6.4", Elf::program().hip_kernels("gfx942").needs("libdrm.so.2"));
    image.check(&["--gpu", "mi300x"]).error("missing-library", "libdrm.so.2");
    let under = ["--runtime", "apptainer"];
    image
        .check(&[&under[..], &["--gpu", "mi300x"]].concat())
        .warning("missing-library", "libdrm.so.2");
    let profile = |glibc| {
        format!(
            "format = 1\n[[gpu]]\nname = \"MI300X\"\n[[library]]\nsoname = \"libdrm.so.2\"\n\
             needs = [\"libc.so.6\"]\nglibc = \"{glibc}\"\n"
        )
    };
    image.check_on(&[&profile("2.34")], &under).assert_empty();
    image.check_on(&[&profile("2.38")], &under).error("host-library-mismatch", "GLIBC_2.38");
}

/// PyTorch as AMD's index has it: no run path leads to ROCm's wheels, and the code lies in archives.
fn split_torch() -> Image {
    let blas = Elf::library("libhipblas.so.3")
        .needs("libamdhip64.so.6")
        .rpath("$ORIGIN/../../_rocm_sdk_core/lib");
    let library = Elf::library("libtorch_hip.so").split_into("../.kpack/torch_@GFXARCH@.kpack");
    let torch = Wheel::torch("2.10.0+rocm7.13", None, library.needs("libhipblas.so.3"));
    let core = Wheel::new("rocm-sdk-core", "7.13")
        .file("_rocm_sdk_core/lib/libamdhip64.so.6", Elf::hip_runtime("6.4"))
        .file(
            "_rocm_sdk_core/lib/librocprofiler.so.1",
            Elf::library("librocprofiler.so.1").needs("libabsent.so"),
        );
    let libraries = Wheel::new("rocm-sdk-libraries", "7.13")
        .file("_rocm_sdk_libraries/lib/libhipblas.so.3", blas);
    Image::python().wheel(torch).wheel(core).wheel(libraries).running("import torch\n")
}

#[test]
fn the_wheel_for_the_device_brings_the_archives() {
    let archive = |target| format!("{SITE}/torch/.kpack/torch_{target}.kpack");
    let whole = split_torch()
        .file(&archive("gfx90a:xnack-"), "KPAK")
        .file(&archive("gfx11-generic"), "KPAK");
    whole.check(&[]).assert_quiet();
    whole.check(&["--gpu", "mi250,gfx1103"]).assert_quiet();
    whole
        .check(&["--gpu", "mi300x"])
        .warning(NO_CODE, "torch_gfx942.kpack")
        .assert_fix("[device-gfx942]");
    whole
        .check(&["--gpu", "mi250", "--env", "ROCM_KPACK_DISABLE=1"])
        .warning(NO_CODE, "torch_gfx90a.kpack");
    split_torch().check(&["--gpu", "mi250"]).warning(NO_CODE, "torch_gfx90a.kpack");
}

//! A build for one vendor's GPUs where there are the other's.

use super::NO_CODE;
use crate::support::*;

const RULE: &str = "cpu-fallback";

fn cuda_torch() -> Image {
    let library = Elf::library("libtorch_cuda.so").kernels("sm_90").static_cudart(12);
    Image::python().wheel(Wheel::torch("2.9.1", Some("12.8"), library)).running("import torch\n")
}

fn rocm_torch() -> Image {
    let library = Elf::library("libtorch_hip.so").hip_kernels("gfx942");
    let torch = Wheel::torch("2.9.1+rocm6.4", None, library);
    Image::python().layer(Layer::hip(SYSTEM, "6.4")).wheel(torch).running("import torch\n")
}

#[test]
fn a_framework_on_the_other_vendors_gpu() {
    cuda_torch().check(&["--gpu", "mi300x"]).error(RULE, "torch").assert_mentions("built for CUDA");
    cuda_torch().check(&["--runtime", "rocm"]).error(RULE, "torch");
    rocm_torch().check(&["--gpu", "h100"]).error(RULE, "torch").assert_mentions("built for ROCm");
    rocm_torch().check(&["--gpu", "mi300x"]).assert_empty();
    rocm_torch().check(&[]).assert_empty();
}

#[test]
fn a_framework_in_the_other_vendors_image() {
    let replaced = cuda_torch().layer(Layer::hip("/opt/rocm/lib", "6.4"));
    replaced.check(&[]).warning(RULE, "torch").assert_mentions("the image is for ROCm");
    replaced.check(&["--gpu", "h100"]).assert_empty();
    let on_cuda = rocm_torch().for_gpu().libraries("/usr/local/cuda/lib64", &["libcudart.so.12"]);
    on_cuda.check(&[]).warning(RULE, "torch").assert_mentions("the image is for CUDA");
}

#[test]
fn a_program_on_the_other_vendors_gpu() {
    Image::with_kernels(12, "sm_90").check(&["--gpu", "mi300x"]).error(NO_CODE, APP);
    let image = Image::with_bundle("6.4", "gfx942").write(Format::OciLayout);
    image.check(&["--gpu", "h100"]).error(NO_CODE, APP);
    let both = image.run("check", &["--gpu", "h100,mi300x", "--driver", "550"]);
    both.assert_code(1).assert_stdout("passes on  mi300x (gfx942)");
    image.run("check", &["--gpu", "mi300x", "--driver", "550"]).assert_code(2);
}

#[test]
fn optional_code_for_the_other_vendor_is_no_fault() {
    let trees = Wheel::new("trees", "3.0").core("trees._core", Elf::module().kernels("sm_90"));
    let image = rocm_torch().wheel(trees).running("import torch, trees\n");
    image.check(&["--gpu", "mi300x"]).assert_quiet();

    let back_end = Elf::library("libcuda_back_end.so").kernels("sm_90").static_cudart(12);
    let both = Elf::program().hip_kernels("gfx942").needs("libcuda_back_end.so");
    let image = Image::hip("6.4", both).library(SYSTEM, back_end);
    image.check(&["--gpu", "h100,mi300x"]).assert_empty();
}

#[test]
fn a_plugin_that_links_to_hip_makes_no_image_for_amd() {
    let plugin = Elf::library("libuct_rocm.so.0").needs("libamdhip64.so.6");
    let mpi = Layer::hip(SYSTEM, "6.1").library(SYSTEM, plugin).owned_by_dpkg("libucx0");
    let image = Image::glibc().layer(mpi).app(Elf::program());
    image.check(&["--gpu", "h100"]).assert_empty();
    image.run("compat", &[]).assert_stdout("Nothing in this image uses CUDA or ROCm");
}

#[test]
fn bitsandbytes_loads_its_build_for_torchs_rocm() {
    let mut wheel = Wheel::new("bitsandbytes", "0.51.0").requires("torch");
    for (release, targets) in [("64", "gfx90a"), ("72", "gfx942")] {
        let file = format!("bitsandbytes/libbitsandbytes_rocm{release}.so");
        wheel = wheel.file(&file, Elf::module().hip_kernels(targets));
    }
    let image = rocm_torch().wheel(wheel).running("import torch, bitsandbytes\n");
    let report = image.check(&["--gpu", "mi300x"]);
    report.error(NO_CODE, &format!("{SITE}/bitsandbytes/libbitsandbytes_rocm64.so"));
    image.check(&["--gpu", "mi300x", "--env", "BNB_ROCM_VERSION=72"]).assert_quiet();
}

#[test]
fn cupy_must_find_where_rocm_is() {
    let cupy = Wheel::new("cupy-rocm-7-0", "14.2.0")
        .core("cupy._core", Elf::module().hip_kernels("gfx942"));
    let image =
        Image::python().layer(Layer::hip(SYSTEM, "6.4")).wheel(cupy).running("import cupy\n");
    image.check(&["--gpu", "mi300x"]).error("missing-compiler", "hipcc");
    image.check(&["--gpu", "mi300x", "--env", "ROCM_HOME=/usr"]).assert_empty();
}

#[test]
fn jax_needs_all_that_its_plugin_is_linked_to() {
    let plugin = Elf::module().needs("libamdhip64.so.6");
    let pjrt = Wheel::new("jax-rocm7-pjrt", "0.12.0")
        .file("jax_plugins/xla_rocm7/xla_rocm_plugin.so", plugin);
    Image::python()
        .wheel(pjrt)
        .check(&["--gpu", "mi300x"])
        .error("missing-library", "libamdhip64.so.6");
}

//! What leads to the driver or to GPU code by name, by a manifest or by a directory.

use crate::support::*;

const UNDELIVERED: &str = "driver-not-delivered";
const HOOK: &str = "--runtime=docker";

fn calling(soname: &str, function: &str) -> Image {
    Image::glibc()
        .for_gpu()
        .library(SYSTEM, Elf::library(soname).defines(function))
        .app(Elf::program().needs(soname).calls(function))
}

#[test]
fn a_bare_name_finds_the_stub() {
    let image = Image::glibc().for_gpu().file("/opt/stubs/libcuda.so", Elf::driver_stub());
    let image = image.app(Elf::program().opens("libcuda.so"));
    image.check(&[]).assert_empty();
    image.env(LIBRARY_PATH, "/opt/stubs").check(&[]).error("driver-stub", "libcuda.so.1");
}

#[test]
fn a_program_opens_the_decoder() {
    let program = Elf::program().opens("libnvcuvid.so.1");
    Image::glibc().app(&program).check(&[]).assert_quiet();
    Image::glibc().for_gpu().app(&program).check(&[HOOK]).error(UNDELIVERED, "libnvcuvid.so.1");
    let among_many = program.opens("libva.so.2");
    Image::glibc().for_gpu().app(among_many).check(&[HOOK]).warning(UNDELIVERED, "libnvcuvid.so.1");
}

#[test]
fn ffmpeg_only_needs_the_encoder_that_it_is_asked_for() {
    let encoder = "libnvidia-encode.so.1";
    let package = Layer::new().executable("/usr/bin/ffmpeg", Elf::program().opens(encoder));
    let image = Image::glibc().for_gpu().layer(package.owned_by_dpkg("ffmpeg"));
    let with = |codec| image.clone().cmd(&["ffmpeg", "-c:v", codec]).check(&[HOOK]);
    with("h264_nvenc").error(UNDELIVERED, encoder).assert_fix("video");
    with("libx264").assert_quiet();
    let decoding = image.clone().cmd(&["ffmpeg", "-hwaccel", "cuda"]);
    decoding.check(&[HOOK]).warning(UNDELIVERED, "libnvcuvid.so.1");
    let copied = Image::glibc().executable("/usr/local/bin/ffmpeg", Elf::program().opens(encoder));
    copied.clone().for_gpu().check(&[]).assert_quiet();
    copied.cmd(&["ffmpeg", "-c:v", "hevc_nvenc"]).check(&[]).warning(UNDELIVERED, encoder);
}

#[test]
fn opencl_needs_a_manifest_that_only_cdi_brings() {
    let image = calling("libOpenCL.so.1", "clGetPlatformIDs");
    image
        .check(&[HOOK])
        .warning(UNDELIVERED, "nvidia.icd")
        .assert_fix("echo libnvidia-opencl.so.1");
    image.check(&["--runtime", "cdi"]).assert_empty();
    image.check(&[HOOK, "--env", "OCL_ICD_FILENAMES=libnvidia-opencl.so.1"]).assert_empty();
    image.check(&["--env", "NVIDIA_VISIBLE_DEVICES=void"]).assert_empty();
    let image = image.file("/etc/OpenCL/vendors/nvidia.icd", "libnvidia-opencl.so.1\r\n");
    image.check(&[HOOK]).assert_empty();
}

#[test]
fn egl_needs_the_graphics_capability() {
    let image = calling("libEGL.so.1", "eglInitialize");
    let report = image.check(&[HOOK]);
    image.check_with_fix(report.warning(UNDELIVERED, "10_nvidia.json"), &[HOOK]).assert_empty();
    let manifest =
        r#"{"file_format_version": "1.0.0", "ICD": {"library_path": "libEGL_nvidia.so.0"}}"#;
    let image = image.file("/usr/share/glvnd/egl_vendor.d/10_nvidia.json", manifest);
    image.check(&[HOOK]).warning(UNDELIVERED, "libEGL_nvidia.so.0");
}

#[test]
fn nccl_opens_its_network_plugin_if_there_is_one() {
    let image = calling("libnccl.so.2", "ncclCommInitRank");
    image.check(&[]).assert_empty();
    let with = |name| image.clone().library(SYSTEM, Elf::library(name).needs("libfabric.so.1"));
    with("libnccl-net.so").check(&[]).warning("missing-library", "libfabric.so.1");
    with("libnccl-net-ofi.so").check(&[]).assert_quiet();
    let report = with("libnccl-net-ofi.so").check(&["--env", "NCCL_NET_PLUGIN=ofi"]);
    report.warning("missing-library", "libfabric.so.1");
}

#[test]
fn openmm_opens_its_platforms() {
    let platform = Elf::library("libOpenMMCUDA.so").needs("libcufft.so.11");
    let image = calling("libOpenMM.so", "step").library(&format!("{SYSTEM}/plugins"), platform);
    image.check(&[]).warning("missing-library", "libcufft.so.11").assert_roots(&[APP]);
}

#[test]
fn ggml_looks_beside_the_program() {
    let with = |dir| calling("libggml.so.0", "load_all").libraries(dir, &["libggml-cuda.so"]);
    with(SYSTEM).check(&[]).warning("cpu-fallback", "libggml-cuda.so").assert_fix("ln -sf");
    with("/app").check(&[]).assert_empty();
}

#[test]
fn a_chosen_package_with_a_static_runtime_counts_without_a_row() {
    let source = "import ctypes\ndef init():\n    ctypes.CDLL(__path__[0] + '/bin/sim.so')\n";
    let wheel = Wheel::new("sim", "1.0")
        .file("sim/__init__.py", source)
        .file("sim/bin/sim.so", Elf::module().static_cudart(13))
        .file("sim/bin/sim-clang.so", Elf::module());
    let image = Image::python().wheel(wheel);
    image.check(&["--driver", "535"]).error("driver-too-old", "libcudart.so.13");
    image.check(&["--driver", "580"]).assert_empty();
}

#[test]
fn so_does_a_library_that_a_package_with_extensions_names_and_opens_on_use() {
    let source = "import ctypes\ndef init(home):\n    ctypes.CDLL(home + '/libtiles.so')\n";
    let wheel = Wheel::new("tiles", "1.0")
        .file("tiles/__init__.py", source)
        .extension("tiles._c", Elf::module())
        .file("tiles/lib/libtiles.so", Elf::module().static_cudart(13));
    let report = Image::python().wheel(wheel).check(&["--driver", "535"]);
    report.error("driver-too-old", "libcudart.so.13");
}

#[test]
fn so_does_a_chosen_conda_package_whose_programs_have_kernels() {
    let program = Elf::program().kernels("sm_80").static_cudart(12);
    let package = Layer::new().executable("/opt/conda/bin.AVX/sim", program);
    let image = Image::glibc().layer(package.owned_by_conda("/opt/conda", "sim"));
    image.check(&["--driver", "470"]).error("driver-too-old", "libcudart.so.12");
    let record = r#"{"name": "suite", "version": "1", "depends": ["sim >=1"]}"#;
    let image = image.file("/opt/conda/conda-meta/suite-1-0.json", record);
    image.check(&["--driver", "470"]).warning("driver-too-old", "libcudart.so.12");
}

#[test]
fn condas_opencl_loader_only_looks_in_its_prefix() {
    let loader = Elf::library("libOpenCL.so.1").defines("clGetPlatformIDs");
    let package =
        Layer::new().library("/opt/conda/lib", loader).owned_by_conda("/opt/conda", "ocl-icd");
    let program = Elf::program().needs("libOpenCL.so.1").calls("clGetPlatformIDs");
    let image = Image::glibc().for_gpu().layer(package).app(program.rpath("/opt/conda/lib"));
    let image = image.file("/opt/conda/etc/OpenCL/vendors/empty.icd", "\n");
    image.check(&[]).warning(UNDELIVERED, "nvidia.icd").assert_fix("/opt/conda/etc/OpenCL/vendors");
    let link = Layer::new().symlink("/opt/conda/etc/OpenCL/vendors/system", "/etc/OpenCL/vendors");
    image.layer(link).check(&["--runtime", "cdi"]).assert_empty();
}

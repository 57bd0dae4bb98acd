use crate::support::*;

const RULE: &str = "missing-compiler";
const HEADER: &str = "/usr/local/include/python3.11/Python.h";
const GCC: &str = "/usr/bin/gcc";
const LIBDEVICE: &str = "libdevice.10.bc";

fn triton() -> Image {
    Image::triton("3.1.0", "12.4")
}

fn cupy(nvrtc: &str) -> Image {
    let builtins = format!("libnvrtc-builtins.so.{nvrtc}");
    let wheel = Wheel::new("cupy-cuda12x", "13.6.0")
        .extension("cupy_backends.cuda.libs.nvrtc", Elf::module());
    Image::python()
        .library(SYSTEM, Elf::library("libnvrtc.so.12").opens(&builtins))
        .libraries(SYSTEM, &[&builtins])
        .wheel(wheel)
}

fn jax() -> Image {
    let plugin = "jax_plugins/xla_cuda12/xla_cuda_plugin.so";
    Image::python().wheel(Wheel::new("jax-cuda12-pjrt", "0.6.1").file(plugin, Elf::module()))
}

fn torch() -> Wheel {
    Wheel::torch("2.5.1", Some("12.4"), Elf::library("libtorch_cuda.so"))
        .requires("triton==3.1.0")
        .file("torch/_inductor/kernels.py", "import triton\n")
        .file("torch/utils/__init__.py", "")
        .file("torch/utils/cpp_extension.py", "def load(name):\n    pass\n")
}

fn pure(name: &str, version: &str) -> Wheel {
    Wheel::new(name, version).file(&format!("{name}/__init__.py"), "")
}

#[test]
fn triton_without_a_c_compiler() {
    triton().without(GCC).check(&[]).error(RULE, "gcc").assert_fix("install gcc and libc6-dev");
    triton().check(&[]).assert_empty();
}

#[test]
fn triton_takes_the_compiler_that_cc_names() {
    let image = triton().executable("/opt/cc", Elf::program());
    image.clone().without(GCC).check(&["--env", "CC=/opt/cc"]).assert_empty();
    image.check(&["--env", "CC=/opt/gone"]).error(RULE, "gcc").assert_fix("correct CC");
}

#[test]
fn triton_without_python_h() {
    triton().without(HEADER).check(&[]).error(RULE, "Python.h").assert_fix("python3.11-dev");
}

#[test]
fn triton_in_an_image_for_the_cpu() {
    triton().without(GCC).env("NVIDIA_VISIBLE_DEVICES", "").check(&[]).assert_quiet();
}

#[test]
fn triton_without_its_own_ptxas() {
    let image = triton().without(&format!("{SITE}/triton/backends/nvidia/bin/ptxas"));
    let image = image.layer(Layer::compilers("/usr/local", "12.4"));
    image.check(&[]).error(RULE, "ptxas").assert_fix("--force-reinstall --no-deps triton==3.1.0");
    image.check(&["--env", "TRITON_PTXAS_PATH=/usr/local/bin/ptxas"]).assert_empty();
}

#[test]
fn a_triton_that_never_had_ptxas_may_look_elsewhere() {
    let record = format!("{SITE}/triton-3.1.0.dist-info/RECORD");
    let image = triton()
        .file(&record, "triton/__init__.py,,\n")
        .without(&format!("{SITE}/triton/backends/nvidia/bin/ptxas"));
    image.check(&[]).warning(RULE, "ptxas");
    image.layer(Layer::compilers("/usr/local", "12.4")).check(&[]).assert_empty();
}

#[test]
fn an_old_triton_only_asks_the_cache_for_the_driver() {
    let on_gke = |version| {
        let image = Image::triton(version, "12.1").layer(Layer::compilers("/usr/local", "12.1"));
        image.env(LIBRARY_PATH, "/usr/local/nvidia/lib64").check(&["--runtime", "gke"])
    };
    on_gke("2.1.0").error(RULE, "libcuda.so.1").assert_fix("ldconfig");
    on_gke("2.2.0").assert_empty();
}

#[test]
fn cupy_without_headers() {
    cupy("12.4").check(&[]).error(RULE, "vector_types.h").assert_fix("runtime-cu12==12.4");
    let header = format!("{SITE}/nvidia/cuda_runtime/include/vector_types.h");
    cupy("12.4").file(&header, "").check(&[]).assert_empty();
    cupy("12.1").check(&[]).assert_empty();
}

#[test]
fn triton_that_came_with_torch_only_counts_where_something_uses_it() {
    let image = triton().without(GCC).wheel(torch());
    image.check(&[]).note(RULE, "gcc");
    let with = |source| image.clone().running(source).check(&[]);
    with("import torch\n").note(RULE, "gcc");
    with("import torch\ntorch.compile(len, backend='eager')\n").note(RULE, "gcc");
    with("import torch\ndef fast(model):\n    return torch.compile(model)\n").warning(RULE, "gcc");
    with("import torch\ntorch.compile(len)\n").error(RULE, "gcc");
    with("import torch\ntorch.compile(len, disable=True)\n").note(RULE, "gcc");
    with("import os, torch\nos.environ['TORCHDYNAMO_DISABLE'] = '1'\ntorch.compile(len)\n")
        .note(RULE, "gcc");
    with("import triton\n").error(RULE, "gcc");
}

#[test]
fn a_package_that_always_compiles_through_triton() {
    let with = |name: &str| {
        let wheel = Wheel::new(name, "0.9.0")
            .requires("triton")
            .file(&format!("{name}/__init__.py"), "import triton\n");
        triton().without(GCC).wheel(wheel).running(&format!("import {name}\n")).check(&[])
    };
    with("vllm").error(RULE, "gcc");
    with("gizmo").warning(RULE, "gcc");
}

#[test]
fn xla_looks_in_its_own_places() {
    jax().check(&[]).error(RULE, "ptxas").assert_fix("pip install nvidia-cuda-nvcc-cu12");
    for root in [&format!("{SITE}/nvidia/cuda_nvcc"), "/usr/local/cuda"] {
        jax().layer(Layer::compilers(root, "12.8")).check(&[]).assert_empty();
    }
    let image = jax().layer(Layer::compilers("/opt/kit", "12.8"));
    image.check(&["--env", "CUDA_HOME=/opt/kit"]).error(RULE, "ptxas");
    image.check(&["--env", "PATH=/opt/kit/bin:/usr/local/bin"]).error(RULE, LIBDEVICE);
    image.check(&["--env", "XLA_FLAGS=--a --xla_gpu_cuda_data_dir=/opt/kit"]).assert_empty();
    image.check(&["--mount", "/usr/local/cuda"]).assert_quiet();
    image.running("import os\nos.environ['CUDA_ROOT'] = '/opt/kit'\n").check(&[]).assert_empty();
}

#[test]
fn numba_only_needs_the_toolkit_for_its_cuda_target() {
    let numba = Wheel::new("numba", "0.60.0")
        .file("numba/__init__.py", "def jit(f):\n    return f\n")
        .file("numba/cuda/__init__.py", "def jit(f):\n    return f\n");
    let image = Image::python().for_gpu().wheel(numba);
    let kernel = |module| format!("from {module} import jit\n@jit\ndef f():\n    pass\n");
    image.clone().running(&kernel("numba")).check(&[]).assert_empty();
    let image = image.running(&kernel("numba.cuda"));
    image.check(&[]).error(RULE, "libnvvm").assert_mentions("libdevice");
    let image = image
        .layer(Layer::compilers("/usr/local/cuda", "12.4"))
        .libraries("/usr/local/cuda/nvvm/lib64", &["libnvvm.so.4"]);
    image.check(&[]).error(RULE, "libcudart");
    image.check(&["--env", "NUMBA_ENABLE_CUDASIM=1"]).assert_empty();
    let image = image.libraries("/usr/local/cuda/lib64", &["libcudart.so.12"]);
    image.check(&[]).assert_empty();
    image.check(&["--env", "CUDA_HOME=/opt"]).error(RULE, "libnvvm").assert_mentions("CUDA_HOME");
}

#[test]
fn deepspeed_runs_nvcc_as_it_is_imported() {
    let with = |version| Image::python().for_gpu().wheel(pure("deepspeed", version));
    with("0.12.4").check(&[]).warning(RULE, "nvcc");
    with("0.16.0").check(&[]).error(RULE, "nvcc");
    let tools = ["/usr/local/cuda/bin/nvcc", "/usr/bin/c++", "/usr/bin/ninja"];
    let image = tools.iter().fold(with("0.16.0"), |it, tool| it.executable(tool, Elf::program()));
    image.check(&[]).assert_empty();
    let report = image.env("CUDA_HOME", "/usr/local/cuda-11.8").check(&[]);
    report.error(RULE, "nvcc").assert_lines(&["ENV CUDA_HOME=/usr/local/cuda"]);
}

#[test]
fn flashinfer_compiles_unless_its_cache_is_installed() {
    let wheel = Wheel::new("flashinfer-python", "0.5.0").file("flashinfer/__init__.py", "");
    let image = Image::python().for_gpu().wheel(wheel);
    image.check(&[]).error(RULE, "nvcc");
    image.wheel(pure("flashinfer_jit_cache", "0.5.0")).check(&[]).assert_empty();
}

#[test]
fn some_releases_of_vllm_compile_flashinfers_sampler() {
    let with = |vllm: &str| {
        let image = Image::python().for_gpu().wheel(pure("flashinfer-python", "0.6.0"));
        image.wheel(pure("vllm", vllm)).running("import vllm\n")
    };
    for version in ["0.10.2", "0.22.0", "0.33.0"] {
        with(version).check(&[]).error(RULE, "nvcc");
    }
    with("0.22.0").check(&["--env", "VLLM_USE_FLASHINFER_SAMPLER=0"]).assert_empty();
    for version in ["0.11.1", "0.20.2", "0.34.0"] {
        with(version).check(&[]).assert_empty();
    }
}

#[test]
fn an_extension_that_torch_builds_as_the_application_runs() {
    let with = |source| triton().wheel(torch()).running(source).check(&[]);
    with("from torch.utils.cpp_extension import load\nload('x')\n").error(RULE, "c++");
    with("import torch\ntorch.load('weights.pt')\n").assert_empty();
}

#[test]
fn a_cuda_home_that_names_nothing() {
    let image = Image::glibc().env("CUDA_HOME", "/usr/local/cuda");
    image.check(&[]).note(RULE, "CUDA_HOME");
    image.check(&["--mount", "/usr/local/cuda"]).assert_empty();
    image.file("/usr/local/cuda/version.json", "").check(&[]).assert_empty();
}

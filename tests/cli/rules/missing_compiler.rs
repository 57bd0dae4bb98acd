use crate::support::*;

const RULE: &str = "missing-compiler";
const HEADER: &str = "/usr/local/include/python3.11/Python.h";

fn triton() -> Image {
    let wheel = Wheel::new("triton", "3.1.0").core("triton._C.libtriton", Elf::module());
    Image::python().wheel(wheel)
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

#[test]
fn triton_without_a_c_compiler() {
    let image = triton().for_gpu().file(HEADER, "");
    image.check(&[]).warning(RULE, "gcc").assert_fix("apt-get install gcc");
    image.executable("/usr/bin/gcc", Elf::program()).check(&[]).assert_empty();
}

#[test]
fn triton_takes_the_compiler_that_cc_names() {
    let image = triton().for_gpu().file(HEADER, "").executable("/opt/cc", Elf::program());
    image.check(&["--env", "CC=/opt/cc"]).assert_empty();
    image.check(&["--env", "CC=/opt/gone"]).warning(RULE, "gcc");
}

#[test]
fn triton_without_python_h() {
    let image = triton().for_gpu().executable("/usr/bin/gcc", Elf::program());
    image.check(&[]).warning(RULE, "Python.h").assert_fix("python3.11-dev");
}

#[test]
fn triton_in_an_image_for_the_cpu() {
    triton().check(&[]).assert_quiet();
}

#[test]
fn cupy_without_headers() {
    cupy("12.4").check(&[]).warning(RULE, "vector_types.h").assert_fix("runtime-cu12==12.4");
    let header = format!("{SITE}/nvidia/cuda_runtime/include/vector_types.h");
    cupy("12.4").file(&header, "").check(&[]).assert_empty();
    cupy("12.1").check(&[]).assert_empty();
}

#[test]
fn triton_that_came_with_torch_only_counts_where_something_uses_it() {
    let torch = Wheel::torch("2.5.1", Some("12.4"), Elf::library("libtorch_cuda.so"))
        .requires("triton==3.1.0")
        .file("torch/_inductor/kernels.py", "import triton\n");
    let image = triton().for_gpu().file(HEADER, "").wheel(torch);
    image.check(&[]).note(RULE, "gcc");
    let with =
        |source| image.clone().file("/main.py", source).cmd(&["python3", "/main.py"]).check(&[]);
    with("import torch\n").note(RULE, "gcc");
    with("import torch\ndef fast(model):\n    return torch.compile(model)\n").warning(RULE, "gcc");
    with("import triton\n").warning(RULE, "gcc");
}

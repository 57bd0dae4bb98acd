use crate::support::*;

const RULE: &str = "cpu-fallback";

fn jaxlib() -> Wheel {
    Wheel::new("jaxlib", "0.6.0").core("jaxlib._jax", Elf::module())
}

fn onnxruntime(name: &str) -> Wheel {
    Wheel::new(name, "1.22.0")
        .core("onnxruntime.capi.state", Elf::module().string(&name.repeat(4096)))
}

#[test]
fn jaxlib_without_a_plugin() {
    let image = Image::python().wheel(jaxlib());
    image.check(&[]).assert_empty();
    image.check(&["--gpu", "h100"]).error(RULE, "jaxlib");
    image.for_gpu().check(&[]).error(RULE, "jaxlib").assert_layer(2).assert_fix("jax[cuda12]");
}

#[test]
fn jaxlib_with_the_plugin_of_another_version() {
    let with = |version| {
        Image::python().for_gpu().wheel(jaxlib()).wheel(Wheel::new("jax-cuda12-plugin", version))
    };
    with("0.5.3").check(&[]).error(RULE, "jaxlib").assert_fix("jax-cuda12-plugin==0.6.0");
    with("0.6.0").check(&[]).assert_empty();
}

#[test]
fn torch_for_the_cpu() {
    let torch = Wheel::torch("2.5.1+cpu", None, Elf::library("libtorch_cpu.so"));
    let image = Image::python().wheel(torch);
    image.check(&[]).assert_empty();
    image.clone().for_gpu().check(&[]).error(RULE, "torch");
    image.for_gpu().check(&["--runtime", "none"]).assert_empty();
}

#[test]
fn torch_for_cuda() {
    let torch = Wheel::torch("2.5.1", Some("12.4"), Elf::library("libtorch_cuda.so"));
    Image::python().for_gpu().wheel(torch).check(&[]).assert_empty();
}

#[test]
fn a_cpu_package_beside_one_that_uses_the_gpu() {
    let library = Elf::library("libtorch_cuda.so").kernels("sm_90");
    let image = Image::python().wheel(Wheel::torch("2.5.1", Some("12.4"), library)).wheel(jaxlib());
    image.for_gpu().check(&[]).warning(RULE, "jaxlib");
}

#[test]
fn the_cpu_twin_was_installed_last() {
    let (cpu, gpu) = (onnxruntime("onnxruntime"), onnxruntime("onnxruntime-gpu"));
    let report = Image::python().wheel(gpu.clone()).wheel(cpu.clone()).check(&[]);
    report.error(RULE, "onnxruntime-gpu").assert_layer(3).assert_fix("pip uninstall");
    Image::python().wheel(cpu).wheel(gpu).check(&[]).assert_quiet();
}

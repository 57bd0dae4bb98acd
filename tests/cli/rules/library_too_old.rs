use crate::support::*;

const RULE: &str = "library-too-old";
const CUDNN: &str = "libcudnn.so.9";

fn in_system(release: &str) -> Layer {
    let file = format!("libcudnn.so.{release}");
    Layer::new()
        .file(&format!("/opt/lib/{file}"), Elf::library(CUDNN))
        .symlink(&format!("/opt/lib/{CUDNN}"), &file)
}

fn jax(release: &str) -> Image {
    let plugin = Wheel::new("jax-cuda12-plugin", "0.4.25")
        .requires("nvidia-cudnn-cu12<10.0,>=9.8; extra == \"with-cuda\"")
        .extension("jax_cuda12_plugin._versions", Elf::module());
    let others = [
        "libcudart.so.12",
        "libcufft.so.11",
        "libcupti.so.12",
        "libcublas.so.12",
        "libcusparse.so.12",
    ];
    let image = Image::python().libraries(SYSTEM, &others).wheel(plugin);
    image.layer(in_system(release)).env(LIBRARY_PATH, "/opt/lib")
}

fn torch(soname: &str, pin: &str) -> Image {
    let library = Elf::library("libtorch_cuda.so").needs(soname);
    let wheel = Wheel::torch("2.5.1", Some("12.4"), library).requires(pin);
    Image::python().for_gpu().wheel(wheel).env(LIBRARY_PATH, "/opt/lib")
}

#[test]
fn jax_refuses_an_older_cudnn() {
    let report = jax("9.7.1").check(&[]);
    report.error(RULE, CUDNN).assert_mentions("9.7.1").assert_fix("nvidia-cudnn-cu12<10.0,>=9.8");
    jax("9.8.0").check(&[]).assert_empty();
}

#[test]
fn the_copy_that_wins_counts() {
    let wheel = Wheel::nvidia("nvidia-cudnn-cu12", "9.8.0.87", "cudnn", [&Elf::library(CUDNN)]);
    let image = jax("9.7.1").wheel(wheel);
    let report = image.check(&[]);
    image.check_with_fix(report.error(RULE, CUDNN), &[]).assert_empty();
}

#[test]
fn torch_only_checks_cudnn_for_some_functions() {
    let image = torch(CUDNN, "nvidia-cudnn-cu12==9.5.1.17; extra == 'x'").layer(in_system("9.1.0"));
    image.check(&[]).warning(RULE, CUDNN);
    image.check(&["--env", "PYTORCH_SKIP_CUDNN_COMPATIBILITY_CHECK=1"]).assert_empty();
    let image = image.file(&format!("{SITE}/torch/nn/__init__.py"), "class LSTM:\n    pass\n");
    image.running("import torch.nn\ntorch.nn.LSTM()\n").check(&[]).error(RULE, CUDNN);
}

#[test]
fn nccl_states_its_release_in_its_bytes() {
    let with = |release: &str| {
        let nccl = Elf::library("libnccl.so.2").string(&format!("NCCL version {release}+cuda12.4"));
        let image = torch("libnccl.so.2", "nvidia-nccl-cu12==2.21.5; extra == 'x'");
        image.library("/opt/lib", nccl).check(&[])
    };
    with("2.19.3").warning(RULE, "libnccl.so.2").assert_mentions("2.19.3");
    with("2.21.5").assert_empty();
}

use crate::support::*;

const RULE: &str = "mixed-cuda";

fn torchvision(cudart: &str) -> Image {
    let torch = Wheel::torch("2.5.1", Some("12.4"), Elf::library("libtorch_cuda.so"));
    let vision = Wheel::new("torchvision", "0.20.1")
        .requires("torch")
        .file("torchvision/_C.so", Elf::module().needs("libtorch_cuda.so").needs(cudart));
    Image::python().libraries(SYSTEM, &[cudart]).wheel(torch).wheel(vision)
}

fn cudnn(directory: &str, version: &str, parts: &[&str]) -> Layer {
    parts.iter().fold(Layer::new(), |layer, part| {
        let (soname, file) = (format!("{part}.so.8"), format!("{part}.so.{version}"));
        let mut library = Elf::library(&soname);
        if *part == "libcudnn" {
            library = library.opens("libcudnn_ops_infer.so.8").opens("libcudnn_cnn_infer.so.8");
        }
        layer
            .file(&format!("{directory}/{file}"), library)
            .symlink(&format!("{directory}/{soname}"), &file)
    })
}

#[test]
fn torchvision_for_another_major() {
    torchvision("libcudart.so.11.0").check(&[]).error(RULE, "torchvision").assert_mentions("2.5.1");
    torchvision("libcudart.so.12").check(&[]).assert_empty();
}

#[test]
fn cudnn_from_two_releases() {
    let with_stray = |version| {
        Image::glibc()
            .layer(cudnn(
                SYSTEM,
                "8.9.7",
                &["libcudnn", "libcudnn_ops_infer", "libcudnn_cnn_infer"],
            ))
            .layer(cudnn("/opt/lib", version, &["libcudnn_ops_infer"]))
            .app(Elf::program().needs("libcudnn.so.8"))
            .env(LIBRARY_PATH, "/opt/lib")
    };
    let report = with_stray("8.6.0").check(&[]);
    let finding =
        report.error(RULE, "libcudnn_ops_infer.so.8").assert_layer(2).assert_roots(&[APP]);
    with_stray("8.6.0").check_with_fix(finding, &[]).assert_empty();
    with_stray("8.9.7").check(&[]).assert_empty();
}

#[test]
fn calls_without_a_version_go_to_the_first_major() {
    let cublas = |soname| Elf::library(soname).defines("cublasCreate_v2");
    let user = Elf::library("liba.so").needs("libcublas.so.11").calls("cublasCreate_v2");
    let image = Image::glibc()
        .library(SYSTEM, cublas("libcublas.so.11"))
        .library(SYSTEM, cublas("libcublas.so.12"))
        .library(SYSTEM, user)
        .app(Elf::program().needs("libcublas.so.12").needs("liba.so"));
    image.check(&[]).warning(RULE, "libcublas.so.11").assert_mentions("cublasCreate_v2");
}

#[test]
fn symbol_versions_keep_two_majors_apart() {
    let (old, new) = ("libcublas.so.11", "libcublas.so.12");
    let cublas = |soname| Elf::library(soname).defines_versioned("cublasCreate_v2", soname);
    let image = Image::glibc()
        .library(SYSTEM, cublas(old))
        .library(SYSTEM, cublas(new))
        .library(SYSTEM, Elf::library("liba.so").calls_versioned("cublasCreate_v2", old, old))
        .app(Elf::program().needs(new).needs("liba.so"));
    image.check(&[]).assert_empty();
}

#[test]
fn two_directories_of_one_release_whose_names_do_not_tell() {
    let [ops, cnn] = ["libcudnn_ops_infer.so.8", "libcudnn_cnn_infer.so.8"];
    let with = |stray: Elf| {
        Image::glibc()
            .library(SYSTEM, Elf::library("libcudnn.so.8").opens(ops).opens(cnn))
            .libraries(SYSTEM, &[ops, cnn])
            .library("/opt/lib", stray)
            .app(Elf::program().needs("libcudnn.so.8"))
            .env(LIBRARY_PATH, "/opt/lib")
            .check(&[])
    };
    with(Elf::library(ops)).assert_empty();
    with(Elf::library(ops).defines("newer")).warning(RULE, ops);
}

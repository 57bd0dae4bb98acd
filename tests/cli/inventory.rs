//! `loadline inspect`.

use serde_json::{Value, json};

use crate::support::*;

const TOOLKIT: &str = "/usr/local/cuda/lib64";
const CUBLAS: &str = "libcublas.so.12";

fn large() -> Vec<u8> {
    vec![0; 11 << 20]
}

fn inventory(image: &Image) -> Value {
    image.run("inspect", &["--format", "json"]).assert_code(0).json()["inventory"].take()
}

/// A package that finds its own cuBLAS and runtime, over a toolkit that has another cuBLAS.
fn over_a_toolkit() -> Image {
    let core = Elf::module().needs(CUBLAS).needs("libcudart.so.12").runpath("$ORIGIN");
    let wheel = Wheel::new("torch", "2.5.1")
        .core("torch._C", core)
        .file("torch/libcublas.so.12", Elf::library(CUBLAS))
        .file("torch/libcudart.so.12", Elf::library("libcudart.so.12"));
    let toolkit = Layer::new().library(TOOLKIT, Elf::library(CUBLAS).section(".filler", large()));
    Image::python()
        .layer(toolkit.created_by("RUN install-cuda"))
        .wheel(wheel)
        .running("import torch\n")
}

#[test]
fn it_names_the_system_the_command_and_what_is_loaded() {
    let image = over_a_toolkit().user("nobody");
    let inventory = inventory(&image);
    assert_eq!(
        (&inventory["c_library"], &inventory["user"]),
        (&json!("glibc 2.36"), &json!("nobody"))
    );
    assert_eq!(
        inventory["environments"][0]["frameworks"],
        json!([{"name": "torch", "version": "2.5.1"}])
    );
    let cuda = &inventory["libraries"][0];
    assert_eq!((&cuda["name"], &cuda["used_by"]), (&json!("CUDA"), &json!(["torch 2.5.1"])));
    image
        .run("check", &["--format", "html"])
        .assert_stdout("What is in it")
        .assert_stdout("glibc 2.36");
}

#[test]
fn a_gpu_image_whose_cuda_is_not_seen_has_unknown_requirements() {
    Image::glibc().run("inspect", &[]).assert_stdout("requires   no GPU");
    let image = Image::glibc().env("NVIDIA_VISIBLE_DEVICES", "all");
    image.run("inspect", &[]).assert_stdout("requires   unknown");
}

#[test]
fn a_copy_is_waste_until_something_loads_it() {
    let image = over_a_toolkit();
    assert_eq!(inventory(&image)["waste"][0]["paths"], json!([format!("{TOOLKIT}/{CUBLAS}")]));
    image.run("inspect", &[]).assert_stdout("(RUN install-cuda)");
    image.check(&[]).assert_code(0);
    let user = image.executable("/opt/tool", Elf::program().needs(CUBLAS).runpath(TOOLKIT));
    assert_eq!(inventory(&user)["waste"], json!([]));
}

#[test]
fn a_cache_counts_without_the_files_that_are_installed_from_it() {
    let cached = Image::glibc().file("/root/.cache/uv/a/libbig.a", large());
    assert_eq!(inventory(&cached)["waste"][0]["manager"], "uv");
    let linked = cached.layer(Layer::new().hardlink("/opt/libbig.a", "/root/.cache/uv/a/libbig.a"));
    assert_eq!(inventory(&linked)["waste"], json!([]));
}

#[test]
fn a_file_that_a_later_layer_deletes_is_still_downloaded() {
    let image = Image::glibc().file("/opt/src/installer.run", large()).without("/opt/src");
    let expected = json!([{"kind": "deleted-later", "deleted_by": 2, "bytes": 11 << 20, "paths": ["/opt/src"], "layer": 1}]);
    assert_eq!(inventory(&image)["waste"], expected);
}

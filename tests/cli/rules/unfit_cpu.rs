use crate::support::*;

const RULE: &str = "unfit-cpu";

fn needing(level: &str) -> Image {
    Image::glibc().app(Elf::program().link_arg(&format!("-Wl,-z,{level}")))
}

#[test]
fn a_level_is_an_error_on_an_older_cpu_and_a_note_on_an_unknown_one() {
    needing("x86-64-v3").check(&["--cpu", "x86-64-v2"]).error(RULE, "x86-64-v3");
    needing("x86-64-v3").check(&["--cpu", "x86-64-v4"]).assert_empty();
    needing("x86-64-v3").check(&[]).note(RULE, "x86-64-v3");
    needing("x86-64-v2").check(&[]).assert_empty();
}

#[test]
fn a_glibc_that_tests_the_cpu() {
    let loader = Elf::library("ld-linux-x86-64.so.2")
        .string("Fatal glibc error: CPU does not support x86-64-v2");
    let image =
        Image::glibc().executable("/lib64/ld-linux-x86-64.so.2", loader).app(Elf::program());
    image.check(&["--cpu", "x86-64"]).error(RULE, "x86-64-v2");
}

#[test]
fn a_node_of_another_architecture() {
    let on = |architecture: &str| {
        let profile = format!("format = 1\n[cpu]\narchitecture = \"{architecture}\"\n");
        Image::glibc().app(Elf::program()).check_on(&[&profile], &[])
    };
    on("aarch64").error(RULE, "amd64").assert_fix("use an image for arm64");
    on("x86_64").assert_empty();
}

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

#[test]
fn a_gpu_that_only_comes_with_an_arm_cpu() {
    let image = Image::with_kernels(12, "sm_90 sm_100 sm_120").write(Format::OciLayout);
    for gpu in ["gh200", "NVIDIA GH200 480GB", "GB200", "gb300", "DGX Spark"] {
        image.check(&["--gpu", gpu]).error(RULE, "amd64");
    }
    image.check(&["--gpu", "h100,b200"]).assert_empty();
    image.check(&["--gpu", "h100,gh200"]).error(RULE, "amd64");
    let both = image.run("check", &["--gpu", "h100,gh200"]);
    both.assert_stdout("passes on  h100 (sm_90)").assert_stdout("fails on   gh200 (sm_90)");
    image.run("compat", &["--gpu", "gh200"]).assert_stdout("the image is for amd64");
}

/// A static program for arm64 with the test that jemalloc makes of the page size, in units of 4 KiB.
fn with_jemalloc(pages: u32) -> Image {
    let source = format!(
        r#"__asm__(".text\n.balign 4\n.long {}\n.long 0x54000048\n.long 0xd65f03c0\n"
           "1: .long 0x10000000 | (2f - 1b) << 3\n.balign 16\n"
           "2: .asciz \"<jemalloc>: Unsupported system page size\"");"#,
        0xf140_001f | pages << 10
    );
    let mut bytes: Vec<u8> = Elf::static_program().source(&source).into();
    bytes[18] = 183;
    Image::new().architecture("arm64").app(bytes)
}

#[test]
fn a_jemalloc_for_smaller_pages_than_the_nodes() {
    let small = with_jemalloc(1).write(Format::OciLayout);
    small.check(&["--page-size", "16K"]).error(RULE, APP).assert_mentions("pages of 4 KiB");
    small.check(&["--page-size", "4K"]).assert_empty();
    small.check(&[]).note(RULE, APP);
    with_jemalloc(4).check(&["--page-size", "16K"]).assert_empty();
    with_jemalloc(4).check(&["--page-size", "64K"]).error(RULE, APP);
    with_jemalloc(16).check(&["--page-size", "64K"]).assert_empty();
}

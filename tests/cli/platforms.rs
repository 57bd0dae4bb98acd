//! An index with images for several platforms.

use serde_json::json;

use crate::servers::{Registry, Stored, check};
use crate::support::*;

fn sound(architecture: &str) -> Image {
    Image::new()
        .architecture(architecture)
        .app("#!/bin/true\n")
        .executable("/bin/true", static_for(architecture))
}

fn static_for(architecture: &str) -> Vec<u8> {
    let mut bytes: Vec<u8> = Elf::static_program().into();
    // The machine's number is all that the kernel goes by.
    bytes[18] = if architecture == "arm64" { 183 } else { 62 };
    bytes
}

/// The arm64 image has the program that was built for amd64.
fn mixed_up() -> Image {
    let layer = Layer::new().executable("/bin/true", static_for("amd64"));
    sound("arm64").layer(layer.created_by("COPY true /bin/true # buildkit"))
}

fn holding(images: &[(&str, Image)]) -> Registry {
    let registry = Registry::start();
    let stored: Vec<_> = images.iter().map(|(_, image)| Stored::of(image)).collect();
    stored.iter().for_each(|image| registry.put("child", image));
    let children: Vec<_> = stored.iter().zip(images).map(|(it, (name, _))| (it, *name)).collect();
    registry.put("v1", &Stored::index(&children));
    registry
}

#[test]
fn each_is_checked_and_a_finding_says_whose_it_is() {
    let registry = holding(&[
        ("linux/arm64", mixed_up()),
        ("linux/amd64", sound("amd64")),
        ("windows/amd64", Image::new()),
    ]);
    let reference = registry.reference("v1");
    let report = check(&reference, &[]).run().report();
    let finding = report.error("broken-entrypoint", "/bin/true");
    finding.assert_field("/platforms", json!(["linux/arm64"])).assert_mentions("COPY true");
    let platforms = report.json["platforms"].as_array().unwrap();
    let verdicts: Vec<_> =
        platforms.iter().map(|it| json!([it["platform"], it["passed"]])).collect();
    assert_eq!(verdicts, [json!(["linux/amd64", true]), json!(["linux/arm64", false])]);
    for format in ["text", "sarif", "junit", "markdown", "github", "html"] {
        loadline(&["check", &reference, "--format", format])
            .assert_code(1)
            .assert_stdout("linux/arm64");
    }
    loadline(&["audit", &reference]).assert_code(1).assert_stdout("(on linux/arm64)");
}

#[test]
fn a_target_chooses_the_platform_that_it_would_pull() {
    let registry = holding(&[("linux/amd64", sound("amd64")), ("linux/arm64", mixed_up())]);
    let [x86, arm] = ["x86_64", "aarch64"]
        .map(|it| text_file(&format!("format = 1\n[cpu]\narchitecture = '{it}'\n")));
    let [x86, arm] = [&x86, &arm].map(|file| file.to_str().unwrap());
    let on = |arguments: &[&str]| check(&registry.reference("v1"), arguments).run().report();
    on(&["--host", x86]).assert_empty();
    on(&["--host", arm]).error("broken-entrypoint", "/bin/true");
    let both = on(&["--host", x86, "--host", arm]);
    assert_eq!(
        (&both.json["targets"][0]["passed"], &both.json["targets"][1]["passed"]),
        (&json!(true), &json!(false))
    );
}

#[test]
fn what_all_have_is_one_finding_and_a_baseline_knows_where_it_was() {
    let broken = |architecture| sound(architecture).entrypoint(&["/gone"]);
    let before = holding(&[("linux/amd64", broken("amd64")), ("linux/arm64", sound("arm64"))]);
    let after = holding(&[("linux/amd64", broken("amd64")), ("linux/arm64", broken("arm64"))]);
    let report = check(&after.reference("v1"), &[]).run().report();
    report
        .error("broken-entrypoint", "/gone")
        .assert_field("/platforms", json!(["linux/amd64", "linux/arm64"]));
    let since = |base: &Registry| {
        check(&after.reference("v1"), &["--base", &base.reference("v1")]).run().report()
    };
    since(&after).assert_empty();
    since(&before)
        .error("broken-entrypoint", "/gone")
        .assert_mentions("linux/arm64 did not have it");
}

#[test]
fn a_platform_that_is_left_out_is_neither_mended_nor_read() {
    let registry = holding(&[("linux/amd64", sound("amd64")), ("linux/arm64", mixed_up())]);
    let baseline = text_file(&check(&registry.reference("v1"), &[]).run().stdout);
    let mended =
        |arguments: &[&str]| sound("amd64").check(arguments).json["comparison"]["mended"].clone();
    assert_eq!(mended(&["--baseline", baseline.to_str().unwrap()]), json!([]));
    registry.server.take_log();
    assert_eq!(mended(&["--base", &registry.reference("v1")]), json!([]));
    let arm64 = Stored::of(&mixed_up()).digest();
    assert!(!registry.server.take_log().iter().any(|request| request.gets(&arm64)));
}

#[test]
fn an_ignore_is_used_if_any_platform_uses_it() {
    let registry = holding(&[("linux/amd64", sound("amd64")), ("linux/arm64", mixed_up())]);
    let report =
        check(&registry.reference("v1"), &["--ignore", "broken-entrypoint"]).run().report();
    assert_eq!(report.assert_code(0).json["ignores"][0]["status"], "used");
}

#[test]
fn the_driver_for_arm_asks_for_no_version_of_x86s_glibc() {
    let for_arm = |elf: Elf| {
        let mut bytes: Vec<u8> = elf.into();
        bytes[18] = 183;
        bytes
    };
    let libc = Elf::library("libc.so.6")
        .defines_version("GLIBC_2.17")
        .defines_versioned("puts", "GLIBC_2.17");
    let loader = Elf::library("ld-linux-aarch64.so.1");
    let files = Layer::new()
        .file("/usr/lib64/libc.so.6", for_arm(libc))
        .executable(GLIBC_LOADER, for_arm(loader))
        .executable(APP, for_arm(Elf::program().needs("libcuda.so.1")));
    let image = Image::new().architecture("arm64").layer(files).entrypoint(&[APP]);
    image
        .env(LIBRARY_PATH, "/usr/lib64")
        .check(&["--gpu", "gh200", "--driver", "580"])
        .assert_quiet();
}

#[test]
fn a_gpu_or_a_cpu_level_chooses_the_platform() {
    let registry = holding(&[("linux/arm64", mixed_up()), ("linux/amd64", sound("amd64"))]);
    let reference = registry.reference("v1");
    check(&reference, &["--gpu", "gh200"]).run().report().error("broken-entrypoint", "/bin/true");
    check(&reference, &["--cpu", "x86-64-v3"]).run().report().assert_empty();
    loadline(&["inspect", &reference, "--gpu", "gb200"]).assert_stdout("arm64");
}
